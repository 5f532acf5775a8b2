// The elements around the timeline's canvas: its controls, its legend, and the line that says how exact it is.

function addTimelineControls(section, timeline) {
  const bar = element(section, "div", "", "timeline-bar");
  const search = Object.assign(element(bar, "input"), { type: "search", placeholder: "Find a thread" });
  search.setAttribute("aria-label", "Find a thread on the timeline");
  search.oninput = () => timeline.find(search.value);
  timeline.exactness = element(bar, "p", "", "hint timeline-title");
  const add = (text, name, action) => button(bar, text, name, () => timeline.act(action));
  add("+", "Zoom the timeline in", () => timeline.zoom(1 / 2));
  add("−", "Zoom the timeline out", () => timeline.zoom(2));
  add("All", "Show the whole time on the timeline", () => timeline.setView(timeline.source));
}

function addTimelineLegend(section, source) {
  const legend = element(section, "p", "", "timeline-legend hint");
  const kinds = source.rows.reduce((bits, row) => bits | row.kinds, 0);
  for (const [kind, swatch, text] of [
    ["states", "running", "running"],
    ["states", "waiting", "waiting for a CPU"],
    ["states", "sleeping", "sleeping"],
    ["states", "blocked", "blocked"],
    ["states", "unknown", "unknown"],
    ["interrupts", "hard", "interrupt"],
    ["interrupts", "soft", "soft interrupt"],
    ["events", "event", "event"],
    [source.whole.resolutions.includes(null) && "events", "absent", "not in this file"],
    [source.isFiltered && "slices", "filtered", "left out by the filter, or unknown"],
  ]) {
    if (!kind || !(kinds & (1 << laneKinds[kind]))) continue;
    const item = element(legend, "span");
    element(item, "span", "", `timeline-swatch is-${swatch}`);
    item.append(text);
  }
  const hands = "Drag to move, and pinch or Ctrl+wheel to zoom. Choose a box for its cause, or a name to pin it.";
  element(section, "p", hands, "timeline-legend hint");
  const keys = "Keys: + − zoom, ← → move, ↑ ↓ row, comma and full stop for its boxes, F fits, P pins, Home shows all.";
  element(section, "p", keys, "timeline-legend timeline-keys hint").id = "timeline-keys";
}

/** What of the shown rows is not exact, in words, and whether that shows at this zoom. */
function timelineExactness(source, entries, view, pixel) {
  const [merged, missing] = [new Set(), new Set()];
  let coarsest = 0;
  for (const { row, strips } of entries.filter((entry) => entry.row)) {
    for (const { kind } of strips) {
      const pieces = source.pieces(row, kind, view);
      const known = total(pieces.map(({ begin, end }) => end - begin));
      if (known < view.end - view.begin - Math.max(pixel, 1)) missing.add(kind);
      for (const { excerpt } of pieces.filter((piece) => piece.excerpt.resolutions[kind])) {
        merged.add(kind);
        coarsest = Math.max(coarsest, excerpt.resolutions[kind]);
      }
    }
  }
  const nouns = (kinds) => [...kinds].sort().map((kind) => `${laneNouns[kind]}s`).join(", ");
  for (const kind of missing) merged.delete(kind);
  const sentences = [source.isFiltered && "Only what the filter selects."];
  if (merged.size) sentences.push(`Merged if under ${duration(coarsest)}: ${nouns(merged)}.`);
  if (missing.size) sentences.push(source.isServed ? "Loading." : `Not in this file: ${nouns(missing)}.`);
  if (!merged.size && !missing.size) sentences.push("Every box is exact.");
  return { text: sentences.filter(Boolean).join(" "), isCoarse: missing.size > 0 || coarsest > 8 * pixel };
}
