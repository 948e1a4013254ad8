// Sites as sorted rows, and as CSV.

import { extent, joined } from "./arrays.js";
import { CHUNK } from "./columns.js";
import { FIELDS, loadFields, textOf } from "./fields.js";
import { report } from "./report.js";

export class Rows {
  #sitesByStep;
  #sites;
  #stepPlaces;
  #order;

  /** From a map of steps to sites. `sort` is a field's key, with a minus before it to descend. */
  static async of(sitesByStep, sort) {
    const rows = new Rows(sitesByStep, sort);
    await rows.#load([rows.field]);
    rows.#sort();
    return rows;
  }

  constructor(sitesByStep, sort) {
    this.#sitesByStep = sitesByStep;
    this.#sites = joined([...sitesByStep.values()], Uint32Array);
    this.count = this.#sites.length;
    this.field = FIELDS.find(({ key }) => key === sort.replace(/^-/, "")) ?? FIELDS[0];
    this.isDescending = sort.startsWith("-");
  }

  /** Some rows, each a step and a site. */
  slice(start, count) {
    return Array.from(this.#order.subarray(start, start + count), (row) => ({
      step: report.steps[this.#stepPlaces[row]],
      site: this.#sites[row],
    }));
  }

  /** The place of a site among the rows, or -1. */
  indexOf({ step, site }) {
    return this.#order.findIndex(
      (row) => this.#sites[row] === site && this.#stepPlaces[row] === step.place,
    );
  }

  async csv() {
    await this.#load(FIELDS);
    const line = (cells) => `${cells.join(",")}\r\n`;
    const cellsOf = ({ step, site }) => FIELDS.map((field) => csvCell(field, step, site));
    const parts = ["\ufeff", line(FIELDS.map(({ key }) => key))];
    for (let start = 0; start < this.count; start += CHUNK) {
      parts.push(this.slice(start, CHUNK).map(cellsOf).map(line).join(""));
    }
    return new Blob(parts, { type: "text/csv" });
  }

  #load(fields) {
    const steps = [...this.#sitesByStep];
    return Promise.all(steps.map(([step, sites]) => loadFields(fields, step, sites)));
  }

  #sort() {
    const { field, count } = this;
    const sign = this.isDescending ? -1 : 1;
    const keys = new Float64Array(count);
    this.#stepPlaces = new Uint32Array(count);
    let start = 0;
    for (const [step, sites] of this.#sitesByStep) {
      this.#stepPlaces.fill(step.place, start, start + sites.length);
      for (let i = 0; i < sites.length; i++) keys[start + i] = sign * field.value(step, sites[i]);
      start += sites.length;
    }
    this.#order = ascendingOrder(keys);
  }
}

/** A stable order with NaN last. Scores, levels and steps are few, so they are counted out. */
function ascendingOrder(keys) {
  const order = new Uint32Array(keys.length);
  const { low, high } = extent(keys);
  if (low > high) return order.map((_, i) => i);
  const last = high + 1;
  for (let i = 0; i < keys.length; i++) if (Number.isNaN(keys[i])) keys[i] = last;
  if (last - low > Math.max(CHUNK, 16 * keys.length) || !keys.every(Number.isInteger)) {
    return order.map((_, i) => i).sort((a, b) => keys[a] - keys[b] || a - b);
  }
  const starts = new Uint32Array(last - low + 2);
  for (let i = 0; i < keys.length; i++) starts[keys[i] - low + 1]++;
  for (let i = 1; i < starts.length; i++) starts[i] += starts[i - 1];
  for (let i = 0; i < keys.length; i++) order[starts[keys[i] - low]++] = i;
  return order;
}

/** Names are quoted, and one that a spreadsheet would run as a formula gets an apostrophe. */
function csvCell(field, step, site) {
  const text = textOf(field, step, site);
  if (!field.isWords) return text;
  const isFormula = /^(\s*[=+\-@]|[\t\r])/.test(text) && Number.isNaN(Number(text));
  return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}
