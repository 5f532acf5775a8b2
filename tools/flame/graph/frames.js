// The trees that a flame graph draws. The report shares these scripts, so all their names start with "flame".
//
// A frame has a `code` (its function, or its thread), a `parent`, a `depth`, and `weights`: one for each profile.

const flameSum = (numbers) => numbers.reduce((sum, one) => sum + one, 0);

function flameAdd(into, weights) {
  weights.forEach((weight, index) => (into[index] += weight));
}

function flameFrame(code, parent, profiles) {
  return { code, parent, depth: parent ? parent.depth + 1 : 0, weights: Array(profiles).fill(0), children: [] };
}

/** All frames, each after its parent. The first is the root. Each also has `own`: its weights without its children. */
function flameCallTree({ codes, parents, frameCodes, own }) {
  const named = codes.map(([name, module, kind]) => ({ name, module, kind }));
  const frames = [];
  parents.forEach((parent, index) => {
    const frame = flameFrame(named[frameCodes[index]], frames[parent], own.length);
    frame.own = own.map((weights) => weights[index]);
    frame.parent?.children.push(frame);
    frames.push(frame);
  });
  for (const frame of [...frames].reverse()) {
    flameAdd(frame.weights, frame.own);
    if (frame.parent) flameAdd(frame.parent.weights, frame.weights);
  }
  return frames;
}

/**
 * The root of the inverted tree: its children are the innermost functions, and theirs the callers. That tree can have
 * a frame for each frame of each stack, so a frame holds its stacks as `pending` until its children are asked for.
 */
function flameInvertedTree(frames) {
  const [{ code, weights }] = frames;
  const pending = frames.filter((frame) => flameSum(frame.own)).map((frame) => ({ next: frame, weights: frame.own }));
  return { ...flameFrame(code, undefined, weights.length), weights, pending };
}

function flameChildren(frame) {
  if (!frame.pending) return frame.children;
  const byCode = new Map();
  for (const { next, weights } of frame.pending.filter((stack) => stack.next.parent)) {
    if (!byCode.has(next.code)) byCode.set(next.code, { ...flameFrame(next.code, frame, weights.length), pending: [] });
    const child = byCode.get(next.code);
    flameAdd(child.weights, weights);
    child.pending.push({ next: next.parent, weights });
  }
  frame.pending = undefined;
  frame.children = [...byCode.values()].sort((one, other) => flameSum(other.weights) - flameSum(one.weights));
  return frame.children;
}

/** The weights of the stacks that hold a matching frame. A stack counts once, however many of its frames match. */
function flameMatching(root, matches) {
  const weights = root.weights.map(() => 0);
  const open = [...root.children];
  while (open.length) {
    const frame = open.pop();
    if (matches(frame.code)) flameAdd(weights, frame.weights);
    else for (const child of frame.children) open.push(child);
  }
  return weights;
}
