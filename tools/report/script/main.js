// Builds the page, once all scripts are there.

addEventListener("DOMContentLoaded", () => {
  const part = (id) => document.getElementById(id);
  document.title = `${data.title} – Tracebraid report`;
  part("title").textContent = data.title;
  part("summary").textContent =
    `${several(data.events, "event")} in ${duration(shownTime.end - shownTime.begin)}. ` +
    `Times count from the trace's first event, at ${seconds(0)} s on its clock.`;
  showLimits(part("limits"));
  showFindings(part("findings"));
  showOverview(part("time"));
  showCauses(part("causes"));
  showWaits(part("waits"));
  showDistributions(part("distributions"));
  showTables(part("tables"));
  onRecall("case", revealCase);
  matchMedia("(prefers-color-scheme: dark)").onchange = () => redraws.forEach((draw) => draw());
});
