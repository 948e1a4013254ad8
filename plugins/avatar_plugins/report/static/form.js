// The boxes that hold the filters.

import { $, el } from "./dom.js";
import { FILTERS, levelsCalled } from "./filters.js";
import { blockNames, levelName, report } from "./report.js";

const form = $("query");

/** `onAsk` hears of the filters that the user asks for. */
export function startForm(onAsk) {
  const blocks = blockNames(report.geometries).map((name) => el("option", { value: name }, name));
  form.elements.block.append(...blocks);
  form.onsubmit = (event) => {
    event.preventDefault();
    const valueOf = (box) => (box.matches("input") ? box.value.trim() : box.value);
    onAsk(Object.fromEntries(FILTERS.map((key) => [key, valueOf(form.elements[key])])));
  };
  form.onchange = ({ target }) => {
    if (target.matches("select")) form.requestSubmit();
  };
  form.onreset = () => {
    onAsk({});
  };
}

/** Show every filter in its box, even one that this data seldom needs; and as a line to print. */
export function fillForm(filters) {
  for (const option of form.querySelectorAll("option.typed")) option.remove();
  const phrases = [];
  for (const key of FILTERS) {
    const box = form.elements[key];
    const label = box.closest("label");
    const typed = filters[key] ?? "";
    const isMenu = box.matches("select");
    box.value = isMenu ? optionFor(box, typed).value : typed;
    label.hidden = label.matches(".spare") && !typed;
    const text = isMenu ? box.selectedOptions[0].text : typed;
    if (typed) phrases.push(`${label.firstChild.textContent.trim()}: ${text}`);
  }
  $("asked").textContent = phrases.join(" · ");
}

/** The option that means what an address says. One such as `1-3` is added to the menu. */
function optionFor(menu, typed) {
  const levels = menu.name === "level" ? levelsCalled(typed) : undefined;
  const name = levels?.length === 1 ? levelName(levels[0]) : typed;
  const options = [...menu.options];
  return (
    options.find(({ value }) => value === typed) ??
    options.find(({ value }) => value === name) ??
    options.find(({ value }) => value.toLowerCase() === name.toLowerCase()) ??
    menu.appendChild(el("option", { class: "typed", value: typed }, typed))
  );
}
