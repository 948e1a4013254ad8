// The report's script. Controls change the state (see state.js), and `render` shows it.

import { showAnswer } from "./answer.js";
import { best } from "./arrays.js";
import { cameraText, parseCamera } from "./camera.js";
import { siteDetail } from "./detail.js";
import { $, copyOnClick, el, pause } from "./dom.js";
import { fillForm, startForm } from "./form.js";
import { drawRegion, shotOf, through } from "./picture.js";
import { levelName, nameOf, report, SITE_KEY } from "./report.js";
import { Rows } from "./rows.js";
import { filtersOf, fragmentOf, resolve, stateOf } from "./state.js";
import { PAGE, tablePage } from "./table.js";
import { View } from "./view.js";

const MAX_RINGS = 300;
const FRAME_TIME = 110; // milliseconds per step, while playing
const PAINT_TIME = 20; // milliseconds for the table to appear, before the picture is worked on
const DOWNLOAD_TIME = 60_000; // milliseconds for which a CSV file is kept
const MARKING_FILTERS = ["node", "pixel", "block", "region", "outcome"];

const view = $("view") && new View({ onPick: askAbout, onRest: rememberCamera });
let state = {};
/** The resolved state that is on the page now. */
let shown;
let renders = 0;
let isPlaying = false;

/** Ask something new, which the browser's Back undoes. */
function go(next) {
  state = stateOf(fragmentOf({ ...next, overlay: state.overlay }));
  history.pushState(null, "", fragmentOf(state));
  return render();
}

/** Change part of the state. While it is `hurried`, more changes follow and the address waits. */
function amend(change, hurried = false) {
  state = stateOf(fragmentOf({ ...state, ...change }));
  if (!hurried) history.replaceState(null, "", fragmentOf(state));
  return render(hurried);
}

function rememberCamera(camera) {
  state.camera = cameraText(camera);
  history.replaceState(null, "", fragmentOf(state));
}

async function render(hurried = false) {
  const serial = ++renders;
  $("answer").setAttribute("aria-busy", true);
  const next = await resolve(state, shown);
  const [table, detail] = await Promise.all([
    tablePage(next, { onSort: sortBy, onPick: showRow }),
    next.picked ? siteDetail(next.picked, showHistoryStep) : [],
  ]);
  if (serial !== renders) return;
  const isNewQuestion = JSON.stringify(next.filters) !== JSON.stringify(shown?.filters);
  shown = next;
  if (isNewQuestion) fillForm(shown.filters);
  showAnswer(shown, table, detail);
  $("answer").setAttribute("aria-busy", false);
  if (view) await renderView(serial, hurried);
}

async function renderView(serial, hurried) {
  const { filters, isNamed, region, step, sites, picked } = shown;
  $("view").setAttribute("aria-busy", true);
  const isFew = isNamed && sites.length <= MAX_RINGS;
  const isMarked = !isFew && MARKING_FILTERS.some((key) => filters[key]);
  if (!hurried) await pause(PAINT_TIME);
  const closeUp = region?.step === step.index ? region.closeUp : null;
  const shot = await shotOf(step, isMarked ? sites : null, closeUp);
  if (serial !== renders) return;
  const ringed = picked ? [picked.site] : [];
  if (isFew && sites.length > 1) ringed.push(...sites);
  const framed = () =>
    region || isNamed ? shot.facing(sites, view.aspect) : shot.home(view.aspect);
  const camera = parseCamera(state.camera) ?? through(framed(), step, picked?.site);
  $("overlay").checked = state.overlay !== "off";
  view.show(shot, camera, { ringed, lowLabel: filters.outcome ? "missed" : levelName(0), hurried });
  $("view").setAttribute("aria-busy", false);
}

/** The camera in use, for another step or site; but none for an image of another size. */
function cameraFor({ step, site }) {
  const isAlike = `${step.geometry.shape}` === `${shown.step.geometry.shape}`;
  return view?.camera && isAlike ? cameraText(through(view.camera, step, site)) : null;
}

async function askAbout({ step, site }) {
  const camera = cameraFor({ step, site });
  return go({ [SITE_KEY]: await nameOf(step, site), at: step.number, camera });
}

async function showRow({ step, site }) {
  const pick = await nameOf(step, site);
  const page = shown.isNamed ? null : shown.page + 1;
  return amend({ at: step.number, pick, page, camera: cameraFor({ step, site }) });
}

/** Sites that were asked for by name stay in detail from step to step. */
async function showStep(step, hurried = false) {
  const { isNamed, picked, slidesFilter } = shown;
  const change = { at: step.number, page: null, camera: cameraFor({ step }) };
  if (slidesFilter) Object.assign(change, { step: step.number, at: null });
  if (isNamed && picked) change.pick = await nameOf(picked.step, picked.site);
  return amend(change, hurried);
}

/** A step that the question leaves out is shown by asking about the site itself. */
async function showHistoryStep(step) {
  const { picked, sliderSteps } = shown;
  const name = await nameOf(picked.step, picked.site);
  if (!sliderSteps.includes(step)) {
    return go({ [SITE_KEY]: name, at: step.number, camera: cameraFor({ step }) });
  }
  state.pick = name;
  return showStep(step);
}

function sortBy(sort) {
  return amend(shown.isNamed ? { sort, at: null, pick: null } : { sort, page: 1 });
}

function turnTo(page) {
  if (!shown.isNamed) return amend({ page: page + 1 });
  return showRow(shown.rows.slice(page * PAGE, 1)[0]);
}

async function togglePlay() {
  isPlaying = !isPlaying;
  $("play").textContent = isPlaying ? "Pause" : "Play";
  if (!isPlaying) return amend({});
  const { sliderSteps, step: current } = shown;
  const rest = sliderSteps.slice(sliderSteps.indexOf(current) + 1);
  for (const step of rest.length ? rest : sliderSteps) {
    await Promise.all([showStep(step, true), pause(FRAME_TIME)]);
    if (!isPlaying) return;
  }
  return togglePlay();
}

async function download() {
  const rows = await Rows.of(shown.answer.sites, shown.sort);
  const href = URL.createObjectURL(await rows.csv());
  el("a", { href, download: `${report.name}.query.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_TIME);
}

/** Ask about the searched step whose bar is nearest to a click on the chart. */
function askAboutBar({ clientX }) {
  const { left, width } = $("plot").getBoundingClientRect();
  const index = ((clientX - left) / width) * report.stepCount - 0.5;
  go({ step: best(report.steps, (step) => -Math.abs(step.index - index)).number });
  jumpToAnswer();
}

function jumpToAnswer() {
  $("explore-title").focus({ preventScroll: true });
  $("explore").scrollIntoView();
}

function followFragment() {
  state = stateOf(location.hash);
  if (Object.keys(state).length) jumpToAnswer();
  fillForm(filtersOf(state));
  return render();
}

startForm(go);
addEventListener("hashchange", followFragment);
await followFragment();

$("previous").onclick = () => turnTo(shown.page - 1);
$("next").onclick = () => turnTo(shown.page + 1);
$("download").onclick = download;
$("play").onclick = togglePlay;
$("time").oninput = ({ target }) => showStep(shown.sliderSteps[target.value], true);
$("time").onchange = ({ target }) => showStep(shown.sliderSteps[target.value]);
$("plot")?.addEventListener("click", askAboutBar);
$("overlay")?.addEventListener("change", ({ target }) =>
  amend({ overlay: target.checked ? null : "off" }),
);
addEventListener("click", copyOnClick);
addEventListener("click", ({ target }) => {
  // A link to the present address changes nothing, but should still lead there.
  if (location.hash && target.closest("a")?.hash === location.hash) jumpToAnswer();
});

const regions = [...report.regions, ...report.unlistedRegions];
for (const card of document.querySelectorAll(".card")) {
  const region = regions.find(({ rank }) => rank === Number(card.dataset.rank));
  await pause();
  await drawRegion(region, card.querySelectorAll("canvas"));
}
document.body.dataset.ready = "";
