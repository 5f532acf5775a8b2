// Text from the trace reaches the page only through textContent and canvases, never as markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const labelWidth = 72;
const charts = [];

function element(parent, tag, text, className) {
  const node = document.createElement(tag);
  if (text) node.textContent = text;
  if (className) node.className = className;
  parent.append(node);
  return node;
}

function colour(name) {
  return getComputedStyle(document.documentElement)
    .getPropertyValue("--" + name)
    .trim();
}

// Numbers

function scaled(value, step, units) {
  let index = 0;
  for (; Math.abs(value) >= step && index < units.length - 1; index += 1) value /= step;
  return `${Number(value.toPrecision(Math.abs(value) < 1000 ? 3 : 6))}${units[index]}`;
}

const duration = (ns) => scaled(ns, 1000, [" ns", " µs", " ms", " s"]);
const count = (value) => value.toLocaleString("en-US");
const brief = (value) => scaled(value, 1000, ["", "k", "M", "G"]);

/** Exact seconds on the trace's clock, for nanoseconds since the first event. */
function seconds(ns) {
  const total = BigInt(data.origin) + BigInt(Math.round(ns));
  const digits = (total < 0 ? -total : total).toString().padStart(10, "0");
  return `${total < 0 ? "-" : ""}${digits.slice(0, -9)}.${digits.slice(-9)}`;
}

function format(value, column) {
  if (typeof value !== "number") return value === null ? "–" : value;
  if (column.unit === "ns") return duration(value);
  if (column.unit === "time") return seconds(value);
  if (column.unit === "bytes") return scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
  return column.isCount ? count(value) : String(value);
}

/** A table's rows as objects; none if the trace could not fill it. */
function rowsOf(name) {
  const table = data.tables.find((one) => one.name === name);
  if (!table) return [];
  return table.rows.map((row) => Object.fromEntries(row.map((cell, index) => [table.columns[index].name, cell])));
}

// Charts

/** `configure` runs again when the colour scheme changes. */
function addChart(parent, label, height, configure) {
  const plot = element(parent, "div", "", "plot");
  if (height) plot.style.height = `${height}px`;
  const canvas = element(plot, "canvas");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", label);
  let chart = null;
  const draw = () => {
    if (chart) chart.destroy();
    Object.assign(Chart.defaults, {
      color: colour("faint"),
      borderColor: colour("line"),
      animation: false,
      maintainAspectRatio: false,
    });
    Chart.defaults.plugins.legend.display = false;
    chart = new Chart(canvas, configure());
  };
  charts.push(draw);
  draw();
  return draw;
}

function timeAxis(length, title) {
  return {
    type: "linear",
    min: 0,
    max: length,
    offset: false,
    title: { display: true, text: title },
    ticks: { callback: duration, maxRotation: 0, maxTicksLimit: 10, includeBounds: false },
  };
}

const fixedWidth = (width) => (scale) => {
  scale.width = width;
};

/** Stripes mark what is unknown, so that no colour has to. */
function stripes(context) {
  const tile = Object.assign(document.createElement("canvas"), { width: 6, height: 6 });
  const pen = tile.getContext("2d");
  pen.strokeStyle = colour("warning");
  pen.moveTo(0, 6);
  pen.lineTo(6, 0);
  pen.stroke();
  return context.createPattern(tile, "repeat");
}

function fillSpan(chart, begin, end, top, height) {
  const x = (time) => Math.round(chart.scales.x.getPixelForValue(Math.min(Math.max(time, 0), chart.scales.x.max)));
  chart.ctx.fillRect(x(begin), top, x(end) - x(begin), height);
}

function showLoad(section, load) {
  const nameOf = (cell) => `${cell.host ? cell.host + " " : ""}CPU ${cell.cpu}`;
  const names = [...new Set(load.map(nameOf))];
  const places = new Map(names.map((name, index) => [name, index]));
  const cells = {
    id: "cells",
    afterDraw(chart) {
      const { ctx, chartArea } = chart;
      const height = chartArea.height / names.length;
      const unknown = stripes(ctx);
      const accent = colour("accent");
      ctx.save();
      for (const cell of load) {
        const known = cell.busy_ns + cell.idle_ns;
        const isUnknown = cell.unknown_ns > known;
        ctx.fillStyle = isUnknown ? unknown : accent;
        ctx.globalAlpha = isUnknown ? 1 : 0.06 + (0.94 * cell.busy_ns) / Math.max(known, 1);
        const top = chartArea.top + places.get(nameOf(cell)) * height;
        fillSpan(chart, cell.begin_ns, cell.begin_ns + known + cell.unknown_ns, top, height - (height > 6 ? 2 : 0));
      }
      ctx.restore();
    },
  };
  element(section, "h3", "Load of each CPU");
  element(section, "p", "The stronger the shade, the busier. Stripes: the trace does not tell.", "hint");
  addChart(section, "Heat map of each CPU's load over time", 56 + Math.min(names.length * 22, 640), () => ({
    type: "bar",
    data: { labels: names, datasets: [] },
    options: {
      indexAxis: "y",
      scales: {
        x: { ...timeAxis(data.length, "time since the first event"), grid: { drawOnChartArea: false } },
        y: { grid: { display: false }, afterFit: fixedWidth(load[0].host ? 2 * labelWidth : labelWidth) },
      },
    },
    plugins: [cells],
  }));
}

function showRate(section, rate, width) {
  const points = rate.map((one) => ({
    x: one.begin_ns + one.length_ns / 2,
    y: (one.events * 1e9) / Math.max(one.length_ns, 1),
  }));
  const gaps = {
    id: "gaps",
    afterDraw(chart) {
      chart.ctx.save();
      chart.ctx.fillStyle = stripes(chart.ctx);
      const least = data.length / 300;
      for (const gap of data.gaps)
        fillSpan(chart, gap.begin, Math.max(gap.end, gap.begin + least), chart.chartArea.top, chart.chartArea.height);
      chart.ctx.restore();
    },
  };
  element(section, "h3", "Events per second");
  if (data.gaps.length) element(section, "p", "Stripes: events were lost or damaged.", "hint");
  addChart(section, "Event rate over time", 0, () => ({
    type: "line",
    data: {
      datasets: [
        {
          data: points,
          borderColor: colour("accent"),
          backgroundColor: colour("accent") + "30",
          fill: true,
          borderWidth: 1.5,
          pointRadius: 0,
          stepped: "middle",
        },
      ],
    },
    options: {
      interaction: { intersect: false, mode: "index" },
      plugins: {
        tooltip: {
          callbacks: {
            title: ([item]) => duration(item.parsed.x),
            label: (item) => `${brief(item.parsed.y)} events/s`,
          },
        },
      },
      scales: {
        x: timeAxis(data.length, "time since the first event"),
        y: { beginAtZero: true, ticks: { callback: brief, maxTicksLimit: 5 }, afterFit: fixedWidth(width) },
      },
    },
    plugins: [gaps],
  }));
}

const threadName = (comm, tid) => (tid === 0 ? "idle" : `${comm} (${tid})`);

function showCloseUp(parent, wait, holders) {
  const totals = new Map();
  for (const one of holders) {
    const name = threadName(one.comm, one.tid);
    totals.set(name, (totals.get(name) || 0) + one.held_ns);
  }
  const ranked = [...totals.keys()].sort((one, other) => totals.get(other) - totals.get(one));
  const named = ranked.slice(0, 8);
  const waiter = `${wait.comm} waits`;
  const bars = holders.map((one) => {
    const name = threadName(one.comm, one.tid);
    const begin = one.begin_ns - wait.wakeup_ns;
    return { y: named.includes(name) ? name : "others", x: [begin, begin + one.held_ns] };
  });
  const labels = [waiter, ...named, ...(ranked.length > named.length ? ["others"] : [])];
  addChart(parent, `Who ran on CPU ${wait.cpu} during the wait`, 60 + labels.length * 24, () => ({
    type: "bar",
    data: {
      labels,
      datasets: [
        {
          data: [{ y: waiter, x: [0, wait.wait_ns] }],
          backgroundColor: "transparent",
          borderColor: colour("warning"),
          borderWidth: 2,
          borderSkipped: false,
        },
        { data: bars, backgroundColor: colour("accent"), minBarLength: 2 },
      ],
    },
    options: {
      indexAxis: "y",
      datasets: { bar: { grouped: false } },
      plugins: { tooltip: { callbacks: { label: ({ raw }) => duration(raw.x[1] - raw.x[0]) } } },
      scales: { x: timeAxis(wait.wait_ns, "time since the wake-up"), y: { grid: { display: false } } },
    },
  }));
}

function showWaits(section) {
  const holders = rowsOf("sched_worst_holders");
  rowsOf("sched_worst").forEach((wait, index) => {
    const details = element(section, "details");
    const summary = element(details, "summary");
    element(summary, "strong", duration(wait.wait_ns));
    summary.append(` ${threadName(wait.comm, wait.tid)} on CPU ${wait.cpu}${wait.host ? " of " + wait.host : ""}`);
    const causes = [
      wait.blame_tid === null ? "" : `held by ${threadName(wait.blame_comm, wait.blame_tid)}`,
      wait.waker ? `woken by ${wait.waker}` : "",
    ];
    element(summary, "span", causes.filter(Boolean).join(", "), "hint");
    details.open = index < 2;
    showCloseUp(
      details,
      wait,
      holders.filter(
        (one) => one.wakeup_ns === wait.wakeup_ns && one.waiter_tid === wait.tid && one.host === wait.host,
      ),
    );
    const [begin, end] = [wait.wakeup_ns, wait.wakeup_ns + wait.wait_ns].map((time) => seconds(time));
    const range = `${data.arguments} --begin ${begin} --end ${end}`;
    element(details, "pre", `tracebraid print ${range}\ntracebraid export ${range} -o wait.pftrace`);
  });
}

function showDistribution(parent, { title, unit, series }) {
  const card = element(parent, "div");
  element(card, "h3", title);
  const choice = element(card, "select");
  choice.setAttribute("aria-label", "Which row");
  for (const one of series) element(choice, "option", one.label);
  choice.hidden = series.length === 1;
  const figures = element(card, "p", "", "hint");
  const show = (value) => format(value, { unit, isCount: true });
  const first = series[0].counts.findIndex(Boolean);
  const lows = series[0].counts.map((_, bits) => (bits === 0 ? 0 : 2 ** (bits - 1))).slice(first);
  choice.onchange = addChart(card, `Histogram: ${title}`, 0, () => {
    const { counts, p50, p99, max } = series[choice.selectedIndex];
    figures.textContent = `p50 ${show(p50)}, p99 ${show(p99)}, max ${show(max)}`;
    return {
      type: "bar",
      data: {
        labels: lows.map(show),
        datasets: [
          {
            data: counts.slice(first).map((one) => one || null),
            backgroundColor: colour("accent"),
            categoryPercentage: 1,
          },
        ],
      },
      options: {
        plugins: { tooltip: { callbacks: { title: ([item]) => `from ${item.label}` } } },
        scales: {
          x: { grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 12 } },
          y: {
            type: "logarithmic",
            min: 0.5,
            ticks: {
              autoSkip: false,
              callback: (value) => (Number.isInteger(Math.log10(value)) ? brief(value) : null),
            },
          },
        },
      },
    };
  });
}

// Tables

function compare(one, other) {
  if (typeof one === "number" && typeof other === "number") return one - other;
  return one === null || other === null ? (other === null) - (one === null) : String(one).localeCompare(String(other));
}

function showTable(section, table, isOpen) {
  const details = element(section, "details");
  details.id = `table-${table.name}`;
  details.open = isOpen;
  const summary = element(details, "summary", table.title || table.name);
  const cut =
    table.total > table.rows.length ? `; the first ${count(table.rows.length)} are here, and stats has all` : "";
  element(summary, "span", `${table.name}, ${count(table.total)} ${table.total === 1 ? "row" : "rows"}${cut}`, "hint");
  const search = Object.assign(element(details, "input"), { type: "search", placeholder: "Search" });
  search.setAttribute("aria-label", `Search ${table.name}`);
  const grid = element(element(details, "div", "", "scroller"), "table");
  const headings = element(element(grid, "thead"), "tr");
  const body = element(grid, "tbody");
  const more = element(details, "button");
  const kinds = table.columns.map((_, index) =>
    table.rows.some((row) => typeof row[index] === "string") ? "text" : "",
  );
  const texts = (row) => row.map((cell, index) => format(cell, table.columns[index]));
  const rows = [...table.rows];
  let shown = 12;

  const fill = () => {
    const wanted = search.value.trim().toLowerCase();
    const found = wanted ? rows.filter((row) => texts(row).some((text) => text.toLowerCase().includes(wanted))) : rows;
    body.replaceChildren();
    for (const row of found.slice(0, shown)) {
      const line = element(body, "tr");
      texts(row).forEach((text, index) => element(line, "td", text, kinds[index]));
    }
    more.hidden = found.length <= shown;
    more.textContent = `Show more (${count(found.length - shown)} left)`;
  };
  table.columns.forEach((column, index) => {
    const heading = element(headings, "th", "", kinds[index]);
    element(heading, "button", column.name.replace(/_ns$/, "").replace("p999", "p99.9")).onclick = () => {
      const before = heading.getAttribute("aria-sort");
      const descends = before ? before === "ascending" : !kinds[index];
      for (const other of headings.children) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
      rows.sort((one, other) => (descends ? -1 : 1) * compare(one[index], other[index]));
      fill();
    };
  });
  search.oninput = fill;
  more.onclick = () => {
    shown *= 5;
    fill();
  };
  fill();
}

// The page

function showFindings(section) {
  for (const text of data.findings) element(section, "p", text, "finding");
  const [commonest] = rowsOf("events_by_name");
  if (commonest) {
    const share = Math.round((100 * commonest.count) / data.events);
    element(section, "p", `Commonest event: ${commonest.name}, ${share}% of all.`, "finding");
  }
  const several = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
  const warn = (text) => element(section, "p", text, "finding warning");
  const holes = data.gapCount - data.damagedCount;
  const dropped = data.lost ? `at least ${count(data.lost)} events` : "events";
  if (holes) warn(`Losses: the tracer dropped ${dropped}, in ${several(holes, "place")}.`);
  if (data.damagedCount) warn(`Damage: ${several(data.damagedCount, "part")} of the trace could not be read.`);
  if (!data.gapCount) element(section, "p", "The tracer reported no losses, and nothing is damaged.", "hint");
  for (const text of data.notes) element(section, "p", text, "hint");
  if (data.gapCount) {
    const details = element(section, "details");
    element(details, "summary", data.gapCount > data.gaps.length ? `The first ${data.gaps.length} gaps` : "Each gap");
    element(details, "pre", data.gaps.map((gap) => gap.text).join("\n"));
  }
}

function main() {
  const section = (id) => document.getElementById(id);
  document.title = `${data.title} – Tracebraid report`;
  section("title").textContent = data.title;
  section("summary").textContent =
    `${count(data.events)} events in ${duration(data.length)}, from ${seconds(0)} s on the trace's clock`;
  showFindings(section("findings"));

  const load = rowsOf("cpu_load");
  if (load.length && data.length) showLoad(section("time"), load);
  if (data.length)
    showRate(section("time"), rowsOf("event_rate"), load.length && load[0].host ? 2 * labelWidth : labelWidth);
  showWaits(section("waits"));
  const grid = element(section("distributions"), "div", "", "charts");
  for (const distribution of data.distributions) showDistribution(grid, distribution);
  for (const id of ["time", "waits", "distributions"]) section(id).hidden = !section(id).querySelector("canvas");

  const tables = [...data.tables].sort((one, other) => one.isData - other.isData);
  tables.forEach((table, index) => showTable(section("tables"), table, index < 2 && !table.isData));
  matchMedia("(prefers-color-scheme: dark)").onchange = () => charts.forEach((draw) => draw());
}

main();
