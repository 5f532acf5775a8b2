// The heat map of a host's load: a row for all its CPUs, one for what a filter selects, and one for each CPU.

/** Each row has a `label`, a place in pixels, and `loadAt(interval)`. */
function loadRows(host) {
  const sums = [{ label: "All CPUs", loadAt: (index) => hostLoad(host, single(index)) }];
  if (hasSelected(host)) sums.push({ label: "Selected", loadAt: (index) => selectedLoad(host, single(index)) });
  const step = Math.min(20, 512 / Math.max(host.cpus.length, 1));
  const labelEvery = 2 ** Math.max(Math.ceil(Math.log2(14 / step)), 0);
  const cpus = host.cpus.map((cpu, place) => ({
    label: `CPU ${cpu.number}`,
    isCpu: true,
    isUnlabelled: place % labelEvery !== 0,
    top: 26 * sums.length + place * step,
    step,
    height: step - (step > 6 ? 2 : 0),
    loadAt: (index) => cpuLoad(cpu, index),
  }));
  return [...sums.map((row, place) => ({ ...row, top: 26 * place, step: 26, height: 20 })), ...cpus];
}

/** A cell is striped from the top, as far as its time is unknown. The rest has the colour of the known time's load. */
function drawLoad(chart, rows) {
  const { ctx } = chart;
  const [striped, accent, faint, warning] = [stripes(ctx), style("accent"), style("faint"), style("warning")];
  const fill = (fillStyle, globalAlpha, index, top, height) => {
    Object.assign(ctx, { fillStyle, globalAlpha });
    if (height > 0) fillSpan(chart, overview.edges[index], overview.edges[index + 1], top, height);
  };
  ctx.save();
  Object.assign(ctx, { font: `12px ${Chart.defaults.font.family}`, textAlign: "right", textBaseline: "middle" });
  for (const { label, isUnlabelled, top, height, loadAt } of rows) {
    Object.assign(ctx, { globalAlpha: 1, fillStyle: faint });
    if (!isUnlabelled) ctx.fillText(label, gutter("left") - 8, top + height / 2);
    for (let index = 0; index < intervalCount; index += 1) {
      const { busy, unknown } = loadAt(index);
      const isMixed = unknown >= 0.005 && unknown < 0.995;
      const least = isMixed ? Math.min(2, height / 2) : 0;
      const edge = isMixed ? Math.min(Math.max(unknown * height, least), height - least) : Math.round(unknown) * height;
      fill(warning, 0.2, index, top, edge);
      fill(striped, 1, index, top, edge);
      fill(accent, Math.min(0.06 + (0.94 * busy) / (1 - unknown), 1), index, top + edge, height - edge);
    }
  }
  ctx.restore();
}

function showLoad(parent, host) {
  const box = element(parent, "div", "", "load");
  box.dataset.host = host.name;
  const rows = loadRows(host);
  const height = Math.ceil(rows.at(-1).top + rows.at(-1).step) + 4;
  addChart(box, `Heat map of each CPU's load over time${onHost(host.name)}`, height, () => ({
    type: "line",
    data: { datasets: [] },
    options: {
      events: [],
      layout: { autoPadding: false, padding: { left: gutter("left"), right: gutter("right") } },
      scales: { x: { ...overviewAxis(), display: false }, y: { display: false } },
    },
    plugins: [{ id: "load", afterDraw: (chart) => drawLoad(chart, rows) }],
  }));
  if (!host.cpus.length) element(box, "p", `${count(host.cpuCount)} CPUs are too many for a row each.`, "hint");
}

/** The lines of the tip, where the pointer is on a heat map. */
function loadsAt(event, index) {
  const box = event.target.closest(".load");
  if (!box) return [];
  const host = overview.hosts.find(({ name }) => name === box.dataset.host);
  const y = event.clientY - box.querySelector("canvas").getBoundingClientRect().top;
  const cpu = loadRows(host).find(({ isCpu, top, step }) => isCpu && y >= top && y < top + step);
  return [
    cpu && `${cpu.label}: ${describeLoad(cpu.loadAt(index))}`,
    `All CPUs${onHost(host.name)}: ${describeLoad(hostLoad(host, single(index)))}`,
    hasSelected(host) && `Selected: ${percent(selectedLoad(host, single(index)).busy)} of their time`,
  ].filter(Boolean);
}
