// What lies under the pointer on the timeline: a tip names it, and a click chooses it.

class TimelinePointer {
  constructor(timeline, tip) {
    Object.assign(this, { timeline, tip, entry: null });
  }

  /** The entry under a place on the canvas, and the box: the longest that is there, or else the nearest. */
  hit({ x, y }) {
    const { timeline } = this;
    const { layout, painter } = timeline;
    const place = y - timelineHeader + timeline.scroller.scrollTop;
    const entry = layout.entries[layout.placeAt(place)];
    if (y < timelineHeader || place >= layout.height || !entry.row) return {};
    const strip = entry.strips.filter(({ top }, index) => !index || top <= place - entry.top).pop();
    if (x < painter.left) return { entry, isOnName: true };
    const depth = Math.max(place - entry.top - strip.top, 0);
    const level = Math.min(Math.floor(depth / (strip.height + 1)), strip.levels - 1);
    const time = timeline.timeAt(x);
    const reach = { begin: timeline.timeAt(x - 3), end: timeline.timeAt(x + 3) };
    const near = timeline.source.boxes(entry.row, strip.kind, reach);
    // What is drawn comes before an idle CPU or a sleep, unless that is under the pointer by itself.
    const distance = (box) =>
      Math.max(box.begin - time, time - box.end, 0) / painter.pixel + (painter.colourOf(box) ? 0 : 0.75);
    const [box] = near
      .filter((one) => one.level === level)
      .sort((one, other) => distance(one) - distance(other) || other.covered - one.covered);
    const isHole = !box && strip.kind === laneKinds.slices && !timeline.source.isAsking;
    return { entry, box, isHole };
  }

  point(place) {
    const { timeline, tip } = this;
    const { painter } = timeline;
    const { entry, box, isOnName, isHole } = place ? this.hit(place) : {};
    const before = this.entry;
    this.entry = isOnName ? entry : null;
    timeline.canvas.style.cursor = box || isOnName ? "pointer" : place?.y < timelineHeader ? "col-resize" : "";
    tip.hidden = !box && !isOnName && !isHole;
    if (!tip.hidden) {
      const hole = timeline.source.isFiltered ? "Left out by the filter, or unknown" : "It is not known who ran";
      tip.textContent = box ? describeBox(box).join("\n") : isHole ? hole : entry.row.name;
      tip.style.left = `${Math.max(Math.min(place.x + 12, painter.width - tip.offsetWidth), 0)}px`;
      tip.style.top = `${place.y + 18}px`;
    }
    if (this.entry !== before) timeline.redraw();
  }

  click(place) {
    const { timeline } = this;
    const { entry, box, isOnName } = this.hit(place);
    timeline.focused = entry;
    if (isOnName) timeline.pin(entry.row);
    else if (box?.count > 1) timeline.zoom(1 / 8, timeline.timeAt(place.x));
    else timeline.choose(box ? { ...box, box } : null);
  }
}
