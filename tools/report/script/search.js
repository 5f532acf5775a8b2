// Which rows of a table a search finds.

const plainText = (text) => String(text).toLowerCase().replaceAll("µ", "u").replace(/\s+/g, " ");

/** What the page calls the things in a row: "writer (189)" for a thread, "request 34" for a span. */
function labelsOf(row, columns) {
  const cell = (name) => row[columns.findIndex((column) => column.name === name)] ?? null;
  const labels = cell("name") !== null && cell("key") ? [`${cell("name")} ${cell("key")}`] : [];
  for (const { name } of columns.filter((column) => /(comm|waker)$/.test(column.name))) {
    const id = cell(name.replace(/comm$/, "tid").replace(/waker$/, "waker_tid")) ?? cell(name.replace(/comm$/, "pid"));
    if (id !== null) labels.push(`${cell(name)} (${id})`);
  }
  return labels.map(plainText);
}

/** Whether `part` is in `text`, and does not begin or end within a number. Only a tid in brackets may be unfinished. */
function holdsWhole(text, part) {
  const [opensNumber, closesNumber] = [/^\d/.test(part), /\d$/.test(part) && !/\(\d+$/.test(part)];
  for (let place = text.indexOf(part); place >= 0; place = text.indexOf(part, place + 1)) {
    const [before, after] = [text[place - 1] ?? "", text[place + part.length] ?? ""];
    if (!(opensNumber && /\d/.test(before)) && !(closesNumber && /\d/.test(after))) return true;
  }
  return false;
}

/** A figure matches as a whole, as it is shown or as its plain number. One with a point also matches by its start. */
function holdsTerm(cell, column, term) {
  if (typeof cell !== "number") return cell !== null && holdsWhole(plainText(cell), term);
  const shown = plainText(format(cell, column));
  if (term === shown || term === String(cell)) return true;
  return /\.\d/.test(term) && shown.replace(/^\+/, "").startsWith(term.replace(/^\+/, ""));
}

/** The rows that have the search in a label. If there are none, those that have each of its words in some cell. */
function searchRows(rows, columns, search) {
  const phrase = plainText(search).trim();
  const isLabel = phrase.includes(" ") || phrase.startsWith("(");
  const labelled = isLabel ? rows.filter((row) => labelsOf(row, columns).some((one) => holdsWhole(one, phrase))) : [];
  if (labelled.length) return labelled;
  // A number and its unit are one word.
  const terms = phrase.match(/[\d.+]+ (?:[num]?s|[kmgt]ib|b)\b|\S+/g) ?? [];
  const holds = (row, term) =>
    row.some((cell, index) => holdsTerm(cell, columns[index], term)) ||
    (term.startsWith("(") && labelsOf(row, columns).some((one) => holdsWhole(one, term)));
  return rows.filter((row) => terms.every((term) => holds(row, term.replace(/(?<=.)[,.]$/, ""))));
}
