// The model as the page holds it, and what the reader has chosen.

const nodes = new Map(data.nodes.map((node) => [node.id, { ...node, children: [] }]));
for (const node of nodes.values()) {
  node.parent = nodes.get(node.parent) ?? null;
  node.parent?.children.push(node);
}
const root = nodes.get(0);
const lastStep = data.steps.length - 1;

// About a screenful: a tree of up to 16 leaves is shown whole.
const FIRST_UNFOLDED = 15;

const state = {
  step: lastStep,
  selected: root,
  unfolded: new Set(),
  // How many splits are open when a size is chosen.
  unfolds: FIRST_UNFOLDED,
  allRules: false,
  view: 0,
};

const isSplit = (node) => node.opens !== undefined && node.opens <= state.step;
const isCutOff = (node) => isSplit(node) && !node.children.length;
const childrenOf = (node) => (isSplit(node) ? node.children : []);
const isOpen = (node) => childrenOf(node).length > 0 && state.unfolded.has(node);
const testOf = (node) => (node.parent ? textOf(node.test) : "All rows");

// Nodes in preorder. A stack, since the tree may be deeper than recursion allows.
function walk(descends) {
  const found = [];
  for (const stack = [root]; stack.length; ) {
    const node = stack.pop();
    found.push(node);
    if (descends(node)) stack.push(...[...childrenOf(node)].reverse());
  }
  return found;
}

function ancestors(node) {
  const found = [];
  for (let above = node.parent; above; above = above.parent) found.push(above);
  return found;
}

// Open the most populous splits of that size. A parent has more rows than its child, so it is first.
function chooseStep(step) {
  const splits = [...nodes.values()].filter((node) => node.children.length && node.opens <= step);
  const largest = splits.sort((a, b) => b.rows - a.rows).slice(0, state.unfolds);
  change({ step, unfolded: new Set([...largest, ...ancestors(state.selected)]) });
}

// Apply a choice, and tell the parts of the page to redraw.
function change(choice = {}) {
  Object.assign(state, choice);
  // A selection that was folded or pruned away moves up to the node that now stands for it.
  state.selected = ancestors(state.selected).findLast((node) => !isOpen(node)) ?? state.selected;
  document.dispatchEvent(new Event("redraw"));
}

function reveal(node) {
  const folded = ancestors(node).filter((above) => !state.unfolded.has(above));
  const unfolded = folded.length ? new Set([...state.unfolded, ...folded]) : state.unfolded;
  change({ selected: node, unfolded });
  byId(`node-${node.id}`).focus();
}

// Call `draw` whenever one of the named choices has been replaced.
function follow(names, draw) {
  let drawn = {};
  document.addEventListener("redraw", () => {
    if (names.some((name) => drawn[name] !== state[name])) draw();
    drawn = { ...state };
  });
}
