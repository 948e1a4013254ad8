// A mesh at one step, ready to be drawn from any camera (see scenes.py).
// A camera has a `centre`, the `radius` that fits the canvas, a `yaw` and a `pitch`.

import { best, clamp, extent, joined, kept, range, search } from "./arrays.js";
import { Raster } from "./raster.js";
import { column, levelAt } from "./report.js";
import { greyOf, MARKED_LOW, NO_DATA, PALETTE, PLAIN, tonesOf } from "./tones.js";

const OBLIQUE = { yaw: 0.6, pitch: 0.42 };
const FROM_ABOVE = { yaw: 0, pitch: Math.PI / 2 };
/** The sides from which a region may be shown. A familiar one wins unless another shows more. */
const SIDES = [
  { turns: 0, tilt: 1, preference: 1.4 },
  ...[1, 2, 3].map((turns) => ({ turns, tilt: 1, preference: 1.3 })),
  ...[0, 1, 2, 3].map((turns) => ({ turns, tilt: -1, preference: 1 })),
];
const THUMBNAIL = { width: 64, height: 48, density: 0.2 }; // enough to compare the sides
const WHOLE_MARGIN = 1.12;
const NEAR_MARGIN = 1.5;
const NEAR_ENOUGH = 0.6; // of the whole's radius; a larger region is shown with the whole
const LEAST_SPACINGS = 9; // from the centre of a near view to its edge
const THIN = 1 / 80; // of the longest side; a side shorter than this is a sheet's thickness
const EDGE_GAP = 5; // CSS pixels of depth
/** Radii in CSS pixels, the larger for a `few` dots that would be overlooked; and opacities. */
const DOT = { small: 1.3, large: 2.6, few: 200, throughPlain: 0.75, throughColour: 0.25 };

export class MeshShot {
  #sites;
  #vertexOf;
  #parts;
  #rest;
  #axes;
  #dotRadius;
  /** Roughly how far apart the vertices are. */
  #spacing;

  /** `marked` sites stand out from the others. `closeUp` is a region's own scene, if it has one. */
  static async of(step, marked, closeUp) {
    const scene = closeUp ?? step.geometry.scene;
    const frame = best(scene.frames, (index) => -Math.abs(index - step.index));
    const names = ["sites", "triangles", "points", "blocks", "vertexOf"];
    const [sites, corners, points, blocks, vertexOf, moved, shown] = await Promise.all(
      [...names, `moved/${frame}`, `shown/${frame}`].map((name) => column(scene.name, name)?.all()),
    );
    await step.findings.load(vertexOf ? null : sites);
    const shot = new MeshShot();
    shot.step = step;
    shot.isPartial = Boolean(closeUp);
    /** The number of the step whose shape this is. A large file has only some. */
    shot.shapeStep = moved || shown ? frame + 1 : step.number;
    shot.#sites = Uint32Array.from(sites);
    shot.#vertexOf = vertexOf;
    const hasData = (vertex) => levelAt(step, sites[vertex]) >= 0;
    const quietBlocks = new Set(step.geometry.quietBlocks);
    const split = () => splitParts(corners, shown, blocks, quietBlocks, hasData);
    if (!shown) scene.parts ??= split();
    shot.#parts = scene.parts ?? split();
    shot.#place(points, moved, scene.unit);
    shot.#colour(blocks, marked);
    return shot;
  }

  /** The screen's right, down and near directions. */
  basis({ yaw, pitch }) {
    const { sin, cos } = Math;
    return [
      [cos(yaw), sin(yaw), 0],
      [sin(yaw) * sin(pitch), -cos(yaw) * sin(pitch), -cos(pitch)],
      [sin(yaw) * cos(pitch), -cos(yaw) * cos(pitch), sin(pitch)],
    ];
  }

  /** The camera that holds all but the glass, both as it is now and at rest. */
  home(aspect) {
    const now = pick(this.#axes, this.#parts.framed);
    const rest = pick(this.#rest, this.#parts.framed);
    const both = range(3).map((axis) => joined([now[axis], rest[axis]], Float64Array));
    return this.#fit(this.#usualAngles, both, aspect, WHOLE_MARGIN);
  }

  /** The camera that holds all but the glass, from the same side as another. */
  overview(camera, aspect) {
    return this.#fit(camera, pick(this.#axes, this.#parts.framed), aspect, WHOLE_MARGIN);
  }

  /** The camera for some sites and their surroundings: from their best side, or `like` another. */
  facing(sites, aspect, like) {
    const vertices = Array.from(sites, (site) => this.#vertex(site)).filter((v) => v >= 0);
    if (!vertices.length) return this.home(aspect);
    const points = pick(this.#axes, vertices);
    const from = (angles) => {
      const near = this.#fit(angles, points, aspect, NEAR_MARGIN, LEAST_SPACINGS * this.#spacing);
      const whole = this.overview(angles, aspect);
      const isNear = like?.isNear ?? near.radius < NEAR_ENOUGH * whole.radius;
      return { ...(isNear ? near : whole), isNear };
    };
    const camera = from(like ?? this.#usualAngles);
    return like || !this.turns ? camera : from(this.#bestSide(camera, vertices));
  }

  /** Another camera that is like this one, and suits this shot. */
  adopt({ centre, radius, yaw = 0, pitch = 0 }) {
    return { centre, radius, ...(this.turns ? { yaw, pitch } : FROM_ABOVE) };
  }

  /**
   * `density` is pixels per CSS pixel. With `overlay`, hidden salient nodes show through.
   * Gives the `siteAt` a pixel, the pixel at which to `locate` a site, and a point's `pixelOf`.
   */
  draw(context, camera, density, overlay) {
    const { width, height } = context.canvas;
    const canvas = { width, height, density };
    const { solid, glass } = this.#parts;
    const screen = this.#onScreen(camera, canvas, this.#axes);
    const raster = this.#raster(camera, canvas, screen, overlay ? [solid] : [solid, glass]);
    const image = raster.image(this.tones, PALETTE, EDGE_GAP * density);
    if (overlay && glass.length) {
      raster.glaze(image, this.#raster(camera, canvas, screen, [glass]), EDGE_GAP * density);
    }
    if (overlay) showThrough(image, raster, screen, this.tones, this.#dotRadius * density);
    context.putImageData(image, 0, 0);
    return {
      siteAt: (x, y) => this.#sites[raster.owner[Math.floor(y) * width + Math.floor(x)]],
      locate: (site) => {
        const vertex = this.#vertex(site);
        return vertex < 0 ? null : { x: screen.x[vertex], y: screen.y[vertex] };
      },
      pixelOf: (point) => {
        const axes = point.map((value) => [value]);
        const { x, y } = this.#onScreen(camera, canvas, axes);
        return { x: x[0], y: y[0] };
      },
    };
  }

  #place(points, moved, unit) {
    const count = this.#sites.length;
    const axisOf = (values, axis) => values.subarray(axis * count, (axis + 1) * count);
    this.#rest = range(3).map((axis) => axisOf(points, axis).map((x) => x * unit));
    this.#axes = this.#rest.map((rest, axis) =>
      moved ? axisOf(moved, axis).map((x, v) => rest[v] + x * unit) : rest,
    );
    const sides = pick(this.#axes, this.#parts.living).map(length);
    const broad = sides.filter((side) => side > THIN * Math.max(...sides));
    const measure = broad.reduce((product, side) => product * side, 1);
    this.#spacing = (measure / count) ** (1 / (broad.length || 1));
    this.turns = this.#rest[2].some((z, v) => z !== this.#rest[2][0] || z !== this.#axes[2][v]);
  }

  #colour(blocks, marked) {
    const { step } = this;
    const levels = Int8Array.from(this.#sites, (site) => levelAt(step, site));
    // A merged vertex stands for the highest of its nodes, also when it is clicked.
    this.#vertexOf?.forEach((vertex, site) => {
      const level = levelAt(step, site);
      if (level <= levels[vertex]) return;
      levels[vertex] = level;
      this.#sites[vertex] = site;
    });
    const tones = tonesOf(levels, step, marked, (site) => this.#vertex(site));
    this.tones = tones.map((tone, v) => (tone === PLAIN ? greyOf(blocks[v]) : tone));
    const dots = tones.filter((tone) => tone >= MARKED_LOW).length;
    this.#dotRadius = dots <= DOT.few ? DOT.large : DOT.small;
    this.showsNoData = this.#parts.living.some((v) => tones[v] === NO_DATA);
  }

  #vertex(site) {
    return this.#vertexOf ? this.#vertexOf[site] : search(this.#sites, site);
  }

  get #usualAngles() {
    return this.turns ? OBLIQUE : FROM_ABOVE;
  }

  /** The angles from which the most of these vertices' surface is seen. */
  #bestSide(camera, vertices) {
    const inside = new Uint8Array(this.#sites.length);
    for (const vertex of vertices) inside[vertex] = 1;
    const anglesOf = ({ turns, tilt }) => ({
      yaw: OBLIQUE.yaw + (turns * Math.PI) / 2,
      pitch: tilt * OBLIQUE.pitch,
    });
    const merit = (side) => {
      const turned = { ...camera, ...anglesOf(side) };
      const screen = this.#onScreen(turned, THUMBNAIL, this.#axes);
      const { owner } = this.#raster(turned, THUMBNAIL, screen, [this.#parts.solid]);
      return side.preference * owner.filter((vertex) => inside[vertex]).length;
    };
    return anglesOf(best(SIDES, merit));
  }

  /** The camera from these angles that just holds `points`, as three arrays, with a margin. */
  #fit({ yaw, pitch }, points, aspect, margin, leastRadius = 0) {
    const basis = this.basis({ yaw, pitch });
    const seen = basis.map((direction) => along(direction, points, [0, 0, 0], 1, 0));
    const middle = seen.map(extent).map(({ low, high }) => (low + high) / 2 || 0);
    const centre = range(3).map((axis) =>
      basis.reduce((sum, direction, i) => sum + middle[i] * direction[axis], 0),
    );
    const radius = (margin * Math.max(length(seen[0]) / aspect, length(seen[1]))) / 2;
    return { yaw, pitch, centre, radius: Math.max(radius, leastRadius) || 1 };
  }

  /** The x, y and nearness of points, in pixels. */
  #onScreen(camera, { width, height }, points) {
    const scale = height / 2 / camera.radius;
    const [right, down, near] = this.basis(camera);
    return {
      x: along(right, points, camera.centre, scale, width / 2),
      y: along(down, points, camera.centre, scale, height / 2),
      z: along(near, points, camera.centre, scale, 0),
    };
  }

  #raster(camera, { width, height, density }, screen, layers) {
    const spacing = (this.#spacing * height) / 2 / camera.radius;
    const particleRadius = clamp(0.45 * spacing, 1.5 * density + 0.6, 14 * density);
    const lineRadius = 2.5 * density + 0.6;
    const raster = new Raster(width, height);
    for (const corners of layers) {
      raster.draw(screen, corners, this.tones, particleRadius, lineRadius);
    }
    return raster;
  }
}

/**
 * The corners of the `solid` parts, and of the `glass`: blocks in which nothing is ever salient.
 * Also the vertices of `living` elements, and those of them that a camera should keep `framed`.
 */
function splitParts(corners, shown, blocks, quietBlocks, hasData) {
  const count = corners.length / 3;
  const isGlass = Uint8Array.from(blocks, (block) => quietBlocks.has(block));
  const solid = [];
  const glass = [];
  for (let i = 0; i < count; i++) {
    if (shown && !shown[i]) continue;
    const a = corners[i];
    const b = corners[i + count];
    const c = corners[i + 2 * count];
    const part = isGlass[a] && isGlass[b] && isGlass[c] ? glass : solid;
    part.push(a, b, c);
  }
  const isDrawn = new Uint8Array(blocks.length);
  for (const part of [solid, glass]) for (const vertex of part) isDrawn[vertex] = 1;
  const living = kept(null, blocks.length, (v) => !shown || isDrawn[v] || hasData(v));
  const framed = solid.length ? living.filter((vertex) => !isGlass[vertex]) : living;
  return { solid: Uint32Array.from(solid), glass: Uint32Array.from(glass), living, framed };
}

/** Draw a dot for each vertex in full colour that something plainer hides. */
function showThrough({ data }, raster, screen, tones, radius) {
  for (let vertex = 0; vertex < tones.length; vertex++) {
    if (tones[vertex] < MARKED_LOW) continue;
    const colour = PALETTE[tones[vertex]];
    raster.disc(screen.x[vertex], screen.y[vertex], radius, (at) => {
      const inFront = tones[raster.owner[at]];
      if (inFront >= tones[vertex]) return;
      const isBare = data[4 * at + 3] < 255;
      const throughSurface = inFront < MARKED_LOW ? DOT.throughPlain : DOT.throughColour;
      const share = isBare ? 1 : throughSurface;
      for (let i = 0; i < 3; i++) data[4 * at + i] += share * (colour[i] - data[4 * at + i]);
      data[4 * at + 3] = 255;
      raster.owner[at] = vertex;
    });
  }
}

/** How far points lie from `origin` in a direction, scaled and shifted. */
function along([dx, dy, dz], [x, y, z], [ox, oy, oz], scale, shift) {
  const values = new Float64Array(x.length);
  for (let i = 0; i < x.length; i++) {
    values[i] = shift + scale * (dx * (x[i] - ox) + dy * (y[i] - oy) + dz * (z[i] - oz));
  }
  return values;
}

/** Some of the points that three arrays hold. */
function pick(axes, indices) {
  return axes.map((values) => {
    const picked = new Float64Array(indices.length);
    for (let i = 0; i < indices.length; i++) picked[i] = values[indices[i]];
    return picked;
  });
}

function length(values) {
  const { low, high } = extent(values);
  return Math.max(high - low, 0);
}
