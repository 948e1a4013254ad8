// The rules that hold at a site, and its values for them (see reasons.py).

import { search } from "./arrays.js";
import { column, levelAt, report } from "./report.js";

const bitAt = (bits, index) => (bits[index >> 3] >> (index & 7)) & 1;
const limit = (bound) => Number(bound.toPrecision(7)); // the digits of a float32

/** Weightiest first, each with a text per condition; or `null` if the file leaves them out. */
export async function reasonsAt(step, site) {
  const sites = (await column("why", step.index, "sites")?.all()) ?? [];
  const place = search(sites, site);
  if (place < 0) return null;
  const bits = await column("why", step.index, "held").all();
  const width = Math.ceil(sites.length / 8);
  const allRules = report.rules.map((rule, index) => ({
    ...rule,
    number: index + 1,
    held: bits.subarray(index * width, (index + 1) * width),
  }));
  const slots = valueSlots(allRules, sites.length, place);
  const rules = allRules.filter((rule) => bitAt(rule.held, place));
  rules.sort((a, b) => Math.abs(b.points) - Math.abs(a.points));

  const needed = rules.flatMap((rule) => rule.conditions.map(({ feature }) => slots[feature]));
  const codes = await column("why", step.index, "values").load(needed.sort((a, b) => a - b));
  const digits = levelAt(step, site) > 0 ? report.why.digits.salient : report.why.digits.low;
  const textOf = (condition) => valueText(codes.at(slots[condition.feature]), digits, condition);
  return rules.map((rule) => ({ ...rule, values: rule.conditions.map(textOf) }));
}

/**
 * Where each feature's value at one of `count` sites is stored. Values are stored feature by
 * feature, for just the sites at which a rule on the feature holds.
 */
function valueSlots(rules, count, place) {
  const tested = report.why.features.map(() => new Uint8Array(Math.ceil(count / 8)));
  for (const { conditions, held } of rules) {
    for (const { feature } of conditions) {
      for (let i = 0; i < held.length; i++) tested[feature][i] |= held[i];
    }
  }
  let stored = 0;
  return tested.map((bits) => {
    let slot;
    for (let i = 0; i < count; i++) {
      if (i === place) slot = stored;
      stored += bitAt(bits, i);
    }
    return slot;
  });
}

function valueText(code, digits, { feature, above, atMost }) {
  const { words, origin, exponent } = report.why.features[feature];
  if (words.length) return words[code] ?? "missing";
  if (code === report.why.missing) return "missing";
  if (Math.abs(code) === report.why.infinite) return code > 0 ? "inf" : "-inf";
  const first = 10 ** (digits - 1);
  const decade = Math.max(0, Math.floor((Math.abs(code) - first) / (9 * first)));
  const mantissa = Math.sign(code) * (Math.abs(code) - 9 * first * decade);
  const offset = Number(`${mantissa}e${decade + exponent - digits + 1}`);
  const value = Number((origin + offset).toPrecision(15));
  // The condition holds, so a value that rounding has carried across a threshold lies next to it.
  if (above !== null && value <= above) return `just above ${limit(above)}`;
  if (atMost !== null && value > atMost) return `at most ${limit(atMost)}`;
  const isPlain = !value || origin || (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e6);
  return `≈ ${isPlain ? value : value.toExponential()}`;
}
