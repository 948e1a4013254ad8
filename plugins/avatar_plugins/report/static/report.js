// What the page knows (see payload.py). A site is an index from 0; users see ids and pixels.

const report = JSON.parse($("data").textContent);
const isGrid = report.kind === "image" || report.kind === "volume";
/** The filter that names sites. */
const SITE_KEY = isGrid ? "pixel" : "node";
const LOW = "#c9cfd7";

const openColumns = new Map();
/** The column of this name, or nothing if the file leaves it out. */
function column(...parts) {
  const name = parts.join("/");
  return (
    report.columns[name] && remembered(openColumns, name, () => new Column(report.columns[name]))
  );
}

for (const geometry of report.geometries) {
  for (const name of ["ids", "blocks", "x", "y", "z"])
    geometry[name] = column(name, geometry.index);
}
for (const [place, step] of report.steps.entries()) {
  Object.assign(step, {
    place,
    number: step.index + 1,
    geometry: report.geometries[step.geometry],
  });
  for (const name of ["findings", "grades", "labels"]) step[name] = column(name, step.index);
}

// A finding is one number for a site's level, from -1, and the rank of its region, or 0.
const LEVEL_SPAN = report.levels.length + 1;
const levelOf = (finding) => (finding % LEVEL_SPAN) - 1;
const rankOf = (finding) => Math.floor(finding / LEVEL_SPAN);
const levelAt = (step, site) => levelOf(step.findings.at(site));

const stepNumbered = (number) => report.steps.find((step) => step.number === Number(number));
const blockNames = [
  ...new Set(report.geometries.flatMap((geometry) => geometry.blockSets?.flat() ?? [])),
];
const levelName = (level) => report.levels[level]?.name ?? "no data";
const isColoured = (level) => level >= (report.ordered ? 1 : 0);
const levelColour = (level) => (isColoured(level) ? report.levels[level].colour : LOW);
const swatch = (level) => [
  el("i", { class: "swatch", style: `background:${levelColour(level)}` }),
  levelName(level),
];

/** The x, y and perhaps z of a pixel. */
function cellOf(shape, site) {
  return shape.map((length) => {
    const index = site % length;
    site = (site - index) / length;
    return index;
  });
}

const siteOfCell = (shape, cell) =>
  shape.reduceRight((site, length, axis) => site * length + cell[axis], 0);

/** What a user would type to ask for this site. */
async function nameOf({ geometry }, site) {
  if (isGrid) return cellOf(geometry.shape, site).join(",");
  return String(geometry.ids ? (await geometry.ids.load([site])).at(site) : site + 1);
}
