// The top of the page: first what limits the figures, and then what matters most among them.

function showLimits(section) {
  const warn = (text) => element(section, "p", text, "finding warning");
  if (data.narrowing) {
    const line = warn("This report is partial. It covers only what was chosen with ");
    element(line, "code", data.narrowing);
    if (overview.hosts.some((host) => host.selected)) line.append(". The CPUs' load is still that of all threads.");
  }
  const holes = data.gapCount - data.damagedCount;
  const dropped = data.lost ? `at least ${count(data.lost)} events` : "events";
  if (holes) warn(`Losses: the tracer dropped ${dropped}, in ${several(holes, "place")}.`);
  if (data.damagedCount) warn(`Damage: ${several(data.damagedCount, "part")} of the trace could not be read.`);
  data.notes.forEach(warn);
  if (data.gapCount) {
    const details = element(section, "details");
    const isCut = data.gapCount > data.gapTexts.length;
    const title = isCut ? `The first ${data.gapTexts.length} of ${count(data.gapCount)} gaps` : "Each gap";
    element(details, "summary", title);
    element(details, "pre", data.gapTexts.map(onPageClock).join("\n"));
  } else if (!data.notes.length) {
    element(section, "p", "The tracer reported no losses, and nothing is damaged.", "hint");
  }
}

function showBusiestMoment(section, host) {
  const choice = busiestChoice(host);
  if (!choice) return;
  const load = `${several(host.cpuCount, "CPU")}, ${describeLoad(hostLoad(host, choice))}`;
  const top = greatest(overview.threads, choice, Infinity).find((thread) => thread.host === host.name);
  const who = top ? `; ${top.name} ran most` : "";
  const what = `Busiest moment${onHost(host.name)}`;
  const actions = showFinding(section, `${what}: ${describeChoice(choice)} (${load})${who}.`);
  lookButton(actions, what, choice);
  closeUpButton(actions, what, { begin: overview.edges[choice.first], length: lengthOf(choice), host: host.name });
}

/** Returns the place for its buttons. */
function showFinding(section, text) {
  const finding = element(section, "p", "", "finding with-actions");
  element(finding, "span", text);
  return element(finding, "span", "", "actions");
}

function showFindings(section) {
  data.findings.forEach((finding, index) => {
    const actions = showFinding(section, finding.text);
    if (finding.begin === undefined) return;
    pictureButton(actions, `finding ${index + 1}`, finding);
    closeUpButton(actions, `finding ${index + 1}`, finding);
  });
  for (const host of overview.hosts) showBusiestMoment(section, host);
  const [[name, number] = []] = eventCounts();
  const scope = `${data.selection ? "the selected events" : "all"}${onAllHosts && ", with the hosts added up"}`;
  if (name) showFinding(section, `Commonest event: ${name}, ${percent(number / data.events)} of ${scope}.`);
  if (!data.events) showFinding(section, "There are no events.");
}
