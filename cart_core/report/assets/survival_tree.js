// The curves of the rules at the slider's stop, and that of the selected node.

function drawRuleCurves() {
  const { colours } = data.survival;
  const all = currentRules();
  const largest = [...all].sort((a, b) => b.rows - a.rows).slice(0, colours.length);
  const isWhole = !all.some(isCutOff);
  const name = (node) => (isWhole ? `Rule ${whole(all.indexOf(node) + 1)}` : `Node ${node.id}`);
  const words = (node) => `${name(node)}: ${node.prediction}; median ${node.median}`;
  // From the lowest risk, in the order in which the curves tend to lie.
  const curves = largest
    .sort((a, b) => b.rank - a.rank)
    .map((node, i) => [words(node), colours[i], node.id]);
  drawSurvival(byId("rule-curves"), curves, 360);
  const part = `These are the ${largest.length} largest of ${count(all.length, "rule")}.`;
  show("curves-left-out", largest.length < all.length && part);
}

function drawNodeCurve() {
  const node = state.selected;
  const place = html("div", { id: "node-curve" });
  byId("details").querySelector(".note").after(place);
  const own = node === root ? [] : [["This node", "var(--accent)", node.id]];
  drawSurvival(place, [["All rows", "var(--quiet)", root.id], ...own], 200);
}

follow(["step"], drawRuleCurves);
follow(["step", "selected", "view"], drawNodeCurve);
