// The figures of a choice: the overview's intervals from `first` to `last`, both included.

const overview = data.overview;
const intervalCount = overview.counts.length;
const shownTime = { begin: overview.edges[0], end: overview.edges[intervalCount] };

const single = (index) => ({ first: index, last: index });
const within = (values, { first, last }) => values.slice(first, last + 1);
const lengthOf = ({ first, last }) => overview.edges[last + 1] - overview.edges[first];
const intervalAt = (time) => overview.edges.slice(1, -1).filter((edge) => edge <= time).length;
const choiceAround = ({ begin, length }) => ({ first: intervalAt(begin), last: intervalAt(begin + length) });
const eventRate = (choice, { counts } = overview) =>
  (total(within(counts, choice)) * 1e9) / Math.max(lengthOf(choice), 1);
const onHost = (host) => (host ? ` on ${host}` : "");
const onAllHosts = overview.hostCount > 1 ? " on all hosts" : "";

function describeChoice({ first, last }) {
  const step = lengthOf(single(0)) / 10;
  return `${moment(overview.edges[first], step)} to ${moment(overview.edges[last + 1], step)}`;
}

/** The shares of a host's CPU time that were busy, and that the trace does not tell of. */
function hostLoad(host, choice) {
  const all = Math.max(lengthOf(choice) * host.cpuCount, 1);
  return { busy: total(within(host.busy, choice)) / all, unknown: total(within(host.unknown, choice)) / all };
}

/** Whether there is a filter, and it selects some time of the host's threads. One on events selects none. */
const hasSelected = (host) => Boolean(host.selected?.some(Boolean));
const selectedLoad = (host, choice) => hostLoad({ ...host, busy: host.selected }, choice);

function cpuLoad(cpu, index) {
  const share = (digits) => parseInt(digits.slice(2 * index, 2 * index + 2), 16) / 100;
  return { busy: share(cpu.busy), unknown: share(cpu.unknown) };
}

function describeLoad({ busy, unknown }) {
  if (unknown >= 0.995) return "unknown";
  return `${percent(busy)} busy${unknown >= 0.005 ? `, ${percent(unknown)} unknown` : ""}`;
}

/** The names with the greatest amounts. Each interval holds only its own greatest, so a sum can be a lower bound. */
function greatest(ranking, choice, most) {
  const sums = new Map();
  let fullIntervals = 0;
  for (const pairs of within(ranking.intervals, choice)) {
    const isFull = pairs.length === 2 * ranking.most;
    fullIntervals += isFull;
    for (let place = 0; place < pairs.length; place += 2) {
      const sum = sums.get(pairs[place]) || { owner: ranking.owners[pairs[place]], amount: 0, inFull: 0 };
      sums.set(pairs[place], { ...sum, amount: sum.amount + pairs[place + 1], inFull: sum.inFull + isFull });
    }
  }
  return [...sums.values()]
    .sort((one, other) => other.amount - one.amount)
    .slice(0, most)
    .map(({ owner: [name, host, tid], amount, inFull }) => {
      return { name, host, tid, amount, isExact: inFull === fullIntervals };
    });
}

/** How often each event occurs, on all hosts together, the commonest first. */
function eventCounts() {
  const { rows = [], columns = [] } = data.tables.find((table) => table.name === "events_by_name") ?? {};
  const [name, number] = ["name", "count"].map((wanted) => columns.findIndex((column) => column.name === wanted));
  const counts = new Map();
  for (const row of rows) counts.set(row[name], (counts.get(row[name]) ?? 0) + row[number]);
  return new Map([...counts].sort((one, other) => other[1] - one[1]));
}

/** A host's busiest interval, with its neighbours that are nearly as busy. Null if the host did nothing. */
function busiestChoice(host) {
  const loads = host.busy.map((_, index) => hostLoad(host, single(index)).busy);
  const peak = Math.max(...loads);
  if (peak === 0) return null;
  const choice = single(loads.indexOf(peak));
  while (loads[choice.first - 1] >= 0.95 * peak) choice.first -= 1;
  while (loads[choice.last + 1] >= 0.95 * peak) choice.last += 1;
  return choice;
}
