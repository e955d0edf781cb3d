// The foldable tree, with the keys of the WAI-ARIA tree pattern, and the overview above it.

const MAX_INDENT = 12;
const OVERVIEW_LEVELS = 8;

const outcome = (node) =>
  html("span", { class: "outcome", style: { background: node.fill } }, node.prediction);

const cutOffMark = (node) =>
  isCutOff(node) && html("small", { class: "cut-off" }, "further splits left out");

function mix(node) {
  const parts = data.classes.length
    ? node.shares.map((share, k) => bar(share, data.classes[k][1]))
    : bar(node.rows / root.rows, "var(--quiet)");
  return html("span", { class: "bar", title: node.support, "aria-hidden": "true" }, parts);
}

// The lines to the left of a node: one for each ancestor with a branch still to come.
function guides(node) {
  const isFirst = (child) => child.parent.children[0] === child;
  const path = [];
  for (let at = node; at.parent; at = at.parent) path.unshift(at);
  return path.slice(0, MAX_INDENT).map((at) => {
    const kind = `${isFirst(at) ? "through" : ""} ${at === node ? "elbow" : ""}`;
    return html("span", { class: `guide ${kind}` });
  });
}

function treeItem(node) {
  const foldable = childrenOf(node).length > 0;
  return html(
    "div",
    {
      id: `node-${node.id}`,
      role: "treeitem",
      tabindex: -1,
      "aria-level": node.depth + 1,
      "aria-setsize": node.parent ? 2 : 1,
      "aria-posinset": node.parent ? node.parent.children.indexOf(node) + 1 : 1,
      "aria-selected": false,
      "aria-expanded": foldable ? isOpen(node) : null,
      onclick: (event) => (event.target.matches(".fold") ? toggle(node) : reveal(node)),
    },
    html(
      "span",
      { class: "lines", "aria-hidden": "true" },
      guides(node),
      html("span", { class: foldable ? "fold" : "tip" }),
    ),
    html(
      "span",
      { class: "test" },
      // The tree is one stop of the Tab key. From the keyboard, a list opens in the details.
      node.parent ? phrase(node.test, -1) : testOf(node),
      node.chance && html("small", { class: "chance" }, node.chance),
      node.depth > MAX_INDENT && html("small", {}, `depth ${whole(node.depth)}`),
      node.parent?.edited && html("small", { class: "by-hand" }, "by hand"),
      cutOffMark(node),
    ),
    outcome(node),
    mix(node),
    html("span", { class: "number" }, whole(node.rows), html("span", { class: "spoken" }, " rows")),
  );
}

function toggle(node) {
  state.unfolded = new Set(state.unfolded);
  if (!state.unfolded.delete(node)) state.unfolded.add(node);
  reveal(node);
}

function drawSelection() {
  const mark = (item, selected) => {
    item.setAttribute("aria-selected", selected);
    item.tabIndex = selected ? 0 : -1;
  };
  for (const item of byId("tree").querySelectorAll("[aria-selected=true]")) mark(item, false);
  mark(byId(`node-${state.selected.id}`), true);
}

function drawOverview() {
  const starts = new Map([[root, 0]]);
  const shown = walk((node) => node.depth + 1 < OVERVIEW_LEVELS);
  const levels = Math.min(data.steps[lastStep].depth + 1, OVERVIEW_LEVELS);
  const blocks = shown.map((node) => {
    const start = starts.get(node);
    node.children.forEach((child, side) => starts.set(child, start + side * node.children[0].rows));
    const style = {
      left: `${(100 * start) / root.rows}%`,
      width: `${(100 * node.rows) / root.rows}%`,
      background: node.fill,
      "--top": node.depth,
      "--levels": childrenOf(node).length ? 1 : levels - node.depth,
    };
    const title = `${testOf(node)}\n${node.prediction} (${node.support})`;
    const chosen = node === state.selected && node !== root ? "chosen" : null;
    return html(
      "div",
      { style, title, class: chosen, onclick: () => reveal(node) },
      node.rows / root.rows > 0.04 && html("span", {}, testOf(node)),
    );
  });
  byId("overview").style.setProperty("--levels", levels);
  show("overview", blocks);
}

byId("tree").addEventListener("keydown", (event) => {
  const node = state.selected;
  const visible = walk(isOpen);
  const at = visible.indexOf(node);
  const go = (target) => target && reveal(target);
  const flip = () => childrenOf(node).length && toggle(node);
  const action = {
    ArrowDown: () => go(visible[at + 1]),
    ArrowUp: () => go(visible[at - 1]),
    ArrowRight: () => (isOpen(node) ? go(node.children[0]) : flip()),
    ArrowLeft: () => (isOpen(node) ? flip() : go(node.parent)),
    Home: () => go(root),
    End: () => go(visible.at(-1)),
    Enter: flip,
    " ": flip,
  }[event.key];
  if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action();
});

byId("unfold-all").onclick = () => change({ unfolded: new Set(nodes.values()), unfolds: Infinity });
byId("fold-all").onclick = () => change({ unfolded: new Set([root]), unfolds: FIRST_UNFOLDED });

show("legend", data.classes.map(legendEntry));

follow(["step", "unfolded"], () => show("tree", walk(isOpen).map(treeItem)));
follow(["step", "unfolded", "selected"], drawSelection);
follow(["step", "selected"], drawOverview);
