// The timeline: a row for each CPU and thread, at any zoom. This holds what the user has done to it.

let pageTimeline = null;

class Timeline {
  constructor(section) {
    const outline = JSON.parse(document.getElementById("timeline-data").textContent);
    const source = new TimelineSource(outline, () => this.redraw());
    Object.assign(this, { section, source, layout: new TimelineLayout(source), choice: null, dragged: null });
    this.view = { begin: source.begin, end: source.end };
    section.hidden = !source.rows.length;

    addTimelineControls(section, this);
    const frame = element(section, "div", "", "timeline-frame");
    this.scroller = Object.assign(element(frame, "div", "", "timeline-scroller"), { tabIndex: 0 });
    this.scroller.setAttribute("role", "application");
    this.scroller.setAttribute("aria-label", "Timeline");
    this.scroller.setAttribute("aria-describedby", "timeline-keys");
    this.content = element(this.scroller, "div");
    this.canvas = element(this.content, "canvas");
    const tip = Object.assign(element(frame, "div", "", "timeline-tip"), { hidden: true });
    addTimelineLegend(section, source);
    this.panel = Object.assign(element(section, "div", "", "timeline-choice"), { hidden: true });
    if (!source.isServed) showCommand(section, "Exact at any zoom", "the timeline", ["view", data.request]);

    this.painter = new TimelinePainter(this.canvas, source);
    this.gestures = new TimelineGestures(this);
    this.pointer = new TimelinePointer(this, tip);
    this.keys = new TimelineKeys(this);
    this.scroller.onscroll = () => {
      this.pointer.point(null);
      this.redraw();
    };
    new ResizeObserver(() => this.redraw()).observe(this.scroller);
    redraws.push(() => {
      this.painter.readColours();
      this.redraw();
    });
    this.arrange();
    onRecall("timeline", (value) => this.recall(value));
  }

  // In the address, the view is "BEGIN_END", and a choice adds "_ROW_BEGIN_END".

  record() {
    const { view, source, choice } = this;
    clearTimeout(this.recordTimer);
    const numbers = [view.begin, view.end, ...(choice ? [choice.row.id, choice.begin, choice.end] : [])];
    const isUntouched = !choice && view.begin === source.begin && view.end === source.end;
    remember("timeline", isUntouched ? undefined : numbers.map(Math.round).join("_"));
  }

  /** One turn of the wheel is one step for Back. */
  recordSoon() {
    clearTimeout(this.recordTimer);
    this.recordTimer = setTimeout(() => this.record(), 400);
  }

  recall(value = "") {
    clearTimeout(this.recordTimer);
    const numbers = /^\d{1,18}(_\d{1,18})+$/.test(value) ? value.split("_").map(Number) : [];
    this.setView(numbers.length ? { begin: numbers[0], end: numbers[1] } : this.source, true);
    const [row, begin, end] = [this.source.byId.get(numbers[2]), ...numbers.slice(3)];
    const { choice } = this;
    if (!choice || choice.row !== row || choice.begin !== begin || choice.end !== end)
      this.choose(row && begin <= end ? { row, begin, end } : null);
  }

  act(action) {
    action();
    this.record();
  }

  setView({ begin, end }, isJump = false) {
    const { source, layout } = this;
    const length = Math.min(Math.max(end - begin, 20), source.end - source.begin);
    const from = Math.min(Math.max((begin + end - length) / 2, source.begin), source.end - length);
    this.view = { begin: from, end: from + length };
    source.failure = "";
    // Rows go only when the view jumps, so that none slips away under the user's hand.
    if (isJump || from < layout.time.begin || from + length > layout.time.end) {
      const margin = isJump ? 0 : length;
      const time = { begin: from - margin, end: from + length + margin };
      const wider = { begin: Math.min(time.begin, layout.time.begin), end: Math.max(time.end, layout.time.end) };
      layout.time = isJump ? time : wider;
      if (isJump) for (const row of source.rows) row.levels = 1;
      this.arrange();
    }
    this.redraw();
  }

  timeAt(x) {
    const { view, painter } = this;
    return view.begin + (Math.max(x - painter.left, 0) * (view.end - view.begin)) / (painter.width - painter.left);
  }

  /** Without a moment to keep in place, it keeps the choice if that is in view, and otherwise the middle. */
  zoom(factor, around) {
    const { begin, end } = this.view;
    const chosenTime = this.choice ? (this.choice.begin + this.choice.end) / 2 : NaN;
    const fixed = around ?? (chosenTime >= begin && chosenTime <= end ? chosenTime : (begin + end) / 2);
    const scale = Math.max(factor, 20 / (end - begin));
    this.setView({ begin: fixed - (fixed - begin) * scale, end: fixed + (end - fixed) * scale });
  }

  pan(share) {
    const { begin, end } = this.view;
    this.setView({ begin: begin + share * (end - begin), end: end + share * (end - begin) });
  }

  frame({ begin, end }, marginShare = 1 / 8) {
    const margin = end > begin ? marginShare * (end - begin) : 1000;
    this.setView({ begin: begin - margin, end: end + margin }, true);
  }

  arrange() {
    const focusedRow = this.focused?.row;
    this.layout.arrange();
    this.focused = this.layout.entryOf(focusedRow);
    this.content.style.height = `${timelineHeader + this.layout.height}px`;
    this.redraw();
  }

  find(words) {
    this.layout.search = words;
    this.arrange();
    this.scroller.scrollTop = 0;
  }

  pin(row) {
    const { layout } = this;
    const wasPinned = layout.pinned.includes(row);
    layout.pinned = wasPinned ? layout.pinned.filter((one) => one !== row) : [...layout.pinned, row];
    this.arrange();
    announce(`${row.name} is ${wasPinned ? "no longer " : ""}pinned.`);
  }

  choose(what) {
    this.choice?.aborter?.abort();
    const choice = what && new TimelineChoice(this.source, what, () => this.choice === choice && this.showChoice());
    this.choice = choice;
    // A row that the user has just pointed at need not move, unless others belong beside it.
    this.isChoiceInView = Boolean(what?.box);
    this.showChoice();
    if (what?.box) announce(describeBox(what.box).join("; "));
  }

  showChoice() {
    const { choice, layout, panel } = this;
    const rows = choice ? choice.rows() : [];
    const staysPut = this.isChoiceInView && rows.length === 1;
    if (!staysPut && String(rows.map((row) => row.id)) !== String(layout.chosen.map((row) => row.id))) {
      layout.chosen = rows;
      this.arrange();
      if (choice) this.scroller.scrollTop = 0;
    }
    panel.hidden = !choice;
    choice?.show(panel, [
      ["Zoom to it", "Zoom the timeline to the choice", () => this.act(() => this.frame(choice))],
      ["Close", "Drop the choice on the timeline", () => this.act(() => this.choose(null))],
    ]);
    this.redraw();
  }

  redraw() {
    if (!this.nextFrame) this.nextFrame = requestAnimationFrame(() => this.draw());
  }

  draw() {
    const { painter, layout, source, scroller, view, choice } = this;
    cancelAnimationFrame(this.nextFrame);
    this.nextFrame = 0;
    if (scroller.clientWidth < 120) return;
    const [top, height] = [scroller.scrollTop, scroller.clientHeight];
    const entries = layout.between(top, top + height - timelineHeader);
    const rowsOf = (some) => some.map((entry) => entry.row).filter(Boolean);
    source.load(view, rowsOf(entries), rowsOf(layout.between(top - height / 2, top + 1.5 * height)));

    painter.start(scroller.clientWidth, height, view);
    painter.drawGrid();
    for (const entry of entries) {
      const looks = { isPinned: layout.pinned.includes(entry.row), isPointed: entry === this.pointer.entry };
      painter.drawEntry(entry, timelineHeader + entry.top - top, { ...looks, hasFocus: entry === this.focused });
    }
    const overlay = new TimelineOverlay(painter, layout, timelineHeader - top);
    painter.clipped(painter.left, painter.width, () => {
      if (choice) overlay.drawChoice(choice);
      if (this.dragged) overlay.drawDrag(this.dragged);
    });
    for (const entry of entries) if (entry.heading) painter.drawHeading(entry, timelineHeader + entry.top - top);
    painter.drawHeader();

    const { text, isCoarse } = timelineExactness(source, entries, view, painter.pixel);
    this.exactness.textContent = source.failure || text;
    this.exactness.classList.toggle("is-coarse", Boolean(source.failure) || (isCoarse && !source.isAsking));
    // How deeply spans nest shows only when they are drawn.
    if (entries.some((entry) => entry.row && entry.levels !== entry.row.levels)) this.arrange();
    if (choice?.update()) this.showChoice();
    scroller.setAttribute("aria-busy", source.isAsking);
  }
}

function startTimeline() {
  if (!pageTimeline) pageTimeline = new Timeline(document.getElementById("timeline"));
  return pageTimeline;
}

/** Scrolls to the timeline, and shows that time. With a `tid`, it chooses that thread's part in it. */
function showTimeline({ begin, end, tid, host }) {
  const timeline = startTimeline();
  const row = tid === undefined || tid === "" ? null : timeline.source.threadAt(tid, host, begin);
  timeline.act(() => {
    timeline.frame({ begin, end }, row ? 1 / 8 : 0);
    timeline.choose(row ? { row, begin, end } : null);
  });
  timeline.section.scrollIntoView();
  timeline.scroller.focus({ preventScroll: true });
}

addEventListener("DOMContentLoaded", startTimeline);
