// Numbers and names as the page writes them.
import { state } from "./link.js";

export function number(value, digits = 4) {
  if (typeof value === "string") return value;
  if (value === null || Number.isNaN(value)) return "missing";
  const size = Math.abs(value);
  if (Number.isInteger(value) && size < 1e6) return String(value);
  const rounded = Number(value.toPrecision(digits));
  return size >= 1e6 || size < 1e-3 ? rounded.toExponential() : String(rounded);
}

// A value with as many digits as tell the ends of its range apart.
export function within(value, [low, high]) {
  const finer = Math.log10(Math.max(Math.abs(low), Math.abs(high)) / (high - low));
  return number(value, Number.isFinite(finer) ? Math.min(3 + Math.max(Math.round(finer), 0), 15) : 6);
}

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const sites = (n) => count(n, state.data.site);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const signed = (points) => `${points < 0 ? "−" : "+"}${Math.abs(points)}`;
// A condition, with its thresholds kept on one line with their signs.
export const unbroken = (text) => text.replaceAll("<= ", "≤ ").replace(/([<>≤]) /g, "$1\u00a0");
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const position = (site) => site.position.map((x) => number(x, 6)).join(", ");
export const datasetName = () => state.data.names[state.data.index];
export const stepName = (step) => state.data.stepNames?.[step] ?? `Step ${step + 1}`;

// A site's value, as fine as the legend if it has one.
export function siteValue(text, value) {
  const range = state.view.ranges[state.view.display.channels.indexOf(text)];
  return range ? within(value, [range[0], range[0] + (range[1] - range[0]) / 10]) : number(value, 7);
}

// A feature in plain words, where the server has given any.
export function feature(text) {
  const known = Object.values(state.data.menu).flat();
  return known.find(([term]) => term === text)?.[1] ?? text;
}

export function keyName(key) {
  const names = { " ": "Space", Escape: "Esc", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };
  return names[key] ?? key.replace(/\b[a-z]$/, (letter) => letter.toUpperCase());
}
