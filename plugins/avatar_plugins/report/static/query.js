// From a question, as the filters in the URL fragment, to the sites that answer it.

const FILTERS = ["node", "pixel", "step", "level", "block", "region", "outcome"];
const MAX_ROWS = 5_000_000;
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
  const names = question.pixel ? parseBoxes(question.pixel) : question.node ? parseSpans(question.node) : null;
  const placed = new Map();
  for (const geometry of new Set(steps.map((step) => step.geometry))) {
    placed.set(geometry, await placedSites(geometry, names, question));
  }
  const unknown = (names ?? []).filter((name) => !name.found).map((name) => name.text);
  if (unknown.length && steps.length) notes.push(`There is no ${report.site} ${unknown.slice(0, 12).join("; ")}.`);

  const tests = { levels, ranks: chosenRanks(question.region), outcome: chosenOutcome(question.outcome) };
  const sites = new Map();
  let count = 0;
  for (const step of steps) {
    const found = await passing(step, placed.get(step.geometry), tests, MAX_ROWS - count);
    if (found.length) sites.set(step, found);
    if ((count += found.length) >= MAX_ROWS) {
      notes.push(`Only the first ${commas(count)} matches are listed. Narrow the question for the rest.`);
      break;
    }
  }
  return { sites, count, notes };
}

/** `7, 20-30` as spans; steps may also have a stride, as in `20-40:2`. */
function parseSpans(text, strided = false) {
  const parts = text.replace(/\s*[-–]\s*/g, "-").split(/[,;\s]+/).filter(Boolean);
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
  return text.replace(/[()[\]]/g, " ").split(";").filter((part) => part.trim()).map((part) => {
    const spans = parseSpans(part);
    if (spans.length !== axes.length) throw new BadQuestion(`“${part.trim()}” is not a ${report.site}. Write ${axes}.`);
    return { spans, text: part.trim() };
  });
}

function chosenSteps(text, notes) {
  if (!text) return report.steps;
  const last = Math.max(report.stepCount, 2);
  const words = { all: `1-${last}`, odd: `1-${last}:2`, even: `2-${last}:2` };
  const spans = parseSpans(text.replace(/all|odd|even/gi, (word) => words[word.toLowerCase()]), true);
  const covers = ({ low, high, stride }, n) => n >= low && n <= high && (n - low) % stride === 0;
  for (const span of spans.filter((span) => !report.steps.some((step) => covers(span, step.number)))) {
    const exists = span.high >= 1 && span.low <= report.stepCount;
    notes.push(exists ? `Step ${span.text} was not searched.` : `There is no step ${span.text}; the last is ${report.stepCount}.`);
  }
  return report.steps.filter((step) => spans.some((span) => covers(span, step.number)));
}

/** A flag for each level, starting from -1. */
function chosenLevels({ level, node, pixel, outcome }) {
  level ||= node || pixel || outcome || !report.ordered ? "all" : "salient";
  const flags = new Uint8Array(report.levels.length + 1);
  for (const word of level.split(",")) {
    const index = /^\d+$/.test(word) ? +word : report.levels.findIndex(({ name }) => name === word);
    if (word === "all" || word === "salient") flags.fill(1, word === "all" ? 0 : 2);
    else if (report.levels[index]) flags[index + 1] = 1;
    else throw new BadQuestion(`There is no level “${word}”.`);
  }
  return flags;
}

function chosenRanks(text) {
  if (!text) return null;
  const flags = new Uint8Array(256);
  for (const { low, high, text: part } of parseSpans(text)) {
    if (low < 1 || high > report.regions.length) {
      throw new BadQuestion(`This page lists ${counted(report.regions.length, "region")}, so not region ${part}.`);
    }
    flags.fill(1, low, high + 1);
  }
  return flags;
}

function chosenOutcome(word) {
  if (word && !OUTCOMES.has(word)) throw new BadQuestion(`There is no outcome “${word}”.`);
  return OUTCOMES.get(word);
}

/** The sites that pass the filters that do not change with time; `null` for all of them. */
async function placedSites(geometry, names, { pixel, block }) {
  const sites = names && (pixel ? sitesWithin(geometry, names) : await sitesWithIds(geometry, names));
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
    return union(spans.map((span) => boxSites([geometry.size], [{ low: span.low - 1, high: span.high - 1 }], span)));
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

const sitesWithin = ({ shape }, boxes) => union(boxes.map((box) => boxSites(shape, box.spans, box)));

/** The sites of a box, as far as it lies in `shape`. If any do, `name` is marked as found. */
function boxSites(shape, spans, name) {
  const lows = spans.map(({ low }) => Math.max(low, 0));
  const lengths = spans.map(({ high }, axis) => Math.max(Math.min(high + 1, shape[axis]) - lows[axis], 0));
  const count = lengths.reduce((product, length) => product * length);
  if (count > 4 * MAX_ROWS) throw new BadQuestion(`${name.text} holds too many ${report.site}s to list here.`);
  const sites = new Uint32Array(count);
  for (let start = 0; start < count; start += lengths[0]) {
    const first = siteOfCell(shape, cellOf(lengths, start).map((index, axis) => index + lows[axis]));
    for (let i = 0; i < lengths[0]; i++) sites[start + i] = first + i;
  }
  name.found ||= count > 0;
  return sites;
}

function union(parts) {
  if (parts.length === 1) return parts[0];
  return joined(parts, Uint32Array).sort().filter((site, i, all) => !i || site !== all[i - 1]);
}

/** Up to `most` of the placed sites that pass the tests at one step. */
async function passing(step, placed, { levels, ranks, outcome }, most) {
  if ((ranks && !step.regions) || (outcome && !step.labels)) return [];
  const found = [];
  let next = 0;
  for (const index of placed ? chunksOf(placed) : range(Math.ceil(step.geometry.size / CHUNK))) {
    const rank = ranks && (await step.regions.chunk(index));
    const end = placed ? placed.length : step.geometry.size;
    if (rank && !placed && !rank.some(Boolean)) {
      next += CHUNK;
      continue;
    }
    const [level, truth] = await Promise.all([step.levels.chunk(index), outcome && step.labels.chunk(index)]);
    const sites = new Uint32Array(Math.min(end - next, CHUNK));
    let count = 0;
    for (let site; next < end && (site = placed ? placed[next] : next) >>> 16 === index; next++) {
      const i = site & 0xffff;
      if (levels[level[i] + 1] && (!ranks || ranks[rank[i]]) && (!outcome || outcome(truth[i], level[i]))) {
        sites[count++] = site;
      }
    }
    found.push(sites.subarray(0, Math.min(count, most)));
    if ((most -= count) <= 0) break;
  }
  return joined(found, Uint32Array);
}
