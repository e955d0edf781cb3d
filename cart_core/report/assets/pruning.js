// The slider, and the figures that follow it: tiles, pruning curve, importance and evaluation.

const MAX_LINEAR_LEAVES = 20;
const MAX_MARKED_POINTS = 40;

function leafAxis(plot, most) {
  const isLog = most > MAX_LINEAR_LEAVES;
  const scale = isLog ? Math.log : (leaves) => leaves - 1;
  const span = plot.right - plot.left - 24;
  const x = (leaves) => plot.left + 12 + span * (most > 1 ? scale(leaves) / scale(most) : 0.5);
  const ticks = [];
  for (let at = 1; at <= most; at = isLog ? at * 10 : at + (span < 20 * most ? 2 : 1)) {
    ticks.push(...(isLog && most < 2000 && span > 400 ? [at, 2 * at, 5 * at] : [at]));
  }
  return { x, ticks: ticks.filter((tick) => tick <= most), isLog };
}

function drawCurve() {
  const points = data.curve;
  const fitted = data.steps[lastStep].leaves;
  const most = Math.max(fitted, points.at(-1).leaves);
  const plot = frame(byId("curve"), 290);
  const { x, ticks, isLog } = leafAxis(plot, most);
  const validated = points.filter((point) => Number.isFinite(point.cvError + (point.cvStd ?? NaN)));
  const highest = Math.max(1, ...validated.map((point) => point.cvError + point.cvStd));
  const gap = roundStep(highest / 6);
  const top = highest * 1.04;
  const y = (error) => plot.bottom - ((plot.bottom - plot.top) * Math.max(error, 0)) / top;

  const trace = (list, value) => list.map((point) => `${x(point.leaves)},${y(value(point))}`);
  const series = (list, key, kind) => [
    svg("polyline", { class: kind, points: trace(list, (point) => point[key]).join(" ") }),
    ...(list.length > MAX_MARKED_POINTS ? [] : list).map((point) =>
      svg("circle", { class: kind, cx: x(point.leaves), cy: y(point[key]), r: 2.5 }),
    ),
  ];
  const grid = Array.from({ length: Math.floor(top / gap) + 1 }, (_, i) => i * gap);
  const band = [
    ...trace(validated, (point) => point.cvError + point.cvStd),
    ...trace(validated, (point) => point.cvError - point.cvStd).reverse(),
  ];
  const here = x(data.steps[state.step].leaves);
  const height = plot.bottom - plot.top;
  const beyond = { x: x(fitted), y: plot.top, width: plot.right - x(fitted), height };
  show(
    "curve",
    most > fitted && svg("rect", { class: "beyond", ...beyond }),
    grid.flatMap((error) => gridLine(plot, y(error), rounded(error))),
    ticks.map((leaves) => svgText(x(leaves), plot.bottom + 18, "middle", whole(leaves))),
    axisTitle(plot, isLog ? "Leaves (log scale)" : "Leaves"),
    svg("polygon", { class: "band", points: band.join(" ") }),
    series(points, "error", "training"),
    series(validated, "cvError", "validated"),
    svg("path", { class: "here", d: `M${here},${plot.top}V${plot.bottom}` }),
  );
  byId("beyond").hidden = most === fitted;
}

function drawEvaluation() {
  const panels = [...document.querySelectorAll(".evaluation")];
  const own = panels.find((panel) => Number(panel.dataset.step) === state.step);
  for (const panel of panels) panel.hidden = panel !== (own ?? panels.at(-1));
  if (panels.length) byId("other-size").hidden = Boolean(own);
  const shown = own ?? panels.at(-1);
  const place = shown?.querySelector(".gains");
  if (place) drawGains(place, data.gains[shown.dataset.step]);
}

function drawLater() {
  if (!data.later[lastStep]) return;
  const own = data.later[state.step];
  const conditionsOf = (rule) => (nodes.has(rule) ? conditions(nodes.get(rule)) : rule);
  drawComparison(own ?? data.later[lastStep], conditionsOf);
  byId("later-other-size").hidden = Boolean(own);
}

function drawStep() {
  const step = data.steps[state.step];
  const size = count(step.leaves, "leaf", "leaves");
  show("facts", step.facts);
  show(
    "tiles",
    term("Leaves", whole(step.leaves)),
    term("Depth", whole(step.depth)),
    term("Pruned at cp", step.cp ?? "not pruned"),
    term("Training error (no splits = 1)", step.error.toFixed(3)),
    step.cvError !== null &&
      term("Cross-validated", `${step.cvError.toFixed(3)} \u00b1 ${step.cvStd?.toFixed(3) ?? "?"}`),
  );
  const isFitted = state.step === lastStep;
  show("call", isFitted ? "the fitted tree" : `model.prune(max_leaves=${step.leaves})`);
  byId("slider").setAttribute("aria-valuetext", size);
  drawCurve();
  drawImportance("importance", step.importance);
  drawEvaluation();
  drawLater();
  if (byId("stability")) byId("stability-other-size").hidden = isFitted;
}

follow(["step"], drawStep);
