// Lays frames out, and paints them. A name reaches the page only as text on the canvas.

const flameRowHeight = 20;

/** Rows of boxes {frame, x, width}, from the root down. `zoomed` and its callers fill the width. */
function flameLayOut(zoomed, width, weightOf) {
  const narrowest = 0.5;
  const rows = [];
  for (let frame = zoomed; frame; frame = frame.parent) rows[frame.depth] = [{ frame, x: 0, width }];
  const scale = width / weightOf(zoomed);
  for (;;) {
    const row = [];
    for (const box of rows[rows.length - 1]) {
      let { x } = box;
      for (const frame of flameChildren(box.frame)) {
        const childWidth = weightOf(frame) * scale;
        if (childWidth >= narrowest) row.push({ frame, x, width: childWidth });
        x += childWidth;
      }
    }
    if (!row.length) return rows;
    rows.push(row);
  }
}

/** The hue tells the kind of code. The name varies it a little, so that neighbours differ. */
function flameColour({ name, kind }) {
  let hash = 0;
  for (let index = 0; index < Math.min(name.length, 64); index += 1) hash = (hash * 31 + name.charCodeAt(index)) % 997;
  const lightness = 70 + (hash % 11);
  if (kind === "user") return `hsl(${18 + (hash % 30)} 90% ${lightness}%)`;
  if (kind === "kernel") return `hsl(${160 + (hash % 30)} 45% ${lightness}%)`;
  return `hsl(210 10% ${kind === "thread" ? 84 : lightness}%)`;
}

/** From blue, for a frame that is gone, through grey to red, for one that is new. */
function flameChangeColour(before, after) {
  const change = (after - before) / (Math.max(before, after) || 1);
  const strength = Math.abs(change);
  return `hsl(${change > 0 ? 4 : 212} ${Math.round(95 * strength)}% ${Math.round(88 - 20 * strength)}%)`;
}

/** Paints the rows that lie in view, `top` pixels down. */
function flamePaint(canvas, rows, top, { colourOf, isDimmed, selected }) {
  const { clientWidth, clientHeight } = canvas;
  canvas.width = Math.round(clientWidth * devicePixelRatio);
  canvas.height = Math.round(clientHeight * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px ui-monospace, monospace";
  pen.textBaseline = "middle";
  const letterWidth = pen.measureText("m").width;
  const inView = rows.slice(Math.floor(top / flameRowHeight), Math.ceil((top + clientHeight) / flameRowHeight));
  const topOf = (frame) => frame.depth * flameRowHeight - top;
  for (const { frame, x, width } of inView.flat()) {
    pen.fillStyle = isDimmed(frame) ? "hsl(210 6% 88%)" : colourOf(frame);
    pen.fillRect(x, topOf(frame), width > 2 ? width - 1 : width, flameRowHeight - 1);
    const room = Math.floor((width - 8) / letterWidth);
    if (room < 3) continue;
    const { name } = frame.code;
    pen.fillStyle = isDimmed(frame) ? "#59636d" : "#14181c";
    const label = name.length > room ? `${name.slice(0, room - 1)}…` : name;
    pen.fillText(label, x + 4, topOf(frame) + flameRowHeight / 2, width - 8);
  }
  const box = rows[selected.depth]?.find(({ frame }) => frame === selected);
  // This stands out from every frame, on light paper and on dark.
  pen.lineWidth = 3;
  pen.strokeStyle = "#8a2be2";
  if (box) pen.strokeRect(box.x + 1, topOf(selected) + 1, Math.max(box.width - 3, 1), flameRowHeight - 3);
}
