// The columns of an answer. `value` is a number to sort by, or NaN where the file has none;
// `text` is for the CSV; `show`, for the page; and `needs` gives the column that `value` reads.

import { blockNames, cellOf, isGrid, levelAt, levelName, levelSwatch, report } from "./report.js";
import { capital } from "./words.js";

const STEP = {
  key: "step",
  label: capital(report.step),
  value: (step) => step.number,
  csvOnly: report.stepCount === 1,
};

const STEP_NAME = {
  key: "name",
  label: "Name",
  isWords: true,
  value: (step) => step.number,
  text: (_, step) => step.name,
};

const ID = {
  key: report.site,
  label: capital(report.site),
  needs: (step) => step.geometry.ids,
  value: (step, site) => step.geometry.ids?.at(site) ?? site + 1,
};

export const LEVEL = {
  key: "level",
  label: report.ordered ? "Level" : "Class",
  isWords: true,
  value: levelAt,
  text: levelName,
  show: levelSwatch,
};

const LOWEST_SCORED = { all: 0, salient: 1, none: Infinity }[report.scores];

export const SCORE = {
  key: "score",
  label: "Score",
  needs: (step) => step.grades,
  value: (step, site) => (levelAt(step, site) >= LOWEST_SCORED ? step.grades.at(site) : NaN),
  text: (grade) => (grade / 255).toFixed(3),
  show: (grade) => (grade / 255).toFixed(2),
};

const LABELLED = {
  key: "labelled",
  label: "Labelled",
  isWords: true,
  needs: (step) => step.labels,
  value: (step, site) => step.labels?.at(site) ?? NaN,
  text: (level) => (level < 0 ? "" : levelName(level)),
};

export const BLOCK = {
  key: "block",
  label: "Block",
  isWords: true,
  needs: (step) => step.geometry.blocks,
  value: (step, site) => step.geometry.blocks.at(site),
  text: (set, step) => step.geometry.blockSets[set].join(", "),
};

const pixelIndex = (key, axis) => ({
  key,
  label: key,
  value: (step, site) => cellOf(step.geometry.shape, site)[axis],
});

const SHOWN_DIGITS = 5;

/** Five digits; or on a part that lies far from the origin, enough to tell its nodes apart. */
function coordinateText(x, { geometry }) {
  const digits = Math.ceil(Math.log10(Math.abs(x) / geometry.unit + 1)) - 2;
  return Number(x.toPrecision(Math.max(digits, SHOWN_DIGITS)));
}

const coordinate = (key) => ({
  key,
  label: key,
  needs: (step) => step.geometry[key],
  value: (step, site) => step.geometry[key]?.at(site) * step.geometry.unit,
  text: (x) => Number(x.toPrecision(15)),
  show: coordinateText,
});

const AXES = ["x", "y", "z"].slice(0, report.geometries[0].dimension);
export const COORDINATES = AXES.map(isGrid ? pixelIndex : coordinate);

export const FIELDS = [
  STEP,
  ...(report.steps[0].name ? [STEP_NAME] : []),
  ...(isGrid ? COORDINATES : [ID]),
  LEVEL,
  SCORE,
  ...(report.steps.some((step) => step.labels) ? [LABELLED] : []),
  ...(blockNames(report.geometries).length ? [BLOCK] : []),
  ...(isGrid ? [] : COORDINATES),
];

/** Make these fields readable at some ascending sites of a step. */
export function loadFields(fields, step, sites) {
  const columns = [step.findings, ...fields.map((field) => field.needs?.(step))];
  return Promise.all(columns.map((column) => column?.load(sites)));
}

export function textOf(field, step, site) {
  const value = field.value(step, site);
  return Number.isNaN(value) ? "" : (field.text?.(value, step) ?? value);
}

export function shown(field, step, site) {
  const value = field.value(step, site);
  return Number.isNaN(value) ? "–" : (field.show?.(value, step) ?? textOf(field, step, site));
}
