// The timeline's rows and boxes: those that the page holds, and those that it asks the server for.
// An excerpt has the boxes of some rows for some time. tools/timeline/excerpt_json.cpp writes them.

const laneKinds = { slices: 0, states: 1, spans: 2, interrupts: 3, calls: 4, events: 5 };
const laneNouns = ["slice", "state", "span", "interrupt", "call", "event"];
const stateLayers = { unknown: 0, running: 1, runnable: 2, sleeping: 3, blocked: 4 };

class TimelineExcerpt {
  /** `rowIds` is a set, or null for all rows. */
  constructor({ begin, end, resolutions, lanes, labels }, rowIds = null) {
    Object.assign(this, { begin, end, resolutions, rowIds, lanes: new Map(), decoded: new Map() });
    this.labels = labels.map(([name, more, thread, cpu]) => ({ name, more, thread, cpu }));
    for (const [id, kind, layer, numbers] of lanes) {
      const key = `${id}/${kind}`;
      this.lanes.set(key, [...(this.lanes.get(key) ?? []), { layer, numbers }]);
    }
  }

  has(row) {
    return !this.rowIds || this.rowIds.has(row.id);
  }

  /** By their beginnings. A box whose count is above 1 stands for so many short ones, and is named for the longest. */
  boxes(row, kind) {
    const key = `${row.id}/${kind}`;
    if (!this.decoded.has(key)) this.decoded.set(key, this.decode(row, kind, this.lanes.get(key) ?? []));
    return this.decoded.get(key);
  }

  decode(row, kind, lanes) {
    const boxes = [];
    for (const { layer, numbers } of lanes) {
      for (let place = 0, begin = 0; place < numbers.length; ) {
        begin += numbers[place++];
        const length = numbers[place++];
        const code = numbers[place++];
        const [count, covered] = code < 0 ? [numbers[place++], numbers[place++]] : [1, length];
        const label = this.labels[code < 0 ? ~code : code];
        boxes.push({ row, kind, layer, begin, end: begin + length, count, covered, label, level: 0 });
      }
    }
    boxes.sort((one, other) => one.begin - other.begin);
    if (kind === laneKinds.spans) this.stack(boxes);
    return boxes;
  }

  /** Puts each span on the first level that is free. Merged ones overlap their neighbours, so they take up none. */
  stack(spans) {
    const mostLevels = 32;
    const ends = [];
    for (const span of spans) {
      while (span.level < mostLevels - 1 && ends[span.level] > span.begin) span.level += 1;
      if (span.count === 1) ends[span.level] = span.end;
    }
  }
}

class TimelineSource {
  constructor(outline, onChange) {
    const { begin, end, hosts, omitted, isFiltered, isServed = false, paths = [] } = outline;
    Object.assign(this, { begin, end: Math.max(end, begin + 1), omitted, isFiltered, isServed, paths, onChange });
    const hasSeveralHosts = new Set(Object.values(hosts)).size > 1;
    this.rows = outline.rows.map(([id, kinds, hostIndex, number, thread, cpuTime, first, last]) => {
      const host = hosts[hostIndex];
      const name = (thread ?? (number < 0 ? "No CPU" : `CPU ${number}`)) + (hasSeveralHosts ? onHost(host) : "");
      return { id, kinds, host, hostIndex, number, name, isCpu: !thread, cpuTime, first, last, levels: 1 };
    });
    this.byId = new Map(this.rows.map((row) => [row.id, row]));
    this.whole = new TimelineExcerpt(outline.whole, isServed ? new Set(outline.firstRows) : null);
    this.closeUps = (outline.closeUps ?? []).map((one) => new TimelineExcerpt(one));
    this.isAsking = false;
    this.failure = "";
  }

  threadAt(tid, host, time) {
    const isHolder = (row) => !row.isCpu && row.number === Number(tid) && (!host || row.host === host);
    const holders = this.rows.filter(isHolder).sort((one, other) => other.first - one.first);
    return holders.find((row) => row.first <= time) ?? holders.pop();
  }

  cpuOf(thread, number) {
    return this.rows.find((row) => row.isCpu && row.hostIndex === thread.hostIndex && row.number === number);
  }

  /** Cuts a range into pieces, each with the finest excerpt that has it. What none has is left out. */
  pieces(row, kind, range) {
    const isWorthIt = ({ begin, end }) => 8 * (end - begin) >= range.end - range.begin;
    const finest = [...this.closeUps.filter(isWorthIt), this.whole]
      .filter((excerpt) => excerpt.has(row) && excerpt.resolutions[kind] !== null)
      .sort((one, other) => one.resolutions[kind] - other.resolutions[kind]);
    const pieces = [];
    let missing = [range];
    for (const excerpt of finest) {
      missing = missing.flatMap((part) => {
        const [begin, end] = [Math.max(part.begin, excerpt.begin), Math.min(part.end, excerpt.end)];
        if (begin > end || (begin === end && part.begin < part.end && excerpt.begin < excerpt.end)) return [part];
        pieces.push({ begin, end, excerpt });
        return [{ begin: part.begin, end: begin }, { begin: end, end: part.end }].filter((one) => one.begin < one.end);
      });
    }
    return pieces.sort((one, other) => one.begin - other.begin);
  }

  /** The boxes that touch a range. */
  boxes(row, kind, range) {
    return this.pieces(row, kind, range).flatMap(({ begin, end, excerpt }, place) =>
      // One that reaches into an earlier piece is in that too.
      excerpt.boxes(row, kind).filter((box) => (place ? box.begin > begin : box.end >= begin) && box.begin <= end),
    );
  }

  async ask(topic, { begin, end, signal }, rows) {
    const address = `${topic}/${Math.floor(begin)}/${Math.ceil(end)}/${rows.map((row) => row.id)}`;
    let response;
    try {
      response = await fetch(address, { signal });
    } catch {
      throw new Error("The server does not answer. Is tracebraid view still running?");
    }
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }

  suffices(excerpt, view) {
    const isFine = excerpt.end - excerpt.begin <= 2 * (view.end - view.begin) || !excerpt.resolutions.some(Boolean);
    return isFine && excerpt.begin <= view.begin && excerpt.end >= view.end;
  }

  /** Asks for what `rows` lack, and for `nearRows` with it. With one question at a time, a quick hand queues none. */
  async load(view, rows, nearRows) {
    const fitting = [...this.closeUps, this.whole].filter((excerpt) => this.suffices(excerpt, view));
    const isThere = rows.every((row) => fitting.some((excerpt) => excerpt.has(row)));
    if (!this.isServed || this.isAsking || this.failure || isThere) return;
    const asked = [...new Set([...rows, ...nearRows])].slice(0, 256);
    const margin = (view.end - view.begin) / 8;
    const wider = { begin: Math.max(view.begin - margin, 0), end: view.end + margin };
    this.isAsking = true;
    try {
      const answer = await this.ask("boxes", wider, asked);
      // The server's last moment can be a nanosecond short of ours.
      if (answer.end >= this.whole.end) answer.end = this.end;
      this.closeUps = [new TimelineExcerpt(answer, new Set(asked.map((row) => row.id))), ...this.closeUps.slice(0, 5)];
    } catch (error) {
      this.failure = error.message;
    }
    this.isAsking = false;
    this.onChange();
  }
}
