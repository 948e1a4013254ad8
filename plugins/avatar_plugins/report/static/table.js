// One page of rows on the screen.

import { el } from "./dom.js";
import { FIELDS, LEVEL, loadFields, SCORE, shown } from "./fields.js";

export const PAGE = 12;
const COLUMNS = FIELDS.filter((field) => !field.csvOnly);
const alignment = (field) => (field.isWords ? null : "number");

/** The table's head and body, or nothing if there are no rows. */
export async function tablePage({ rows, page, picked }, { onSort, onPick }) {
  const visible = rows.slice(page * PAGE, PAGE);
  if (!visible.length) return [];
  await Promise.all(visible.map(({ step, site }) => loadFields(COLUMNS, step, [site])));
  const headings = COLUMNS.map((field) => heading(field, rows, onSort));
  const body = visible.map(({ step, site }, index) => {
    const attributes = {
      id: `row-${index}`,
      tabindex: 0,
      "aria-current": step === picked?.step && site === picked.site && "true",
      onclick: () => onPick({ step, site }),
      onkeydown(event) {
        if (event.key === "Enter") onPick({ step, site });
      },
    };
    const cell = (field) => el("td", { class: alignment(field) }, shown(field, step, site));
    return el("tr", attributes, COLUMNS.map(cell));
  });
  return [el("thead", {}, el("tr", {}, headings)), el("tbody", {}, body)];
}

function heading(field, rows, onSort) {
  const isSorted = field === rows.field;
  const order = rows.isDescending ? "descending" : "ascending";
  const willDescend = isSorted ? !rows.isDescending : field === SCORE || field === LEVEL;
  const onclick = () => onSort(willDescend ? `-${field.key}` : field.key);
  const button = el("button", { type: "button", id: `sort-${field.key}`, onclick }, field.label);
  return el("th", { class: alignment(field), "aria-sort": isSorted && order }, button);
}
