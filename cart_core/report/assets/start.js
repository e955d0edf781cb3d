// The first drawing, the size in the page's address, and printing.

function readAddress() {
  const wanted = Number(new URLSearchParams(location.hash.slice(1)).get("leaves"));
  // As with prune(max_leaves=...), a size that the sequence skips gives the next smaller.
  const step = wanted >= 1 ? data.steps.findLastIndex(({ leaves }) => leaves <= wanted) : lastStep;
  byId("slider").value = step;
  chooseStep(step);
}

function writeAddress() {
  const address = new URL(location);
  address.hash = state.step === lastStep ? "" : `leaves=${data.steps[state.step].leaves}`;
  try {
    history.replaceState(null, "", address);
  } catch {
    // A page inside a notebook's frame has no address to change.
  }
}

byId("slider").oninput = (event) => chooseStep(event.target.valueAsNumber);
// Not on each input, since browsers limit how often the address may change.
byId("slider").onchange = writeAddress;
addEventListener("hashchange", readAddress);

// Paper has no button for the rest of the rules.
addEventListener("beforeprint", () => {
  const { allRules } = state;
  change({ allRules: true });
  addEventListener("afterprint", () => change({ allRules }), { once: true });
});

readAddress();
