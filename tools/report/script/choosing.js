// Choosing an interval on the overview, by pointer or by keys. The address keeps it, for Back and for links.

let chosen = null;

function rememberChoice(options) {
  remember("intervals", `${chosen.first}-${chosen.last}`, options);
}

function choose(choice) {
  chosen = choice;
  const box = document.getElementById("overview");
  placeOver(box.querySelector(".chosen"), overview.edges[choice.first], overview.edges[choice.last + 1]);
  box.setAttribute("aria-valuenow", choice.first);
  box.setAttribute("aria-valuetext", describeChoice(choice));
  showChoice(document.getElementById("choice"), choice);
}

/** A button that chooses an interval from elsewhere on the page. */
function lookButton(parent, what, choice) {
  if (shownTime.end === shownTime.begin) return;
  button(parent, "On the overview", `On the overview: ${what}`, () => {
    choose(choice);
    rememberChoice();
    document.getElementById("time").scrollIntoView();
    document.getElementById("overview").focus({ preventScroll: true });
  });
}

function recalledChoice(text = "") {
  const [, first, last] = (text.match(/^(\d+)-(\d+)$/) || []).map(Number);
  if (first <= last && last < intervalCount) return { first, last };
  const host = overview.hosts.find(hasSelected) ?? overview.hosts[0];
  const busiest = host && busiestChoice(hasSelected(host) ? { ...host, busy: host.selected } : host);
  return busiest || single(overview.counts.indexOf(Math.max(...overview.counts)));
}

const between = (one, other) => ({ first: Math.min(one, other), last: Math.max(one, other) });

/** What the overview shows at a place. */
function valuesAt(event, index) {
  if (event.target.dataset.text) return [event.target.dataset.text];
  const lines = [describeChoice(single(index)), ...levelsAt(event.target, index), ...loadsAt(event, index)];
  const host = event.target.closest("[data-host]")?.dataset.host;
  const own = overview.rates.find(({ name }) => name === host);
  const spans = !own && overview.spans.find((one) => one.begin === overview.edges[index]);
  if (spans) lines.push(`${several(spans.count, "span")} ended, the longest after ${duration(spans.max_ns)}`);
  const rate = `${brief(eventRate(single(index), own))}${data.selection ? " selected" : ""}`;
  return [...lines, `${rate} events/s${own ? onHost(host) : onAllHosts}`];
}

function followPointer(box, track) {
  const indexAt = (event) => {
    const { left, width } = track.getBoundingClientRect();
    return intervalAt(shownTime.begin + ((event.clientX - left) / width) * (shownTime.end - shownTime.begin));
  };
  let drag = null;
  box.onpointerdown = (event) => {
    if (event.button !== 0) return;
    const { choice } = event.target.dataset;
    drag = { anchor: indexAt(event), before: chosen, mark: choice && JSON.parse(choice) };
    box.setPointerCapture(event.pointerId);
  };
  box.onpointermove = (event) => {
    if (!drag) return;
    if (indexAt(event) !== drag.anchor) drag.mark = null;
    if (!drag.mark) choose(between(drag.anchor, indexAt(event)));
  };
  box.onpointerup = (event) => {
    if (!drag) return;
    choose(drag.mark || between(drag.anchor, indexAt(event)));
    rememberChoice();
    drag = null;
  };
  // The finger was scrolling the page.
  box.onpointercancel = () => {
    if (drag) choose(drag.before);
    drag = null;
  };
  offerValues(box, (event) => valuesAt(event, indexAt(event)));
}

function followKeys(box) {
  const steps = {
    ArrowLeft: -1,
    ArrowRight: 1,
    PageUp: -10,
    PageDown: 10,
    Home: -intervalCount,
    End: intervalCount,
  };
  let anchor = 0;
  box.onkeydown = (event) => {
    const step = steps[event.key];
    if (!step || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const { first, last } = chosen;
    if (event.shiftKey) {
      if (anchor !== last) anchor = first;
      const moving = anchor === first ? last : first;
      choose(between(anchor, Math.min(Math.max(moving + step, 0), intervalCount - 1)));
    } else {
      const shift = Math.min(Math.max(step, -first), intervalCount - 1 - last);
      choose({ first: first + shift, last: last + shift });
    }
    rememberChoice({ continues: event.repeat });
  };
}

function makeChoosable(box, section) {
  box.tabIndex = 0;
  const attributes = {
    role: "slider",
    "aria-label": "The interval to look into",
    "aria-describedby": "overview-help",
    "aria-valuemin": 0,
    "aria-valuemax": intervalCount - 1,
  };
  for (const [name, value] of Object.entries(attributes)) box.setAttribute(name, value);
  const track = element(box, "div", "", "track cover");
  element(track, "div", "", "chosen");
  element(section, "div").id = "choice";
  followPointer(box, track);
  followKeys(box);
  onRecall("intervals", (text) => choose(recalledChoice(text)));
}
