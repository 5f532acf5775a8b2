// The longest waits and preemptions, each with a picture of who held the CPU meanwhile.

const hasWakeUps = () => data.tables.some((table) => table.name === "sched_worst");

function showHolders(parent, wait, name) {
  const kindOf = (lane) => (lane.name === "idle" ? "idle" : lane.name ? "holding" : "unknown");
  const role = unusualPriority(wait.priority ? Number(wait.priority) : null);
  const lanes = [{ name: wait.subject, role, figure: `waiting ${duration(wait.length)}` }];
  const bars = [{ from: 0, until: wait.length, row: 0, kind: "runnable", text: barKinds.runnable.label }];
  for (const lane of wait.lanes) {
    const kind = kindOf(lane);
    // Slices that lie close are drawn as one, so only the lane's sum is exact.
    const text = describeBar(kind, "", wait.subject) + (lane.slices.length > 1 ? ", in all" : "");
    const row = lanes.length;
    for (const [from, until] of lane.slices) bars.push({ from, until, row, kind, text, time: lane.total });
    lanes.push({ name: lane.name || "unknown", figure: `for ${duration(lane.total)}` });
  }
  showLanes(parent, wait, `Who ran during ${name}`, { lanes, bars });
}

function describeWait({ holder, blameTime, waker }) {
  const woken = waker ? ` It was woken by ${waker}.` : "";
  if (holder === "idle") return `The CPU was idle for ${duration(blameTime)} of that.${woken}`;
  if (holder) return `${holder} held the CPU for ${duration(blameTime)} of that.${woken}`;
  return `No thread is known to have held the CPU for half of that.${woken}`;
}

function showWait(details, wait, name) {
  const subject = `${wait.subject} on CPU ${wait.cpu}${wait.host ? " of " + wait.host : ""}`;
  showCaseHeading(details, wait, subject, describeWait(wait));
  fillWhenOpen(details, () => {
    showHolders(details, wait, name);
    showCaseCommands(details, wait, name, hasWakeUps());
  });
}

function showWaits(section) {
  const kinds = data.cases.filter((kind) => kind.areWaits);
  if (!kinds.length) {
    const cause = "The trace has no sched_switch and sched_waking events, so it cannot show waits.";
    element(section, "p", hasWakeUps() ? "No wait was found." : cause, "hint");
  }
  for (const kind of kinds) showCases(section, kind, showWait);
}
