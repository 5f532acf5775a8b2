// A histogram for each distribution, with a menu of its rows.
// The bar of the values of n bits reaches from n to n + 1, so the axis is logarithmic from 1 on.

const placeOfValue = (value) => (value < 1 ? 0 : Math.log2(value) + 1);
const lowestOfBits = (bits) => (bits === 0 ? 0 : 2 ** (bits - 1));

/** The values to label, each at its exact place: powers of ten where there are enough, and else the bars' edges. */
function histogramTicks(firstBits, lastBits, unit, most) {
  const edges = Array.from({ length: lastBits - firstBits + 2 }, (_, index) => lowestOfBits(firstBits + index));
  const tens = Array.from({ length: 20 }, (_, power) => 10 ** power).filter(
    (value) => value >= edges[0] && value <= edges[edges.length - 1],
  );
  const values = unit !== "bytes" && tens.length >= 3 ? tens : edges;
  return values.filter((_, index) => index % Math.ceil(values.length / most) === 0);
}

function percentileMark(label, value) {
  const afterDraw = ({ ctx, chartArea, scales }) => {
    const x = Math.round(scales.x.getPixelForValue(value < 1 ? 0.5 : placeOfValue(value)));
    ctx.save();
    Object.assign(ctx, { fillStyle: style("warning"), font: `bold 12px ${Chart.defaults.font.family}` });
    ctx.fillRect(x - 1, chartArea.top - 14, 2, chartArea.height + 14);
    const isLeft = x < chartArea.left + chartArea.width / 2;
    Object.assign(ctx, { textAlign: isLeft ? "left" : "right", textBaseline: "bottom" });
    ctx.fillText(label, x + (isLeft ? 4 : -4), chartArea.top - 2);
    ctx.restore();
  };
  return { id: "percentile", afterDraw };
}

function histogramScales(firstBits, lastBits, unit, show) {
  let values = [];
  const afterBuildTicks = (scale) => {
    values = histogramTicks(firstBits, lastBits, unit, Math.max(Math.floor(scale.chart.width / 62), 3));
    scale.ticks = values.map((value) => ({ value: placeOfValue(value) }));
  };
  return {
    x: {
      type: "linear",
      min: firstBits,
      max: lastBits + 1,
      offset: false,
      grid: { offset: false },
      afterBuildTicks,
      ticks: { maxRotation: 0, autoSkip: false, callback: (_, index) => show(values[index]) },
    },
    y: {
      type: "logarithmic",
      min: 0.5,
      suggestedMax: 10,
      ticks: { autoSkip: false, callback: (value) => (Number.isInteger(Math.log10(value)) ? brief(value) : null) },
    },
  };
}

function showDistribution(parent, { title, unit, total: rowCount, all, series }, place) {
  const choices = all && rowCount > 1 ? [all, ...series] : series;
  if (!choices.length) return;
  const card = element(parent, "div");
  element(card, "h3", title);
  const menu = element(card, "select");
  menu.setAttribute("aria-label", `Row of the histogram: ${title}`);
  for (const one of choices) element(menu, "option", one.label || "All");
  if (rowCount > series.length)
    element(menu, "option", `${count(rowCount - series.length)} more rows are not in this menu`).disabled = true;
  const figures = element(card, "p", "", "hint");
  const show = (value) => format(value, { unit, isCount: true });
  const firstBits = Math.min(...choices.map(({ counts }) => counts.findIndex(Boolean)));
  const lastBits = Math.max(...choices.map(({ counts }) => counts.length - 1));
  const draw = addChart(card, `Histogram: ${title}`, 0, () => {
    const { counts, p50, p99, max } = choices[menu.selectedIndex];
    figures.textContent = `p50 ${show(p50)}, p99 ${show(p99)}, max ${show(max)}`;
    // Empty bars are given too, since the distance between neighbours decides the width of all.
    const bars = Array.from({ length: lastBits + 2 }, (_, bits) => ({ x: bits + 0.5, y: counts[bits] || null }));
    return {
      type: "bar",
      data: { datasets: [{ data: bars.slice(firstBits), backgroundColor: style("accent"), categoryPercentage: 1 }] },
      options: {
        events: [],
        layout: { padding: { top: 16 } },
        scales: histogramScales(firstBits, lastBits, unit, show),
      },
      plugins: [percentileMark(`p99 ${show(p99)}`, p99)],
    };
  });
  rememberMenu(menu, `histogram${place + 1}`, draw);

  const canvas = card.querySelector("canvas");
  offerValues(canvas, (event) => {
    const x = event.clientX - canvas.getBoundingClientRect().left;
    const bits = Math.floor(Chart.getChart(canvas).scales.x.getValueForPixel(x));
    if (bits < firstBits || bits > lastBits) return [];
    const range = bits < 2 ? show(bits) : `${show(lowestOfBits(bits))} to under ${show(lowestOfBits(bits + 1))}`;
    return [`${range}: ${count(choices[menu.selectedIndex].counts[bits] ?? 0)}`];
  });
}

function showDistributions(section) {
  section.hidden = !data.distributions.length;
  const grid = element(section, "div", "", "charts");
  data.distributions.forEach((distribution, place) => showDistribution(grid, distribution, place));
}
