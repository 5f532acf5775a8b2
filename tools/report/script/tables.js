// Tables that can be sorted and searched.

function compare(one, other) {
  if (typeof one === "number" && typeof other === "number") return one - other;
  return one === null || other === null ? (other === null) - (one === null) : String(one).localeCompare(String(other));
}

/** The place of the column that says whose a row is, or -1. It stays in sight when the table scrolls sideways. */
function nameColumn({ columns, rows }) {
  const texts = [...columns.keys()].filter((index) => rows.some((row) => typeof row[index] === "string"));
  const keys = [...columns.keys()].filter((index) => columns[index].isKey);
  const ranked = [...keys.filter((index) => texts.includes(index)), ...keys, ...texts];
  return ranked.find((index) => columns[index].name !== "host") ?? -1;
}

/** The columns' places, in the order shown. A narrow screen gets the name first, and then the main figure. */
function columnOrder({ columns }, name) {
  const rank = (index) => (narrowScreen.matches ? 2 * (index === name) + columns[index].isMain : 0);
  return [...columns.keys()].sort((one, other) => rank(other) - rank(one));
}

function fillTable(details, table) {
  const isCut = table.total > table.rows.length;
  const search = element(details, "input");
  Object.assign(search, { type: "search", placeholder: "Search", autocomplete: "off" });
  search.setAttribute("aria-label", `Search ${table.name}`);
  const outcome = element(details, "span", "", "hint outcome");
  outcome.setAttribute("role", "status");
  const scroller = Object.assign(element(details, "div", "", "scroller"), { tabIndex: 0 });
  scroller.setAttribute("role", "region");
  scroller.setAttribute("aria-label", `Rows of ${table.name}`);
  const grid = element(scroller, "table");
  const headings = element(element(grid, "thead"), "tr");
  const body = element(grid, "tbody");
  const name = nameColumn(table);
  const isText = table.columns.map((_, index) => table.rows.some((row) => typeof row[index] === "string"));
  const kinds = isText.map((text, index) => [text && "text", index === name && "row-name"].filter(Boolean).join(" "));
  let rows = table.rows;
  let shown = 12;

  const fill = () => {
    const wanted = search.value.trim();
    const found = wanted ? searchRows(rows, table.columns, wanted) : rows;
    const order = columnOrder(table, name);
    body.replaceChildren();
    for (const row of found.slice(0, shown)) {
      const line = element(body, "tr");
      for (const index of order) element(line, "td", format(row[index], table.columns[index]), kinds[index]);
    }
    const result = found.length ? `Matches: ${count(found.length)}.` : "No row matches.";
    const scope = `Search and sort see only the first ${count(rows.length)} of ${count(table.total)} rows.`;
    outcome.textContent = [wanted && result, isCut && scope].filter(Boolean).join(" ");
    more.hidden = found.length <= shown;
    more.textContent = `Show more (${count(found.length - shown)} left)`;
  };
  const more = button(details, "", `Show more rows of ${table.name}`, () => {
    shown *= 5;
    fill();
  });
  const cells = table.columns.map((column, index) => {
    const heading = element(headings, "th", "", kinds[index]);
    const label = column.name.replace(/_ns$/, "").replace("p999", "p99.9");
    button(heading, label, `${label}: sort ${table.name} by it`, () => {
      const before = heading.getAttribute("aria-sort");
      const descends = before ? before === "ascending" : !isText[index];
      const order = (descends ? "-" : "") + column.name;
      remember(`sort.${table.name}`, order);
      sortBy(order);
    });
    return heading;
  });
  const sortBy = (order = "") => {
    const descends = order.startsWith("-");
    const index = table.columns.findIndex((column) => column.name === order.slice(descends ? 1 : 0));
    for (const heading of cells) heading.removeAttribute("aria-sort");
    cells[index]?.setAttribute("aria-sort", descends ? "descending" : "ascending");
    rows = [...table.rows];
    if (index >= 0) rows.sort((one, other) => (descends ? -1 : 1) * compare(one[index], other[index]));
    fill();
  };
  const arrange = () => {
    headings.replaceChildren(...columnOrder(table, name).map((index) => cells[index]));
    fill();
  };
  narrowScreen.addEventListener("change", arrange);
  arrange();
  search.oninput = () => {
    remember(`search.${table.name}`, search.value || undefined, { continues: true });
    fill();
  };
  onRecall(`search.${table.name}`, (text = "") => {
    search.value = text;
    fill();
  });
  onRecall(`sort.${table.name}`, sortBy);
  const words = ["stats", data.request, shellWord(`--table=${table.name}`), "--top 0"];
  if (isCut) showCommand(details, "All its rows", `of ${table.name}`, words);
}

function showTables(section) {
  const rank = (table) => (table.total ? Number(table.isData) : 2);
  const tables = [...data.tables].sort((one, other) => rank(one) - rank(other));
  tables.forEach((table, index) => {
    const details = element(section, "details");
    const isLinked = ["search", "sort"].some((what) => remembered(`${what}.${table.name}`));
    Object.assign(details, { id: `table-${table.name}`, open: isLinked || (index < 2 && rank(table) === 0) });
    const summary = element(details, "summary", table.title || table.name);
    element(summary, "span", `${table.name}, ${several(table.total, "row")}`, "hint");
    fillWhenOpen(details, () => fillTable(details, table));
  });
  for (const text of data.toRecord) element(section, "p", text, "hint");
}
