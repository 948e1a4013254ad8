// Making and finding elements.

export const $ = (id) => document.getElementById(id);

/** An element. Strings among the children become text, never markup. */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

export const swatch = (colour, label) => [
  el("i", { class: "swatch", style: `background:${colour}` }),
  label,
];

export function copyable(command) {
  const button = el("button", { type: "button", "data-copy": "" }, "Copy");
  return el("div", { class: "command" }, el("code", {}, command), button);
}

/** A listener for the page's clicks, which makes the button of every `copyable` work. */
export async function copyOnClick({ target }) {
  if (!target.matches("[data-copy]")) return;
  getSelection().selectAllChildren(target.previousElementSibling);
  await navigator.clipboard?.writeText(target.previousElementSibling.textContent);
}

/** Let the browser paint, and answer the user. */
export const pause = (milliseconds = 0) => new Promise((wake) => setTimeout(wake, milliseconds));
