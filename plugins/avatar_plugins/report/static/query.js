// From a question, as the filters in the URL fragment, to the sites that answer it.

const FILTERS = ["node", "pixel", "step", "level", "block", "region", "outcome"];
const MAX_ROWS = 12_000_000;
const AT_ONCE = 32; // chunks
const OUTCOMES = new Map([
  ["missed", (truth, found) => truth > 0 && found === 0],
  ["false", (truth, found) => truth === 0 && found > 0],
  ["wrong", (truth, found) => truth >= 0 && found >= 0 && truth !== found],
]);

/** A fault in the question, to be shown to the user. */
class BadQuestion extends Error {}

/** Gives `sites`, a map from each step to its ascending sites; their `count`; and `notes`. */
async function ask(question) {
  const notes = [];
  const steps = chosenSteps(question.step, notes);
  const levels = chosenLevels(question);
  const names = question.pixel
    ? parseBoxes(question.pixel)
    : question.node
      ? parseSpans(question.node)
      : null;
  const placed = new Map();
  for (const geometry of new Set(steps.map((step) => step.geometry))) {
    placed.set(geometry, await placedSites(geometry, names, question));
  }
  const unknown = (names ?? []).filter((name) => !name.found).map((name) => name.text);
  if (unknown.length && steps.length)
    notes.push(`There is no ${report.site} ${unknown.slice(0, 12).join("; ")}.`);

  const tests = {
    ...findingTests(levels, chosenRegions(question.region)),
    outcome: chosenOutcome(question.outcome),
  };
  const sites = new Map();
  let count = 0;
  for (const step of steps) {
    const found = await passing(step, placed.get(step.geometry), tests, MAX_ROWS - count);
    if (found.length) sites.set(step, found);
    if ((count += found.length) >= MAX_ROWS) {
      notes.push(
        `Only the first ${commas(count)} matches are listed. Narrow the question for the rest.`,
      );
      break;
    }
  }
  return { sites, count, notes };
}

/** `7, 20-30` as spans; steps may also have a stride, as in `20-40:2`. */
function parseSpans(text, strided = false) {
  const parts = text
    .replace(/\s*[-–]\s*/g, "-")
    .split(/[,;\s]+/)
    .filter(Boolean);
  return parts.map((part) => {
    const [, low, high = low, stride] = /^(\d+)(?:-(\d+)(?::([1-9]\d*))?)?$/.exec(part) ?? [];
    if (!(+low <= +high) || (stride && !strided)) {
      throw new BadQuestion(`“${part}” is not a number or a range. Write 7, or 7, 12, or 20-30.`);
    }
    return { low: +low, high: +high, stride: +(stride ?? 1), text: part };
  });
}

function parseBoxes(text) {
  const axes = ["x", "y", "z"].slice(0, report.geometries[0].shape?.length ?? 0);
  return text
    .replace(/[()[\]]/g, " ")
    .split(";")
    .filter((part) => part.trim())
    .map((part) => {
      const spans = parseSpans(part);
      if (spans.length !== axes.length)
        throw new BadQuestion(`“${part.trim()}” is not a ${report.site}. Write ${axes}.`);
      return { spans, text: part.trim() };
    });
}

function chosenSteps(text, notes) {
  if (!text) return report.steps;
  const last = Math.max(report.stepCount, 2);
  const words = { all: `1-${last}`, odd: `1-${last}:2`, even: `2-${last}:2` };
  const spans = parseSpans(
    text.replace(/all|odd|even/gi, (word) => words[word.toLowerCase()]),
    true,
  );
  const covers = ({ low, high, stride }, n) => n >= low && n <= high && (n - low) % stride === 0;
  for (const span of spans.filter(
    (span) => !report.steps.some((step) => covers(span, step.number)),
  )) {
    const exists = span.high >= 1 && span.low <= report.stepCount;
    notes.push(
      exists
        ? `Step ${span.text} was not searched.`
        : `There is no step ${span.text}; the last is ${report.stepCount}.`,
    );
  }
  return report.steps.filter((step) => spans.some((span) => covers(span, step.number)));
}

/** A flag for each level, starting from -1. */
function chosenLevels({ level, node, pixel, outcome }) {
  level ||= node || pixel || outcome || !report.ordered ? "all" : "salient";
  const flags = new Uint8Array(LEVEL_SPAN);
  for (const word of level.split(",")) {
    const index = /^\d+$/.test(word) ? +word : report.levels.findIndex(({ name }) => name === word);
    if (word === "all" || word === "salient") flags.fill(1, word === "all" ? 0 : 2);
    else if (report.levels[index]) flags[index + 1] = 1;
    else throw new BadQuestion(`There is no level “${word}”.`);
  }
  return flags;
}

function chosenRegions(text) {
  if (!text) return null;
  return parseSpans(text).flatMap(({ low, high, text: part }) => {
    if (low >= 1 && high <= report.regions.length) return report.regions.slice(low - 1, high);
    throw new BadQuestion(
      `This page lists ${counted(report.regions.length, "region")}, so not region ${part}.`,
    );
  });
}

/** A flag for each finding that passes, and a test of whether a chunk is worth a look. */
function findingTests(levels, regions) {
  const isRanked = (finding) => regions?.some(({ rank }) => rank === rankOf(finding)) ?? true;
  const flags = Uint8Array.from(
    range(LEVEL_SPAN * (report.regions.length + 1)),
    (f) => levels[levelOf(f) + 1] && isRanked(f),
  );
  const isNear = (chunk) => regions?.some(({ chunks }) => search(chunks, chunk) >= 0) ?? true;
  return { flags, isNear };
}

function chosenOutcome(word) {
  if (word && !OUTCOMES.has(word)) throw new BadQuestion(`There is no outcome “${word}”.`);
  return OUTCOMES.get(word);
}

/** The sites that pass the filters that do not change with time; `null` for all of them. */
async function placedSites(geometry, names, { pixel, block }) {
  const sites =
    names && (pixel ? sitesWithin(geometry, names) : await sitesWithIds(geometry, names));
  if (!block) return sites;
  if (!blockNames.includes(block)) throw new BadQuestion(`There is no block “${block}”.`);
  const inside = geometry.blockSets.map((set) => set.includes(block));
  const sets = await geometry.blocks.all();
  return kept(sites, geometry.size, (site) => inside[sets[site]]);
}

/** Those of `sites`, or of all `size` sites, that pass `test`. */
function kept(sites, size, test) {
  const found = new Uint32Array(sites?.length ?? size);
  let count = 0;
  for (let i = 0; i < found.length; i++) {
    const site = sites ? sites[i] : i;
    if (test(site)) found[count++] = site;
  }
  return found.slice(0, count);
}

async function sitesWithIds(geometry, spans) {
  if (!geometry.ids) {
    return union(
      spans.map((span) =>
        boxSites([geometry.size], [{ low: span.low - 1, high: span.high - 1 }], span),
      ),
    );
  }
  const ids = await geometry.ids.all();
  const sorted = [...spans].sort((a, b) => a.low - b.low);
  const last = spans.reduce((most, span) => Math.max(most, span.high), 0);
  return kept(null, geometry.size, (site) => {
    let hit = false;
    for (let i = 0; ids[site] <= last && i < sorted.length && sorted[i].low <= ids[site]; i++) {
      if (ids[site] <= sorted[i].high) hit = sorted[i].found = true;
    }
    return hit;
  });
}

const sitesWithin = ({ shape }, boxes) =>
  union(boxes.map((box) => boxSites(shape, box.spans, box)));

/** The sites of a box, as far as it lies in `shape`. If any do, `name` is marked as found. */
function boxSites(shape, spans, name) {
  const lows = spans.map(({ low }) => Math.max(low, 0));
  const lengths = spans.map(({ high }, axis) =>
    Math.max(Math.min(high + 1, shape[axis]) - lows[axis], 0),
  );
  const count = lengths.reduce((product, length) => product * length);
  if (count > 2 * MAX_ROWS)
    throw new BadQuestion(`${name.text} holds too many ${report.site}s to list here.`);
  const sites = new Uint32Array(count);
  for (let start = 0; start < count; start += lengths[0]) {
    const first = siteOfCell(
      shape,
      cellOf(lengths, start).map((index, axis) => index + lows[axis]),
    );
    for (let i = 0; i < lengths[0]; i++) sites[start + i] = first + i;
  }
  name.found ||= count > 0;
  return sites;
}

function union(parts) {
  if (parts.length === 1) return parts[0];
  return joined(parts, Uint32Array)
    .sort()
    .filter((site, i, all) => !i || site !== all[i - 1]);
}

/** Up to `most` of the placed sites that pass the tests at one step. */
async function passing(step, placed, tests, most) {
  if (tests.outcome && !step.labels) return [];
  const chunks = (placed ? chunksOf(placed) : range(Math.ceil(step.geometry.size / CHUNK))).filter(
    (index) => tests.isNear(index) && tests.flags[step.findings.constant(index)] !== 0,
  );
  const found = [];
  for (let start = 0; start < chunks.length && most > 0; start += AT_ONCE) {
    for (const sites of await Promise.all(
      chunks.slice(start, start + AT_ONCE).map((index) => passingIn(step, index, placed, tests)),
    )) {
      found.push(sites.subarray(0, most));
      most -= found.at(-1).length;
    }
  }
  return joined(found, Uint32Array);
}

async function passingIn(step, index, placed, { flags, outcome }) {
  const first = index * CHUNK;
  const [findings, truth] = await Promise.all([
    step.findings.chunk(index),
    outcome && step.labels.chunk(index),
  ]);
  const among = placed?.subarray(firstAtLeast(placed, first), firstAtLeast(placed, first + CHUNK));
  const sites = flagged(among, first, findings, flags);
  return outcome
    ? sites.filter((site) => outcome(truth[site - first], levelOf(findings[site - first])))
    : sites;
}

const scratch = new Uint32Array(CHUNK);

/** Those of `sites`, or of the whole chunk that starts at `first`, whose finding has its flag set. */
function flagged(sites, first, findings, flags) {
  let count = 0;
  for (let i = 0, length = (sites ?? findings).length; i < length; i++) {
    const site = sites ? sites[i] : first + i;
    scratch[count] = site;
    count += flags[findings[site - first]];
  }
  return scratch.slice(0, count);
}
