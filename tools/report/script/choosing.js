// Choosing an interval on the overview, by pointer or by keys. The address keeps it, for Back and for links.

let chosen = null;

function choose(choice, isFinal = true) {
  chosen = choice;
  const box = document.getElementById("overview");
  placeOver(box.querySelector(".chosen"), overview.edges[choice.first], overview.edges[choice.last + 1]);
  box.setAttribute("aria-valuenow", choice.first);
  box.setAttribute("aria-valuetext", describeChoice(choice));
  showChoice(document.getElementById("choice"), choice);
  if (isFinal) remember("intervals", `${choice.first}-${choice.last}`);
}

/** A button that chooses an interval from elsewhere on the page. */
function lookButton(parent, what, choice) {
  if (shownTime.end === shownTime.begin) return;
  button(parent, "Look into it", `Look into it: ${what}`, () => {
    choose(choice);
    document.getElementById("time").scrollIntoView();
    document.getElementById("overview").focus({ preventScroll: true });
  });
}

function recalledChoice(text = "") {
  const [, first, last] = (text.match(/^(\d+)-(\d+)$/) || []).map(Number);
  if (first <= last && last < intervalCount) return { first, last };
  const busiest = overview.hosts.length ? busiestChoice(overview.hosts[0]) : null;
  return busiest || single(overview.counts.indexOf(Math.max(...overview.counts)));
}

const between = (one, other) => ({ first: Math.min(one, other), last: Math.max(one, other) });

/** What the overview shows at a place. */
function valuesAt(event, index) {
  if (event.target.dataset.text) return [event.target.dataset.text];
  const lines = [describeChoice(single(index)), ...levelsAt(event.target, index)];
  const load = event.target.closest(".load");
  if (load) {
    const host = overview.hosts[load.dataset.host];
    const below = event.clientY - load.querySelector("canvas").getBoundingClientRect().top - allCpusHeight;
    const cpu = host.cpus[Math.floor(below / cpuRowHeight(host))];
    if (cpu) lines.push(`CPU ${cpu.number}: ${describeLoad(cpuLoad(cpu, index))}`);
    lines.push(`All CPUs: ${describeLoad(hostLoad(host, single(index)))}`);
  }
  const spans = overview.spans.find((one) => one.begin === overview.edges[index]);
  if (spans) lines.push(`${several(spans.count, "span")} ended, the longest after ${duration(spans.max_ns)}`);
  return [...lines, `${brief(eventRate(single(index)))} events/s`];
}

function followPointer(box, track) {
  const tip = element(box, "div", "", "tip");
  tip.hidden = true;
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
    tip.hidden = Boolean(drag);
    if (drag) {
      if (indexAt(event) !== drag.anchor) drag.mark = null;
      if (!drag.mark) choose(between(drag.anchor, indexAt(event)), false);
      return;
    }
    const { left, top, width } = box.getBoundingClientRect();
    tip.textContent = valuesAt(event, indexAt(event)).join("\n");
    tip.style.left = `${Math.max(Math.min(event.clientX - left + 14, width - tip.offsetWidth), 0)}px`;
    tip.style.top = `${event.clientY - top + 18}px`;
  };
  box.onpointerup = (event) => {
    if (drag) choose(drag.mark || between(drag.anchor, indexAt(event)));
    drag = null;
  };
  // The finger was scrolling the page.
  box.onpointercancel = () => {
    if (drag) choose(drag.before, false);
    drag = null;
  };
  box.onpointerleave = () => (tip.hidden = true);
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
  onRecall("intervals", (text) => choose(recalledChoice(text), false));
}
