// Conditions and sentences. A long list of categories is all in the page, folded behind a button.

function textOf(id) {
  const entry = data.texts[id];
  return Array.isArray(entry) ? entry.slice(0, 3).join("") : entry;
}

// The button's words come from the style sheet, so a rule that is copied does not include them.
function phrase(id, tabindex = null) {
  const entry = data.texts[id];
  if (!Array.isArray(entry)) return html("span", { class: "phrase" }, entry);
  const [before, hidden, after, number] = entry;
  const button = html("button", { class: "more", tabindex });
  const list = html("span", { class: "phrase" }, before, html("span", { class: "rest" }, hidden));
  const set = (isOpen) => {
    list.classList.toggle("folded", !isOpen);
    button.setAttribute("aria-expanded", isOpen);
    button.setAttribute("aria-label", isOpen ? "show fewer" : `+${whole(number)} more`);
  };
  button.onclick = () => set(list.classList.contains("folded"));
  set(false);
  list.append(button, after);
  return list;
}

const sentence = (ids) => html("li", {}, ids.map((id) => phrase(id)));

const keyword = (word) => html("b", { class: "keyword" }, word);

function conditions(node) {
  const parts = node.rule.map((id) => phrase(id));
  if (node.moreConditions) parts.push(`[${count(node.moreConditions, "more condition")}]`);
  return (parts.length ? parts : ["true"]).flatMap((part, i) => [
    i ? " " : "",
    html("span", { class: "condition" }, keyword(i ? "AND " : "IF "), part),
  ]);
}
