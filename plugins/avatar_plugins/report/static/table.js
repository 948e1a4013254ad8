// An answer as sorted rows: a page of them on screen, or all of them as CSV.

const PAGE = 12;

class Rows {
  /** `sort` is a field's key, with a minus before it to descend. */
  static async of(answer, sort) {
    const field = FIELDS.find(({ key }) => key === sort.replace(/^-/, "")) ?? FIELDS[0];
    const rows = Object.assign(new Rows(), { answer, field, descending: sort.startsWith("-") });
    await rows.#load([field]);
    rows.sites = joined([...answer.sites.values()], Uint32Array);
    rows.places = new Uint32Array(answer.count);
    const keys = new Float64Array(answer.count);
    let start = 0;
    for (const [step, sites] of answer.sites) {
      rows.places.fill(step.place, start, start + sites.length);
      fillKeys(
        keys.subarray(start, (start += sites.length)),
        field,
        step,
        sites,
        rows.descending ? -1 : 1,
      );
    }
    rows.order = ascendingOrder(keys);
    return rows;
  }

  #load(fields) {
    return Promise.all(
      [...this.answer.sites].map(([step, sites]) => loadFields(fields, step, sites)),
    );
  }

  #at(row) {
    return { step: report.steps[this.places[row]], site: this.sites[row] };
  }

  slice(start, count) {
    return Array.from(this.order.subarray(start, start + count), (row) => this.#at(row));
  }

  /** The place of a site among the rows, or -1. */
  indexOf({ step, site }) {
    return this.order.findIndex(
      (row) => this.sites[row] === site && this.places[row] === step.place,
    );
  }

  async csv() {
    await this.#load(FIELDS);
    const parts = ["\ufeff" + FIELDS.map(({ key }) => key) + "\r\n"];
    for (let start = 0; start < this.order.length; start += CHUNK) {
      const line = ({ step, site }) =>
        FIELDS.map((field) => csvCell(field, textOf(field, step, site))) + "\r\n";
      parts.push(this.slice(start, CHUNK).map(line).join(""));
    }
    return new Blob(parts, { type: "text/csv" });
  }
}

function fillKeys(keys, field, step, sites, sign) {
  for (let i = 0; i < sites.length; i++) keys[i] = sign * field.value(step, sites[i]);
}

/** A stable order with NaN last. Scores, levels and steps are few, so they are counted out. */
function ascendingOrder(keys) {
  const order = new Uint32Array(keys.length);
  let [low, high, whole] = [Infinity, -Infinity, true];
  for (let i = 0; i < keys.length; i++) {
    const key = keys[i];
    if (key < low) low = key;
    if (key > high) high = key;
    if (key > Math.floor(key)) whole = false;
  }
  const last = low <= high ? high + 1 : (low = 0);
  for (let i = 0; i < keys.length; i++) if (Number.isNaN(keys[i])) keys[i] = last;
  if (!whole || last - low > Math.max(CHUNK, 16 * keys.length)) {
    return order.map((_, i) => i).sort((a, b) => keys[a] - keys[b] || a - b);
  }
  const starts = new Uint32Array(last - low + 2);
  for (let i = 0; i < keys.length; i++) starts[keys[i] - low + 1]++;
  for (let i = 1; i < starts.length; i++) starts[i] += starts[i - 1];
  for (let i = 0; i < keys.length; i++) order[starts[keys[i] - low]++] = i;
  return order;
}

/** Names are quoted, and one that a spreadsheet would run as a formula gets an apostrophe. */
function csvCell(field, text) {
  if (!field.words) return text;
  const isFormula = /^(\s*[=+\-@]|[\t\r])/.test(text) && Number.isNaN(Number(text));
  return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

/** The head and body of one page of the table. */
async function tablePage(rows, page, picked, { onSort, onPick }) {
  const fields = FIELDS.filter((field) => !field.csvOnly);
  const visible = rows.slice(page * PAGE, PAGE);
  await Promise.all(visible.map(({ step, site }) => loadFields(fields, step, [site])));
  const align = (field) => (field.words ? null : "number");
  const head = fields.map((field) => {
    const order = field === rows.field && (rows.descending ? "descending" : "ascending");
    const descend = order ? !rows.descending : field === SCORE || field === LEVEL;
    const onclick = () => onSort((descend ? "-" : "") + field.key);
    const button = el("button", { type: "button", id: `sort-${field.key}`, onclick }, field.label);
    return el("th", { class: align(field), "aria-sort": order }, button);
  });
  const body = visible.map(({ step, site }, index) => {
    const attributes = {
      id: `row-${index}`,
      tabindex: 0,
      "aria-current": step === picked?.step && site === picked.site && "true",
      onclick: () => onPick(step, site),
      onkeydown: (event) => void (event.key === "Enter" && onPick(step, site)),
    };
    return el(
      "tr",
      attributes,
      fields.map((field) => el("td", { class: align(field) }, shown(field, step, site))),
    );
  });
  return body.length ? [el("thead", {}, el("tr", {}, head)), el("tbody", {}, body)] : [];
}
