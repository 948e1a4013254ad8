// The page's state is its URL fragment: the filters; `sort` and `page`; `at`, the step in view;
// `pick`, the site in detail; and the view's `camera` and `overlay`.
//
// The picture, the table and the reasons all follow the step in view. The table lists that step
// alone; or, for sites asked for by name, their every step, opened at the one in view.

import { best, clamp, search } from "./arrays.js";
import { FILTERS } from "./filters.js";
import { ask } from "./query.js";
import { report, SITE_KEY, stepNumbered } from "./report.js";
import { Rows } from "./rows.js";
import { PAGE } from "./table.js";

const BY_MERIT = report.scores === "none" ? "-level" : "-score";

export const stateOf = (fragment) => Object.fromEntries(new URLSearchParams(fragment.slice(1)));

/** Entries that are empty are left out. */
export function fragmentOf(state) {
  const entries = Object.entries(state).filter(([, value]) => value);
  return `#${new URLSearchParams(entries)}`.replaceAll("%2C", ",");
}

export const filtersOf = (state) =>
  Object.fromEntries(FILTERS.filter((key) => state[key]).map((key) => [key, state[key]]));

/** The answer to a state, with the step, site and page that it leaves open filled in. */
export async function resolve(state, before) {
  const filters = filtersOf(state);
  const isUnfiltered = !Object.keys(filters).length;
  const isNamed = Boolean(filters.node || filters.pixel);
  const region = report.regions[filters.region - 1];
  const focus = region ?? report.opening;
  const focusStep = stepNumbered(focus.step + 1);
  const wanted = stepNumbered(state.at);
  const question = isUnfiltered ? { step: `${(wanted ?? focusStep).number}` } : filters;
  const key = JSON.stringify(question);
  const answer = key === before?.key ? before.answer : await ask(question);

  const sort = state.sort ?? (isNamed || !report.hasBackground ? "step" : BY_MERIT);
  const steps = isNamed && answer.count ? [...answer.sites.keys()] : answer.steps;
  // Of named sites, the first row in an order that the user chose; or else the highest score.
  const leadOf = async (sites) => (await Rows.of(sites, state.sort ?? BY_MERIT)).slice(0, 1)[0];
  let step = steps.includes(wanted) || !steps.length ? wanted : undefined;
  if (isNamed) step ??= (await leadOf(answer.sites))?.step;
  step ??= busiestStep(answer, focusStep);
  const sites = answer.sites.get(step) ?? new Uint32Array();
  const sitesNow = new Map([[step, sites]]);
  const rows = await Rows.of(isNamed ? answer.sites : sitesNow, sort);

  let site = await siteCalled(state.pick, step);
  if (isNamed) {
    if (search(sites, site) < 0) site = (await leadOf(sitesNow))?.site;
  } else if (step === focusStep && (isUnfiltered || search(sites, focus.site) >= 0)) {
    site ??= focus.site;
  }
  site ??= isNamed ? undefined : rows.slice(0, 1)[0]?.site;
  const picked = site === undefined ? null : { step, site };

  const followsPick = picked && (isNamed || (state.pick && !state.page));
  const page = followsPick ? rows.indexOf(picked) / PAGE : state.page - 1;
  const lastPage = Math.max(Math.ceil(rows.count / PAGE) - 1, 0);
  // With at most one step in the question, the slider asks the same of any other.
  const slidesQuestion = isUnfiltered || (Boolean(filters.step) && answer.steps.length <= 1);
  return {
    key,
    filters,
    isNamed,
    region,
    answer,
    sort,
    step,
    sliderSteps: slidesQuestion || !steps.length ? report.steps : steps,
    slidesFilter: slidesQuestion && !isUnfiltered,
    sites,
    rows,
    picked,
    page: clamp(Math.floor(page) || 0, 0, lastPage),
  };
}

/** The step with the most matches; but the `preferred` one if it has any, or if no other has. */
function busiestStep({ steps, sites }, preferred) {
  if (sites.has(preferred)) return preferred;
  if (sites.size) return best([...sites.keys()], (step) => sites.get(step).length);
  return steps.includes(preferred) || !steps.length ? preferred : steps.at(-1);
}

async function siteCalled(name, step) {
  if (!name) return undefined;
  const { sites } = await ask({ [SITE_KEY]: name, step: `${step.number}` });
  return sites.get(step)?.[0];
}
