// The tip that gives the values at a place. A mouse shows it by pointing. A finger shows it by a tap, until the next.

const pageTip = Object.assign(element(document.body, "div", "", "tip"), { id: "tip", hidden: true });

function hidePageTip() {
  pageTip.hidden = true;
}

function showPageTip(event, lines) {
  pageTip.hidden = !lines.length;
  pageTip.textContent = lines.join("\n");
  pageTip.style.left = 0;
  const [isFinger, room] = [event.pointerType === "touch", document.documentElement.clientWidth - pageTip.offsetWidth];
  const left = event.clientX + (isFinger ? -pageTip.offsetWidth / 2 : 14);
  pageTip.style.left = `${scrollX + Math.max(Math.min(left, room - 4), 0)}px`;
  pageTip.style.top = `${event.pageY + (isFinger ? -pageTip.offsetHeight - 24 : 18)}px`;
}

/** `linesAt(event)` gives the tip's lines, or none. */
function offerValues(box, linesAt) {
  let tapped = null;
  box.addEventListener("pointermove", (event) => {
    if (event.pointerType !== "touch") showPageTip(event, event.buttons ? [] : linesAt(event));
  });
  // By the time that a finger is lifted, the event's target may be the box that captured it.
  box.addEventListener("pointerdown", (event) => (tapped = { x: event.clientX, lines: linesAt(event) }));
  box.addEventListener("pointerup", (event) => {
    if (tapped && Math.abs(event.clientX - tapped.x) < 10) showPageTip(event, tapped.lines);
    tapped = null;
  });
  box.addEventListener("pointerleave", (event) => event.pointerType === "touch" || hidePageTip());
}

for (const type of ["pointerdown", "keydown", "popstate"]) addEventListener(type, hidePageTip, true);
