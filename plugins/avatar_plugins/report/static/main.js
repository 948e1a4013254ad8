// The page's state is its URL fragment: the filters, and `sort`, `page`, `at` (the step in view)
// and `pick` (the site in detail). Controls change the state, and `render` shows it.

const MAX_RINGS = 300;
const view =
  $("view") &&
  new View($("view"), async (step, site) =>
    go({ [SITE_KEY]: await nameOf(step, site), at: step.number }, { still: true }),
  );
let state = {};
/** What is on the page now. */
let current = {};
/** The question for which the camera was last placed. */
let framed;
let renders = 0;
let playing = false;

const filtersOf = (from) =>
  Object.fromEntries(FILTERS.filter((key) => from[key]).map((key) => [key, from[key]]));
const amend = (change, options) => go({ ...state, ...change }, { replace: true, ...options });

function go(next, { replace = false, ...options } = {}) {
  state = Object.fromEntries(
    Object.entries(next)
      .filter(([, value]) => value)
      .map(([key, value]) => [key, `${value}`]),
  );
  const fragment = `#${new URLSearchParams(state)}`.replaceAll("%2C", ",");
  if (!options.hurried) window.history[replace ? "replaceState" : "pushState"](null, "", fragment);
  return render(options);
}

async function render({ still = false, hurried = false } = {}) {
  const serial = ++renders;
  $("answer").setAttribute("aria-busy", true);
  const next = await resolve(state);
  const { step, rows, picked, page } = next;
  const [table, detail] = await Promise.all([
    tablePage(rows, page, picked, {
      onSort: (sort) => amend({ sort, page: 1 }),
      onPick: async (step, site) =>
        amend({ at: step.number, pick: await nameOf(step, site), page: page + 1 }),
    }),
    picked ? siteDetail(picked, (step) => showStep(step)) : [],
  ]);
  if (serial !== renders) return;
  const isNew = next.asked !== current.asked;
  current = next;
  if (isNew) fillForm();
  showAnswer(table, detail);
  $("answer").setAttribute("aria-busy", false);
  if (!view) return;

  const marked = rows.answer.sites.get(step) ?? [];
  const isFew = next.named && marked.length <= MAX_RINGS;
  const isMarked =
    !isFew && ["node", "pixel", "block", "region", "outcome"].some((key) => state[key]);
  const closeUp = next.region?.step === step.index ? next.region.closeUp : null;
  if (!hurried) await pause(20); // the table need not wait for the picture
  const shot = await Shot.of(step, isMarked ? marked : null, closeUp);
  if (serial !== renders) return;
  const ringed = [...(picked ? [picked.site] : []), ...(isFew && marked.length > 1 ? marked : [])];
  const moves = next.asked !== framed && !still;
  framed = next.asked;
  view.show(shot, ringed, {
    face: moves && (next.region || next.named) && marked,
    home: moves,
    hurried,
  });
}

/** The answer to the state, with the step, site and page that it leaves open filled in. */
async function resolve(state) {
  const filters = filtersOf(state);
  const [asked, named] = [JSON.stringify(filters), Boolean(filters.node || filters.pixel)];
  const region = report.regions[filters.region - 1];
  const opening = stepNumbered((region ?? report.regions[0])?.step + 1) ?? report.steps.at(-1);
  let step = stepNumbered(state.at);
  const question = asked === "{}" ? { step: `${(step ??= opening).number}` } : filters;
  const sort =
    state.sort ??
    (named || !report.ordered ? "step" : report.scores === "none" ? "-level" : "-score");
  const key = JSON.stringify([question, sort]);
  const rows = key === current.key ? current.rows : await Rows.of(await answerTo(question), sort);
  const { sites, count } = rows.answer;

  const [best] = (
    named && !step && count < CHUNK ? await Rows.of(rows.answer, "-score") : rows
  ).slice(0, 1);
  step ??= region && sites.has(opening) ? opening : (best?.step ?? opening);
  const name = state.pick ?? (named && best && (await nameOf(best.step, best.site)));
  let site = name
    ? (await answerTo({ [SITE_KEY]: name, step: `${step.number}` })).sites.get(step)?.[0]
    : undefined;
  if (!name && best?.step === step) site = best.site;
  if (!name && step === opening) site = (asked === "{}" ? report.regions[0] : region)?.site ?? site;
  const picked = site === undefined ? null : { step, site };
  const wanted = state.page ? state.page - 1 : named && picked ? rows.indexOf(picked) / PAGE : 0;
  const page = clamp(Math.floor(wanted) || 0, 0, Math.max(Math.ceil(count / PAGE) - 1, 0));
  return { asked, named, region, question, key, rows, step, picked, page };
}

async function answerTo(question) {
  try {
    return await ask(question);
  } catch (error) {
    if (!(error instanceof BadQuestion)) throw error;
    return { sites: new Map(), count: 0, notes: [error.message] };
  }
}

function fillForm() {
  for (const control of $("query").querySelectorAll("[name]"))
    control.value = state[control.name] ?? "";
}

function showAnswer(table, detail) {
  const { rows, page, step, region } = current;
  const { count, notes } = rows.answer;
  const focused = document.activeElement.id;
  $("status").textContent = statusText(current);
  $("notes").replaceChildren(...notes.map((note) => el("p", { class: "warning" }, note)));
  $("rows").replaceChildren(...table);
  $("detail").replaceChildren(...detail, ...(region?.command ? [copyable(region.command)] : []));
  $("page").textContent = count
    ? `${commas(page * PAGE + 1)}–${commas(Math.min((page + 1) * PAGE, count))} of ${commas(count)}`
    : "";
  $("previous").disabled = page === 0;
  $("next").disabled = (page + 1) * PAGE >= count;
  $("download").disabled = !count;
  if (/^(row|sort)-/.test(focused)) $(focused)?.focus({ preventScroll: true });
  if (!view) return;
  const time = step.name ?? (step.time === undefined ? "" : `t = ${step.time}`);
  $("now").value = $("now").title = [`${capital(report.step)} ${step.number}`, time]
    .filter(Boolean)
    .join(" · ");
  $("time").setAttribute("aria-valuetext", $("now").value);
  $("time").value = step.place;
}

function statusText({ rows: { answer }, question, named }) {
  const [first] = answer.sites.keys();
  const isSalient =
    report.ordered && !named && !question.outcome && (question.level ?? "salient") === "salient";
  const noun = `${isSalient ? "salient " : ""}${report.site}`;
  if (!first) return `No ${noun} matches.`;
  if (answer.count >= MAX_ROWS) return `At least ${counted(answer.count, "row")}`;
  if (answer.sites.size > 1)
    return `${counted(answer.count, "row")} in ${counted(answer.sites.size, report.step)}`;
  return (
    counted(answer.count, noun) + (report.stepCount > 1 ? ` in ${report.step} ${first.number}` : "")
  );
}

const showStep = (step, options) => amend({ at: step.number, page: null }, options);

async function play() {
  playing = !playing;
  $("play").textContent = playing ? "Pause" : "Play";
  if (!playing) return showStep(stepNumbered(state.at) ?? current.step);
  const rest = report.steps.slice(current.step.place + 1);
  for (const step of rest.length ? rest : report.steps) {
    await Promise.all([showStep(step, { hurried: true }), pause(110)]);
    if (!playing) return;
  }
  play();
}

async function download() {
  const href = URL.createObjectURL(await current.rows.csv());
  el("a", { href, download: `${report.name}.query.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function followFragment() {
  state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (Object.keys(state).length) $("explore").scrollIntoView();
  return render();
}

const form = $("query");
form.elements.block?.append(...blockNames.map((name) => el("option", { value: name }, name)));
form.onsubmit = (event) => {
  event.preventDefault();
  go(
    Object.fromEntries(
      [...new FormData(form)].map(([key, value]) => [key, key === "block" ? value : value.trim()]),
    ),
  );
};
form.onchange = ({ target }) => void (target.matches("select") && form.requestSubmit());
form.onreset = () => void go({});
$("previous").onclick = () => amend({ page: current.page });
$("next").onclick = () => amend({ page: current.page + 2 });
$("download").onclick = download;
if (view) {
  $("play").onclick = play;
  $("time").oninput = ({ target }) => showStep(report.steps[target.value], { hurried: true });
  $("time").onchange = ({ target }) => showStep(report.steps[target.value]);
}
$("plot")?.addEventListener("click", ({ clientX }) => {
  const { left, width } = $("plot").getBoundingClientRect();
  const index = ((clientX - left) / width) * report.steps.at(-1).number;
  location.hash = `step=${(report.steps.findLast((step) => step.index <= index) ?? report.steps[0]).number}`;
});
addEventListener("click", async ({ target }) => {
  if (target.closest("a")?.hash === location.hash) $("explore").scrollIntoView();
  if (!target.matches("[data-copy]")) return;
  getSelection().selectAllChildren(target.previousElementSibling);
  await navigator.clipboard?.writeText(target.previousElementSibling.textContent);
});
addEventListener("hashchange", followFragment);

await followFragment();
for (const [index, card] of document.querySelectorAll(".card").entries()) {
  await pause();
  await drawRegion(report.regions[index], card.querySelectorAll("canvas"));
}
document.body.dataset.ready = "";
