// The flame graph of the samples, in a section of its own. The scripts of tools/flame/graph draw it.

/* global flameGraph */

addEventListener("DOMContentLoaded", () => {
  if (!data.flame) return;
  const section = Object.assign(document.createElement("section"), { id: "flame" });
  document.getElementById("causes").before(section);
  element(section, "h2", "Which code ran");
  element(section, "p", data.flame.summary, "hint");
  flameGraph(section, data.flame);
  // The title lists the inputs. Given two, the command would draw their difference.
  if (data.title.includes(", ")) return;
  const words = ["flame", data.traces, data.narrowing, "-o flame.html"];
  showCommand(section, "As a page of its own", "the flame graph", words);
});
