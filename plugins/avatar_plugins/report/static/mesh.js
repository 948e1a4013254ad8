// A mesh at one step, ready to be drawn from any camera (see scenes.py).
// A camera has a `centre`, the `radius` that fits the canvas, and for meshes a `yaw` and `pitch`.

const GREYS = ["#dfe3e9", "#bfc9d6", "#d5d1c8"].map(rgb);
/** The tones: a grey per block, then for each level its faded and its full colour. */
const PALETTE = [
  ...GREYS,
  ...report.levels.flatMap(({ colour }) => [mix(rgb(colour), GREYS[0], 0.68), rgb(colour)]),
];

/** The corners of the `solid` parts, and of the `glass`: blocks in which nothing is ever salient. */
function split(corners, blocks, quiet) {
  const count = corners.length / 3;
  const [solid, glass] = [[], []];
  const isGlass = Uint8Array.from(blocks, (block) => quiet.has(block));
  for (let i = 0; i < count; i++) {
    const a = corners[i],
      b = corners[i + count],
      c = corners[i + 2 * count];
    (isGlass[a] && isGlass[b] && isGlass[c] ? glass : solid).push(a, b, c);
  }
  const framed = kept(null, blocks.length, (v) => !isGlass[v] || !solid.length);
  return { solid: Uint32Array.from(solid), glass: Uint32Array.from(glass), framed };
}

function pick(values, indices) {
  const picked = new Float64Array(indices.length);
  for (let i = 0; i < indices.length; i++) picked[i] = values[indices[i]];
  return picked;
}

function bounds(axes) {
  const spans = axes.map((values) => {
    let [low, high] = [Infinity, -Infinity];
    for (let i = 0; i < values.length; i++) {
      if (values[i] < low) low = values[i];
      if (values[i] > high) high = values[i];
    }
    return [low, high];
  });
  return {
    middle: spans.map(([low, high]) => (low + high) / 2),
    sides: spans.map(([low, high]) => high - low),
  };
}

class MeshShot {
  /** `marked` sites stand out from the others. `scene` may be a region's close-up. */
  static async of(step, marked, scene) {
    scene ??= step.geometry.scene;
    const distance = (frame) => Math.abs(frame - step.index);
    const frame = scene.frames.reduce(
      (best, other) => (distance(other) < distance(best) ? other : best),
      Infinity,
    );
    const names = ["sites", "triangles", "points", "blocks", "vertexOf", `moved/${frame}`];
    const [sites, corners, points, blocks, vertexOf, moved] = await Promise.all(
      names.map((name) => column(scene.name, name)?.all()),
    );
    await step.findings.load(vertexOf ? null : sites);
    const shot = Object.assign(new MeshShot(), { step, vertexOf, sites: Uint32Array.from(sites) });
    shot.primitives = scene.primitives ??= split(
      corners,
      blocks,
      new Set(step.geometry.quietBlocks),
    );
    shot.rest = range(3).map((axis) =>
      points.subarray(axis * sites.length, (axis + 1) * sites.length).map((x) => x * scene.unit),
    );
    shot.axes = shot.rest.map((rest, axis) =>
      moved ? rest.map((x, v) => x + moved[axis * sites.length + v] * scene.unit) : rest,
    );
    shot.sides = bounds(shot.axes).sides;
    shot.turns = shot.sides[2] > 0;
    shot.#tone(blocks, marked);
    return shot;
  }

  #tone(blocks, marked) {
    const { sites, vertexOf, step } = this;
    const levels = Int8Array.from(sites, (site) => levelAt(step, site));
    for (let site = 0; site < (vertexOf?.length ?? 0); site++) {
      const level = levelAt(step, site);
      if (level > levels[vertexOf[site]])
        [levels[vertexOf[site]], sites[vertexOf[site]]] = [level, site];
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

  /** The camera from these angles that just holds `points`, as three arrays, with a margin. */
  #fit({ yaw, pitch }, points, aspect, margin) {
    const { x, y, z } = this.#project({ yaw, pitch, centre: [0, 0, 0] }, 0, 0, 1, points);
    const { middle, sides } = bounds([x, y, z]);
    const basis = this.basis({ yaw, pitch });
    const centre = range(3).map((axis) =>
      basis.reduce((sum, direction, i) => sum + middle[i] * direction[axis], 0),
    );
    return { yaw, pitch, centre, radius: (margin * Math.max(sides[0] / aspect, sides[1])) / 2 };
  }

  get #angles() {
    return this.turns ? { yaw: 0.6, pitch: 0.42 } : { yaw: 0, pitch: Math.PI / 2 };
  }

  /** The camera that holds all but the glass, both as it is now and at rest. */
  home(aspect) {
    const both = this.axes.map((values, axis) =>
      joined(
        [values, this.rest[axis]].map((own) => pick(own, this.primitives.framed)),
        Float64Array,
      ),
    );
    const camera = this.#fit(this.#angles, both, aspect, 1.15);
    return { ...camera, radius: camera.radius || 1 };
  }

  /** The camera that shows these sites and some of their surroundings; from their best side, or `like` another. */
  facing(sites, aspect, _peak, like) {
    const vertices = Array.from(sites, (site) => this.#vertex(site)).filter((v) => v >= 0);
    if (!vertices.length) return this.home(aspect);
    const [own, all] = [vertices, this.primitives.framed].map((some) =>
      this.axes.map((values) => pick(values, some)),
    );
    const from = (angles) => {
      const [near, far] = [
        this.#fit(angles, own, aspect, 1.5),
        this.#fit(angles, all, aspect, 1.12),
      ];
      near.radius = Math.max(near.radius, 9 * this.#spacing) || 1;
      const isNear = like?.isNear ?? (near.radius < 0.6 * far.radius || !far.radius);
      return { ...(isNear ? near : far), isNear };
    };
    if (like || !this.turns) return from(like ?? this.#angles);
    const inside = new Uint8Array(this.sites.length);
    for (const v of vertices) inside[v] = 1;
    const { yaw, pitch } = this.#angles;
    const camera = from({ yaw, pitch });
    const choices = range(8).map((i) => {
      const angles = { yaw: yaw + ((i % 4) * Math.PI) / 2, pitch: i < 4 ? pitch : -pitch };
      const { owner } = this.#raster({ ...camera, ...angles }, 64, 48, 0.2, this.primitives.solid);
      const seen = owner.reduce((count, v) => count + (v >= 0 && inside[v]), 0);
      return { angles, seen: seen * (i === 0 ? 1.4 : i < 4 ? 1.3 : 1) }; // prefer the familiar side
    });
    return from(choices.reduce((best, choice) => (choice.seen > best.seen ? choice : best)).angles);
  }

  /** Roughly how far apart the vertices are. */
  get #spacing() {
    const sides = this.sides.filter((side) => side > Math.max(...this.sides) / 80);
    return (
      (sides.reduce((product, side) => product * side, 1) / this.sites.length) **
      (1 / (sides.length || 1))
    );
  }

  /** The screen's right, down and near directions. */
  basis({ yaw, pitch }) {
    const [sy, cy, sp, cp] = [Math.sin(yaw), Math.cos(yaw), Math.sin(pitch), Math.cos(pitch)];
    return [
      [cy, sy, 0],
      [sy * sp, -cy * sp, -cp],
      [sy * cp, -cy * cp, sp],
    ];
  }

  #project(camera, middleX, middleY, scale, [px, py, pz] = this.axes) {
    const [cx, cy, cz] = camera.centre;
    const [x, y, z] = this.basis(camera).map(([a, b, c], axis) => {
      const [values, offset] = [new Float64Array(px.length), [middleX, middleY, 0][axis]];
      for (let v = 0; v < px.length; v++)
        values[v] = offset + scale * (a * (px[v] - cx) + b * (py[v] - cy) + c * (pz[v] - cz));
      return values;
    });
    return { x, y, z };
  }

  #raster(camera, width, height, density, ...layers) {
    const scale = height / 2 / camera.radius;
    const particle = clamp(0.45 * this.#spacing * scale, 1.5 * density + 0.6, 14 * density);
    const raster = new Raster(width, height);
    this.screen = this.#project(camera, width / 2, height / 2, scale);
    for (const corners of layers)
      raster.draw(this.screen, corners, this.tones, particle, 2.5 * density + 0.6);
    return raster;
  }

  /** `density` is pixels per CSS pixel. With `overlay`, hidden salient nodes show through. */
  draw(context, camera, density, overlay) {
    const { solid, glass } = this.primitives;
    const raster = (...layers) =>
      this.#raster(camera, context.canvas.width, context.canvas.height, density, ...layers);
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
        const share =
          data[4 * at + 3] < 255 ? 1 : tones[raster.owner[at]] < GREYS.length + 2 ? 0.7 : 0.25;
        for (let i = 0; i < 3; i++) data[4 * at + i] += share * (colour[i] - data[4 * at + i]);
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
