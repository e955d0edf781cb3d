// The rules of the tree at the slider's stop, with the evidence for each.

const FIRST_RULES = 25;

const currentView = () => data.evidence[state.view];
const isMeasured = () => currentView()?.steps.includes(state.step) ?? false;
const evidenceOf = (node) =>
  (isMeasured() && !isSplit(node) && currentView().rules[node.id]) || null;

// A rule's figures, in the order of the view's headings. Only the interval can vary with the size.
function figuresOf(node) {
  const evidence = evidenceOf(node);
  if (!evidence) return null;
  const [, interval] = evidence.intervals.findLast(([step]) => step <= state.step);
  return evidence.cells.map((cell) => cell ?? interval);
}

// Higher comes first.
const ORDERS = {
  tree: (node) => -node.id,
  rows: (node) => node.rows,
  prediction: (node) => -node.rank,
  rate: (node) => evidenceOf(node)?.level ?? -Number.MAX_VALUE,
};

// `number` is the one that `rules()` gives it, if that is known.
function ruleRow(node, number, headings) {
  const link = html("button", { class: "link", onclick: () => reveal(node) }, `node ${node.id}`);
  const support = html("span", { class: "support" }, node.support);
  return html(
    "tr",
    {},
    html("th", { scope: "row" }, number && `${whole(number)}. `, link),
    html("td", { class: "if" }, conditions(node), cutOffMark(node)),
    html("td", { class: "then" }, outcome(node), " ", support),
    figureCells(headings, figuresOf(node)),
  );
}

// The ends of the branches.
const currentRules = () => walk(isSplit).filter((node) => !childrenOf(node).length);

let meanings = meaningsOf("");

function readFilter() {
  meanings = meaningsOf(byId("search").value);
  show("meaning", meanings.map(({ title }) => html("option", {}, title)));
  byId("meaning").hidden = meanings.length === 1;
  drawRules();
}

function drawRules() {
  const all = currentRules();
  const meaning = meanings[Math.max(byId("meaning").selectedIndex, 0)];
  const key = ORDERS[byId("order").value];
  const found = all.filter(meaning.keeps).sort((a, b) => key(b) - key(a));
  const shown = state.allRules ? found : found.slice(0, FIRST_RULES);
  const view = currentView();
  const headings = isMeasured() ? view.headings : [];
  const isWhole = !all.some(isCutOff);
  const row = (node) => ruleRow(node, isWhole && all.indexOf(node) + 1, headings);
  const leading = ["Rule", "Conditions", "Prediction, from training"];
  show("rule-headings", columnHeadings(leading, headings));
  show("rule-rows", shown.map(row));
  if (view) {
    show("evidence-note", isMeasured() ? view.note : "The rules were not measured at this size.");
    byId("order").querySelector("[value=rate]").textContent = view.order;
  }

  // It names the filter and the order, since paper does not show the controls.
  const isFiltered = byId("search").value.trim() !== "";
  const rules = count(all.length, "rule");
  const parts = [
    isFiltered ? `${whole(found.length)} of ${rules}: ${meaning.words}.` : `${rules}.`,
    `${byId("order").selectedOptions[0].textContent}.`,
    shown.length < found.length && `The first ${FIRST_RULES} are shown.`,
  ];
  show("rule-count", present(parts).join(" "));
  byId("all-rules").hidden = shown.length === found.length;
}

byId("search").oninput = readFilter;
byId("meaning").onchange = drawRules;
byId("order").onchange = drawRules;
byId("view").onchange = (event) => change({ view: event.target.selectedIndex });
byId("all-rules").onclick = () => {
  change({ allRules: true });
  byId("rule-rows").rows[FIRST_RULES].querySelector("button").focus();
};

follow(["step", "allRules", "view"], drawRules);
