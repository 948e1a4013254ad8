// The filters of a query, as users type them. These are the forms of findings/filters.py and
// data/steps.py, and a test holds the page to them.

import { report } from "./report.js";
import { listing } from "./words.js";

export const FILTERS = ["node", "pixel", "step", "level", "block", "region", "outcome"];
const LEVEL_WORDS = new Map(report.levelWords);

/** A fault in the question, to be shown to the user. */
export class BadQuestion extends Error {}

/** A range with both ends included. Its `text` stays exact where its numbers are too long to. */
function span(low, high, stride = 1) {
  const text = BigInt(high) > BigInt(low) ? `${BigInt(low)}-${BigInt(high)}` : `${BigInt(low)}`;
  return { low: Number(low), high: Number(high), stride: Number(stride), text };
}

/** The parts of `7, 20-30`. */
export function parseSpans(typed) {
  const text = typed.replace(/\s*[-–]\s*/g, "-");
  return (text.match(/[^,;\s]+/g) ?? [text]).map((part) => {
    const [match, low, high = low] = /^(\d{1,18})(?:-(\d{1,18}))?$/.exec(part) ?? [];
    if (match && BigInt(low) <= BigInt(high)) return span(low, high);
    throw new BadQuestion(`'${part}' is not a number or a range; write 7, 7,12 or 20-30`);
  });
}

/** The parts of `10,20; 0-9,0-9` or `(10, 20), (11, 20)`, each with a span per axis. */
export function parseBoxes(typed) {
  const parts = typed.split(/[;()[\]]/).filter((part) => /[^,\s]/.test(part));
  return (parts.length ? parts : [typed]).map((part) => {
    const spans = parseSpans(part);
    return { spans, text: spans.map(({ text }) => text).join(",") };
  });
}

/** The parts of `odd`, `last`, `21-` or `1-10,15,20-40:2`, which may run past the last step. */
export function parseSteps(typed) {
  const count = report.stepCount;
  const named = new Map([
    ["all", span(1, count)],
    ["odd", span(1, count, 2)],
    ["even", span(2, count, 2)],
  ]);
  const text = typed
    .toLowerCase()
    .replaceAll("–", "-")
    .replace(/\s*([-:])\s*/g, "$1")
    .replace(/^[,; ]+|[,; ]+$/g, "");
  return text.split(/[,;\s]+/).map((part) => {
    if (named.has(part)) return named.get(part);
    const pattern = /^(\d{1,18})(?:(-)(\d{1,18})?(?::([1-9]\d{0,17}))?)?$/;
    const [match, first, dash, end, stride] = pattern.exec(part.replaceAll("last", count)) ?? [];
    const last = end ?? (dash && count > first ? count : first);
    if (match && BigInt(first) <= BigInt(last)) return span(first, last, stride);
    throw new BadQuestion(
      `'${part}' is not a step selection; write all, odd, even, last, 21- or 1-10,15,20-40:2`,
    );
  });
}

/** The levels that one word stands for, if any. Case, blanks and hyphens do not matter. */
export const levelsCalled = (word) =>
  LEVEL_WORDS.get(word) ?? LEVEL_WORDS.get(word.replace(/[\s_'’]|(?<=.)-/g, "").toLowerCase());

/** The levels in `2`, `low, Very Interesting`, `salient` or `all`. No data is -1. */
export function parseLevels(typed) {
  const words = LEVEL_WORDS.has(typed) ? [typed] : typed.split(",").map((word) => word.trim());
  const unknown = words.find((word) => !levelsCalled(word));
  if (unknown === undefined) return new Set(words.flatMap(levelsCalled));
  const choices = listing(report.levels.map(({ name }) => name));
  throw new BadQuestion(`unknown level '${unknown}'; ask for ${choices}, salient or all`);
}
