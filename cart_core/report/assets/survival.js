// Kaplan-Meier curves. Each is [name, colour, key], where the key finds it in `data.survival`.

function drawSurvival(place, curves, height) {
  const { title, end, steps } = data.survival;
  const label = "Kaplan-Meier curves. Their medians are given in the text.";
  const chart = svg("svg", { class: "chart survival", role: "img", "aria-label": label });
  place.replaceChildren(html("div", { class: "legend" }, curves.map(legendEntry)), chart);
  const plot = frame(chart, height, 760);
  const x = (share) => plot.left + (plot.right - plot.left) * share;
  const y = (share) => plot.bottom - (plot.bottom - plot.top) * share;
  const line = ([, colour, key]) => {
    const [falls, heights] = data.survival.curves[key];
    const corners = falls.map((step, i) => `H${x(step / steps)}V${y(heights[i])}`);
    const d = `M${x(0)},${y(1)}${corners.join("")}`;
    return svg("path", { class: "curve", style: { stroke: colour }, d });
  };
  const gap = roundStep(end / (plot.right > 400 ? 8 : 4));
  const ticks = Array.from({ length: Math.floor(end / gap) + 1 }, (_, i) => i * gap);
  const tickText = (time) => time.toLocaleString("en-US", { maximumSignificantDigits: 6 });
  chart.append(
    ...[0, 0.25, 0.5, 0.75, 1].flatMap((share) => gridLine(plot, y(share), percent(share))),
    ...ticks.map((time) => svgText(x(time / end), plot.bottom + 18, "middle", tickText(time))),
    axisTitle(plot, title),
    ...curves.map(line),
  );
}
