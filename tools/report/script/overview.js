// The overview: the worst cases, each CPU's load, levels and the event rate, above each other on one time axis.
// Every row has the same gutters, so a time is at the same place in all of them.

const gutter = (side) => parseInt(style(`gutter-${side}`), 10);

/** Places an element over a span of the time axis. */
function placeOver(node, begin, end) {
  const share = (time) => Math.min(Math.max((time - shownTime.begin) / (shownTime.end - shownTime.begin), 0), 1);
  node.style.left = `${100 * share(begin)}%`;
  node.style.width = `${100 * (share(end) - share(begin))}%`;
}

function overviewAxis() {
  const { begin, end } = shownTime;
  // The greatest round number that all ticks are multiples of says how many decimals they need.
  const label = (time, _, ticks) => {
    const steps = Array.from({ length: 10 }, (__, power) => 10 ** (9 - power));
    return moment(time, 1.01 * steps.find((step) => ticks.every(({ value }) => value % step === 0)));
  };
  const afterBuildTicks = (scale) => {
    const width = Math.max(scale.chart.width - gutter("left") - gutter("right"), 100);
    const labelWidth = 7 * moment(end, (end - begin) / 20).length;
    // The last label must not reach beyond the gutter.
    const room = Math.max(1 - Math.max(labelWidth / 2 - gutter("right"), 0) / width, 0.5);
    const most = Math.min(Math.max(Math.floor(width / (labelWidth + 14)), 2), 12);
    scale.ticks = roundTimes(begin, begin + room * (end - begin), most).map((value) => ({ value }));
  };
  return {
    type: "linear",
    min: begin,
    max: end,
    offset: false,
    ticks: { callback: label, maxRotation: 0, autoSkip: false },
    afterBuildTicks,
    afterFit: (scale) => Object.assign(scale, { paddingLeft: 0, paddingRight: 0 }),
  };
}

function overviewOptions(title, label) {
  return {
    events: [],
    layout: { autoPadding: false, padding: { top: 8, right: gutter("right") } },
    scales: {
      x: overviewAxis(),
      y: {
        beginAtZero: true,
        title: { display: true, text: title, padding: 0 },
        ticks: { callback: label, maxTicksLimit: 4 },
        afterFit: (scale) => (scale.width = gutter("left")),
      },
    },
  };
}

function showSpanDurations(parent) {
  const points = overview.spans.map((one) => ({ x: one.begin + one.length_ns / 2, y: one.max_ns }));
  const options = overviewOptions("Longest span", duration);
  options.scales.x.ticks.display = false;
  addChart(parent, "The longest span that ends in each interval", 110, () => ({
    type: "scatter",
    data: { datasets: [{ data: points, backgroundColor: style("accent"), borderWidth: 0, pointRadius: 2.5 }] },
    options,
  }));
}

function showMarks(parent, { label, cases }) {
  const row = element(parent, "div", "", "marks");
  element(row, "span", label);
  const track = element(row, "div", "", "track");
  cases.forEach((one, rank) => {
    const mark = element(track, "div", "", "mark");
    mark.dataset.text = `${one.subject}${onHost(one.host)}: ${duration(one.length)}`;
    mark.dataset.choice = JSON.stringify(choiceAround(one));
    // Where marks overlap, the worse is seen and pointed at.
    mark.style.zIndex = cases.length - rank;
    placeOver(mark, one.begin, one.begin + one.length);
  });
}

/** `source` has the `counts` and the `stripes` of one host, or of all. */
function showRate(parent, source) {
  const box = element(parent, "div", "", "rate");
  if (source !== overview) box.dataset.host = source.name;
  const rateAt = (index) => eventRate(single(Math.min(index, intervalCount - 1)), source);
  const points = overview.edges.map((x, index) => ({ x, y: rateAt(index) }));
  const drawGaps = (chart) => {
    chart.ctx.save();
    chart.ctx.fillStyle = stripes(chart.ctx);
    for (const [begin, end] of source.stripes)
      fillSpan(chart, begin, end, chart.chartArea.top, chart.chartArea.height, 3);
    chart.ctx.restore();
  };
  addChart(box, `Events per second over time${onHost(source.name)}`, source === overview ? 150 : 110, () => ({
    type: "line",
    data: {
      datasets: [
        {
          data: points,
          borderColor: style("accent"),
          backgroundColor: style("accent") + "30",
          fill: true,
          borderWidth: 1.5,
          pointRadius: 0,
          stepped: true,
        },
      ],
    },
    options: overviewOptions("Events/s", brief),
    plugins: [{ id: "gaps", afterDraw: drawGaps }],
  }));
}

function showLegend(parent) {
  const legend = element(parent, "p", "", "legend hint");
  const add = (...parts) => addToLegend(legend, ...parts);
  if (overview.hosts.length) add("0%", "scale", "100% busy");
  if (overview.hosts.length || overview.stripes.length) add("", "striped", "unknown, lost or damaged");
  if (data.cases.length) add("", "worst", "worst cases (raised: the worst of all)");
}

function showOverview(section) {
  if (shownTime.end === shownTime.begin) {
    element(section, "p", "The events take no time, so there is nothing to draw.", "hint");
    return;
  }
  if (!overview.hosts.length)
    element(section, "p", "The trace has no sched_switch events, so it cannot show load or threads.", "hint");
  const help = "Point or tap for values, and drag to look into an interval. Or use ← and →, with Shift to extend.";
  element(section, "p", help, "hint").id = "overview-help";
  const menus = element(section, "div");
  const box = element(section, "div");
  box.id = "overview";
  for (const kind of data.cases) showMarks(box, kind);
  for (const name of new Set([...overview.hosts, ...overview.rates].map((host) => host.name))) {
    if (name) element(box, "h3", name);
    for (const host of overview.hosts.filter((one) => one.name === name)) showLoad(box, host);
    for (const rate of overview.rates.filter((one) => one.name === name)) showRate(box, rate);
  }
  if (overview.hostCount > 1) element(box, "h3", "All hosts");
  if (overview.frequencies.length) showFrequencies(box);
  if (overview.counters.length) showCounters(box, menus);
  if (overview.spans.length) showSpanDurations(box);
  showRate(box, overview);
  showLegend(section);
  makeChoosable(box, section);
}
