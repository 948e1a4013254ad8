// Small helpers for numbers, arrays and maps.

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const range = (count) => Array.from({ length: count }, (_, index) => index);

/** The item with the highest `merit`; of equals, the first. */
export function best(items, merit) {
  const merits = items.map(merit);
  return items[merits.indexOf(merits.reduce((a, b) => Math.max(a, b), -Infinity))];
}

/** The value that `map` holds for `key`, made on first use. */
export function remembered(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

export function firstAtLeast(ascending, value) {
  let low = 0;
  let high = ascending.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (ascending[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The place of `value` in an ascending array, or -1. */
export function search(ascending, value) {
  const place = firstAtLeast(ascending, value);
  return ascending[place] === value ? place : -1;
}

/** Typed arrays, end to end. */
export function joined(parts, Kind) {
  const whole = new Kind(parts.reduce((sum, part) => sum + part.length, 0));
  let start = 0;
  for (const part of parts) {
    whole.set(part, start);
    start += part.length;
  }
  return whole;
}

/** Those of `indices` that pass `test`; without `indices`, those of all below `size`. */
export function kept(indices, size, test) {
  const found = new Uint32Array(indices?.length ?? size);
  let count = 0;
  for (let i = 0; i < found.length; i++) {
    const index = indices ? indices[i] : i;
    if (test(index)) found[count++] = index;
  }
  return found.slice(0, count);
}

/** The least and the greatest value. */
export function extent(values) {
  let low = Infinity;
  let high = -Infinity;
  for (let i = 0; i < values.length; i++) {
    if (values[i] < low) low = values[i];
    if (values[i] > high) high = values[i];
  }
  return { low, high };
}
