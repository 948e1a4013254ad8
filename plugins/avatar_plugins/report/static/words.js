// Numbers and lists as text, worded as Avatar's commands word them.

const NUMBERS = new Intl.NumberFormat("en-US");
const MOST_LISTED = 12;
const SHORTEST_STRIDED = 4; // fewer steps than this read better as a list than as 1-5:2

export const commas = (number) => NUMBERS.format(number);
export const counted = (count, noun) => (count === 1 ? `1 ${noun}` : `${commas(count)} ${noun}s`);
export const capital = (text) => text[0].toUpperCase() + text.slice(1);

export function listing(items) {
  const rest = items.length > MOST_LISTED ? ` and ${items.length - MOST_LISTED} more` : "";
  return (items.slice(0, MOST_LISTED).join(", ") || "none") + rest;
}

/** Ascending step numbers as a selection, such as `1-10,15,20-40:2`. */
export function describeSteps(numbers) {
  const parts = [];
  let start = 0;
  while (start < numbers.length) {
    let stop = start + 1;
    const stride = numbers[stop] - numbers[start];
    while (stop < numbers.length && numbers[stop] - numbers[stop - 1] === stride) stop++;
    const span = `${numbers[start]}-${numbers[stop - 1]}`;
    if (stride === 1) {
      parts.push(span);
    } else if (stop - start >= SHORTEST_STRIDED) {
      parts.push(`${span}:${stride}`);
    } else {
      parts.push(numbers[start]);
      stop = start + 1;
    }
    start = stop;
  }
  return parts.join(",");
}
