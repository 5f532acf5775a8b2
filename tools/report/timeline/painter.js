// Draws the timeline's rows on its canvas. overlay.js draws what lies over them.

const timelineHeader = 32;

class TimelinePainter {
  constructor(canvas, source) {
    Object.assign(this, { canvas, source, pen: canvas.getContext("2d") });
    this.readColours();
  }

  readColours() {
    const own = (name) => style(`timeline-${name}`);
    this.colours = Object.fromEntries([
      ...["paper", "card", "ink", "faint", "line", "accent", "warning"].map((name) => [name, style(name)]),
      ...["waiting", "blocked", "hard", "soft", "event"].map((name) => [name, own(name)]),
    ]);
    // None is orange, which means waiting.
    const hues = [210, 140, 275, 175, 330, 85, 240, 192, 300, 115, 355, 55];
    const palette = (tone) => hues.map((hue) => `hsl(${hue} ${own(tone)})`);
    this.palettes = { strong: palette("strong"), weak: palette("weak") };
    this.hatching = stripes(this.pen);
  }

  /** Sets the scale for all that is drawn until the next call. */
  start(width, height, view) {
    const { canvas, pen } = this;
    const size = [width, height].map((length) => Math.round(length * devicePixelRatio));
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    const left = width < 560 ? 104 : 168;
    Object.assign(this, { width, height, view, left, pixel: (view.end - view.begin) / (width - left) });
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.textBaseline = "middle";
    this.setFont(11);
    this.fill(this.colours.paper, 0, 0, width, height);
  }

  setFont(size, weight = 400) {
    this.pen.font = `${weight} ${size}px system-ui, sans-serif`;
  }

  /** What lies outside the view is put just beyond its edge. */
  xOf(time) {
    return Math.min(Math.max(this.left + (time - this.view.begin) / this.pixel, this.left - 4), this.width + 4);
  }

  timeAt(x) {
    return this.view.begin + (x - this.left) * this.pixel;
  }

  fill(colour, x, y, width, height, alpha = 1) {
    Object.assign(this.pen, { fillStyle: colour, globalAlpha: alpha }).fillRect(x, y, width, height);
    this.pen.globalAlpha = 1;
  }

  /** Cuts the text to fit, and draws none if too little is left. */
  write(text, colour, x, y, room) {
    if (room < 22) return;
    const width = this.pen.measureText(text).width;
    const letters = Math.floor((text.length * room) / width) - 2;
    if (width > room && letters < 3) return;
    this.pen.fillStyle = colour;
    this.pen.fillText(width > room ? `${text.slice(0, letters)}…` : text, x, y, room);
  }

  clipped(left, right, draw) {
    const { pen } = this;
    pen.save();
    pen.beginPath();
    pen.rect(left, timelineHeader, right - left, this.height);
    pen.clip();
    draw();
    pen.restore();
  }

  /** Null for what is drawn as the absence of all else: an idle CPU, or a thread that sleeps. */
  colourOf({ kind, layer, label }) {
    const { colours, palettes } = this;
    if (kind === laneKinds.states) return [null, colours.accent, colours.waiting, null, colours.blocked][layer];
    if (kind === laneKinds.interrupts) return layer ? colours.soft : colours.hard;
    if (kind === laneKinds.events) return colours.event;
    if (kind === laneKinds.slices && layer) return null;
    // Spans that differ only in their numbers have one colour.
    const name = kind === laneKinds.spans ? label.name.replace(/\d/g, "") : label.name;
    const hash = (sum, letter) => (sum * 31 + letter.codePointAt(0)) % 9973;
    if (label.hue === undefined) label.hue = [...name].reduce(hash, 0) % palettes.weak.length;
    return palettes[kind === laneKinds.calls ? "weak" : "strong"][label.hue];
  }

  /** The longest first. */
  wordingsOf({ kind, label }) {
    const name = boxName(label);
    if (Number.isInteger(label.cpu)) return [name, `CPU ${label.cpu}`];
    if (kind === laneKinds.slices) return [name, name.replace(/ \(\d+\)$/, "")];
    if (kind === laneKinds.states) return [name, name.split(" ")[0]];
    return label.more ? [`${name}: ${label.more}`, name] : [name];
  }

  drawBox(box, colour, y, height) {
    const { colours } = this;
    const [from, until] = [Math.round(this.xOf(box.begin)), Math.round(this.xOf(box.end))];
    const isState = box.kind === laneKinds.states;
    const x = Math.max(from, this.left) + 4;
    if (colour) this.fill(colour, from, y, until - from > 4 ? until - from - 1 : until - from, height);
    else if (!isState) return;
    else if (box.layer === stateLayers.unknown) this.fill(this.hatching, from, y, until - from, height, 0.45);
    else this.fill(colours.card, from, y, until - from, height);
    if (height < 10 || box.count > 1 || (isState && box.layer === stateLayers.unknown)) return;
    const room = until - x - 3;
    if (room < 22) return;
    const isDark = isState && box.layer !== stateLayers.runnable;
    const ink = colour ? (isDark ? colours.paper : colours.ink) : colours.faint;
    const wordings = this.wordingsOf(box);
    const text = wordings.find((one) => this.pen.measureText(one).width <= room) ?? (isState ? "" : wordings.pop());
    this.write(text, ink, x, y + height / 2 + 0.5, room);
  }

  /** Boxes that are merged, or too thin to see, add up to columns. A column is as high as its share of the time. */
  drawColumns(boxes, y, height) {
    const layers = new Map();
    for (const box of boxes) {
      if (!layers.has(box.layer)) layers.set(box.layer, []);
      const columns = layers.get(box.layer);
      const [from, until] = [box.begin, box.end].map((time) => this.left + (time - this.view.begin) / this.pixel);
      const amount = box.covered / this.pixel;
      for (let x = Math.max(Math.floor(from), this.left); x <= Math.min(until, this.width - 1); x += 1) {
        const part = until > from ? (amount * (Math.min(until, x + 1) - Math.max(from, x))) / (until - from) : amount;
        if (!columns[x]) columns[x] = { share: 0, greatest: -1, box };
        columns[x].share += part;
        if (part > columns[x].greatest) Object.assign(columns[x], { greatest: part, box });
      }
    }
    const used = [];
    let colour = null;
    for (const [, columns] of [...layers].sort(([one], [other]) => one - other)) {
      columns.forEach(({ share, box }, x) => {
        const below = used[x] ?? 0;
        const portion = box.kind === laneKinds.events ? 1 : share;
        const size = Math.min(Math.max(portion * height, box.count > 1 ? 1 : 2), height - below);
        used[x] = below + size;
        // Setting a colour costs more than drawing a column.
        if (this.colourOf(box) !== colour) this.pen.fillStyle = colour = this.colourOf(box);
        this.pen.fillRect(x, y + height - below - size, 1, size);
      });
    }
  }

  /** A CPU's time that lies in no slice is not known to be idle. */
  drawUnknown(slices, piece, y, height) {
    const { colours, source } = this;
    let known = piece.begin;
    for (const { begin, end } of [...slices, { begin: piece.end, end: piece.end }]) {
      const [x, width] = [this.xOf(known), this.xOf(begin) - this.xOf(known)];
      if (begin > known && source.isFiltered) this.fill(colours.line, x, y + height / 2, width, 1);
      else if (begin > known) this.fill(this.hatching, x, y, Math.max(width, 2), height);
      known = Math.max(known, end);
    }
  }

  /** Dots mark where the page does not have a strip, which would otherwise seem empty. */
  drawAbsence(pieces, y) {
    const { pen, view } = this;
    let known = view.begin;
    for (const { begin, end } of [...pieces, { begin: view.end, end: view.end }]) {
      if (begin - known > this.pixel) {
        Object.assign(pen, { strokeStyle: this.colours.event, lineWidth: 1 }).setLineDash([1, 5]);
        pen.stroke(new Path2D(`M${Math.round(this.xOf(known))} ${y + 0.5}H${this.xOf(begin)}`));
      }
      known = end;
    }
  }

  /** Returns whether it has any box. */
  drawPiece(row, { kind, top, height, levels }, piece, rowTop) {
    const boxes = piece.excerpt.boxes(row, kind).filter((box) => box.end >= piece.begin && box.begin <= piece.end);
    const thin = Array.from({ length: levels }, () => []);
    const yOf = (level) => rowTop + top + level * (height + 1);
    if (kind === laneKinds.slices) this.drawUnknown(boxes, piece, yOf(0), height);
    const colours = boxes.map((box) => this.colourOf(box));
    boxes.forEach((box, place) => colours[place] || this.drawBox(box, null, yOf(0), height));
    boxes.forEach((box, place) => {
      row.levels = Math.max(row.levels, box.level + 1);
      if (!colours[place] || box.level >= levels) return;
      if (box.count > 1 || box.end - box.begin < this.pixel) thin[box.level].push(box);
      else this.drawBox(box, colours[place], yOf(box.level), height);
    });
    // A summary that is much coarser than the view is only a hint of what happened there.
    this.pen.globalAlpha = piece.excerpt.resolutions[kind] > 40 * this.pixel ? 0.35 : 1;
    thin.forEach((some, level) => this.drawColumns(some, yOf(level), height));
    return boxes.length > 0;
  }

  drawEntry({ heading, row, strips, height }, y, { isPinned, isPointed, hasFocus }) {
    const { colours, left, width } = this;
    if (heading) return this.fill(colours.card, 0, y, width, height);
    this.fill(colours.line, 0, y + height - 1, width, 1, 0.55);
    if (hasFocus || isPointed) this.fill(colours.accent, 0, y, left, height - 1, hasFocus ? 0.2 : 0.08);
    this.setFont(11);
    let hasBoxes = false;
    for (const strip of strips) {
      const pieces = this.source.pieces(row, strip.kind, this.view);
      this.drawAbsence(pieces, y + strip.top + (strip.height >> 1));
      for (const piece of pieces) {
        const [from, until] = [piece.begin, piece.end].map((time) => Math.round(this.xOf(time)));
        const draw = () => (hasBoxes = this.drawPiece(row, strip, piece, y) || hasBoxes);
        this.clipped(Math.max(from, left), Math.max(until, from + 1), draw);
      }
    }
    this.setFont(12, isPinned ? 600 : 400);
    const hasPin = isPinned || isPointed;
    this.write(row.name, hasBoxes ? colours.ink : colours.faint, 8, y + 11, left - (hasPin ? 26 : 12));
    if (hasPin) this.write(isPinned ? "★" : "☆", colours.accent, left - 17, y + 11, 22);
    this.setFont(11);
    if (row.cpuTime && height > 32) this.write(`ran ${duration(row.cpuTime)}`, colours.faint, 8, y + 24, left - 12);
  }

  drawHeading({ heading, height }, y) {
    this.setFont(11, 600);
    this.write(heading, this.colours.faint, 8, y + height / 2, this.width - 16);
  }

  /** Round moments, as close together as their labels allow, but at least two. Long labels count from `base`. */
  axis() {
    const { begin, end } = this.view;
    const period = 10 ** Math.ceil(Math.log10(end - begin));
    const isLong = moment(end, period / 50).length > (this.width < 560 ? 8 : 10);
    const base = isLong ? Math.floor(begin / period) * period : 0;
    const textOf = (time, step) => (isLong ? `+${duration(time - base)}` : moment(time, step));
    const room = this.pixel * (this.pen.measureText(textOf(end, period / 50)).width + 20);
    let step = 1;
    for (let turn = 0; step < room; turn += 1) {
      const next = step * (turn % 3 === 1 ? 2.5 : 2);
      if (2 * next > end - begin) break;
      step = next;
    }
    const ticks = [];
    for (let tick = Math.ceil(begin / step); tick <= end / step; tick += 1)
      ticks.push({ x: Math.round(this.xOf(tick * step)), text: textOf(tick * step, step) });
    return { ticks, baseText: base ? moment(base, period) : "" };
  }

  drawGrid() {
    this.fill(this.colours.line, this.left - 1, 0, 1, this.height);
    for (const { x } of this.axis().ticks) this.fill(this.colours.line, x, timelineHeader, 1, this.height, 0.5);
  }

  /** The axis, and above it the view's place in the whole time. */
  drawHeader() {
    const { colours, source, left, width, view } = this;
    this.fill(colours.paper, 0, 0, width, timelineHeader);
    this.fill(colours.line, 0, timelineHeader - 1, width, 1);
    const place = (time) => left + ((width - left - 3) * (time - source.begin)) / (source.end - source.begin);
    const bar = (colour, { begin, end }) => this.fill(colour, place(begin), 0, place(end) - place(begin) + 3, 4);
    bar(colours.line, source);
    for (const closeUp of source.isServed ? [] : source.closeUps) bar(colours.faint, closeUp);
    bar(colours.accent, view);
    this.setFont(11);
    const { ticks, baseText } = this.axis();
    for (const { x, text } of ticks) {
      this.fill(colours.faint, x, timelineHeader - 7, 1, 6);
      const half = this.pen.measureText(text).width / 2;
      const start = Math.min(Math.max(x - half, left + 2), width - 2 * half - 2);
      const mayCollide = ticks.length > 1 && Math.abs(start + half - x) > ticks[1].x - ticks[0].x - 2 * half - 8;
      if (start === x - half || !mayCollide) this.write(text, colours.faint, start, 17, width);
    }
    this.write(baseText, colours.faint, 8, 24, left - 10);
    this.setFont(12, 600);
    this.write(duration(view.end - view.begin), colours.ink, 8, baseText ? 10 : 17, left - 12);
  }
}
