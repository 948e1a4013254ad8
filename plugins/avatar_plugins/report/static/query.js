// From filters to the sites that pass them. It says the same things as findings/matching.py.

import { firstAtLeast, joined, kept, range, search } from "./arrays.js";
import { CHUNK, chunksOf } from "./columns.js";
import { BadQuestion, parseBoxes, parseLevels, parseSpans, parseSteps } from "./filters.js";
import {
  blockNames,
  cellOf,
  LEVEL_SPAN,
  levelOf,
  rankOf,
  report,
  siteOfCell,
  stepNumbered,
} from "./report.js";
import { commas, counted, describeSteps, listing } from "./words.js";

const MAX_ROWS = 12_000_000;
const CHUNKS_AT_ONCE = 32;
const OUTCOMES = new Map([
  ["missed", (truth, found) => truth > 0 && found === 0],
  ["false", (truth, found) => truth === 0 && found > 0],
  ["wrong", (truth, found) => truth >= 0 && found >= 0 && truth !== found],
]);

/**
 * Gives the searched `steps` that were asked for; `sites`, a map from each step with a match to
 * its ascending sites; their `count`; and `notes`. If the question `isRefused`, one note says why.
 */
export async function ask(filters) {
  try {
    return await answer(filters);
  } catch (error) {
    if (!(error instanceof BadQuestion)) throw error;
    const notes = [`${error.message}.`];
    return { steps: [], sites: new Map(), count: 0, notes, isRefused: true };
  }
}

async function answer(filters) {
  const notes = [];
  const ids = filters.node && parseSpans(filters.node);
  const boxes = filters.pixel && parseBoxes(filters.pixel);
  const steps = chosenSteps(filters.step, notes);
  const tests = findingTests(chosenLevels(filters), chosenRegions(filters.region, notes));
  tests.outcome = chosenOutcome(filters.outcome, steps, notes);
  const geometries = [...new Set(steps.map((step) => step.geometry))];
  const placed = await placedSites(geometries, ids, boxes, filters.block, notes);
  const sites = new Map();
  let count = 0;
  for (const step of steps) {
    const found = await passing(step, placed.get(step.geometry), tests, MAX_ROWS - count);
    if (found.length) sites.set(step, found);
    count += found.length;
    if (count >= MAX_ROWS) {
      notes.push(`Only the first ${commas(count)} matches are listed; narrow the question.`);
      break;
    }
  }
  return { steps, sites, count, notes, isRefused: false };
}

/** Note the parts of a filter that name nothing, or refuse it if none names anything. */
function check(noun, parts, notes, hint = "") {
  const existing = new Set(parts.filter((part) => part.exists).map((part) => part.text));
  const lacking = new Set(parts.map((part) => part.text).filter((text) => !existing.has(text)));
  const problem = `${report.name} has no ${noun} ${listing([...lacking])}${hint}`;
  if (!existing.size) throw new BadQuestion(problem);
  if (lacking.size) notes.push(`${problem}.`);
}

function chosenSteps(typed, notes) {
  if (!typed) return report.steps;
  const spans = parseSteps(typed);
  const asked = new Set();
  for (const span of spans) {
    const first = span.low || span.stride; // there is no step 0
    const last = Math.min(span.high, report.stepCount);
    span.exists = first <= last;
    for (let number = first; number <= last; number += span.stride) asked.add(number);
  }
  check("step", spans, notes, `; its steps are 1 to ${report.stepCount}`);
  const numbers = [...asked].sort((a, b) => a - b);
  const unsearched = numbers.filter((number) => !stepNumbered(number));
  if (unsearched.length) {
    const noun = unsearched.length === 1 ? "step" : "steps";
    notes.push(`Not searched: ${noun} ${describeSteps(unsearched)}.`);
  }
  return numbers.map(stepNumbered).filter(Boolean);
}

/** The filter on levels that holds where none is given. */
export function defaultLevel({ node, pixel, outcome }) {
  return node || pixel || outcome || !report.hasBackground ? "all" : "salient";
}

const chosenLevels = (filters) => parseLevels(filters.level || defaultLevel(filters));

function chosenRegions(typed, notes) {
  if (!typed) return null;
  const spans = parseSpans(typed);
  const ranked = report.rankedRegions;
  const listed = report.regions.length;
  for (const span of spans) span.exists = Math.max(span.low, 1) <= Math.min(span.high, ranked);
  check("region", spans, notes, `; it has ${counted(ranked, "ranked region")}`);
  if (spans.some((span) => span.exists && Math.min(span.high, ranked) > listed)) {
    notes.push(`This page holds only the top ${listed} regions; avatar query has the others.`);
  }
  return report.regions.filter(({ rank }) =>
    spans.some(({ low, high }) => low <= rank && rank <= high),
  );
}

function chosenOutcome(typed, steps, notes) {
  if (!typed) return null;
  const outcome = OUTCOMES.get(typed.toLowerCase());
  if (!outcome) {
    throw new BadQuestion(`unknown outcome '${typed}'; ask for ${listing([...OUTCOMES.keys()])}`);
  }
  if (!report.hasLabels) throw new BadQuestion(`${report.name} has no labels to compare with`);
  if (steps.length && !steps.some((step) => step.labels)) {
    notes.push("Nothing is labelled in these steps.");
  }
  return outcome;
}

/** A flag for each finding that passes, and a test of whether a chunk is worth a look. */
function findingTests(levels, regions) {
  const isRanked = (finding) => regions?.some(({ rank }) => rank === rankOf(finding)) ?? true;
  const findings = range(LEVEL_SPAN * (report.regions.length + 1));
  return {
    flags: Uint8Array.from(
      findings,
      (finding) => levels.has(levelOf(finding)) && isRanked(finding),
    ),
    isNear: (chunk) => regions?.some(({ chunks }) => search(chunks, chunk) >= 0) ?? true,
  };
}

/** Per geometry, the sites that pass the filters that do not change with time, if there are any. */
async function placedSites(geometries, ids, boxes, block, notes) {
  const placed = new Map();
  if (!geometries.length) return placed;

  async function narrowTo(parts, find) {
    for (const geometry of geometries) {
      const named = await find(geometry, parts);
      const before = placed.get(geometry);
      placed.set(geometry, before ? named.filter((site) => search(before, site) >= 0) : named);
    }
    check(report.site, parts, notes);
  }

  if (ids) await narrowTo(ids, sitesWithIds);
  if (boxes) await narrowTo(boxes, sitesWithin);
  if (!block) return placed;
  const meant = blocksCalled(block, blockNames(geometries));
  for (const geometry of geometries) {
    const isInside = geometry.blockSets.map((names) => names.some((name) => meant.includes(name)));
    const setOf = await geometry.blocks.all();
    const inside = kept(placed.get(geometry), geometry.size, (site) => isInside[setOf[site]]);
    placed.set(geometry, inside);
  }
  return placed;
}

/** Case matters only if it tells two blocks apart. */
function blocksCalled(typed, known) {
  if (known.includes(typed)) return [typed];
  const alike = known.filter((name) => name.toLowerCase() === typed.toLowerCase());
  if (alike.length) return alike;
  throw new BadQuestion(`${report.name} has no block '${typed}'; it has ${listing(known)}`);
}

async function sitesWithIds(geometry, spans) {
  if (!geometry.ids) {
    const sitesOf = (span) =>
      boxSites([geometry.size], [{ low: span.low - 1, high: span.high - 1 }], span);
    return union(spans.map(sitesOf));
  }
  const ids = await geometry.ids.all();
  const sorted = [...spans].sort((a, b) => a.low - b.low);
  return kept(null, geometry.size, (site) => {
    let isNamed = false;
    for (let i = 0; i < sorted.length && sorted[i].low <= ids[site]; i++) {
      if (ids[site] > sorted[i].high) continue;
      sorted[i].exists = true;
      isNamed = true;
    }
    return isNamed;
  });
}

function sitesWithin({ shape }, boxes) {
  if (!shape) throw new BadQuestion(`${report.name} is a ${report.kind}, which has no pixels`);
  const misfit = boxes.find((box) => box.spans.length !== shape.length);
  if (misfit) {
    const axes = ["x", "y", "z"].slice(0, shape.length).join(",");
    throw new BadQuestion(`${misfit.text} is not a ${report.site}; write ${axes}`);
  }
  return union(boxes.map((box) => boxSites(shape, box.spans, box)));
}

/** The sites of a box, as far as it lies in `shape`. If any do, the filter's `part` exists. */
function boxSites(shape, spans, part) {
  const lows = spans.map(({ low }) => Math.max(low, 0));
  const stops = spans.map(({ high }, axis) => Math.min(high + 1, shape[axis]));
  const lengths = stops.map((stop, axis) => Math.max(stop - lows[axis], 0));
  const count = lengths.reduce((product, length) => product * length);
  if (count > 2 * MAX_ROWS) {
    throw new BadQuestion(`${part.text} holds too many ${report.site}s to list here`);
  }
  const sites = new Uint32Array(count);
  for (let start = 0; start < count; start += lengths[0]) {
    const cell = cellOf(lengths, start).map((index, axis) => index + lows[axis]);
    const first = siteOfCell(shape, cell);
    for (let i = 0; i < lengths[0]; i++) sites[start + i] = first + i;
  }
  part.exists ||= count > 0;
  return sites;
}

function union(parts) {
  if (parts.length === 1) return parts[0];
  const sites = joined(parts, Uint32Array).sort();
  return sites.filter((site, i) => site !== sites[i - 1]);
}

/** Up to `most` of the placed sites that pass the tests at one step. */
async function passing(step, placed, tests, most) {
  if (tests.outcome && !step.labels) return [];
  const among = placed ? chunksOf(placed) : range(Math.ceil(step.geometry.size / CHUNK));
  const chunks = among.filter(
    (index) => tests.isNear(index) && tests.flags[step.findings.constant(index)] !== 0,
  );
  const found = [];
  for (let start = 0; start < chunks.length && most > 0; start += CHUNKS_AT_ONCE) {
    const batch = chunks.slice(start, start + CHUNKS_AT_ONCE);
    const parts = await Promise.all(batch.map((index) => passingIn(step, index, placed, tests)));
    for (const sites of parts) {
      found.push(sites.subarray(0, most));
      most -= found.at(-1).length;
    }
  }
  return joined(found, Uint32Array);
}

async function passingIn(step, index, placed, { flags, outcome }) {
  const first = index * CHUNK;
  const findings = await step.findings.chunk(index);
  const among = placed?.subarray(firstAtLeast(placed, first), firstAtLeast(placed, first + CHUNK));
  const sites = flagged(among, first, findings, flags);
  if (!outcome) return sites;
  const truth = await step.labels.chunk(index);
  return sites.filter((site) => outcome(truth[site - first], levelOf(findings[site - first])));
}

const scratch = new Uint32Array(CHUNK);

/** Those of `sites`, or of the whole chunk from `first` on, whose finding has its flag set. */
function flagged(sites, first, findings, flags) {
  const length = (sites ?? findings).length;
  let count = 0;
  for (let i = 0; i < length; i++) {
    const site = sites ? sites[i] : first + i;
    scratch[count] = site;
    count += flags[findings[site - first]];
  }
  return scratch.slice(0, count);
}
