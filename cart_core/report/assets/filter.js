// What the filter's text means: a level, whose rules are those that can apply to it, or mere text.

const MAX_MEANINGS = 30;

const bare = (text) => text.replace(/['"]/g, "").replace(/\s*=\s*/, " = ").trim();

const allLevels = data.columns.flatMap((column) =>
  column.levels.flatMap((level, code) => {
    if (level === null) return [];
    const name = `${column.name} = ${level}`;
    return { column, code, name, spellings: [bare(level), bare(name)] };
  }),
);

// Whether every split on the way that tests the level's column sends it this way.
function canApply(node, { column, code }) {
  for (let at = node; at.parent; at = at.parent) {
    const [side, codes] = column.forks[at.parent.id] ?? [];
    if (codes && codes.includes(code) !== (at.parent.children[side] === at)) return false;
  }
  return true;
}

const ruleText = (node) =>
  [...node.rule.map(textOf), node.prediction].join("\n").toLowerCase();

// The readings of some typed text, likeliest first. Each has a title, words for what it keeps,
// and a test of a rule.
function meaningsOf(typed) {
  const text = typed.trim().toLowerCase();
  const asText = {
    title: "Containing the text",
    words: `those that contain "${typed.trim()}"`,
    keeps: (node) => ruleText(node).includes(text),
  };
  const wanted = bare(typed);
  if (!wanted) return [asText];
  const lower = wanted.toLowerCase();
  const matching = (test) => allLevels.filter((level) => level.spellings.some(test));
  const exact = [
    ...matching((spelling) => spelling === wanted),
    ...matching((spelling) => spelling.toLowerCase() === lower),
  ];
  // Part of a level comes after the text if the rules also have it outside their levels.
  const part = allLevels.filter(({ spellings }) =>
    spellings[lower.includes(" = ") ? 1 : 0].toLowerCase().includes(lower),
  );
  const isElsewhere =
    data.tested.some((name) => name.toLowerCase().includes(text)) ||
    data.nodes.some((node) => node.prediction.toLowerCase().includes(text));
  const meanings = [...new Set([...exact, ...part])].slice(0, MAX_MEANINGS).map((level) => ({
    title: `Can apply to ${level.name}`,
    words: `those that can apply to ${level.name}`,
    keeps: (node) => canApply(node, level),
  }));
  return isElsewhere && !exact.length ? [asText, ...meanings] : [...meanings, asText];
}
