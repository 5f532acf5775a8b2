// What all charts share. Chart.js draws them.

const redraws = [];

function style(name) {
  return getComputedStyle(document.documentElement)
    .getPropertyValue("--" + name)
    .trim();
}

/** Returns a function that draws the chart anew, as happens when the colour scheme changes. */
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
      color: style("faint"),
      borderColor: style("line"),
      animation: false,
      maintainAspectRatio: false,
    });
    Chart.defaults.plugins.legend.display = false;
    chart = new Chart(canvas, configure());
  };
  redraws.push(draw);
  draw();
  return draw;
}

/** Stripes mark what is unknown, so that no colour has to. */
function stripes(context) {
  const tile = Object.assign(document.createElement("canvas"), { width: 6, height: 6 });
  const pen = tile.getContext("2d");
  pen.strokeStyle = style("warning");
  pen.moveTo(0, 6);
  pen.lineTo(6, 0);
  pen.stroke();
  return context.createPattern(tile, "repeat");
}

/** Fills a time span of a chart, at least `least` pixels wide. */
function fillSpan(chart, begin, end, top, height, least = 0) {
  const [left, right] = [begin, end].map((time) => Math.round(chart.scales.x.getPixelForValue(time)));
  chart.ctx.fillRect(Math.min(left, chart.chartArea.right - least), top, Math.max(right - left, least), height);
}

function addToLegend(legend, before, swatch, after) {
  const item = element(legend, "span", before);
  element(item, "span", "", `swatch ${swatch}`);
  item.append(after);
}
