// The picture of one case: a lane for each thread, with bars for what it did, over the time since the case began.

const forThread = (words, other) => (other ? ` ${words} ${other}` : "");
const inBrackets = (detail) => (detail ? ` (${detail})` : "");

/** Each kind has its class in lanes.css. `describe` words one bar, where the label would say too little. */
const barKinds = {
  running: { label: "running" },
  waiting: { label: "waiting for another thread", brief: "waiting", describe: (_, other) => `waiting for ${other}` },
  runnable: {
    label: "waiting for a CPU",
    describe: (cpu, other) => `waiting for ${cpu || "a CPU"}${forThread("behind", other !== "idle" && other)}`,
  },
  holding: {
    label: "holding that CPU",
    brief: "in the way",
    describe: (cpu, other) => `keeping ${other} off ${cpu || "the CPU"}`,
  },
  idle: { label: "that CPU is idle", brief: "for", describe: (cpu) => `${cpu || "the CPU"} is idle` },
  disk: { label: "waiting for I/O" },
  timer: { label: "asleep on a timer" },
  network: { label: "waiting for the network" },
  interrupt: { label: "waiting for an interrupt" },
  interrupted: { label: "interrupted" },
  unknown: { label: "unknown" },
};

/** As chrt and nice have it, from the kernel's own number. Nothing if it is unknown or the usual one. */
function unusualPriority(priority) {
  if (priority === null || priority === 120) return "";
  if (priority < 0) return "deadline";
  return priority < 100 ? `real-time ${99 - priority}` : `nice ${priority - 120}`;
}

function describeBar(kind, detail, other) {
  return barKinds[kind].describe?.(detail, other) ?? barKinds[kind].label + inBrackets(detail);
}

function showLaneAxis(parent, { begin, length }) {
  const axis = element(parent, "div", "", "lane lane-axis hint");
  element(axis, "div", `after ${moment(begin, Math.min(length / 100, 1000))}`, "lane-name");
  const track = element(axis, "div", "", "lane-track");
  // A label stands to the right of its tick, and must fit there on a phone.
  for (const time of roundTimes(0, 0.86 * length, 6))
    element(track, "span", time ? duration(time) : "0").style.left = `${(100 * time) / length}%`;
}

/**
 * A lane has a `name`, and may have a `role` and a `figure`. A bar has `from`, `until`, `row`, `kind`, `text`, and
 * `time` if that is not its length. A line is drawn for each of `handOvers`, which is [time, row, other row].
 */
function showLanes(parent, one, label, { lanes, bars, handOvers = [] }) {
  const box = element(parent, "div", "", "lanes");
  box.setAttribute("role", "img");
  box.setAttribute("aria-label", `${label}: ${lanes.map(({ name, figure }) => name + inBrackets(figure)).join(", ")}`);
  const share = (time) => `${(100 * time) / Math.max(one.length, 1)}%`;
  const tips = new Map();
  const tracks = lanes.map(({ name, role, figure }) => {
    const lane = element(box, "div", "", "lane");
    const heading = element(lane, "div", "", "lane-name");
    const facts = [role, figure].filter(Boolean).join(" · ");
    element(heading, "span", name);
    element(heading, "span", facts, "hint");
    tips.set(heading, [name, facts]);
    return element(lane, "div", "", "lane-track");
  });
  for (const { from, until, row, kind, text, time = until - from } of bars) {
    const bar = element(tracks[row], "div", "", `lane-bar is-${kind}`);
    Object.assign(bar.style, { left: share(from), width: share(until - from) });
    if (until - from > one.length / 20) element(bar, "span", text);
    const start = moment(one.begin + from, one.length / 1000);
    tips.set(bar, [lanes[row].name, `${text}: ${duration(time)}`, `from ${start}`]);
  }
  const lines = element(box, "div", "", "hand-overs");
  for (const [time, ...rows] of handOvers) {
    const line = element(lines, "div");
    line.style.left = share(time);
    line.style.setProperty("--first-lane", Math.min(...rows));
    line.style.setProperty("--last-lane", Math.max(...rows));
  }
  showLaneAxis(box, one);
  offerValues(box, (event) => tips.get(event.target.closest(".lane-bar, .lane-name")) ?? []);

  const legend = element(parent, "p", "", "legend lane-legend hint");
  for (const [kind, { label: meaning }] of Object.entries(barKinds)) {
    if (bars.some((bar) => bar.kind === kind)) addToLegend(legend, "", `is-${kind}`, meaning);
  }
  return legend;
}
