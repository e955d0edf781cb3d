// A forest's page has nothing to choose, so it is drawn once.

drawImportance("importance", data.importance);
if (data.shuffled) drawImportance("shuffled", data.shuffled);
if (data.gains) drawGains(document.querySelector(".gains"), data.gains);
if (data.survival) {
  const { names, colours } = data.survival;
  const curves = Object.entries(names).map(([key, name]) => [name, colours[key], key]);
  drawSurvival(byId("band-curves"), curves, 360);
}
if (data.later) drawComparison(data.later, (text) => text);
