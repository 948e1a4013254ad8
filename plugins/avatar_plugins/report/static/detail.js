// One site: where it is, its history, and why it scored as it did at one step.

import { copyable, el } from "./dom.js";
import { BLOCK, COORDINATES, FIELDS, loadFields, SCORE, shown, textOf } from "./fields.js";
import { ask } from "./query.js";
import {
  levelAt,
  levelColour,
  levelName,
  levelSwatch,
  nameOf,
  report,
  SITE_KEY,
} from "./report.js";
import { reasonsAt } from "./why.js";
import { capital, counted } from "./words.js";

const HAS_HISTORY = report.steps.length > 1 && report.step === "step";
const WIDEST_BAR = 60; // pixels
const HEADINGS = [
  ["Rule", "number"],
  ["Points", "number"],
  ["Feature", null],
  ["Value here", "number"],
  ["Test", null],
];

/** `onStep` hears of a click on another step of the site's history. */
export async function siteDetail({ step, site }, onStep) {
  const name = await nameOf(step, site);
  await loadFields(FIELDS, step, [site]);
  const place = el("span", { class: "quiet" }, placeText(step, site));
  return [
    el("h3", {}, `${capital(report.site)} ${name} `, place),
    ...(HAS_HISTORY ? await historyChart(name, step, onStep) : []),
    ...(await explanation(step, site, name)),
  ];
}

function placeText(step, site) {
  const words = [];
  if (step.geometry.x) {
    words.push(`at (${COORDINATES.map((field) => shown(field, step, site)).join(", ")})`);
  }
  const block = FIELDS.includes(BLOCK) && textOf(BLOCK, step, site);
  if (block) words.push(`in ${block}`);
  return words.join(" ");
}

/** A bar per step, as high as the score and in the colour of the level. */
async function historyChart(name, current, onStep) {
  const found = [...(await ask({ [SITE_KEY]: name })).sites];
  await Promise.all(found.map(([step, sites]) => loadFields([SCORE], step, sites)));
  const bars = found.map(([step, [site]]) => {
    const level = levelAt(step, site);
    const attributes = {
      title: `Step ${step.number}: ${levelName(level)}, score ${shown(SCORE, step, site)}`,
      "aria-current": step === current && "true",
      onclick: () => onStep(step),
    };
    const style = `height:${barHeight(step, site)}%;background:${levelColour(level)}`;
    return el("span", attributes, el("i", { style }));
  });
  const ends = [found[0], found.at(-1)].map(([step]) => el("span", {}, `step ${step.number}`));
  const style = `max-width:${WIDEST_BAR * Math.max(bars.length, 2)}px`;
  const chart = { class: "history", style, role: "img", "aria-label": "The score at each step" };
  return [el("div", chart, bars), el("div", { class: "ends", style }, ends)];
}

/** In percent. Where the score was left out, the level stands in for it. */
function barHeight(step, site) {
  const grade = SCORE.value(step, site);
  if (!Number.isNaN(grade)) return (100 * grade) / 255;
  return levelAt(step, site) > 0 ? 100 : 0;
}

async function explanation(step, site, name) {
  const level = levelAt(step, site);
  const when = report.stepCount > 1 && `${capital(report.step)} ${step.number}: `;
  const verdict = [when, el("b", {}, levelSwatch(level))];
  if (level < 0) return [el("p", {}, verdict, ", so it has no level and no score.")];
  const say = (text) => el("p", {}, verdict, `, score ${shown(SCORE, step, site)}. ${text}`);
  const rules = await reasonsAt(step, site);
  if (!rules) {
    return [
      say("Its reasons were left out to keep this file small. This command has them:"),
      copyable(`${report.command} --${SITE_KEY} ${name} --step ${step.number}`),
    ];
  }
  if (!rules.length) return [say(`No rule holds here. ${report.decision}`)];
  const holding = rules.length === 1 ? "1 rule holds" : `${rules.length} rules hold`;
  const points = rules.reduce((sum, rule) => sum + rule.points, 0);
  const total = report.ordered ? `, for ${counted(points, "point")}` : "";
  const headings = HEADINGS.map(([label, kind]) => el("th", { class: kind }, label));
  const head = el("thead", {}, el("tr", {}, headings));
  return [
    say(`${holding}${total}. ${report.decision}`),
    el("div", { class: "scroll" }, el("table", { id: "why" }, head, rules.map(ruleRows))),
  ];
}

function ruleRows(rule) {
  const signed = rule.points > 0 ? `+${rule.points}` : `${rule.points}`;
  const points = report.ordered ? signed : `${signed} ${levelName(rule.level)}`;
  const rows = rule.conditions.map((condition, index) =>
    el(
      "tr",
      {},
      el("td", { class: "number quiet" }, index === 0 && rule.number),
      el("td", { class: "number" }, index === 0 && el("b", {}, points)),
      el("td", { class: "prose" }, condition.description),
      el("td", { class: "number value" }, el("b", {}, rule.values[index])),
      el("td", { class: "prose test" }, condition.test),
    ),
  );
  return el("tbody", {}, rows);
}
