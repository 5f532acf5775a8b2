// The timeline's keys.

class TimelineKeys {
  constructor(timeline) {
    this.timeline = timeline;
    timeline.scroller.onkeydown = (event) => this.type(event);
  }

  type(event) {
    const { timeline } = this;
    const actions = [
      [["+", "=", "w"], () => timeline.zoom(1 / 2)],
      [["-", "s"], () => timeline.zoom(2)],
      [["arrowleft", "a"], () => timeline.pan(-1 / 5)],
      [["arrowright", "d"], () => timeline.pan(1 / 5)],
      [["arrowup"], () => this.moveFocus(-1)],
      [["arrowdown"], () => this.moveFocus(1)],
      [[","], () => this.step(-1)],
      [["."], () => this.step(1)],
      [["f"], () => timeline.choice && timeline.frame(timeline.choice)],
      [["p"], () => timeline.focused && timeline.pin(timeline.focused.row)],
      [["home"], () => timeline.setView(timeline.source)],
      [["escape"], () => timeline.choose(null)],
    ];
    const found = actions.find(([keys]) => keys.includes(event.key.toLowerCase()));
    if (!found || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    timeline.pointer.point(null);
    found[1]();
    timeline.redraw();
    if (event.repeat) timeline.recordSoon();
    else timeline.record();
  }

  moveFocus(way) {
    const { timeline } = this;
    const { layout, scroller } = timeline;
    const { focused } = timeline;
    let place = focused ? layout.entries.indexOf(focused) + way : layout.placeAt(scroller.scrollTop);
    while (layout.entries[place]?.heading) place += focused ? way : 1;
    timeline.focused = layout.entries[place] ?? focused;
    if (!timeline.focused) return;
    const { top, height, row } = timeline.focused;
    const room = scroller.clientHeight - timelineHeader;
    scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, top + height - room), top - 20);
    announce(row.name);
  }

  /** Chooses the focused row's next box in view, or the one before. */
  step(way) {
    const { timeline } = this;
    if (!timeline.focused) this.moveFocus(1);
    if (!timeline.focused) return;
    const { row, strips } = timeline.focused;
    const order = (one, other) => one.begin - other.begin || other.end - one.end || one.kind - other.kind;
    const from = timeline.choice?.row === row && timeline.choice.box;
    const boxes = strips
      .flatMap(({ kind }) => timeline.source.boxes(row, kind, timeline.view))
      .filter((box) => box.count === 1 && (box.begin < box.end || strips.length === 1))
      .filter((box) => !from || way * order(box, from) > 0)
      .sort((one, other) => way * order(one, other));
    if (boxes.length) timeline.choose({ ...boxes[0], box: boxes[0] });
    else announce("No other single box of this row is in view.");
  }
}
