// The selected node, in sentences.

function size(node) {
  if (node === root) return `It holds all ${count(root.rows, "training row")}.`;
  const weight = node.ofWeight ? `, and ${node.ofWeight} of their weight` : "";
  return `It holds ${percent(node.rows / root.rows)} of the training rows${weight}.`;
}

function splitDetails(node) {
  if (!node.split) return [html("p", {}, "Its split is left out of this page.")];
  const part = (heading, id) =>
    node[id].length ? [html("h4", {}, heading), html("ul", { id }, node[id].map(sentence))] : [];
  return [
    ...part(node.edited ? "How it splits (made by hand)" : "How it splits", "split"),
    ...part("If a value is missing", "gaps"),
    ...part("Other ways to split it", "rivals"),
  ];
}

function leafDetails(node) {
  const figures = figuresOf(node);
  if (!figures) return [];
  const { headings, source } = currentView();
  return [
    html("h4", {}, `On the ${source}`),
    html("dl", {}, figures.map((figure, i) => term(headings[i], figure))),
  ];
}

function drawDetails() {
  const node = state.selected;
  show(
    "details",
    html("h3", {}, `${isSplit(node) ? "Node" : "Leaf"} ${node.id}`),
    node !== root && html("p", {}, conditions(node)),
    html("p", {}, outcome(node)),
    html("p", { class: "note" }, node.support),
    html("p", {}, size(node)),
    isSplit(node) ? splitDetails(node) : leafDetails(node),
  );
}

follow(["step", "selected", "view"], drawDetails);
