// Sorts each `table.sortable` by the heading that is clicked, and keeps that in the address.
//
// A heading's button has a `data-key`, and a `data-descends` if its highest values come first.
// A cell sorts by its `data-value`, and comes last either way if that is empty.

const WORDS = new Intl.Collator("en", { numeric: true });

function compare(a, b) {
  const difference = a - b;
  return Number.isNaN(difference) ? WORDS.compare(a, b) : difference;
}

/** `sort` is a key, with a minus before it to descend. Equal rows keep the order of `rows`. */
function sortTable(table, rows, sort) {
  const buttons = [...table.tHead.querySelectorAll("button")];
  const chosen =
    buttons.find(({ dataset }) => dataset.key === sort.replace(/^-/, "")) ?? buttons[0];
  const isDescending = sort.startsWith("-");
  const heading = chosen.closest("th");
  for (const cell of table.tHead.querySelectorAll("th")) cell.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
  const valueOf = (row) => row.cells[heading.cellIndex].dataset.value;
  const known = rows.filter(valueOf);
  known.sort((a, b) => (isDescending ? -1 : 1) * compare(valueOf(a), valueOf(b)));
  table.tBodies[0].append(...known, ...rows.filter((row) => !valueOf(row)));
}

for (const table of document.querySelectorAll("table.sortable")) {
  const rows = [...table.tBodies[0].rows];
  const follow = () => {
    sortTable(table, rows, new URLSearchParams(location.hash.slice(1)).get("sort") ?? "");
  };
  for (const button of table.tHead.querySelectorAll("button")) {
    button.onclick = () => {
      const { key, descends } = button.dataset;
      const order = button.closest("th").getAttribute("aria-sort");
      const willDescend = order ? order === "ascending" : descends !== undefined;
      history.replaceState(null, "", willDescend ? `#sort=-${key}` : `#sort=${key}`);
      follow();
    };
  }
  addEventListener("hashchange", follow);
  follow();
}
document.body.dataset.ready = "";
