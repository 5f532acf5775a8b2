// A flame graph with its controls. Text from a trace reaches the page only through textContent and the canvas.

function flameElement(parent, tag, properties = {}, attributes = {}) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  parent.append(node);
  return node;
}

function flameCheckBox(parent, text, onchange) {
  const label = flameElement(parent, "label");
  const box = flameElement(label, "input", { type: "checkbox", onchange: () => onchange(box.checked) });
  label.append(` ${text}`);
  return box;
}

function flameLegend(parent, view) {
  const kinds = { user: "user space", kernel: "kernel", unknown: "no name", thread: "thread" };
  const ofKinds = Object.entries(kinds)
    .filter(([kind]) => view.frames.some((frame) => frame.code.kind === kind))
    .map(([kind, text]) => [text, flameColour({ name: "m", kind })]);
  const ofChanges = [
    ["gone", flameChangeColour(1, 0)],
    ["halved", flameChangeColour(2, 1)],
    ["the same", flameChangeColour(1, 1)],
    ["doubled", flameChangeColour(1, 2)],
    ["new", flameChangeColour(0, 1)],
  ];
  const legend = flameElement(parent, "p", { className: "flame-legend" });
  for (const [text, colour] of view.root.weights.length === 1 ? ofKinds : ofChanges)
    flameElement(legend, "span", { textContent: text }).style.borderColor = colour;
}

/** Adds a flame graph of `profile`, which `write_call_tree` wrote, to an element. */
function flameGraph(parent, profile) {
  const view = new FlameView(profile);
  const isDifference = profile.own.length === 2;
  const change = (move) => (argument) => {
    move(argument);
    update();
  };

  const controls = flameElement(parent, "div", { className: "flame-controls" });
  const search = flameElement(controls, "input", { type: "search", placeholder: "Find a function or module" });
  search.setAttribute("aria-label", "Find a function or module in the flame graph");
  const inverted = flameCheckBox(controls, "Inverted", change((isOn) => view.invert(isOn)));
  if (isDifference) flameCheckBox(controls, "Compare shares", change((isOn) => (view.comparesShares = isOn)));
  flameElement(controls, "button", { type: "button", textContent: "Reset zoom", onclick: change(() => view.reset()) });
  const found = flameElement(controls, "span", { className: "flame-found" }, { role: "status" });
  const details = flameElement(parent, "p", { className: "flame-details" }, { role: "status" });
  // The canvas is only as high as what is in view: a browser refuses one as high as the deepest stacks.
  const scroller = flameElement(
    parent,
    "div",
    { className: "flame-scroller", tabIndex: 0 },
    { role: "application", "aria-label": "Flame graph. The arrow keys select a frame, and Enter zooms in." },
  );
  const sheet = flameElement(scroller, "div");
  const canvas = flameElement(sheet, "canvas");
  flameLegend(parent, view);
  flameElement(parent, "p", {
    className: "flame-keys",
    textContent:
      "Click a frame to zoom in. Keys: arrows select, Enter zooms in, Backspace out, Escape resets, " +
      "/ searches, n and N go through the matches, i inverts.",
  });

  function paint() {
    canvas.style.height = `${scroller.clientHeight}px`;
    flamePaint(canvas, view.rows, scroller.scrollTop, {
      colourOf: ({ code, weights }) =>
        isDifference ? flameChangeColour(...view.compared(weights)) : flameColour(code),
      isDimmed: ({ code }) => !view.matches(code),
      selected: view.selected,
    });
  }

  function describe(frame) {
    details.textContent = flameDescription(frame ?? view.selected, view);
  }

  function update() {
    view.layOut(sheet.clientWidth);
    sheet.style.height = `${view.rows.length * flameRowHeight}px`;
    const top = view.selected.depth * flameRowHeight;
    scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, top + flameRowHeight - scroller.clientHeight));
    const matching = view.sought ? flameMatching(view.root, (code) => view.matches(code)) : [];
    if (flameSum(matching)) found.textContent = `In stacks that match: ${flameFigures(matching, view)}`;
    else found.textContent = view.sought ? "Nothing matches." : "";
    describe();
    paint();
  }

  const keys = new Map([
    ["ArrowUp", () => view.selectParent()],
    ["ArrowDown", () => view.selectWidestChild()],
    ["ArrowLeft", () => view.selectNeighbour(-1)],
    ["ArrowRight", () => view.selectNeighbour(1)],
    ["Enter", () => view.zoom(view.selected)],
    ["Backspace", () => view.zoom(view.zoomed.parent ?? view.zoomed)],
    ["Escape", () => view.reset()],
    ["n", () => view.selectMatch(1)],
    ["N", () => view.selectMatch(-1)],
    ["i", () => inverted.click()],
    ["/", () => search.focus()],
  ]);
  scroller.onkeydown = (event) => {
    if (!keys.has(event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    change(keys.get(event.key))();
  };
  search.oninput = change(() => (view.sought = search.value.toLowerCase()));
  search.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    scroller.focus();
    change(() => view.selectMatch(1))();
  };
  const frameUnder = (event) => view.frameAt(event.offsetX, event.offsetY + scroller.scrollTop);
  canvas.onclick = change((event) => view.zoom(frameUnder(event) ?? view.zoomed));
  canvas.onmousemove = (event) => describe(frameUnder(event));
  canvas.onmouseleave = () => describe();
  scroller.onscroll = paint;
  new ResizeObserver(() => requestAnimationFrame(update)).observe(controls);
  update();
  return scroller;
}
