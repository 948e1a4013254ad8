// The canvases: a still picture per region, and the view that the user moves.

const Shot = isGrid ? GridShot : MeshShot;
const aspectOf = (canvas) => canvas.clientWidth / canvas.clientHeight || 1.5;

/** Draw a shot, with a ring around each of the `ringed` sites. */
function paint(canvas, shot, camera, ringed, { density = 2, overlay = true } = {}) {
  canvas.width = Math.max(1, canvas.clientWidth * density);
  canvas.height = Math.max(1, canvas.clientHeight * density);
  const context = canvas.getContext("2d");
  shot.draw(context, camera, density, overlay);
  for (const [index, site] of ringed.entries()) {
    const place = shot.locate(site);
    for (const [colour, width] of place
      ? [
          ["#fff", 4],
          ["#1c2430", 1.8],
        ]
      : []) {
      Object.assign(context, {
        strokeStyle: colour,
        lineWidth: width * density * (index ? 0.6 : 1),
      });
      context.beginPath();
      context.arc(...place, (index ? 3.5 : 7) * density, 0, 2 * Math.PI);
      context.stroke();
    }
  }
}

/** A region's pictures share the angles that suit its best step, the last, and one scale. */
async function drawRegion(region, canvases) {
  const pictures = [];
  for (const canvas of [...canvases].reverse()) {
    const step = stepNumbered(canvas.dataset.step);
    const isBest = step.index === region.step;
    const sites =
      (await ask({ region: `${region.rank}`, step: `${step.number}` })).sites.get(step) ?? [];
    const shot = await Shot.of(step, sites, isBest ? region.closeUp : null);
    const camera = shot.facing(
      sites,
      aspectOf(canvas),
      isBest ? region.site : sites[0],
      pictures[0]?.camera,
    );
    pictures.push({ canvas, shot, camera, ringed: isBest ? [region.site] : [] });
  }
  const radius = Math.max(...pictures.map(({ camera }) => camera.radius));
  for (const { canvas, shot, camera, ringed } of pictures)
    paint(canvas, shot, { ...camera, radius }, ringed);
}

class View {
  #canvas;
  #shot;
  #camera;
  #ringed = [];
  #drag;
  #frame;
  #settle;

  constructor(canvas, onPick) {
    this.#canvas = canvas;
    canvas.onpointerdown = (event) => {
      this.#drag = { x: event.clientX, y: event.clientY, moved: 0 };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (!this.#drag) return;
      const [dx, dy] = [event.clientX - this.#drag.x, event.clientY - this.#drag.y];
      this.#drag = {
        x: event.clientX,
        y: event.clientY,
        moved: this.#drag.moved + Math.hypot(dx, dy),
      };
      if (this.#drag.moved > 3) this.#move(dx, dy, event.shiftKey || event.buttons > 1);
    };
    canvas.onpointerup = ({ offsetX, offsetY }) => {
      const density = canvas.width / canvas.clientWidth;
      const site =
        this.#drag?.moved <= 3
          ? this.#shot.siteAt(offsetX * density, offsetY * density)
          : undefined;
      this.#drag = null;
      if (site !== undefined) onPick(this.#shot.step, site);
    };
    canvas.onpointercancel = () => (this.#drag = null);
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && document.activeElement !== canvas) return; // let the page scroll past
      event.preventDefault();
      this.#zoom(event.deltaY > 0 ? 1.15 : 1 / 1.15);
    };
    canvas.onkeydown = (event) => {
      const arrow = {
        ArrowLeft: [-24, 0],
        ArrowRight: [24, 0],
        ArrowUp: [0, -24],
        ArrowDown: [0, 24],
      }[event.key];
      const button = { "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", Home: "home" }[event.key];
      if (event.ctrlKey || event.metaKey || !(arrow || button)) return;
      event.preventDefault();
      if (arrow) this.#move(...arrow, event.shiftKey);
      else $(button).click();
    };
    $("zoom-in").onclick = () => this.#zoom(1 / 1.5);
    $("zoom-out").onclick = () => this.#zoom(1.5);
    $("home").onclick = () => this.#look(this.#shot.home(aspectOf(canvas), this.#camera.axis));
    $("overlay").onchange = () => this.#look({});
    if ($("slice")) {
      $("axis").onchange = () => this.#look(this.#shot.home(aspectOf(canvas), +$("axis").value));
      $("slice").oninput = () => this.#look(this.#sliced(+$("slice").value));
    }
    addEventListener("resize", () => this.#shot && this.#look({}));
  }

  /** The camera stays as it is, unless there are sites to `face`, or it should go `home`. */
  show(shot, ringed, { face, home, hurried }) {
    const aspect = aspectOf(this.#canvas);
    const isOtherImage =
      isGrid && `${this.#shot?.step.geometry.shape}` !== `${shot.step.geometry.shape}`;
    const isOtherSite = ringed.length && ringed[0] !== this.#ringed[0];
    [this.#shot, this.#ringed] = [shot, ringed];
    if (face) this.#camera = shot.facing(face, aspect, ringed[0]);
    else if (home || isOtherImage || !this.#camera) this.#camera = shot.home(aspect);
    if ($("slice") && isOtherSite) {
      Object.assign(
        this.#camera,
        this.#sliced(cellOf(shot.step.geometry.shape, ringed[0])[this.#camera.axis]),
      );
    }
    this.#paint(hurried);
  }

  #sliced(index) {
    return {
      centre: Object.assign([...this.#camera.centre], { [this.#camera.axis]: index + 0.5 }),
    };
  }

  #move(dx, dy, pan) {
    const { yaw, pitch, centre, radius } = this.#camera;
    if (this.#shot.turns && !pan)
      return this.#look({
        yaw: yaw - dx / 120,
        pitch: clamp(pitch + dy / 120, -Math.PI / 2, Math.PI / 2),
      });
    const [right, down] = this.#shot.basis(this.#camera);
    const unit = (2 * radius) / this.#canvas.clientHeight;
    this.#look({
      centre: centre.map((value, axis) => value - unit * (dx * right[axis] + dy * down[axis])),
    });
  }

  #zoom(factor) {
    this.#look({ radius: this.#camera.radius * factor });
  }

  #look(change) {
    this.#camera = { ...this.#camera, ...change };
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#paint(true));
  }

  /** While things move, draw coarsely; then finely once they rest. */
  #paint(hurried) {
    clearTimeout(this.#settle);
    if (hurried) this.#settle = setTimeout(() => this.#paint(false), 250);
    paint(this.#canvas, this.#shot, this.#camera, this.#ringed, {
      density: hurried ? 1 : 2,
      overlay: $("overlay").checked,
    });
    if (!$("slice")) return;
    const { axis, centre } = this.#camera;
    $("axis").value = axis;
    Object.assign($("slice"), {
      max: this.#shot.step.geometry.shape[axis] - 1,
      value: Math.floor(centre[axis]),
    });
    $("depth").value = `${"xyz"[axis]} = ${$("slice").value}`;
  }
}
