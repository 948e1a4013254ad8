// A shot on a canvas, with rings around some sites, and an inset that shows where a close-up lies.

import { el } from "./dom.js";
import { GridShot, sliced } from "./grid.js";
import { MeshShot } from "./mesh.js";
import { ask } from "./query.js";
import { cellOf, column, isGrid, report, stepNumbered } from "./report.js";

const INK = "#1c2430";
const FINE = 2; // canvas pixels per CSS pixel
const CLOSE = 0.6; // of the whole's radius; a view closer than this gets an inset
const INSET = { share: 0.3, margin: 6, leastFrame: 4 }; // of the shorter side; CSS pixels
const RINGS = { first: { radius: 7, width: 1.8 }, other: { radius: 3.5, width: 1.1 } };

export const aspectOf = (canvas) => canvas.clientWidth / canvas.clientHeight || 1.5;

/** The shot of a step, which knows the `whole` that it is a close-up of, or is that itself. */
export async function shotOf(step, marked, closeUp) {
  const whole = await (isGrid ? GridShot : MeshShot).of(step, marked);
  const shot = closeUp ? await MeshShot.of(step, marked, closeUp) : whole;
  shot.whole = whole;
  return shot;
}

/** In a volume, the camera moved to the slice that holds a site; elsewhere, the same camera. */
export function through(camera, step, site) {
  if (report.kind !== "volume" || site === undefined) return camera;
  return sliced(camera, cellOf(step.geometry.shape, site)[camera.axis]);
}

/** Gives what the shot's `draw` does. */
export function paint(canvas, shot, camera, ringed, { density = FINE, overlay = true } = {}) {
  canvas.width = Math.max(1, canvas.clientWidth * density);
  canvas.height = Math.max(1, canvas.clientHeight * density);
  const context = canvas.getContext("2d");
  const drawing = shot.draw(context, camera, density, overlay);
  for (const [index, site] of ringed.entries()) {
    const place = drawing.locate(site);
    if (!place) continue;
    const { radius, width } = index ? RINGS.other : RINGS.first;
    const ring = new Path2D();
    ring.arc(place.x, place.y, radius * density, 0, 2 * Math.PI);
    outline(context, ring, width * density);
  }
  const isClose = camera.radius < CLOSE * shot.whole.overview(camera, aspectOf(canvas)).radius;
  const hasInset = isClose || shot.isPartial;
  canvas.toggleAttribute("data-inset", hasInset);
  const subject = ringed.length ? drawing.locate(ringed[0]) : null;
  if (hasInset) paintInset(context, shot.whole, camera, density, subject);
  return drawing;
}

/** The whole part in a corner that leaves the `subject` free, with a frame around what the camera sees. */
function paintInset(context, whole, camera, density, subject) {
  const { canvas } = context;
  const height = Math.ceil(INSET.share * Math.min(canvas.width, canvas.height));
  const width = Math.ceil((4 / 3) * height);
  const inset = el("canvas", { width, height }).getContext("2d");
  const overview = whole.overview(camera, width / height);
  const { x, y } = whole.draw(inset, overview, density / 2, true).pixelOf(camera.centre);
  const seen = (height / 2) * (camera.radius / overview.radius);
  const halfHeight = Math.max(seen, INSET.leastFrame * density);
  const halfWidth = halfHeight * aspectOf(canvas);
  const frame = new Path2D();
  frame.rect(x - halfWidth, y - halfHeight, 2 * halfWidth, 2 * halfHeight);
  outline(inset, frame, RINGS.other.width * density);

  const margin = INSET.margin * density;
  const wouldHide = subject && subject.x < width + 3 * margin && subject.y < height + 3 * margin;
  const left = wouldHide ? canvas.width - width - margin : margin;
  const top = wouldHide ? canvas.height - height - margin : margin;
  context.fillStyle = "#fff";
  context.fillRect(left, top, width, height);
  context.drawImage(inset.canvas, left, top);
  context.strokeStyle = "#c3cad3";
  context.lineWidth = density;
  context.strokeRect(left, top, width, height);
}

/** Dark on white, which shows on any picture. */
function outline(context, path, width) {
  context.strokeStyle = "#fff";
  context.lineWidth = 2.2 * width;
  context.stroke(path);
  context.strokeStyle = INK;
  context.lineWidth = width;
  context.stroke(path);
}

/** A region that the page does not list has only the sites of its best step. */
async function membersOf({ rank }, step) {
  const stored = column("members", rank);
  if (stored) return stored.all();
  const answer = await ask({ region: `${rank}`, step: `${step.number}` });
  return answer.sites.get(step) ?? [];
}

/** A region's pictures share the angles that suit its best step, the last, and one scale. */
export async function drawRegion(region, canvases) {
  const pictures = [];
  for (const canvas of [...canvases].reverse()) {
    const step = stepNumbered(canvas.dataset.step);
    const isBest = step.index === region.step;
    const sites = await membersOf(region, step);
    const shot = await shotOf(step, sites, isBest ? region.closeUp : null);
    const ringed = isBest ? [region.site] : [];
    const facing = shot.facing(sites, aspectOf(canvas), pictures[0]?.camera);
    pictures.push({ canvas, shot, camera: through(facing, step, ringed[0]), ringed });
  }
  const radius = Math.max(...pictures.map(({ camera }) => camera.radius));
  for (const { canvas, shot, camera, ringed } of pictures) {
    paint(canvas, shot, { ...camera, radius }, ringed);
    if (shot.shapeStep !== shot.step.number) {
      canvas.nextElementSibling?.append(`, in the shape of step ${shot.shapeStep}`);
    }
  }
}
