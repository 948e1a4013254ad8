// An image, or a slice of a volume, under its levels (see backdrops.py). It has the methods of
// `MeshShot`. A camera's centre is in pixels, and the slice passes through it, across its `axis`.
// Within the slice of a stretched grid, it is in pixels of the mean size.

import { clamp, extent, firstAtLeast, range } from "./arrays.js";
import { el } from "./dom.js";
import { cellOf, column, levelOf, siteOfCell } from "./report.js";
import { isFaded, NO_DATA, PALETTE, PLAIN, tonesOf } from "./tones.js";

const Z = 2;
const FRAMING_SAMPLE = 16384; // sites; as good as all of them for finding a region's bounds
const NEAR_MARGIN = 1.5;
const LEAST_CELLS = 24; // from the centre of a near view to its edge
const SHARP_FROM = 3; // screen pixels per cell
const ALPHA = { inside: 120, rim: 235 };
const FADED_OPACITY = 0.5;

export class GridShot {
  turns = false;
  isPartial = false;
  #picture;
  #greys;
  #layers;

  /** `marked` sites stand out from the others. */
  static async of(step, marked) {
    const { picture, stride, shape } = step.backdrop;
    const shot = new GridShot();
    shot.step = step;
    shot.shapeStep = step.number;
    const pooled = await column("overlay", step.index)?.all();
    const levels = pooled ?? Int8Array.from(await step.findings.all(), levelOf);
    const shrunken = (site) => {
      const cell = cellOf(step.geometry.shape, site).map((index) => Math.floor(index / stride));
      return siteOfCell(shape, cell);
    };
    shot.tones = tonesOf(levels, step, marked, stride > 1 ? shrunken : (site) => site);
    shot.showsNoData = shot.tones.includes(NO_DATA);
    shot.#greys = await column("backdrop", step.index)?.all();
    if (picture) {
      shot.#picture = el("img", { src: picture });
      await shot.#picture.decode();
    }
    return shot;
  }

  /** The screen's right and down directions. */
  basis(camera) {
    const { across, down, stretch } = this.#plane(camera);
    return [
      range(3).map((axis) => (axis === across ? 1 : 0)),
      range(3).map((axis) => (axis === down ? 1 / stretch : 0)),
    ];
  }

  home(aspect, axis = Z) {
    const { shape } = this.step.geometry;
    const { across, down, stretch } = this.#plane({ axis });
    const centre = range(3).map((other) => (shape[other] ?? 1) / 2);
    const radius = Math.max(shape[across] / aspect, shape[down] * Math.abs(stretch)) / 2;
    return { axis, centre, radius };
  }

  /** The camera that holds the whole of another's slice. */
  overview({ axis, centre }, aspect) {
    const camera = this.home(aspect, axis);
    camera.centre[axis] = centre[axis];
    return camera;
  }

  /** The camera that shows some sites and their surroundings, from above. */
  facing(sites, aspect) {
    const home = this.home(aspect);
    if (!sites.length) return home;
    const { shape } = this.step.geometry;
    const every = Math.ceil(sites.length / FRAMING_SAMPLE);
    const sample = sites.filter((_, index) => index % every === 0);
    const cells = Array.from(sample, (site) => cellOf(shape, site));
    const [x, y] = [0, 1].map((axis) => {
      const { low, high } = extent(cells.map((cell) => cell[axis]));
      return { low: this.#drawn(low, axis), high: this.#drawn(high + 1, axis) };
    });
    const stretch = Math.abs(this.#plane(home).stretch);
    const reach = Math.max((x.high - x.low) / aspect, (y.high - y.low) * stretch);
    const least = LEAST_CELLS * this.step.backdrop.stride;
    const radius = Math.min(Math.max((NEAR_MARGIN * reach) / 2, least), home.radius);
    // Keep the frame within the picture, where it fits.
    const middle = ({ low, high }, halfFrame, length) => {
      const margin = Math.min(halfFrame, length / 2);
      return clamp((low + high) / 2, margin, length - margin);
    };
    const centre = [
      middle(x, radius * aspect, shape[0]),
      middle(y, radius / stretch, shape[1]),
      (cells[cells.length >> 1][Z] ?? 0) + 0.5,
    ];
    return { axis: Z, centre, radius };
  }

  /** Another camera that is like this one, and suits this shot. */
  adopt({ centre, radius, axis: wanted }) {
    const { shape } = this.step.geometry;
    const axis = this.#picture || ![0, 1].includes(wanted) ? Z : wanted;
    const slice = clamp(Math.floor(centre[axis]), 0, (shape[axis] ?? 1) - 1);
    return sliced({ centre, radius, axis }, slice);
  }

  draw(context, camera, _density, overlay) {
    const { width, height } = context.canvas;
    const { stride, borders } = this.step.backdrop;
    const { shape } = this.step.geometry;
    const { across, down, stretch } = this.#plane(camera);
    const scale = height / 2 / camera.radius;
    const transform = new DOMMatrix()
      .translate(width / 2, height / 2)
      .scale(scale, scale * stretch)
      .translate(-camera.centre[across], -camera.centre[down]);
    const layers = this.#layersAt(camera);
    context.save();
    context.setTransform(borders ? new DOMMatrix() : transform.scale(stride));
    context.imageSmoothingEnabled = !borders && scale * stride < SHARP_FROM;
    const edge = (index, axis) => this.#drawn(Math.min(index * stride, shape[axis]), axis);
    const left = (column) => transform.transformPoint({ x: edge(column, across) }).x;
    const top = (row) => transform.transformPoint({ y: edge(row, down) }).y;
    for (const image of overlay ? [layers.backdrop, layers.overlay] : [layers.backdrop]) {
      if (borders) drawUnevenly(context, image, left, top);
      else context.drawImage(image, 0, 0);
    }
    context.restore();

    const drawnCentre = (cell) => cell.map((index, axis) => this.#drawn(index + 0.5, axis));
    const indexAt = (place, axis) => (borders ? firstAtLeast(borders[axis], place) - 1 : place);
    const pixelOf = (point) => transform.transformPoint({ x: point[across], y: point[down] });
    return {
      pixelOf,
      siteAt(x, y) {
        const point = transform.inverse().transformPoint({ x, y });
        const cell = camera.centre
          .with(across, indexAt(point.x, across))
          .with(down, indexAt(point.y, down))
          .map(Math.floor);
        const isInside = shape.every((length, axis) => cell[axis] >= 0 && cell[axis] < length);
        return isInside ? siteOfCell(shape, cell) : undefined;
      },
      locate(site) {
        const cell = cellOf(shape, site);
        const isInSlice = (cell[camera.axis] ?? 0) === sliceOf(camera);
        return isInSlice ? pixelOf(drawnCentre(cell)) : null;
      },
    };
  }

  /** Where a place along an axis, counted in cells, is drawn. */
  #drawn(place, axis) {
    const borders = this.step.backdrop.borders?.[axis];
    if (!borders) return place;
    const cell = Math.min(Math.floor(place), borders.length - 2);
    return borders[cell] + (place - cell) * (borders[cell + 1] - borders[cell]);
  }

  /** The axes that run across and down the screen, and a cell's height. A volume's runs upwards. */
  #plane({ axis }) {
    const { spacing } = this.step.backdrop;
    const [across, down] = range(3).filter((other) => other !== axis);
    const height = spacing[down] / spacing[across] || 1;
    return { across, down, stretch: this.#picture ? height : -height };
  }

  /** The backdrop and the overlay of a slice, which are kept until another is asked for. */
  #layersAt(camera) {
    const { shape, stride } = this.step.backdrop;
    const slice = Math.floor(sliceOf(camera) / stride);
    const key = `${camera.axis} ${slice}`;
    if (this.#layers?.key === key) return this.#layers;
    const { across, down } = this.#plane(camera);
    const strides = [1, shape[0], shape[0] * shape[1]];
    const plane = {
      width: shape[across],
      height: shape[down],
      first: slice * strides[camera.axis],
      right: strides[across],
      below: strides[down],
    };
    const backdrop = this.#picture ?? greyLayer(plane, this.#greys);
    this.#layers = { key, backdrop, overlay: toneLayer(plane, this.tones) };
    return this.#layers;
  }
}

export const sliceOf = ({ centre, axis }) => Math.floor(centre[axis]);
export const sliced = (camera, slice) => ({
  ...camera,
  centre: camera.centre.with(camera.axis, slice + 0.5),
});

/** `left` and `top` give the pixel at which each of the image's columns and rows starts. */
function drawUnevenly(context, image, left, top) {
  const { width, height } = image;
  const span = (start, index) => {
    const from = Math.round(start(index));
    return [from, Math.round(start(index + 1)) - from];
  };
  const widened = el("canvas", { width: context.canvas.width, height }).getContext("2d");
  widened.imageSmoothingEnabled = false;
  for (const column of range(width)) {
    const [x, across] = span(left, column);
    widened.drawImage(image, column, 0, 1, height, x, 0, across, height);
  }
  const { canvas } = widened;
  for (const row of range(height)) {
    const [y, down] = span(top, row);
    context.drawImage(canvas, 0, row, canvas.width, 1, 0, y, canvas.width, down);
  }
}

/** A canvas with a pixel per cell of the plane, which `paint` fills in. */
function layer({ width, height, first, right, below }, paint) {
  const image = new ImageData(width, height);
  for (let row = 0; row < height; row++) {
    for (let col = 0; col < width; col++) {
      paint(image.data, 4 * (row * width + col), first + row * below + col * right);
    }
  }
  const canvas = el("canvas", { width, height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function greyLayer(plane, greys) {
  return layer(plane, (data, at, cell) => {
    data.fill(greys[cell], at, at + 3);
    data[at + 3] = 255;
  });
}

/** Patches are clear inside, so that the picture shows, and have a strong rim. */
function toneLayer(plane, tones) {
  const neighbours = [plane.right, -plane.right, plane.below, -plane.below];
  return layer(plane, (data, at, cell) => {
    const tone = tones[cell];
    if (tone === PLAIN) return;
    const isInside = tone !== NO_DATA && neighbours.every((by) => tones[cell + by] === tone);
    data.set(PALETTE[tone], at);
    data[at + 3] = (isInside ? ALPHA.inside : ALPHA.rim) * (isFaded(tone) ? FADED_OPACITY : 1);
  });
}
