// What the user has chosen on the timeline: a time on one row, and mostly a box. This finds its wake-up, its critical
// path and its events, and lists them.

const boxName = ({ name, cpu }) => (Number.isInteger(cpu) ? `${name} CPU ${cpu}` : name);
const boxTime = ({ begin, end }) => `${begin < end ? `for ${duration(end - begin)} from` : "at"} ${moment(begin, 1)}`;

function describeBox({ row, kind, label, begin, end, count: number, covered }) {
  if (number > 1) {
    const sum = covered ? `, ${duration(covered)} in all` : "";
    const longest = label.name ? [`the longest: ${boxName(label)}`] : [];
    return [`${several(number, laneNouns[kind])}${sum}`, ...longest, `${row.name}, within ${duration(end - begin)}`];
  }
  return [boxName(label), label.more, `${row.name}, ${boxTime({ begin, end })}`].filter(Boolean);
}

class TimelineChoice {
  constructor(source, { row, begin, end, box }, onChange) {
    Object.assign(this, { source, row, begin, end, box, onChange, steps: [], explanation: "", failure: "" });
    const embedded = source.paths.find((path) => path.row === row.id && path.begin === begin && path.end === end);
    if (embedded) this.takePath(embedded);
    this.needsPath = !embedded && !row.isCpu && begin < end;
    this.update();
    if (source.isServed) this.ask();
  }

  async ask() {
    const { source, row } = this;
    this.aborter = new AbortController();
    this.signal = this.aborter.signal;
    try {
      if (this.needsPath) this.takePath(await source.ask("path", this, [row]));
      this.onChange();
      Object.assign(this, await source.ask("events", this, [row]));
    } catch (error) {
      this.failure = error.message;
    }
    this.onChange();
  }

  takePath({ steps, explanation = "" }) {
    const { source, begin } = this;
    this.needsPath = false;
    this.explanation = explanation;
    this.steps = steps.map(([from, until, id, activity, detail, blame]) => ({
      begin: begin + from,
      end: begin + until,
      row: source.byId.get(id),
      activity,
      detail,
      blame: source.byId.get(blame),
    }));
  }

  exactBoxes(row, kind) {
    return this.source.boxes(row, kind, this).filter((box) => box.count === 1);
  }

  /** Looks for the box and its wake-up, which a finer excerpt may just have brought. Returns whether it found more. */
  update() {
    const { row, begin, end, box, wakeUp } = this;
    if (!box) {
      const boxes = timelineStrips(row).strips.flatMap(({ kind }) => this.exactBoxes(row, kind));
      this.box = boxes.find((one) => one.begin === begin && one.end === end);
    }
    if (!wakeUp && this.box?.kind === laneKinds.states) {
      const time = this.box.layer === stateLayers.runnable ? begin : end;
      const sleep = this.exactBoxes(row, laneKinds.states).find((one) => one.end === time && one.label.more);
      this.wakeUp = sleep && { time, text: sleep.label.more, waker: this.source.byId.get(sleep.label.thread) };
    }
    if (this.needsPath && !this.source.isServed) this.takeHolders();
    return this.box !== box || this.wakeUp !== wakeUp;
  }

  /** The row of the CPU that the chosen box waits for, if it is a wait. */
  awaitedCpu() {
    const { box, row } = this;
    const isWait = box?.kind === laneKinds.states && box.layer === stateLayers.runnable;
    return isWait ? this.source.cpuOf(row, box.label.cpu) : undefined;
  }

  /** A wait's path stays on its thread, so even without a server the CPU's slices tell it. */
  takeHolders() {
    const cpu = this.awaitedCpu();
    const slices = cpu ? this.source.boxes(cpu, laneKinds.slices, this) : [];
    const steps = slices.map(({ begin, end, layer, label }) => {
      const [from, until] = [Math.max(begin, this.begin) - this.begin, Math.min(end, this.end) - this.begin];
      return [from, until, this.row.id, "runnable", `CPU ${cpu.number}${layer ? ", idle" : ""}`, label.thread];
    });
    const isWhole = total(steps.map(([from, until]) => until - from)) === this.end - this.begin;
    const isKnown = (slice) => slice.count === 1 && (slice.layer || this.source.byId.has(slice.label.thread));
    if (isWhole && slices.every(isKnown)) this.takePath({ steps: steps.filter(([from, until]) => from < until) });
  }

  /** Its own row, the path's greatest in the order in which it comes to them, the waker, and the CPU of a wait. */
  rows() {
    const times = new Map([[this.row, Infinity]]);
    for (const step of this.steps) {
      for (const one of [step.row, step.blame]) times.set(one, (times.get(one) ?? 0) + step.end - step.begin);
    }
    // One that is only blamed, and for little, is not worth a row.
    const walked = new Set(this.steps.map((step) => step.row));
    for (const [one, time] of times) {
      if (!one || (!walked.has(one) && time < (this.end - this.begin) / 100)) times.delete(one);
    }
    const least = [...times.values()].sort((one, other) => other - one)[12] ?? -1;
    const other = this.wakeUp?.waker ?? this.source.byId.get(this.box?.label.thread);
    const onPath = [...times.keys()].filter((one) => times.get(one) > least);
    return [...new Set([...onPath, other, this.awaitedCpu()])].filter(Boolean);
  }

  /** Without a server: the names of a CPU's events, or of a thread's wake-up and of those where it ran. */
  embeddedEvents() {
    const { source, row } = this;
    const stays = row.isCpu ? [] : source.boxes(row, laneKinds.states, this);
    const places = stays
      .filter((box) => box.layer === stateLayers.running)
      .map((box) => [box.count === 1 && source.cpuOf(row, box.label.cpu), box]);
    const events = [];
    for (const [cpu, { begin, end }] of row.isCpu ? [[row, this]] : places) {
      const range = { begin: Math.max(begin, this.begin), end: Math.min(end, this.end) };
      const pieces = cpu ? source.pieces(cpu, laneKinds.events, range) : [];
      const boxes = pieces.length ? source.boxes(cpu, laneKinds.events, range) : [];
      const known = total(pieces.map((piece) => piece.end - piece.begin));
      if (!pieces.length || known < range.end - range.begin || boxes.some((box) => box.count > 1)) return {};
      for (const box of boxes) events.push([box.begin, cpu.number, box.label.name, ""]);
      if (events.length > 500) break;
    }
    for (const cpu of this.wakeUp ? source.rows.filter((one) => one.isCpu && one.hostIndex === row.hostIndex) : []) {
      const then = source.boxes(cpu, laneKinds.events, { begin: this.wakeUp.time, end: this.wakeUp.time });
      for (const box of then.filter(({ label }) => label.name.includes("wak")))
        events.push([box.begin, cpu.number, box.label.name, ""]);
    }
    events.sort(([one], [other]) => one - other);
    return { events: events.slice(0, 500), hasMore: events.length > 500 };
  }

  showCauses(parent) {
    const times = new Map();
    for (const { row, activity, detail, blame, begin, end } of this.steps) {
      const words = `${activity}${detail ? ` (${detail})` : ""}${blame ? `, behind ${blame.name}` : ""}`;
      const name = `${row?.name ?? "another thread"}: ${words}`;
      times.set(name, (times.get(name) ?? 0) + end - begin);
    }
    const ranked = [...times].sort((one, other) => other[1] - one[1]).slice(0, 6);
    const card = element(parent, "div");
    element(card, "h4", "On its critical path");
    const list = element(card, "ol", "", "ranking");
    for (const [name, time] of ranked) {
      const item = element(list, "li");
      item.style.setProperty("--share", `${(100 * time) / (this.end - this.begin)}%`);
      element(item, "span", name);
      element(item, "span", duration(time), "figure");
    }
  }

  showEvents(parent, events, hasMore) {
    const card = element(parent, "div");
    element(card, "h4", hasMore ? `Its first ${events.length} events` : `Its ${several(events.length, "event")}`);
    const lines = events.map(
      ([time, cpu, name, fields]) => `${moment(time, 1)}  ${(cpu ?? -1) < 0 ? "" : `CPU ${cpu}  `}${name}  ${fields}`,
    );
    element(card, "pre", lines.join("\n"), "timeline-events").tabIndex = 0;
  }

  show(panel, actions) {
    const { source, row, begin, end, box, wakeUp } = this;
    const [title, ...facts] = box ? describeBox(box) : [row.name, boxTime(this)];
    if (wakeUp?.time === begin) facts.push(wakeUp.text);
    panel.replaceChildren();
    const head = element(panel, "div", "", "timeline-bar");
    const heading = element(head, "p", "", "timeline-title");
    element(heading, "strong", title);
    element(heading, "span", ` ${facts.join("; ")}`, "hint");
    for (const [text, name, action] of actions) button(head, text, name, action);
    if (this.explanation) element(panel, "p", `${this.explanation}.`, "finding");
    if (this.failure) element(panel, "p", this.failure, "finding warning");

    const cards = element(panel, "div", "", "timeline-cards");
    if (this.steps.length) this.showCauses(cards);
    const { events, hasMore } = source.isServed ? this : this.embeddedEvents();
    if (events?.length) this.showEvents(cards, events, hasMore);
    if (source.isServed && !this.failure && !hasMore) return;
    const range = rangeArguments(begin, end);
    const command = (label, ...words) => showCommand(panel, label, "for the choice on the timeline", words);
    if (this.needsPath && row.number > 0) command("Its cause", "why", data.traces, `--tid ${row.number}`, range);
    command("All events of that time", "print", data.traces, data.selection, range);
  }
}
