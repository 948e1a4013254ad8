// A camera as text for the page's address: the centre's x, y and z, the radius, and then the axis
// of a grid's slice, or the yaw and pitch of a mesh.

import { isGrid } from "./report.js";

const DIGITS = 4; // of the radius, which places everything to within a pixel

export function cameraText({ centre, radius, axis, yaw, pitch }) {
  // A grid's slice must stay exact, however far away the camera is.
  const size = isGrid ? Math.min(radius, 100) : radius;
  const unit = 10 ** (Math.floor(Math.log10(size)) + 1 - DIGITS);
  const rounded = (length) => Number((Math.round(length / unit) * unit).toPrecision(15));
  const angles = isGrid ? [axis] : [yaw, pitch].map((angle) => Number(angle.toFixed(DIGITS)));
  return [...centre.map(rounded), rounded(radius), ...angles].join(",");
}

/** The camera of such a text, or `null` if it is none. */
export function parseCamera(text = "") {
  const numbers = text.split(",").map(Number);
  const [x, y, z, radius, ...angles] = numbers;
  if (!numbers.every(Number.isFinite) || !(radius > 0)) return null;
  const camera = { centre: [x, y, z], radius };
  return isGrid ? { ...camera, axis: angles[0] } : { ...camera, yaw: angles[0], pitch: angles[1] };
}
