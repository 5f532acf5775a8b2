// The slowest spans and the inversions, each with its critical path.

/** The kinds of bar that stand beside a step of the path, and are none themselves. */
const besidePath = ["waiting", "holding", "idle"];

function laneOfPath(one, { name, priority, times }, place) {
  const roles = one.owner ? [place === 0 && "sleeper", name === one.owner && "owner"] : [];
  roles.push(name === one.blame && "in the middle", unusualPriority(priority));
  const [kind, time] = Object.entries(times).sort((left, right) => right[1] - left[1])[0];
  const { label, brief: words = label } = barKinds[kind];
  const figure = `${words} ${one.path.isMerged ? "about " : ""}${duration(time)}`;
  return { name, role: roles.filter(Boolean).join(", "), figure };
}

function showPath(parent, one, name) {
  const { rows, texts, unnamed, hiddenSteps } = one.path;
  const lanes = rows.map((row, place) => laneOfPath(one, row, place));
  if (unnamed) lanes.push({ name: `${count(unnamed)} more` });
  const bars = one.path.bars.map(([from, until, row, kind, detail, other, thread]) => {
    const text = describeBar(texts[kind], texts[detail], texts[other]);
    return { from, until, row, kind: texts[kind], text: texts[thread] ? `${texts[thread]}, ${text}` : text };
  });
  const steps = bars.filter((bar) => !besidePath.includes(bar.kind));
  // Lines to the row that the lesser threads share would cross all others, and say little.
  const handOvers = steps
    .slice(1)
    .map((step, index) => [step.from, steps[index].row, step.row])
    .filter(([, before, after]) => before !== after && Math.max(before, after) < rows.length);
  const legend = showLanes(parent, one, `The critical path of ${name}`, { lanes, bars, handOvers });
  if (hiddenSteps) element(legend, "span", `Too short to draw: ${several(hiddenSteps, "step")}`);
}

function describeCause({ path, owner, blame, blameTime }) {
  const sentence = path ? `${path.sentence.replace(/^no one cause/, "No one cause")}.` : "";
  // What makes it an inversion need not be the largest cause.
  if (!blame || sentence.includes(`which ${blame} kept`)) return sentence;
  return `${sentence} ${blame} kept ${owner} off its CPU for ${duration(blameTime)}.`;
}

function showCause(details, one, name) {
  showCaseHeading(details, one, one.subject + onHost(one.host), describeCause(one));
  fillWhenOpen(details, () => {
    if (one.path) showPath(details, one, name);
    else element(details, "p", "For its cause, record the kernel's sched_switch and sched_waking too.", "hint");
    showCaseCommands(details, one, name, Boolean(one.path));
  });
}

/** Pairs of events whose names say that they begin and end something, the commonest first. */
function likelySpans() {
  const counts = eventCounts();
  const endings = { begin: ["end"], start: ["end", "stop", "finish"], entry: ["exit"], enter: ["exit", "leave"] };
  const pairs = [];
  for (const from of counts.keys()) {
    const [, stem, word] = from.match(/^(.*[_:.-])(begin|start|entry|enter)$/) ?? [];
    // The kernel's own pairs have tables already. Beside it, a program's events are those with a provider.
    if (!word || (overview.hosts.length && !(from.includes(":") && ["begin", "start"].includes(word)))) continue;
    const to = endings[word].map((ending) => stem + ending).find((name) => counts.has(name));
    if (to) pairs.push([from, to]);
  }
  return pairs;
}

function suggestSpans(section) {
  const advice = "With --from and --to, the report measures the time between any two events.";
  element(section, "p", data.spans ? `No span was found with ${data.spans}.` : `No span was found. ${advice}`, "hint");
  for (const [from, to] of data.spans ? [] : likelySpans().slice(0, 3)) {
    const words = ["report", data.traces, data.narrowing, shellWord(`--from=${from}`), shellWord(`--to=${to}`)];
    showCommand(section, "A report with spans", `from ${from}`, [...words, "-o spans.html"]);
  }
}

function showCauses(section) {
  for (const kind of data.cases.filter(({ areWaits }) => !areWaits)) showCases(section, kind, showCause);
  if (!data.tables.some((table) => table.name === "spans" && table.total)) suggestSpans(section);
}
