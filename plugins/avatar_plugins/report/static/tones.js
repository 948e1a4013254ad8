// The colours of a picture. A tone is an index into `PALETTE`, and a higher one matters more.

import { levelAt, levelColour, report } from "./report.js";

const FADING = 0.68;
const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
const GREYS = ["#dfe3e9", "#bfc9d6", "#d5d1c8"].map(rgb);
const COLOURS = report.levels.map(({ colour }) => rgb(colour));
const faded = (colour) => colour.map((value, i) => value + FADING * (GREYS[0][i] - value));

/** Greys, which tell blocks apart; no data; the salient levels, faded; and every level in full. */
export const PALETTE = [...GREYS, rgb(levelColour(-1)), ...COLOURS.slice(1).map(faded), ...COLOURS];
export const PLAIN = 0;
export const NO_DATA = GREYS.length;
/** Level 0 has its own colour only where it is part of an answer, as a miss is. */
export const MARKED_LOW = NO_DATA + COLOURS.length;

export const greyOf = (block) => (block + GREYS.length) % GREYS.length;
export const isFaded = (tone) => tone > NO_DATA && tone < MARKED_LOW;

/**
 * A tone for each vertex or cell of a picture, given its level. If some sites are `marked`, all
 * others fade. `slotOf` gives the vertex or cell that shows a site, or -1.
 */
export function tonesOf(levels, step, marked, slotOf) {
  const salient = marked ? NO_DATA : MARKED_LOW;
  const tones = new Uint8Array(levels.length);
  for (let slot = 0; slot < levels.length; slot++) {
    if (levels[slot] > 0) tones[slot] = salient + levels[slot];
    else if (levels[slot] < 0) tones[slot] = NO_DATA;
  }
  for (const site of marked ?? []) {
    const level = levelAt(step, site);
    const slot = slotOf(site);
    if (level >= 0 && slot >= 0) tones[slot] = Math.max(tones[slot], MARKED_LOW + level);
  }
  return tones;
}
