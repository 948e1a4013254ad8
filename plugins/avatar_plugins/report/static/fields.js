// The columns of an answer. `value` is a number to sort by, or NaN where the file has none;
// `text` is for the CSV; `show`, for the page; and `needs` names the column that `value` reads.

function stored(key, label, needs, more = {}) {
  return { key, label, needs, value: (step, site) => needs(step)?.at(site) ?? NaN, ...more };
}

function coordinate(key, axis) {
  if (isGrid)
    return { key, label: key, value: (step, site) => cellOf(step.geometry.shape, site)[axis] };
  const needs = (step) => step.geometry[key];
  const value = (step, site) => needs(step)?.at(site) * step.geometry.unit;
  return {
    key,
    label: key,
    needs,
    value,
    text: (x) => +x.toPrecision(10),
    show: (x) => +x.toPrecision(5),
  };
}

const LEVEL = stored("level", report.ordered ? "Level" : "Class", (step) => step.findings, {
  value: levelAt,
  words: true,
  text: levelName,
  show: swatch,
});

const SCORE = stored("score", "Score", (step) => step.grades, {
  value(step, site) {
    const isKept =
      report.scores === "all" || (report.scores === "salient" && step.grades.at(site) > 0);
    return isKept ? step.grades.at(site) : NaN;
  },
  text: (grade) => (grade / 255).toFixed(3),
  show: (grade) => (grade / 255).toFixed(2),
});

const BLOCK = stored("block", "Block", (step) => step.geometry.blocks, {
  words: true,
  text: (set, step) => step.geometry.blockSets[set].join(", "),
});

const COORDINATES = [..."xyz"]
  .slice(0, report.geometries[0].shape?.length ?? report.geometries[0].dimension ?? 0)
  .map(coordinate);

const FIELDS = [
  {
    key: "step",
    label: capital(report.step),
    value: (step) => step.number,
    csvOnly: report.stepCount === 1,
  },
  report.steps[0].name && {
    key: "name",
    label: "Name",
    words: true,
    value: (step) => step.number,
    text: (_, step) => step.name,
  },
  ...(isGrid ? COORDINATES : []),
  !isGrid &&
    stored(report.site, capital(report.site), (step) => step.geometry.ids, {
      value: (step, site) => step.geometry.ids?.at(site) ?? site + 1,
    }),
  LEVEL,
  SCORE,
  report.steps.some((step) => step.labels) &&
    stored("labelled", "Labelled", (step) => step.labels, {
      words: true,
      text: (level) => (level < 0 ? "" : levelName(level)),
    }),
  blockNames.length > 0 && BLOCK,
  ...(isGrid ? [] : COORDINATES),
].filter(Boolean);

const loadFields = (fields, step, sites) =>
  Promise.all(fields.map((field) => field.needs?.(step)?.load(sites)));

function textOf(field, step, site) {
  const value = field.value(step, site);
  return Number.isNaN(value) ? "" : (field.text?.(value, step) ?? value);
}

function shown(field, step, site) {
  const value = field.value(step, site);
  return Number.isNaN(value) ? "–" : (field.show?.(value) ?? textOf(field, step, site));
}
