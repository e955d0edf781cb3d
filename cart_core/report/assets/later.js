// The comparison with a later period.

// `conditionsOf` gives what to show for a row's conditions.
function drawComparison({ findings, headings, rows, note }, conditionsOf) {
  const row = ([number, rule, moves, ...figures]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, `${whole(number)}.`),
      html("td", { class: "if" }, conditionsOf(rule)),
      figureCells(headings, figures),
      html("td", { class: moves ? "moved" : "still" }, moves || "no clear change"),
    );
  const leading = [byId("later-headings").dataset.noun, "Conditions"];
  show("findings", findings.map((text) => html("li", {}, text)));
  show("later-headings", columnHeadings(leading, headings), columnHeadings(["Change"], []));
  show("later-rows", rows.map(row));
  show("later-note", note);
}
