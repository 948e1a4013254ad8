// An image, or a slice of a volume, under its levels (see backdrops.py). It has the methods of
// `MeshShot`. A camera's centre is in cells, and the slice passes through it, across its `axis`.

class GridShot {
  turns = false;

  static async of(step, marked) {
    const { picture, stride, shape } = step.backdrop;
    const shot = Object.assign(new GridShot(), { step, stride, shape });
    shot.levels =
      (await column("overlay", step.index)?.all()) ??
      Int8Array.from(await step.findings.all(), levelOf);
    shot.greys = await column("backdrop", step.index)?.all();
    if (picture) await (shot.picture = el("img", { src: picture })).decode();
    shot.full = new Uint8Array(shot.levels.length).fill(marked ? 0 : 1);
    for (const site of marked ?? []) {
      const cell =
        stride > 1 && cellOf(step.geometry.shape, site).map((index) => Math.floor(index / stride));
      shot.full[cell ? siteOfCell(shape, cell) : site] = 1;
    }
    return shot;
  }

  /** The two axes in the plane, each with the screen's units per cell. A volume's y or z is up. */
  #plane({ axis }) {
    const { spacing } = this.step.geometry;
    const [u, v] = [0, 1, 2].filter((other) => other !== axis);
    return [
      [u, 1],
      [v, (this.picture ? 1 : -1) * (spacing[v] / spacing[u] || 1)],
    ];
  }

  basis(camera) {
    return this.#plane(camera).map(([axis, unit]) =>
      range(3).map((other) => (other === axis ? 1 / unit : 0)),
    );
  }

  home(aspect, axis = 2) {
    const { shape } = this.step.geometry;
    const [[u], [v, unit]] = this.#plane({ axis });
    const centre = range(3).map((other) => (shape[other] ?? 1) / 2);
    return { axis, centre, radius: 0.5 * Math.max(shape[u] / aspect, shape[v] * Math.abs(unit)) };
  }

  facing(sites, aspect, peak = sites[0]) {
    const [home, { shape }] = [this.home(aspect), this.step.geometry];
    if (!sites.length) return home;
    const [low, high] = [
      [Infinity, Infinity],
      [0, 0],
    ];
    for (let i = 0; i < sites.length; i += 1 + (sites.length >> 14)) {
      const cell = cellOf(shape, sites[i]);
      for (const a of [0, 1])
        [low[a], high[a]] = [Math.min(low[a], cell[a]), Math.max(high[a], cell[a] + 1)];
    }
    const unit = Math.abs(this.#plane(home)[1][1]);
    const reach = Math.max((high[0] - low[0]) / aspect, (high[1] - low[1]) * unit);
    const radius = Math.min(Math.max(0.75 * reach, 24 * this.stride), home.radius);
    // Keep the frame within the picture, where it fits.
    const centre = [radius * aspect, radius / unit].map((half, a) => {
      const margin = Math.min(half, shape[a] / 2);
      return clamp((low[a] + high[a]) / 2, margin, shape[a] - margin);
    });
    return { ...home, radius, centre: [...centre, (cellOf(shape, peak)[2] ?? 0) + 0.5] };
  }

  draw(context, camera, _density, overlay) {
    const { width, height } = context.canvas;
    const [[u], [v, unit]] = this.#plane(camera);
    const scale = height / 2 / camera.radius;
    const origin = [
      width / 2 - scale * camera.centre[u],
      height / 2 - scale * unit * camera.centre[v],
    ];
    Object.assign(this, {
      camera,
      transform: new DOMMatrix([scale, 0, 0, scale * unit, ...origin]),
    });
    const slice = this.picture ? 0 : Math.floor(camera.centre[camera.axis] / this.stride);
    if (this.layers?.key !== `${camera.axis} ${slice}`)
      this.layers = this.#layers(camera.axis, slice, u, v);
    context.save();
    context.setTransform(this.transform.scale(this.stride));
    context.imageSmoothingEnabled = scale * this.stride < 3;
    context.drawImage(this.layers.backdrop, 0, 0);
    if (overlay) context.drawImage(this.layers.overlay, 0, 0);
    context.restore();
  }

  #layers(axis, slice, u, v) {
    const { shape, levels, full, greys } = this;
    const [width, height, strides] = [shape[u], shape[v], [1, shape[0], shape[0] * shape[1]]];
    const colours = report.levels.map(({ colour }) => rgb(colour));
    const layer = (paint) => {
      const image = new ImageData(width, height);
      for (let row = 0, at = 0; row < height; row++) {
        for (let col = 0; col < width; col++, at += 4) {
          paint(image.data, at, slice * strides[axis] + row * strides[v] + col * strides[u]);
        }
      }
      const canvas = el("canvas", { width, height });
      canvas.getContext("2d").putImageData(image, 0, 0);
      return canvas;
    };
    const backdrop =
      this.picture ??
      layer((data, at, cell) => data.fill(greys[cell], at, at + 3).fill(255, at + 3, at + 4));
    const overlay = layer((data, at, cell) => {
      const level = levels[cell];
      if (!isColoured(level)) return;
      const isInner = [strides[u], strides[v]].every(
        (by) => levels[cell - by] === level && levels[cell + by] === level,
      );
      data.set(colours[level], at);
      data[at + 3] = (isInner ? 120 : 235) * (full[cell] ? 1 : 0.35);
    });
    return { key: `${axis} ${slice}`, backdrop, overlay };
  }

  siteAt(x, y) {
    const { shape } = this.step.geometry;
    const [[u], [v]] = this.#plane(this.camera);
    const point = this.transform.inverse().transformPoint({ x, y });
    const cell = Object.assign([...this.camera.centre], { [u]: point.x, [v]: point.y }).map(
      Math.floor,
    );
    return shape.every((length, axis) => cell[axis] >= 0 && cell[axis] < length)
      ? siteOfCell(shape, cell)
      : undefined;
  }

  locate(site) {
    const [[u], [v]] = this.#plane(this.camera);
    const [cell, { axis, centre }] = [cellOf(this.step.geometry.shape, site), this.camera];
    const { x, y } = this.transform.transformPoint({ x: cell[u] + 0.5, y: cell[v] + 0.5 });
    return this.picture || cell[axis] === Math.floor(centre[axis]) ? [x, y] : null;
  }
}
