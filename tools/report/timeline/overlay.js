// What the timeline draws over its rows: the chosen time, its wake-up and its critical path.

class TimelineOverlay {
  /** `offset` turns a place in the layout into one on the canvas. */
  constructor(painter, layout, offset) {
    Object.assign(this, { painter, layout, offset, pen: painter.pen, colours: painter.colours, entries: new Map() });
  }

  /** Where a box of this kind lies on the canvas. Nothing if the row is not shown. */
  placeOf(row, kind, level = 0) {
    if (!this.entries.has(row)) this.entries.set(row, this.layout.entryOf(row));
    const entry = this.entries.get(row);
    const strip = entry && (entry.strips.find((one) => one.kind === kind) ?? entry.strips[0]);
    return strip && { y: this.offset + entry.top + strip.top + level * (strip.height + 1), height: strip.height };
  }

  outline({ begin, end }, place, colour, dashes = []) {
    if (!place) return;
    const [from, until] = [begin, end].map((time) => Math.round(this.painter.xOf(time)));
    Object.assign(this.pen, { strokeStyle: colour, lineWidth: 2 }).setLineDash(dashes);
    this.pen.strokeRect(from, place.y - 1, until - from, place.height + 2);
  }

  /** From one thread's row to another's. Without the first, it comes from just above: an interrupt did it. */
  arrow(time, fromRow, toRow, hasHead = true) {
    const { pen } = this;
    const [from, to] = [fromRow, toRow].map((row) => this.placeOf(row, laneKinds.states));
    if (!to) return;
    const x = Math.round(this.painter.xOf(time));
    const start = from ? from.y + from.height / 2 : to.y - 9;
    const way = start < to.y ? 1 : -1;
    const tip = way > 0 ? to.y : to.y + to.height;
    Object.assign(pen, { strokeStyle: this.colours.ink, fillStyle: this.colours.ink, lineWidth: hasHead ? 2 : 1 });
    pen.setLineDash([]);
    pen.stroke(new Path2D(`M${x} ${start}V${tip - 2 * way}`));
    if (!hasHead) return;
    pen.fill(new Path2D(`M${x} ${tip}l-4.5 ${-8 * way}h9z`));
    if (from) pen.fill(new Path2D(`M${x - 3.5} ${start}a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0 -7 0`));
  }

  /** Steps in a row of one thread get one outline. Whoever kept a step off its CPU is outlined in dashes. */
  drawPath(steps) {
    const { view, pixel } = this.painter;
    const stays = [];
    for (const step of steps.filter(({ begin, end }) => end >= view.begin && begin <= view.end)) {
      if (step.blame && step.end - step.begin > 3 * pixel)
        this.outline(step, this.placeOf(step.blame, laneKinds.states), this.colours.warning, [5, 3]);
      const last = stays[stays.length - 1];
      if (last && last.row === step.row) last.end = step.end;
      else stays.push({ ...step });
    }
    stays.forEach((stay, place) => {
      this.outline(stay, this.placeOf(stay.row, laneKinds.states), this.colours.ink);
      if (place) this.arrow(stay.begin, stays[place - 1].row, stay.row, stays.length < 40);
    });
  }

  drawChoice({ row, begin, end, box, steps, wakeUp }) {
    const { painter, colours } = this;
    const [from, until] = [begin, end].map((time) => Math.round(painter.xOf(time)));
    painter.fill(colours.paper, 0, 0, from, painter.height, 0.4);
    painter.fill(colours.paper, until + 1, 0, painter.width, painter.height, 0.4);
    for (const x of [from, until]) painter.fill(colours.faint, x, 0, 1, painter.height, 0.7);
    this.drawPath(steps);
    if (box) this.outline(box, this.placeOf(row, box.kind, box.level), colours.ink);
    if (wakeUp) this.arrow(wakeUp.time, wakeUp.waker, row);
  }

  drawDrag({ begin, end }) {
    const { painter } = this;
    const [from, until] = [painter.xOf(begin), painter.xOf(end)];
    painter.fill(this.colours.accent, from, 0, until - from, painter.height, 0.2);
  }
}
