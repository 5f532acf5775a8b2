// What happened in the chosen interval.

function showRanking(parent, title, entries, show, otherwise) {
  const card = element(parent, "div");
  element(card, "h4", title);
  if (!entries.length) element(card, "p", otherwise, "hint");
  const list = element(card, "ol", "", "ranking");
  for (const { name, amount, isExact } of entries) {
    const item = element(list, "li");
    item.style.setProperty("--share", `${(100 * amount) / entries[0].amount}%`);
    element(item, "span", name);
    element(item, "span", `${isExact ? "" : "≥ "}${show(amount)}`, "figure");
  }
}

/**
 * What is most worth explaining in a choice, of what the filter selects: the longest of the worst cases that reach into
 * it and of the waits that end in it. If that is next to nothing, it is the time of its busiest thread, or else null.
 */
function questionIn(choice, { begin, length }) {
  // A span that lasts far longer than the choice says nothing about it.
  const isTelling = (one) => one.lanes || (one.path && (one.owner || one.length < 20 * length));
  const cases = data.cases.flatMap((kind) => kind.cases.filter(isTelling));
  const [longest] = [
    ...cases.filter((one) => one.begin < begin + length && one.begin + one.length > begin),
    ...overview.waits.filter(({ interval }) => interval >= choice.first && interval <= choice.last),
  ].sort((one, other) => other.length - one.length);
  const [busiest] = greatest(data.selection ? overview.selected : overview.threads, choice, 1);
  if (busiest && !(longest?.length > length / 100))
    return { ...busiest, begin, length, label: `Where the time of ${busiest.name} went` };
  if (!longest) return null;
  const verb = longest.path && !longest.owner ? "took" : "waited";
  return { ...longest, label: `Why ${longest.subject}${onHost(longest.host)} ${verb} ${duration(longest.length)}` };
}

function describeFigures(choice) {
  const loads = overview.hosts.map((host) => {
    const selected = hasSelected(host) ? `; the filter selects ${percent(selectedLoad(host, choice).busy)}` : "";
    return `${several(host.cpuCount, "CPU")}${onHost(host.name)}: ${describeLoad(hostLoad(host, choice))}${selected}.`;
  });
  const events = several(total(within(overview.counts, choice)), data.selection ? "selected event" : "event");
  return [...loads, `${events}${onAllHosts}, ${brief(eventRate(choice))} a second.`].join(" ");
}

function showChoice(panel, choice) {
  const [begin, end] = [overview.edges[choice.first], overview.edges[choice.last + 1]];
  // An interval's end is the next one's beginning, and the command includes both ends.
  const range = { begin, length: end - begin - (choice.last === intervalCount - 1 ? 0 : 1) };
  panel.replaceChildren();
  const heading = element(panel, "div", "", "choice-heading");
  element(heading, "h3", `${describeChoice(choice)} (${duration(end - begin)})`);
  closeUpButton(element(heading, "p", "", "actions"), "the chosen interval", range);
  if (overview.stripes.some(([from, until]) => from < end && until >= begin))
    element(panel, "p", "Events are missing here, so these figures are lower bounds.", "finding warning");
  element(panel, "p", describeFigures(choice), "figures");

  const columns = element(panel, "div", "", "charts");
  const rank = (title, ranking, ...rest) => showRanking(columns, title, greatest(ranking, choice, 6), ...rest);
  if (overview.hosts.some(hasSelected)) rank("Selected threads, by CPU time", overview.selected, duration, "None ran.");
  if (overview.hosts.length)
    rank(`${data.selection ? "All threads" : "Threads"}, by CPU time`, overview.threads, duration, "None is known.");
  rank(`${data.selection ? "Selected events" : "Events"}${onAllHosts}`, overview.events, count, "None.");

  const words = rangeArguments(begin, begin + range.length);
  const command = (label, ...all) => showCommand(panel, label, "for the chosen interval", all);
  command("All its statistics", "stats", data.traces, data.spans, data.selection, words);
  // Without wake-ups, no path can be followed.
  const question = hasWakeUps() && questionIn(choice, range);
  if (question) command(question.label, ...whyWords(question));
  command("Its timeline, for Perfetto", "export", data.traces, data.selection, words, "-o interval.pftrace");
}
