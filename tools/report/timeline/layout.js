// Which rows the timeline shows, and where: the chosen and the pinned ones, the CPUs, and the threads that match.

/** The strips of a row, each for one kind of lane, and the row's height. */
function timelineStrips(row) {
  const has = (kind) => row.kinds & (1 << kind);
  const heights = row.isCpu
    ? { slices: 16, interrupts: 4, events: has(laneKinds.slices) ? 5 : 14 }
    : { states: 15, spans: 14, calls: 13 };
  const strips = [];
  let top = 3;
  for (const [name, height] of Object.entries(heights)) {
    const kind = laneKinds[name];
    if (!has(kind)) continue;
    const levels = kind === laneKinds.spans ? row.levels : 1;
    strips.push({ kind, top, height, levels });
    top += levels * (height + 1);
  }
  return { strips, height: Math.max(top + 2, 20) };
}

class TimelineLayout {
  constructor(source) {
    Object.assign(this, { source, pinned: [], chosen: [], search: "", time: source });
    this.arrange();
  }

  /**
   * Each entry is a heading or a row. A chosen or pinned row also keeps its usual place. Unless they are searched for,
   * threads are left out that do not exist during `time`.
   */
  arrange() {
    const { rows, omitted } = this.source;
    const words = this.search.trim().toLowerCase();
    const threads = rows.filter((row) => !row.isCpu);
    const exists = (row) => row.first <= this.time.end && row.last >= this.time.begin;
    const found = threads.filter(words ? (row) => row.name.toLowerCase().includes(words) : exists);
    const title = found.length < threads.length ? "Threads of this time" : "Threads";
    const cpus = ["CPUs", rows.filter((row) => row.isCpu)];
    const usual = words
      ? [[`${count(found.length)} of ${several(threads.length, "thread")} found`, found, true], cpus]
      : [cpus, [omitted ? `${title}; ${count(omitted)} others have no row` : title, found]];
    this.entries = [];
    this.height = 0;
    const add = (entry) => {
      this.entries.push(Object.assign(entry, { top: this.height }));
      this.height += entry.height;
    };
    for (const [heading, members, isAlwaysShown] of [["Chosen", this.chosen], ["Pinned", this.pinned], ...usual]) {
      if (members.length || isAlwaysShown) add({ heading, height: 20 });
      for (const row of members) add({ row, levels: row.levels, ...timelineStrips(row) });
    }
  }

  /** The place of the last entry that begins at or above `y`. */
  placeAt(y) {
    let [low, high] = [0, this.entries.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (this.entries[middle].top <= y) low = middle;
      else high = middle;
    }
    return low;
  }

  between(top, bottom) {
    return this.entries.slice(this.placeAt(top), this.placeAt(bottom) + 1);
  }

  entryOf(row) {
    return row && this.entries.find((entry) => entry.row === row);
  }
}
