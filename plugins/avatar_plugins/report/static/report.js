// What the page knows (see payload.py). A site is an index from 0; users see ids and pixels.

import { remembered } from "./arrays.js";
import { Column } from "./columns.js";
import { $, swatch } from "./dom.js";

export const report = JSON.parse($("data").textContent);
export const isGrid = Boolean(report.geometries[0].shape);
/** The filter that names sites. */
export const SITE_KEY = isGrid ? "pixel" : "node";

const openColumns = new Map();

/** The column of this name, or nothing if the file leaves it out. */
export function column(...parts) {
  const name = parts.join("/");
  const stored = report.columns[name];
  return stored && remembered(openColumns, name, () => new Column(stored));
}

for (const geometry of report.geometries) {
  for (const name of ["ids", "blocks", "x", "y", "z"]) {
    geometry[name] = column(name, geometry.index);
  }
}
for (const [place, step] of report.steps.entries()) {
  step.place = place;
  step.number = step.index + 1;
  step.geometry = report.geometries[step.geometry];
  for (const name of ["findings", "grades", "labels"]) step[name] = column(name, step.index);
}

const stepsByNumber = new Map(report.steps.map((step) => [step.number, step]));
/** The searched step of this number, if there is one. */
export const stepNumbered = (number) => stepsByNumber.get(Number(number));

// A finding is one number for a site's level, from -1, and the rank of its region, or 0.
export const LEVEL_SPAN = report.levels.length + 1;
export const levelOf = (finding) => (finding % LEVEL_SPAN) - 1;
export const rankOf = (finding) => Math.floor(finding / LEVEL_SPAN);
export const levelAt = (step, site) => levelOf(step.findings.at(site));

export const levelName = (level) => report.levels[level]?.name ?? "no data";
export const levelSwatch = (level) => swatch(levelColour(level), levelName(level));

const style = getComputedStyle(document.documentElement);

export function levelColour(level) {
  if (level < 0) return style.getPropertyValue("--no-data");
  if (level === 0 && report.hasBackground) return style.getPropertyValue("--low");
  return report.levels[level].colour;
}

export const blockNames = (geometries) => [
  ...new Set(geometries.flatMap((geometry) => geometry.blockSets?.flat() ?? [])),
];

/** The x, y and perhaps z of a pixel. */
export function cellOf(shape, site) {
  return shape.map((length) => {
    const index = site % length;
    site = (site - index) / length;
    return index;
  });
}

export const siteOfCell = (shape, cell) =>
  shape.reduceRight((site, length, axis) => site * length + cell[axis], 0);

/** What a user would type to ask for this site. */
export async function nameOf({ geometry }, site) {
  if (isGrid) return cellOf(geometry.shape, site).join(",");
  return String(geometry.ids ? (await geometry.ids.load([site])).at(site) : site + 1);
}
