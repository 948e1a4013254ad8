// A small z-buffer renderer, so that the view needs no WebGL and prints as it looks.

import { clamp } from "./arrays.js";

const GLASS = [170, 190, 215];
const GLASS_ALPHA = 64;
const GLASS_TINT = 0.1;
const EDGE_SHADE = 0.72;
const MAX_BALLS_PER_LINE = 2000;
const OWN_WEIGHT = 1.01; // so that among corners of one tone, the nearest owns the pixel

/** For each pixel: the vertex whose colour it takes (or -1), how near it is, and how it is lit. */
export class Raster {
  constructor(width, height) {
    this.width = width;
    this.height = height;
    this.owner = new Int32Array(width * height).fill(-1);
    this.depth = new Float32Array(width * height).fill(-Infinity);
    this.light = new Float32Array(width * height);
  }

  /** `screen` has x, y and nearness in pixels. `corners` are triangles, lines and particles. */
  draw(screen, corners, tones, particleRadius, lineRadius) {
    for (let i = 0; i < corners.length; i += 3) {
      const a = corners[i];
      const b = corners[i + 1];
      const c = corners[i + 2];
      if (b !== c) this.#triangle(screen, a, b, c, tones);
      else if (a !== b) this.#line(screen, a, b, lineRadius);
      else this.#ball(screen.x[a], screen.y[a], screen.z[a], particleRadius, a);
    }
  }

  /** Call `visit` with each pixel of a disc and its offset from the centre. */
  disc(x, y, radius, visit) {
    const left = Math.max(Math.ceil(x - radius), 0);
    const right = Math.min(x + radius, this.width - 1);
    const bottom = Math.min(y + radius, this.height - 1);
    for (let row = Math.max(Math.ceil(y - radius), 0); row <= bottom; row++) {
      for (let col = left; col <= right; col++) {
        const dx = col - x;
        const dy = row - y;
        if (dx * dx + dy * dy < radius * radius) visit(row * this.width + col, dx, dy);
      }
    }
  }

  /** The picture, with a darker line wherever the depth jumps by more than `gap`. */
  image(tones, palette, gap) {
    const image = new ImageData(this.width, this.height);
    const { data } = image;
    const { owner } = this;
    for (let at = 0; at < owner.length; at++) {
      if (owner[at] < 0) continue;
      const lit = this.#shade(at, gap);
      const colour = palette[tones[owner[at]]];
      for (let i = 0; i < 3; i++) data[4 * at + i] = colour[i] * lit;
      data[4 * at + 3] = 255;
    }
    return image;
  }

  /** Lay another raster over the image as tinted glass, wherever it is nearer than this one. */
  glaze({ data }, glass, gap) {
    for (let at = 0; at < this.owner.length; at++) {
      if (glass.depth[at] <= this.depth[at]) continue;
      const lit = glass.#shade(at, gap) ** 2;
      const isAlone = this.owner[at] < 0;
      const share = isAlone ? 1 : GLASS_TINT;
      for (let i = 0; i < 3; i++) data[4 * at + i] += share * (GLASS[i] * lit - data[4 * at + i]);
      if (isAlone) {
        data[4 * at + 3] = GLASS_ALPHA;
        this.owner[at] = glass.owner[at];
      }
    }
  }

  #triangle({ x, y, z }, a, b, c, tones) {
    const { width, height, owner, depth, light } = this;
    const left = Math.max(Math.ceil(Math.min(x[a], x[b], x[c])), 0);
    const right = Math.min(Math.floor(Math.max(x[a], x[b], x[c])), width - 1);
    const top = Math.max(Math.ceil(Math.min(y[a], y[b], y[c])), 0);
    const bottom = Math.min(Math.floor(Math.max(y[a], y[b], y[c])), height - 1);
    if (left > right || top > bottom) return;
    const ux = x[b] - x[a];
    const uy = y[b] - y[a];
    const uz = z[b] - z[a];
    const vx = x[c] - x[a];
    const vy = y[c] - y[a];
    const vz = z[c] - z[a];
    const area = ux * vy - uy * vx;
    if (!area) return;
    const lit = lighting((uy * vz - uz * vy) / area, (uz * vx - ux * vz) / area, 1);
    // Corners of one tone pool their weights, which makes borders straight and not jagged.
    const ab = tones[a] === tones[b] ? 1 : 0;
    const ac = tones[a] === tones[c] ? 1 : 0;
    const bc = tones[b] === tones[c] ? 1 : 0;
    for (let row = top; row <= bottom; row++) {
      for (let col = left; col <= right; col++) {
        const wb = ((col - x[a]) * vy - (row - y[a]) * vx) / area;
        const wc = ((row - y[a]) * ux - (col - x[a]) * uy) / area;
        const wa = 1 - wb - wc;
        if (wa < -1e-6 || wb < -1e-6 || wc < -1e-6) continue;
        const at = row * width + col;
        const near = z[a] + wb * uz + wc * vz;
        if (near <= depth[at]) continue;
        const claimA = OWN_WEIGHT * wa + ab * wb + ac * wc;
        const claimB = OWN_WEIGHT * wb + ab * wa + bc * wc;
        const claimC = OWN_WEIGHT * wc + ac * wa + bc * wb;
        if (claimA >= claimB && claimA >= claimC) owner[at] = a;
        else owner[at] = claimB >= claimC ? b : c;
        depth[at] = near;
        light[at] = lit;
      }
    }
  }

  #line({ x, y, z }, a, b, radius) {
    const length = Math.hypot(x[b] - x[a], y[b] - y[a]);
    const count = clamp(Math.ceil((2 * length) / radius), 1, MAX_BALLS_PER_LINE);
    for (let i = 0; i <= count; i++) {
      const along = (values) => values[a] + (i / count) * (values[b] - values[a]);
      this.#ball(along(x), along(y), along(z), radius, 2 * i < count ? a : b);
    }
  }

  #ball(x, y, z, radius, vertex) {
    this.disc(x, y, radius, (at, dx, dy) => {
      const rise = Math.sqrt(radius * radius - dx * dx - dy * dy);
      if (z + rise <= this.depth[at]) return;
      this.owner[at] = vertex;
      this.depth[at] = z + rise;
      this.light[at] = lighting(dx, dy, rise);
    });
  }

  #shade(at, gap) {
    const { depth, width } = this;
    const across = Math.abs(2 * depth[at] - depth[at - 1] - depth[at + 1]);
    const down = Math.abs(2 * depth[at] - depth[at - width] - depth[at + width]);
    return this.light[at] * (across > gap || down > gap ? EDGE_SHADE : 1);
  }
}

/** Light from above the viewer's left shoulder, on a surface with this normal. */
function lighting(x, y, z) {
  const facing = (-0.3 * x - 0.45 * y + 0.84 * z) / Math.sqrt(x * x + y * y + z * z);
  return 0.64 + 0.42 * Math.max(facing, 0);
}
