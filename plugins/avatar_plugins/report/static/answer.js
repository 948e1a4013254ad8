// Putting a resolved state (see state.js) on the page.

import { $, copyable, el } from "./dom.js";
import { defaultLevel } from "./query.js";
import { report } from "./report.js";
import { PAGE } from "./table.js";
import { capital, commas, counted } from "./words.js";

/** `table` and `detail` are the elements for the rows and for the picked site. */
export function showAnswer(shown, table, detail) {
  const focused = document.activeElement.id;
  const notes = shown.answer.notes.map((note) => el("p", { class: "warning" }, note));
  const command = shown.region?.command;
  $("status").replaceChildren(...status(shown));
  $("notes").replaceChildren(...notes);
  $("rows").replaceChildren(...table);
  $("detail").replaceChildren(...detail, ...(command ? [copyable(command)] : []));
  showPager(shown);
  showSlider(shown);
  if (/^(row|sort)-/.test(focused)) $(focused)?.focus({ preventScroll: true });
}

function status({ answer, filters, isNamed, step, sites }) {
  if (answer.isRefused) return ["This question has no answer."];
  const level = filters.level?.toLowerCase() ?? defaultLevel(filters);
  const noun = level === "salient" && report.ordered ? `salient ${report.site}` : report.site;
  const hasOneStep = answer.steps.length === 1;
  const here = report.stepCount > 1 ? ` in ${report.step} ${step.number}` : "";
  if (!answer.count) return [`No ${noun} matches${hasOneStep ? here : ""}.`];
  const now = counted(sites.length, noun) + here;
  if (answer.count === sites.length) return [now];
  const overall = `${counted(answer.count, "row")} in ${counted(answer.sites.size, report.step)}`;
  return isNamed ? [overall] : [now, el("span", { class: "quiet" }, `, of ${overall}`)];
}

function showPager({ answer, rows, page }) {
  const first = page * PAGE + 1;
  const last = Math.min((page + 1) * PAGE, rows.count);
  const span = `${commas(first)}–${commas(last)} of ${commas(rows.count)}`;
  $("page").textContent = rows.count ? span : "";
  $("previous").disabled = page === 0;
  $("next").disabled = last >= rows.count;
  $("download").disabled = !answer.count;
}

function showSlider({ step, sliderSteps }) {
  const words = [`${capital(report.step)} ${step.number}`];
  if (step.name) words.push(step.name);
  if (step.time !== undefined) words.push(`t = ${step.time}`);
  const text = words.join(" · ");
  $("now").value = text;
  $("now").title = text;
  $("time").setAttribute("aria-valuetext", text);
  $("time").max = sliderSteps.length - 1;
  $("time").value = sliderSteps.indexOf(step);
}
