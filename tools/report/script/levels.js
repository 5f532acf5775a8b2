// Frequencies and counters on the overview's time axis. A series has its mean in each interval, or null.

const hertz = (khz) => scaled(khz, 1000, [" kHz", " MHz", " GHz"]);
const amount = (value) => scaled(value, 1000, ["", "k", "M", "G", "T"]);
let shownCounter = null;

function levelLine(series, color) {
  const means = [...series.means, series.means[intervalCount - 1]];
  const points = overview.edges.map((x, index) => ({ x, y: means[index] }));
  // A step is drawn from its point to the next, so the last one before an unknown time needs a point at its end.
  for (let index = intervalCount - 1; index > 0; index -= 1) {
    if (means[index] === null && means[index - 1] !== null)
      points.splice(index, 0, { x: overview.edges[index], y: means[index - 1] });
  }
  return { data: points, borderColor: color, borderWidth: 1.5, pointRadius: 0, stepped: true };
}

function levelOptions(title, label) {
  const options = overviewOptions(title, label);
  options.scales.x.ticks.display = false;
  return options;
}

function showFrequencies(parent) {
  const box = element(parent, "div", "", "frequencies");
  // The colours are far apart also for those who do not tell red from green.
  const colors = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];
  const colorOf = (place) => colors[place % colors.length];
  addChart(box, "The CPUs' frequencies over time", 130, () => ({
    type: "line",
    data: { datasets: overview.frequencies.map((series, place) => levelLine(series, colorOf(place))) },
    options: levelOptions("Frequency", hertz),
  }));
  const legend = element(box, "p", "", "legend hint");
  overview.frequencies.forEach((series, place) => {
    addToLegend(legend, "", "", series.name);
    legend.lastChild.querySelector(".swatch").style.background = colorOf(place);
  });
}

/** The menu stands outside the overview, which takes every pointer and key for choosing an interval. */
function showCounters(parent, menuParent) {
  shownCounter = overview.counters[0];
  const box = element(parent, "div", "", "counter");
  const draw = addChart(box, "The chosen counter over time", 110, () => ({
    type: "line",
    data: { datasets: [levelLine(shownCounter, style("accent"))] },
    options: levelOptions("Counter", amount),
  }));
  const menu = element(element(menuParent, "label", "Counter "), "select");
  menu.id = "counter";
  menu.setAttribute("aria-label", "The counter to show over time");
  for (const series of overview.counters) element(menu, "option", series.name);
  rememberMenu(menu, "counter", () => {
    shownCounter = overview.counters[menu.selectedIndex];
    draw();
  });
}

/** The lines of the tip, where the pointer is on one of these charts. */
function levelsAt(target, index) {
  const line = (series, spell) =>
    `${series.name}: ${series.means[index] === null ? "unknown" : spell(series.means[index])}`;
  if (target.closest(".frequencies")) return overview.frequencies.map((series) => line(series, hertz));
  return target.closest(".counter") ? [line(shownCounter, amount)] : [];
}
