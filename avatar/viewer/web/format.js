// Numbers and names as the page writes them.
import { state } from "./link.js";

export function number(value, digits = 4) {
  if (value === null || Number.isNaN(value)) return "missing";
  const size = Math.abs(value);
  if (Number.isInteger(value) && size < 1e6) return String(value);
  const rounded = Number(value.toPrecision(digits));
  return size >= 1e6 || size < 1e-3 ? rounded.toExponential() : String(rounded);
}

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const sites = (n) => count(n, state.data.site);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const signed = (points) => `${points < 0 ? "−" : "+"}${Math.abs(points)}`;
// A condition, with its thresholds kept on one line with their signs.
export const unbroken = (text) => text.replaceAll("<= ", "≤ ").replace(/([<>≤]) /g, "$1\u00a0");
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const position = (site) => site.position.map((x) => number(x, 6)).join(", ");
export const stepName = (step) => state.data.stepNames?.[step] ?? `Step ${step + 1}`;

// A feature in plain words, where the server has given any.
export function feature(text) {
  const known = Object.values(state.data.menu).flat();
  return known.find(([term]) => term === text)?.[1] ?? text;
}

export function keyName(key) {
  const names = { " ": "Space", Escape: "Esc", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };
  return names[key] ?? key.replace(/\b[a-z]$/, (letter) => letter.toUpperCase());
}
