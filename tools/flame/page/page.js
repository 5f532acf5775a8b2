// The page that holds one flame graph.

addEventListener("DOMContentLoaded", () => {
  const part = (id) => document.getElementById(id);
  const { title, notes, profile } = JSON.parse(part("data").textContent);
  document.title = `${title} – flame graph`;
  part("title").textContent = title;
  part("summary").textContent = profile.summary;
  for (const note of notes) flameElement(part("notes"), "p", { textContent: note });
  flameGraph(part("graph"), profile).focus({ preventScroll: true });
});
