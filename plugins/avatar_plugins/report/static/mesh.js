// A mesh at one step, ready to be drawn from any camera (see scenes.py).
// A camera has a `centre`, the `radius` that fits the canvas, and for meshes a `yaw` and `pitch`.

const GREYS = ["#dfe3e9", "#bfc9d6", "#d5d1c8"].map(rgb);
/** The tones: a grey per block, then for each level its faded and its full colour. */
const PALETTE = [...GREYS, ...report.levels.flatMap(({ colour }) => [mix(rgb(colour), GREYS[0], 0.68), rgb(colour)])];

/** The corners of what is always solid, and of the blocks with nothing salient, drawn as glass. */
function split(corners, blocks, quiet) {
  const count = corners.length / 3;
  const [solid, glass] = [[], []];
  for (let i = 0; i < count; i++) {
    const triangle = [corners[i], corners[i + count], corners[i + 2 * count]];
    (triangle.every((vertex) => quiet.has(blocks[vertex])) ? glass : solid).push(...triangle);
  }
  return { solid: Uint32Array.from(solid), glass: Uint32Array.from(glass) };
}

class MeshShot {
  /** `marked` sites stand out from the others. `scene` may be a region's close-up. */
  static async of(step, marked, scene) {
    scene ??= step.geometry.scene;
    const distance = (frame) => Math.abs(frame - step.index);
    const frame = scene.frames.reduce((best, other) => (distance(other) < distance(best) ? other : best), Infinity);
    const names = ["sites", "triangles", "points", "blocks", "vertexOf", `moved/${frame}`];
    const [sites, corners, points, blocks, vertexOf, moved] = await Promise.all(names.map((name) => column(scene.name, name)?.all()));
    await step.levels.load(vertexOf ? null : sites);
    const shot = Object.assign(new MeshShot(), { step, vertexOf, sites: Uint32Array.from(sites) });
    shot.primitives = scene.primitives ??= split(corners, blocks, new Set(step.geometry.quietBlocks));
    shot.axes = range(3).map((axis) => {
      const values = new Float64Array(sites.length);
      for (let v = 0, i = axis * sites.length; v < sites.length; v++, i++) {
        values[v] = (points[i] + (moved ? moved[i] : 0)) * scene.unit;
      }
      return values;
    });
    shot.whole = shot.#bounds(null);
    shot.turns = shot.whole.sides[2] > 0;
    shot.#tone(blocks, marked);
    return shot;
  }

  #tone(blocks, marked) {
    const { sites, vertexOf, step } = this;
    const levels = Int8Array.from(sites, (site) => step.levels.at(site));
    for (let site = 0; site < (vertexOf?.length ?? 0); site++) {
      const level = step.levels.at(site);
      if (level > levels[vertexOf[site]]) [levels[vertexOf[site]], sites[vertexOf[site]]] = [level, site];
    }
    const full = new Uint8Array(sites.length).fill(marked ? 0 : 1);
    for (const site of marked ?? []) full[this.#vertex(site)] = 1;
    this.tones = full.map((isFull, v) => {
      if (isColoured(levels[v])) return GREYS.length + 2 * levels[v] + isFull;
      return marked && isFull ? GREYS.length : (blocks[v] + GREYS.length) % GREYS.length;
    });
  }

  #vertex(site) {
    return this.vertexOf ? this.vertexOf[site] : search(this.sites, site);
  }

  #bounds(vertices) {
    const spans = this.axes.map((values) => {
      let [low, high] = [Infinity, -Infinity];
      for (const value of vertices ? vertices.map((v) => values[v]) : values) {
        if (value < low) low = value;
        if (value > high) high = value;
      }
      return [low, high];
    });
    const sides = spans.map(([low, high]) => high - low);
    return { centre: spans.map(([low, high]) => (low + high) / 2), sides, radius: Math.hypot(...sides) / 2 };
  }

  /** The camera that shows everything on a canvas of this aspect. */
  home(aspect) {
    const camera = { centre: this.whole.centre, radius: 1, yaw: this.turns ? 0.6 : 0, pitch: this.turns ? 0.42 : Math.PI / 2 };
    const { x, y } = this.#project(camera, 0, 0, 1);
    const reach = x.reduce((most, _, v) => Math.max(most, Math.abs(x[v]) / aspect, Math.abs(y[v])), 0);
    return { ...camera, radius: 1.12 * reach || 1 };
  }

  /** The camera that shows the most of these sites, with something of what lies around them. */
  facing(sites, aspect) {
    const home = this.home(aspect);
    const vertices = Array.from(sites, (site) => this.#vertex(site)).filter((v) => v >= 0);
    if (!vertices.length) return home;
    const { centre, radius } = this.#bounds(vertices);
    const near = Math.max(1.25 * radius, 9 * this.#spacing);
    const camera = near < home.radius ? { ...home, centre, radius: near } : home;
    if (!this.turns) return camera;
    const inside = new Uint8Array(this.sites.length);
    for (const v of vertices) inside[v] = 1;
    const choices = range(8).map((i) => {
      const turned = { ...camera, yaw: home.yaw + ((i % 4) * Math.PI) / 2, pitch: i < 4 ? home.pitch : -home.pitch };
      const seen = this.#raster(turned, 64, 48, 0.2, this.primitives.solid).owner.filter((v) => v >= 0 && inside[v]).length;
      return { turned, seen: seen * (i === 0 ? 1.3 : i < 4 ? 1.2 : 1) }; // prefer the familiar side
    });
    return choices.reduce((best, choice) => (choice.seen > best.seen ? choice : best)).turned;
  }

  /** Roughly how far apart the vertices are. */
  get #spacing() {
    const sides = this.whole.sides.filter((side) => side > this.whole.radius / 50);
    return (sides.reduce((product, side) => product * side, 1) / this.sites.length) ** (1 / (sides.length || 1));
  }

  /** The screen's right, down and near directions. */
  basis({ yaw, pitch }) {
    const [sy, cy, sp, cp] = [Math.sin(yaw), Math.cos(yaw), Math.sin(pitch), Math.cos(pitch)];
    return [[cy, sy, 0], [sy * sp, -cy * sp, -cp], [sy * cp, -cy * cp, sp]];
  }

  #project(camera, middleX, middleY, scale) {
    const [px, py, pz] = this.axes;
    const [cx, cy, cz] = camera.centre;
    const [x, y, z] = this.basis(camera).map(([a, b, c], axis) => {
      const offset = [middleX, middleY, 0][axis];
      return px.map((_, v) => offset + scale * (a * (px[v] - cx) + b * (py[v] - cy) + c * (pz[v] - cz)));
    });
    return { x, y, z };
  }

  #raster(camera, width, height, density, ...layers) {
    const scale = height / 2 / camera.radius;
    const particle = clamp(0.45 * this.#spacing * scale, 1.5 * density + 0.6, 14 * density);
    const raster = new Raster(width, height);
    this.screen = this.#project(camera, width / 2, height / 2, scale);
    for (const corners of layers) raster.draw(this.screen, corners, this.tones, particle, 2.5 * density + 0.6);
    return raster;
  }

  /** `density` is pixels per CSS pixel. With `overlay`, hidden salient nodes show through. */
  draw(context, camera, density, overlay) {
    const { solid, glass } = this.primitives;
    const raster = (...layers) => this.#raster(camera, context.canvas.width, context.canvas.height, density, ...layers);
    this.raster = overlay ? raster(solid) : raster(solid, glass);
    const image = this.raster.image(this.tones, PALETTE, 5 * density);
    if (overlay && glass.length) this.raster.glaze(image, raster(glass), 5 * density);
    if (overlay) this.#showThrough(image.data, 1.3 * density);
    context.putImageData(image, 0, 0);
  }

  #showThrough(data, radius) {
    const { raster, tones, screen } = this;
    for (let v = 0; v < tones.length; v++) {
      if (tones[v] < GREYS.length + 2) continue;
      const colour = PALETTE[tones[v]];
      raster.disc(screen.x[v], screen.y[v], radius, (at) => {
        if (tones[raster.owner[at]] >= tones[v]) return;
        for (let i = 0; i < 3; i++) data[4 * at + i] = data[4 * at + 3] === 255 ? 0.4 * data[4 * at + i] + 0.6 * colour[i] : colour[i];
        data[4 * at + 3] = 255;
        raster.owner[at] = v;
      });
    }
  }

  /** The site at a pixel of the last drawing, if any. */
  siteAt(x, y) {
    return this.sites[this.raster.owner[Math.floor(y) * this.raster.width + Math.floor(x)]];
  }

  /** The pixel of a site in the last drawing. */
  locate(site) {
    const vertex = this.#vertex(site);
    return vertex < 0 ? null : [this.screen.x[vertex], this.screen.y[vertex]];
  }
}
