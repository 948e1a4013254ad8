// Small helpers. The files in this folder share one module scope, in the order of report.html.

const $ = (id) => document.getElementById(id);

/** An element. Strings among the children become text, never markup. */
function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

const NUMBERS = new Intl.NumberFormat("en-US");
const commas = (number) => NUMBERS.format(number);
const counted = (count, noun) => `${commas(count)} ${noun}${count === 1 ? "" : "s"}`;
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const range = (count) => Array.from({ length: count }, (_, index) => index);
const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
const mix = (from, to, share) => from.map((value, i) => value + share * (to[i] - value));

function copyable(command) {
  const button = el("button", { type: "button", "data-copy": "" }, "Copy");
  return el("div", { class: "command" }, el("code", {}, command), button);
}

/** The value that `map` holds for `key`, made on first use. */
function remembered(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

function firstAtLeast(ascending, value) {
  let low = 0;
  for (let high = ascending.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (ascending[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The place of `value` in an ascending array, or -1. */
function search(ascending, value) {
  const place = firstAtLeast(ascending, value);
  return ascending[place] === value ? place : -1;
}

/** Let the browser paint, and answer the user. */
const pause = (milliseconds = 0) => new Promise((wake) => setTimeout(wake, milliseconds));

function joined(parts, Kind) {
  const whole = new Kind(parts.reduce((sum, part) => sum + part.length, 0));
  parts.reduce((at, part) => (whole.set(part, at), at + part.length), 0);
  return whole;
}
