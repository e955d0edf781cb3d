// The charts that trees and forests share. They only draw: every figure comes from Python.

// A chart is drawn at the width that it has, so that its text is never scaled down.
function frame(chart, height, widest = 550) {
  const width = Math.min(Math.max(chart.parentElement.clientWidth, 280), widest);
  chart.setAttribute("viewBox", `0 0 ${width} ${height}`);
  return { left: 44, right: width - 20, top: 12, bottom: height - 44 };
}

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
}

const svgText = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);

const gridLine = (plot, y, words) => [
  svg("path", { class: "grid", d: `M${plot.left},${y}H${plot.right}` }),
  svgText(plot.left - 8, y + 4, "end", words),
];

const axisTitle = (plot, words) =>
  svgText((plot.left + plot.right) / 2, plot.bottom + 38, "middle", words);

const legendEntry = ([name, colour]) =>
  html("span", {}, html("i", { style: { background: colour } }), name);

function drawGains(place, curves) {
  const label = "Cumulative gains. The table beside it has the figures.";
  const chart = svg("svg", { class: "chart", role: "img", "aria-label": label });
  place.replaceChildren(html("div", { class: "legend" }, curves.map(legendEntry)), chart);
  const plot = frame(chart, 260);
  const x = (share) => plot.left + (plot.right - plot.left) * share;
  const y = (share) => plot.bottom - (plot.bottom - plot.top) * share;
  const line = ([, colour, shares, captured]) =>
    svg("polyline", {
      style: { stroke: colour },
      points: shares.map((share, i) => `${x(share)},${y(captured[i])}`).join(" "),
    });
  chart.append(
    ...[0, 0.25, 0.5, 0.75, 1].flatMap((share) => [
      ...gridLine(plot, y(share), percent(share)),
      svgText(x(share), plot.bottom + 18, "middle", percent(share)),
    ]),
    axisTitle(plot, "Share of the rows taken"),
    svg("polyline", { class: "training", points: `${x(0)},${y(0)} ${x(1)},${y(1)}` }),
    ...curves.map(line),
  );
}

function drawImportance(id, { bars, more }) {
  const line = ([name, length, figure]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, name),
      html("td", {}, html("span", { class: "bar" }, bar(length, "var(--accent)"))),
      html("td", { class: "number" }, figure),
    );
  show(id, bars.map(line));
  const rest = more ? `${count(more, "more column")} left out.` : "";
  show(`${id}-note`, bars.length ? rest : "No column improves the predictions.");
}
