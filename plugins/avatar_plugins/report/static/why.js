// The rules that hold at a site, and its values for them (see reasons.py).

/** Weightiest first, each with a text per condition; or `null` if the file leaves them out. */
async function reasonsAt(step, site) {
  const columns = ["sites", "held", "values"].map((name) => column("why", step.index, name));
  const sites = (await columns[0]?.all()) ?? [];
  const place = search(sites, site);
  if (place < 0) return null;
  const held = await columns[1].all();
  const width = Math.ceil(sites.length / 8);
  const holds = (bits, i, start = 0) => (bits[start + (i >> 3)] >> (i & 7)) & 1;

  // Values are stored feature by feature, for just the sites at which a rule on the feature holds.
  const tested = report.why.exponents.map(() => new Uint8Array(width));
  for (const [index, rule] of report.rules.entries()) {
    for (const { feature } of rule.conditions) {
      for (let i = 0; i < width; i++) tested[feature][i] |= held[index * width + i];
    }
  }
  let count = 0;
  const slots = tested.map((bits) => {
    let slot;
    for (let i = 0; i < sites.length; i++) {
      if (i === place) slot = count;
      count += holds(bits, i);
    }
    return slot;
  });

  const rules = report.rules
    .map((rule, index) => ({ ...rule, number: index + 1 }))
    .filter((_, index) => holds(held, place, index * width))
    .sort((a, b) => Math.abs(b.points) - Math.abs(a.points));
  const values = await columns[2].load(
    rules.flatMap((rule) => rule.conditions.map((c) => slots[c.feature])).sort((a, b) => a - b),
  );
  const digits = report.why.digits[levelAt(step, site) > 0 ? 1 : 0];
  for (const rule of rules)
    rule.values = rule.conditions.map((c) => valueText(values.at(slots[c.feature]), digits, c));
  return rules;
}

/** The condition holds, so a value that rounding has carried across a threshold lies next to it. */
function valueText(code, digits, { feature, above, atMost, nominal }) {
  if (code === report.why.missing) return "missing";
  if (nominal) return "holds";
  const first = 10 ** (digits - 1);
  const decade = Math.max(0, Math.floor((Math.abs(code) - first) / (9 * first)));
  const mantissa = Math.sign(code) * (Math.abs(code) - 9 * first * decade);
  const value = Number(`${mantissa}e${decade + report.why.exponents[feature] - digits + 1}`);
  if (above !== null && value <= above) return `just above ${above}`;
  if (atMost !== null && value > atMost) return `at most ${atMost}`;
  const isPlain = !value || (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e6);
  return `≈ ${isPlain ? value : value.toExponential()}`;
}
