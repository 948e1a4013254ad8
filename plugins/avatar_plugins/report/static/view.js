// The view that the user turns, pans, zooms and slices.

import { clamp } from "./arrays.js";
import { cameraText, parseCamera } from "./camera.js";
import { $, el, swatch } from "./dom.js";
import { sliced, sliceOf } from "./grid.js";
import { aspectOf, paint } from "./picture.js";
import { levelColour, levelName, report } from "./report.js";
import { isFaded, MARKED_LOW } from "./tones.js";

const CLICK_SLACK = 3; // pixels that the pointer may stray
const PIXELS_PER_RADIAN = 120;
const ZOOM = { wheel: 1.15, button: 1.5 };
const REST = 250; // milliseconds without motion, after which the picture is drawn finely
const ARROWS = new Map([
  ["ArrowLeft", { dx: -24, dy: 0 }],
  ["ArrowRight", { dx: 24, dy: 0 }],
  ["ArrowUp", { dx: 0, dy: -24 }],
  ["ArrowDown", { dx: 0, dy: 24 }],
]);
const BUTTONS = new Map([
  ["+", "zoom-in"],
  ["=", "zoom-in"],
  ["-", "zoom-out"],
  ["Home", "home"],
]);

export class View {
  #canvas = $("view");
  #onPick;
  #onRest;
  #shot;
  #camera;
  #ringed = [];
  #drawing;
  #drag;
  #hasMoved = false;
  #frame;
  #timer;

  /** `onPick` hears of a click on a site, and `onRest` of where the user has left the camera. */
  constructor({ onPick, onRest }) {
    this.#onPick = onPick;
    this.#onRest = onRest;
    this.#listenToCanvas();
    this.#listenToControls();
  }

  /** The camera now, once there is a picture. */
  get camera() {
    return this.#camera;
  }

  get aspect() {
    return aspectOf(this.#canvas);
  }

  /** `lowLabel` is what the legend calls marked sites of level 0. */
  show(shot, camera, { ringed, lowLabel, hurried }) {
    this.#shot = shot;
    this.#ringed = ringed;
    this.#camera = this.#addressable(camera);
    this.#hasMoved = false;
    $("legend-extras").replaceChildren(...legendExtras(shot, lowLabel));
    this.#paint(hurried);
  }

  #listenToCanvas() {
    const canvas = this.#canvas;
    canvas.onpointerdown = ({ clientX, clientY, pointerId }) => {
      if (!this.#shot) return;
      this.#drag = { x: clientX, y: clientY, travel: 0 };
      canvas.setPointerCapture(pointerId);
    };
    canvas.onpointermove = ({ clientX, clientY, shiftKey, buttons }) => {
      if (!this.#drag) return;
      const motion = { dx: clientX - this.#drag.x, dy: clientY - this.#drag.y };
      const travel = this.#drag.travel + Math.hypot(motion.dx, motion.dy);
      this.#drag = { x: clientX, y: clientY, travel };
      if (travel > CLICK_SLACK) this.#move(motion, shiftKey || buttons > 1);
    };
    canvas.onpointerup = ({ offsetX, offsetY }) => {
      if (this.#drag?.travel > CLICK_SLACK) this.#paint(false);
      else if (this.#drag) this.#pick(offsetX, offsetY);
      this.#drag = null;
    };
    canvas.onpointercancel = () => {
      this.#drag = null;
    };
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && document.activeElement !== canvas) return; // let the page scroll past
      event.preventDefault();
      this.#look(this.#zoomed(event.deltaY > 0 ? ZOOM.wheel : 1 / ZOOM.wheel), true);
    };
    canvas.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (ARROWS.has(event.key)) this.#move(ARROWS.get(event.key), event.shiftKey);
      else if (BUTTONS.has(event.key)) $(BUTTONS.get(event.key)).click();
      else return;
      event.preventDefault();
    };
  }

  #listenToControls() {
    $("zoom-in").onclick = () => this.#look(this.#zoomed(1 / ZOOM.button));
    $("zoom-out").onclick = () => this.#look(this.#zoomed(ZOOM.button));
    $("home").onclick = () => this.#look(this.#home());
    addEventListener("resize", () => this.#shot && this.#paint(true));
    if (!$("slice")) return;
    $("axis").onchange = () => {
      const camera = { ...this.#camera, axis: Number($("axis").value) };
      this.#look(this.#shot.overview(camera, this.aspect));
    };
    $("slice").oninput = () => this.#look(sliced(this.#camera, $("slice").valueAsNumber), true);
    $("slice").onchange = () => this.#look(sliced(this.#camera, $("slice").valueAsNumber));
  }

  /** A volume stays at its slice. */
  #home() {
    if ($("slice")) return this.#shot.overview(this.#camera, this.aspect);
    return this.#shot.home(this.aspect);
  }

  #pick(x, y) {
    const density = this.#canvas.width / this.#canvas.clientWidth;
    const site = this.#drawing.siteAt(x * density, y * density);
    if (site !== undefined) this.#onPick({ step: this.#shot.step, site });
  }

  #move({ dx, dy }, isPan) {
    const camera = this.#camera;
    if (this.#shot.turns && !isPan) {
      const yaw = camera.yaw - dx / PIXELS_PER_RADIAN;
      const pitch = clamp(camera.pitch + dy / PIXELS_PER_RADIAN, -Math.PI / 2, Math.PI / 2);
      this.#look({ ...camera, yaw, pitch }, true);
      return;
    }
    const [right, down] = this.#shot.basis(camera);
    const unit = (2 * camera.radius) / this.#canvas.clientHeight;
    const centre = camera.centre.map((x, axis) => x - unit * (dx * right[axis] + dy * down[axis]));
    this.#look({ ...camera, centre }, true);
  }

  #zoomed(factor) {
    return { ...this.#camera, radius: this.#camera.radius * factor };
  }

  #look(camera, hurried = false) {
    this.#camera = this.#addressable(camera);
    this.#hasMoved = true;
    cancelAnimationFrame(this.#frame);
    if (hurried) this.#frame = requestAnimationFrame(() => this.#paint(true));
    else this.#paint(false);
  }

  /** Exactly the camera that its own address gives, so that a shared address shows the same. */
  #addressable(camera) {
    return this.#shot.adopt(parseCamera(cameraText(camera)));
  }

  /** While things move, draw coarsely; then finely once they rest. */
  #paint(hurried) {
    cancelAnimationFrame(this.#frame);
    clearTimeout(this.#timer);
    if (hurried) this.#timer = setTimeout(() => this.#paint(false), REST);
    const style = { overlay: $("overlay").checked, ...(hurried && { density: 1 }) };
    this.#drawing = paint(this.#canvas, this.#shot, this.#camera, this.#ringed, style);
    if ($("slice")) this.#showSlice();
    if (this.#hasMoved && !hurried) {
      this.#hasMoved = false;
      this.#onRest(this.#camera);
    }
  }

  #showSlice() {
    const { axis } = this.#camera;
    $("axis").value = axis;
    $("slice").max = this.#shot.step.geometry.shape[axis] - 1;
    $("slice").value = sliceOf(this.#camera);
    $("depth").value = `${"xyz"[axis]} = ${sliceOf(this.#camera)}`;
  }
}

/** Entries for what a picture shows besides the salient levels. */
function legendExtras(shot, lowLabel) {
  const entries = [];
  if (shot.tones.includes(MARKED_LOW)) entries.push(swatch(report.levels[0].colour, lowLabel));
  if (shot.showsNoData) entries.push(swatch(levelColour(-1), levelName(-1)));
  if (shot.tones.some(isFaded)) entries.push("pale: not in the answer");
  if (shot.shapeStep !== shot.step.number) entries.push(`in the shape of step ${shot.shapeStep}`);
  return entries.map((entry) => el("span", {}, entry));
}
