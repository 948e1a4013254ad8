// One site: where it is, its history, and why it scored as it did at one step.

async function siteDetail({ step, site }, onStep) {
  const name = await nameOf(step, site);
  await loadFields(FIELDS, step, [site]);
  const position =
    !isGrid && step.geometry.x && `at (${COORDINATES.map((c) => shown(c, step, site)).join(", ")})`;
  const block = blockNames.length > 0 && textOf(BLOCK, step, site);
  const place = [position, block && `in ${block}`].filter(Boolean).join(" ");
  const verdict = [
    report.stepCount > 1 && `${capital(report.step)} ${step.number}: `,
    el("b", {}, swatch(levelAt(step, site))),
    `, score ${shown(SCORE, step, site)}. `,
  ];
  return [
    el("h3", {}, `${capital(report.site)} ${name} `, el("span", { class: "quiet" }, place)),
    ...(report.steps.length > 1 && report.step === "step" ? await history(name, step, onStep) : []),
    ...(await explanation(step, site, name, verdict)),
  ];
}

/** A bar per step, as high as the score and in the colour of the level. */
async function history(name, current, onStep) {
  const found = [...(await ask({ [SITE_KEY]: name })).sites];
  await Promise.all(found.map(([step, sites]) => loadFields([SCORE], step, sites)));
  const bars = found.map(([step, [site]]) => {
    const [level, grade] = [levelAt(step, site), SCORE.value(step, site)];
    const height = Number.isNaN(grade) ? 100 * (level > 0) : grade / 2.55;
    const title = `Step ${step.number}: ${levelName(level)}, score ${shown(SCORE, step, site)}`;
    const bar = el("i", { style: `height:${height}%;background:${levelColour(level)}` });
    return el(
      "span",
      { title, "aria-current": step === current && "true", onclick: () => onStep(step) },
      bar,
    );
  });
  const ends = [found[0], found.at(-1)].map(([step]) => el("span", {}, `step ${step.number}`));
  const style = `max-width:${Math.max(60 * bars.length, 120)}px`;
  return [
    el(
      "div",
      { class: "history", style, role: "img", "aria-label": "The score at each step" },
      bars,
    ),
    el("div", { class: "ends", style }, ends),
  ];
}

async function explanation(step, site, name, verdict) {
  const say = (text) => el("p", {}, ...verdict, text);
  if (levelAt(step, site) < 0) return [el("p", {}, `This ${report.site} holds no data.`)];
  const rules = await reasonsAt(step, site);
  if (!rules) {
    const command = `${report.command} --${SITE_KEY} ${name} --step ${step.number}`;
    return [
      say("Its reasons were left out to keep this file small. This command has them:"),
      copyable(command),
    ];
  }
  if (!rules.length) return [say("No rule holds here.")];
  const total = report.ordered
    ? `, for ${counted(
        rules.reduce((sum, rule) => sum + rule.points, 0),
        "point",
      )}`
    : "";
  const heads = [
    ["Rule", "number"],
    ["Points", "number"],
    ["Feature", "wide"],
    ["Value here", "number"],
    ["Test"],
  ];
  const head = el(
    "thead",
    {},
    el(
      "tr",
      {},
      heads.map(([label, kind]) => el("th", { class: kind }, label)),
    ),
  );
  return [
    say(
      `${counted(rules.length, "rule")} ${rules.length > 1 ? "hold" : "holds"}${total}. ${report.decision}`,
    ),
    el("div", { class: "scroll" }, el("table", { id: "why" }, head, rules.map(ruleRows))),
  ];
}

function ruleRows(rule) {
  const points = `${rule.points > 0 ? "+" : ""}${rule.points}${report.ordered ? "" : ` ${levelName(rule.level)}`}`;
  const rows = rule.conditions.map((condition, i) =>
    el(
      "tr",
      {},
      el("td", { class: "number quiet" }, !i && rule.number),
      el("td", { class: "number" }, !i && el("b", {}, points)),
      el("td", { class: "prose" }, condition.description),
      el("td", { class: "number value" }, el("b", {}, rule.values[i])),
      el("td", { class: "prose test" }, condition.test),
    ),
  );
  return el("tbody", {}, rows);
}
