// Building elements. Text only ever enters the page as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const SVG = document.querySelector("svg").namespaceURI;

function fill(element, { style = {}, onclick = null, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null) element.setAttribute(name, value);
  }
  // The security policy forbids style attributes, but allows this.
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  element.onclick = onclick;
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat().filter((child) => (child ?? false) !== false);
const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS(SVG, tag), attributes, children);
const show = (id, ...children) => byId(id).replaceChildren(...present(children));

const whole = (number) => number.toLocaleString("en-US");
const count = (number, one, many = `${one}s`) => `${whole(number)} ${number === 1 ? one : many}`;
const rounded = (number) => String(Number(number.toPrecision(3)));

function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return `${(100 * share).toFixed(1).replace(/\.0$/, "")}%`;
}

const bar = (share, colour) =>
  html("span", { style: { width: `${100 * share}%`, background: colour } });

const term = (name, value) => html("div", {}, html("dt", {}, name), html("dd", {}, value));

const columnHeadings = (leading, figures) => [
  ...leading.map((text) => html("th", { scope: "col" }, text)),
  ...figures.map((text) => html("th", { scope: "col", class: "figure" }, text)),
];

// On a narrow screen, each figure is shown under its own heading.
const figureCells = (headings, figures) =>
  headings.map((heading, i) =>
    html("td", { class: "figure", "data-heading": heading }, figures?.[i] ?? "n/a"),
  );
