// Numbers as people read them. A moment is nanoseconds since the trace's first event.

function scaled(value, step, units) {
  let index = 0;
  for (; Math.abs(value) >= step && index < units.length - 1; index += 1) value /= step;
  return `${Number(value.toPrecision(Math.abs(value) < 1000 ? 3 : 6))}${units[index]}`;
}

const duration = (ns) => scaled(ns, 1000, [" ns", " µs", " ms", " s"]);
const count = (value) => value.toLocaleString("en-US");
const brief = (value) => scaled(value, 1000, ["", "k", "M", "G"]);
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
const several = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const shellWord = (word) => (/^[\w=:.,/+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
const total = (numbers) => numbers.reduce((sum, one) => sum + one, 0);

/** "+1.839 s", as --begin takes it, with enough decimals to tell apart moments that lie `step` apart. */
function moment(ns, step) {
  const decimals = Math.min(Math.max(9 - Math.floor(Math.log10(Math.max(step, 1))), 0), 9);
  return `${ns < 0 ? "" : "+"}${(ns / 1e9).toFixed(decimals)} s`;
}

/** Exact seconds on the trace's clock. */
function seconds(ns) {
  const exact = BigInt(data.origin) + BigInt(Math.round(ns));
  const digits = (exact < 0 ? -exact : exact).toString().padStart(10, "0");
  return `${exact < 0 ? "-" : ""}${digits.slice(0, -9)}.${digits.slice(-9)}`;
}

/** Rewrites the times in a message of the command, which are on the trace's clock, as the page's axes have them. */
function onPageClock(text) {
  return text.replace(/(?<=(?:from|to) )-?\d+\.\d{9} s\b/g, (time) =>
    moment(Number(BigInt(time.slice(0, -2).replace(".", "")) - BigInt(data.origin)), 1),
  );
}

/** Round times from `begin` to `end`, for an axis: at most `most`, and at least two unless the range is under 1 ns. */
function roundTimes(begin, end, most) {
  const multiplesOf = (step) => {
    const first = Math.ceil(begin / step);
    return Array.from({ length: Math.floor(end / step) - first + 1 }, (_, index) => (first + index) * step);
  };
  const unit = 10 ** Math.max(Math.floor(Math.log10((end - begin) / most)) - 1, 0);
  const all = [1, 2, 5, 10, 20, 50, 100, 200].map((factor) => multiplesOf(factor * unit));
  const fitting = all.findIndex((times) => times.length <= most);
  if (all[fitting].length >= 2 || fitting === 0) return all[fitting];
  return [all[fitting - 1][0], all[fitting - 1].at(-1)];
}

function rangeArguments(begin, end) {
  // To the command, a negative time counts back from the end, so a clock below 0 needs offsets from the start.
  const word = (ns) => (BigInt(data.origin) < 0 ? `+${ns}ns` : seconds(ns));
  return `--begin ${word(begin)} --end ${word(end)}`;
}

function format(value, column) {
  if (typeof value !== "number") return value === null ? "–" : value;
  if (column.unit === "ns") return duration(value);
  if (column.unit === "time") return moment(value, 1);
  if (column.unit === "bytes") return scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
  if (!Number.isInteger(value)) return String(Number(value.toPrecision(6)));
  return column.isCount ? count(value) : String(value);
}
