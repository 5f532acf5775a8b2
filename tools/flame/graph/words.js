// A frame's figures in words.

function flameAmount(weight, isTime) {
  if (!isTime) return Math.round(weight).toLocaleString("en-US");
  const step = Math.min(Math.floor(Math.log10(Math.max(weight, 1)) / 3), 3);
  return `${Number((weight / 1000 ** step).toPrecision(weight < 1e12 ? 3 : 6))} ${["ns", "µs", "ms", "s"][step]}`;
}

function flamePercent(part, whole) {
  const percent = (100 * part) / (whole || 1);
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** "240 ms (12.0%)", or for two profiles "240 ms (12.0%) before, 360 ms (17.1%) after: +50.0%". */
function flameFigures(weights, view) {
  const figures = weights.map(
    (weight, index) => `${flameAmount(weight, view.isTime)} (${flamePercent(weight, view.root.weights[index])})`,
  );
  if (weights.length === 1) return figures[0];
  const [before, after] = view.compared(weights);
  let change = `${after < before ? "−" : "+"}${flamePercent(Math.abs(after - before), before)}`;
  if (before === after) change = "the same";
  else if (!before || !after) change = before ? "gone" : "new";
  return `${figures[0]} before, ${figures[1]} after: ${change}`;
}

function flameDescription(frame, view) {
  const { name, module } = frame.code;
  const hasOwn = frame.own?.length === 1 && frame.own[0] > 0;
  const own = hasOwn ? `; ${flameAmount(frame.own[0], view.isTime)} in itself` : "";
  return `${name}${module ? ` in ${module}` : ""}: ${flameFigures(frame.weights, view)}${own}`;
}
