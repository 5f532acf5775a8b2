// What the worst waits, spans and inversions share. A case has a `begin` and a `length`, and mostly a `tid`.

const caseId = (table, index) => `${table}-${index + 1}`;

function revealCase(id) {
  const details = id && document.getElementById(`case-${id}`);
  if (!details) return;
  details.open = true;
  details.scrollIntoView();
  details.querySelector("summary").focus({ preventScroll: true });
}

/** A button that leads to the picture of a case, if the page has one. */
function pictureButton(parent, what, { begin, length, tid }) {
  const isSame = (one) => one.begin === begin && one.length === length && one.tid === tid && (one.path || one.lanes);
  const kind = data.cases.find(({ cases }) => cases.some(isSame));
  if (!kind) return;
  const id = caseId(kind.table, kind.cases.findIndex(isSame));
  button(parent, "See the cause", `See the cause: ${what}`, () => {
    remember("case", id);
    revealCase(id);
  });
}

function closeUpButton(parent, what, { begin, length, tid, host }) {
  const subject = { tid: tid ? Number(tid) : undefined, host: overview.hostCount > 1 && host ? host : undefined };
  const show = () => showTimeline({ begin, end: begin + length, ...subject });
  button(parent, "Close-up", `Close-up: ${what}`, show).className = "close-up";
}

/** With one thread and a range, `why` always has an answer. A filter that selected the case is in that choice. */
function whyWords({ begin, length, tid, host }) {
  const own = data.sharedTids.find((shared) => shared.host === host && shared.tids.includes(Number(tid)));
  return ["why", own?.trace ?? data.traces, `--tid ${tid}`, rangeArguments(begin, begin + length)];
}

function showCases(section, { title, table, total: all, cases }, showCase) {
  element(section, "h3", title);
  cases.forEach((one, index) => {
    const details = element(section, "details", "", "case");
    Object.assign(details, { id: `case-${caseId(table, index)}`, open: index === 0 });
    showCase(details, one, `case ${index + 1} of ${table}`);
  });
  if (all > cases.length) element(section, "p", `The table ${table} has ${count(all - cases.length)} more.`, "hint");
}

function showCaseHeading(details, one, subject, sentence) {
  const summary = element(details, "summary");
  element(summary, "strong", duration(one.length));
  summary.append(` ${subject} `);
  element(summary, "span", `at ${moment(one.begin, 1000)}`, "hint when");
  if (sentence) element(summary, "span", sentence, "sentence");
}

function showCaseCommands(parent, one, name, hasCause) {
  const actions = element(parent, "p", "", "actions");
  closeUpButton(actions, name, one);
  lookButton(actions, name, choiceAround(one));
  const range = rangeArguments(one.begin, one.begin + one.length);
  const command = (label, ...words) => showCommand(parent, label, `for ${name}`, words);
  if (hasCause) command("Its cause", ...whyWords(one));
  command("Its events", "print", data.traces, range);
  command("Its timeline, for Perfetto", "export", data.traces, range, "-o case.pftrace");
}
