// What a flame graph shows at the moment, and the moves that change it.

class FlameView {
  constructor(profile) {
    this.isTime = profile.isTime;
    this.frames = flameCallTree(profile);
    [this.root] = this.frames;
    this.comparesShares = false;
    this.sought = "";
    this.invert(false);
  }

  invert(isInverted) {
    this.zoomed = isInverted ? flameInvertedTree(this.frames) : this.root;
    this.selected = this.zoomed;
  }

  /** The weights as they are compared: as recorded, or as shares of their profiles. */
  compared(weights) {
    return this.comparesShares ? weights.map((weight, index) => weight / (this.root.weights[index] || 1)) : weights;
  }

  matches({ name, module }) {
    return name.toLowerCase().includes(this.sought) || module.toLowerCase().includes(this.sought);
  }

  /** With two profiles, a frame is as wide as both together, so that what is gone stays in sight. */
  layOut(width) {
    this.rows = flameLayOut(this.zoomed, width, (frame) => flameSum(this.compared(frame.weights)));
    const isShown = (frame) => this.rows[frame.depth]?.some((box) => box.frame === frame);
    while (!isShown(this.selected)) this.selected = this.selected.parent;
  }

  frameAt(x, y) {
    return this.rows[Math.floor(y / flameRowHeight)]?.find((box) => box.x <= x && x < box.x + box.width)?.frame;
  }

  zoom(frame) {
    this.zoomed = frame;
    this.selected = frame;
  }

  reset() {
    while (this.zoomed.parent) this.zoom(this.zoomed.parent);
    this.selected = this.zoomed;
  }

  selectParent() {
    this.selected = this.selected.parent ?? this.selected;
  }

  selectWidestChild() {
    const below = (this.rows[this.selected.depth + 1] ?? []).filter((box) => box.frame.parent === this.selected);
    if (below.length) this.selected = below.reduce((one, other) => (other.width > one.width ? other : one)).frame;
  }

  selectNeighbour(step) {
    const row = this.rows[this.selected.depth];
    this.selected = row[row.findIndex((box) => box.frame === this.selected) + step]?.frame ?? this.selected;
  }

  /** Goes through the matches that are drawn, from the widest to the narrowest. */
  selectMatch(step) {
    const boxes = this.rows.flat().filter(({ frame }) => frame.parent && this.matches(frame.code));
    if (!this.sought || !boxes.length) return;
    boxes.sort((one, other) => other.width - one.width);
    const place = boxes.findIndex((box) => box.frame === this.selected);
    this.selected = boxes[place < 0 ? 0 : (place + step + boxes.length) % boxes.length].frame;
  }
}
