// The rules of the tree at the slider's stop, and the details of the selected node.

const FIRST_RULES = 25;

const keyword = (word) => html("b", { class: "keyword" }, word);

function conditions(node) {
  const texts = node.rule.map((id) => data.texts[id]);
  if (node.moreConditions) texts.push(`[${count(node.moreConditions, "more condition")}]`);
  return (texts.length ? texts : ["true"]).flatMap((text, i) => [
    keyword(i ? " AND " : "IF "),
    html("span", { class: "condition" }, text),
  ]);
}

function ruleRow(node) {
  const link = { class: "link", "aria-label": `Show node ${node.id}`, onclick: () => reveal(node) };
  return html(
    "tr",
    {},
    html("td", {}, html("button", link, String(node.id))),
    html(
      "td",
      { class: "if" },
      conditions(node),
      cutOffMark(node),
    ),
    html("td", { class: "then" }, outcome(node)),
    html("td", { class: "support" }, node.support),
  );
}

let meanings = meaningsOf("");

function readFilter() {
  meanings = meaningsOf(byId("search").value);
  show("meaning", meanings.map(({ title }) => html("option", {}, title)));
  byId("meaning").hidden = meanings.length === 1;
  drawRules();
}

function drawRules() {
  const all = walk(isSplit).filter((node) => !childrenOf(node).length);
  const found = all.filter(meanings[Math.max(byId("meaning").selectedIndex, 0)].keeps);
  const order = byId("order").value;
  if (order !== "tree") found.sort((a, b) => b[order] - a[order]);
  const shown = state.allRules ? found : found.slice(0, FIRST_RULES);
  show("rule-rows", shown.map(ruleRow));
  const part = found.length < all.length ? `${whole(found.length)} of ` : "";
  const first = shown.length < found.length ? `, the first ${FIRST_RULES} shown` : "";
  show("rule-count", part + count(all.length, "rule") + first);
  byId("all-rules").hidden = shown.length === found.length;
}

function whereGapsGo(node) {
  const child = nodes.get(node.fallback);
  const branch = child ? testOf(child) : `node ${node.fallback}`;
  if (node.kind === "missing") return `A missing value takes its own branch: ${branch}.`;
  const lead = node.surrogates.length
    ? "A missing value follows the first surrogate that can tell, or else takes the fallback"
    : "There are no surrogates, so every missing value takes one";
  const unseen = node.kind === "cut" ? "" : " A level that this split never saw takes it too.";
  return `${lead} branch: ${branch}.${unseen}`;
}

function splitDetails(node) {
  const [primary, ...competitors] = node.splits;
  const contenders = (rows) => table(["First branch", "Improvement", "Missing"], rows);
  return [
    html("h4", {}, "Split"),
    contenders([primary]),
    node.surrogates.length > 0 && html("h4", {}, "Surrogates"),
    node.surrogates.length > 0 &&
      table(["First branch", "Agrees", "Adjusted", "Routed"], node.surrogates),
    html("p", { class: "note", id: "gaps" }, whereGapsGo(node)),
    html("h4", {}, "Competitors"),
    competitors.length ? contenders(competitors) : html("p", { class: "note" }, "None."),
  ];
}

function drawDetails() {
  const node = state.selected;
  const figures = [
    ["Of all rows", percent(node.rows / root.rows)],
    ["Weight", node.weight],
    ...(node.ofWeight ? [["Of all weight", node.ofWeight]] : []),
    ["Impurity", node.impurity],
    ["Risk", node.risk],
    ...(node.complexity ? [["Pruned at cp", node.complexity]] : []),
  ];
  show(
    "details",
    html("h3", {}, `${isSplit(node) ? "Node" : "Leaf"} ${node.id}`),
    node !== root && html("p", {}, conditions(node)),
    html("p", {}, outcome(node)),
    html("p", { class: "note" }, node.support),
    html("dl", {}, figures.map((figure) => term(...figure))),
    isSplit(node) && splitDetails(node),
  );
}

byId("search").oninput = readFilter;
byId("meaning").onchange = drawRules;
byId("order").onchange = drawRules;
byId("all-rules").onclick = () => {
  change({ allRules: true });
  byId("rule-rows").rows[FIRST_RULES].querySelector("button").focus();
};

follow(["step", "allRules"], drawRules);
follow(["step", "selected"], drawDetails);
