// How the mouse and fingers move the timeline.

class TimelineGestures {
  constructor(timeline) {
    Object.assign(this, { timeline, pointers: new Map(), drag: null });
    const { canvas } = timeline;
    canvas.onpointerdown = (event) => this.press(event);
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerup = (event) => this.release(event);
    canvas.onpointercancel = (event) => this.release(event);
    canvas.onpointerleave = () => timeline.pointer.point(null);
    canvas.addEventListener("wheel", (event) => this.turn(event), { passive: false });
  }

  placeOf({ clientX, clientY }) {
    const { left, top } = this.timeline.canvas.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  press(event) {
    if (event.button !== 0) return;
    const start = this.placeOf(event);
    this.timeline.canvas.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, start);
    const selects = this.pointers.size === 1 && (event.shiftKey || start.y < timelineHeader);
    this.drag = { start, selects, hasMoved: this.pointers.size > 1 };
  }

  move(event) {
    const { timeline, drag, pointers } = this;
    const { painter } = timeline;
    const [last, now] = [pointers.get(event.pointerId), this.placeOf(event)];
    if (!last) return timeline.pointer.point(event.pointerType === "touch" ? null : now);
    if (!drag.hasMoved && Math.hypot(now.x - drag.start.x, now.y - drag.start.y) < 5) return;
    drag.hasMoved = true;
    pointers.set(event.pointerId, now);
    timeline.pointer.point(null);
    const other = [...pointers.values()].find((place) => place !== now);
    if (drag.selects) {
      const [begin, end] = [drag.start.x, now.x].map((x) => timeline.timeAt(x)).sort((one, two) => one - two);
      timeline.dragged = { begin, end };
      timeline.redraw();
    } else if (other) {
      // The moments under both fingers stay there.
      const apart = (place) => Math.max(Math.abs(place.x - other.x), 20);
      timeline.zoom(apart(last) / apart(now), timeline.timeAt(other.x));
    } else {
      timeline.pan((last.x - now.x) / (painter.width - painter.left));
      if (event.pointerType !== "touch") timeline.scroller.scrollTop += last.y - now.y;
    }
  }

  release(event) {
    const { timeline, drag, pointers } = this;
    if (!pointers.delete(event.pointerId) || pointers.size) return;
    if (event.type === "pointerup" && timeline.dragged) timeline.setView(timeline.dragged);
    else if (event.type === "pointerup" && !drag.hasMoved) timeline.pointer.click(drag.start);
    timeline.dragged = null;
    timeline.redraw();
    timeline.record();
  }

  /** The wheel alone scrolls the rows, as anywhere on a page. A touchpad's pinch comes as a wheel with Ctrl. */
  turn(event) {
    const { timeline } = this;
    const pixels = (delta) => delta * (event.deltaMode ? 30 : 1);
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) {
      const steps = Math.min(Math.max(pixels(event.deltaY), -50), 50) / 100;
      timeline.zoom(Math.exp(steps), timeline.timeAt(this.placeOf(event).x));
    } else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
      timeline.pan(pixels(sideways) / timeline.painter.width);
    } else {
      return;
    }
    event.preventDefault();
    timeline.pointer.point(null);
    timeline.recordSoon();
  }
}
