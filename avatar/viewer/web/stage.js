// The picture, and what the mouse does on it. A stroke is collected here and sent whole.
import { hand, levelOf, page, paint, showTab, tool, UNPAINTED } from "./actions.js";
import { datasetName, feature, within } from "./format.js";
import { ask, newest, send, state, watchPictures } from "./link.js";

const MOST_PIXELS = 2.4e6;
const CLICK_SLACK = 4;
const added = ([x, y], [dx, dy]) => [x + dx, y + dy];

export default {
  data: () => ({ size: [1, 1], mouse: null, drag: null, trails: [], hovered: null }),

  computed: {
    gesture: () => tool().gesture,
    ink: () => (hand.level === UNPAINTED ? "#ffffff" : levelOf(hand.level)?.colour),
    // Pixels of the picture per pixel of the page.
    ratio() {
      return Math.min(devicePixelRatio, Math.sqrt(MOST_PIXELS / (this.size[0] * this.size[1])));
    },
    pictureSize() {
      return this.size.map((length) => Math.round(length * this.ratio));
    },
    tipStyle() {
      const [x, y] = this.mouse;
      const gap = 14 + (this.gesture === "stroke" ? 0.7 * hand.radius : 0);
      const shift = (room, need) => (room < need + gap ? `calc(-100% - ${gap}px)` : `${gap}px`);
      const height = 90 + 18 * this.tipValues.length;
      const transform = `translate(${shift(this.size[0] - x, 270)}, ${shift(this.size[1] - y, height)})`;
      return { left: `${x}px`, top: `${y}px`, transform };
    },
    // While painting, the tip is kept small.
    tipValues() {
      const most = this.gesture === "look" ? Infinity : state.view.display.channels.length;
      return this.hovered.values.slice(0, most);
    },
    // The twelve edges of a volume's box. Two corners share one if their indices differ in one bit.
    bounds() {
      const corners = state.view.volume.corners.map(([x, y]) => [x * this.size[0], y * this.size[1]]);
      const edges = corners.flatMap((corner, i) => [1, 2, 4].map((bit) => (i & bit ? `M${corner}L${corners[i ^ bit]}` : "")));
      return edges.join("");
    },
    triad() {
      const [right, up] = state.view.axes;
      const arms = [..."xyz"].map((name, i) => ({ name, x: right[i], y: -up[i] }));
      return arms.filter(({ x, y }) => Math.hypot(x, y) > 0.05);
    },
  },

  mounted() {
    const canvas = this.$refs.canvas;
    const context = canvas.getContext("2d", { alpha: false });
    watchPictures((bitmap) => {
      const { width, height } = bitmap;
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
      context.drawImage(bitmap, 0, 0);
      bitmap.close();
      canvas.dispatchEvent(new Event("picture"));
    });
    new ResizeObserver(([{ contentRect }]) => {
      this.size = [contentRect.width, contentRect.height];
      send("resize", this.pictureSize, newest);
    }).observe(this.$refs.surface);
  },

  methods: {
    // Another tab may have given the picture its own size.
    claim() {
      const { width, height } = this.$refs.canvas;
      if (String([width, height]) !== String(this.pictureSize)) send("resize", this.pictureSize, newest);
    },

    spot(event) {
      const { left, top } = this.$refs.surface.getBoundingClientRect();
      return [event.clientX - left, event.clientY - top];
    },

    scaled(point) {
      return point.map((length) => length * this.ratio);
    },

    down(event) {
      if (!state.view || this.drag) return;
      this.claim();
      document.activeElement.blur();
      window.focus(); // in a notebook's frame, or the keys would go to the notebook
      this.$refs.surface.setPointerCapture(event.pointerId);
      const paints = event.button === 0 && !event.altKey && !["look", "form"].includes(this.gesture);
      const mode = event.button === 1 || event.shiftKey ? "pan" : paints ? "paint" : "orbit";
      const { gesture, ink } = this;
      this.drag = { mode, gesture, ink, radius: hand.radius, path: [this.spot(event)], moved: false };
      if (mode === "paint") {
        this.trails.push(this.drag);
        page.playing = false;
      }
      this.hovered = null;
    },

    move(event) {
      this.mouse = this.spot(event);
      const drag = this.drag;
      if (!drag) return this.hover();
      if (drag.mode === "paint") {
        const events = event.getCoalescedEvents?.() ?? [];
        return drag.path.push(...(events.length ? events : [event]).map(this.spot));
      }
      const shift = this.mouse.map((at, axis) => at - drag.path[0][axis]);
      if (!drag.moved && Math.hypot(...shift) < CLICK_SLACK) return;
      Object.assign(drag, { moved: true, path: [this.mouse] });
      send(drag.mode, this.scaled(shift), added);
    },

    async up() {
      const drag = this.drag;
      this.drag = null;
      if (drag?.mode === "paint") {
        // The trail stays until the stroke is on disk.
        await paint(drag.path.map(this.scaled), drag.radius * this.ratio);
        this.forget(drag);
      } else if (drag?.mode === "orbit" && !drag.moved) {
        await send("pick", this.scaled(drag.path[0]));
        if (state.pick) showTab("site");
      }
    },

    forget(drag) {
      this.trails = this.trails.filter((trail) => trail !== drag);
      if (this.drag === drag) this.drag = null;
    },

    wheel(event) {
      if (this.drag?.mode === "paint") return; // the stroke so far was made on this view
      const factor = Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.0015));
      const compounded = ([earlier], [later, ...at]) => [earlier * later, ...at];
      send("zoom", [factor, ...this.scaled(this.spot(event))], compounded);
      this.hovered = null;
    },

    async hover() {
      if (!state.view) return;
      const { answer } = await ask("hover", this.scaled(this.mouse), newest);
      this.hovered = this.drag ? null : answer;
    },

    outline({ gesture, path }) {
      const [left, top] = path[0];
      const [right, bottom] = path.at(-1);
      if (gesture === "box") return `M${left} ${top}H${right}V${bottom}H${left}z`;
      if (gesture === "click") return `M${right} ${bottom}h0`;
      return `M${path.join("L")}${gesture === "loop" ? "z" : "h0"}`;
    },
  },

  watch: {
    "state.view.step"() {
      this.hovered = null;
    },
    "state.live.settled"() {
      if (this.hovered && this.mouse) this.hover();
    },
  },
};

// Download the picture, with its legend.
export function screenshot() {
  const picture = document.querySelector("#picture");
  const { width, height } = picture;
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = canvas.getContext("2d");
  const { display, ranges, legend, step } = state.view;
  context.drawImage(picture, 0, 0);
  if (display.channels.length === 1) {
    const [range] = ranges;
    const scale = width / picture.clientWidth;
    context.setTransform(scale, 0, 0, scale, width - 240 * scale, height - 44 * scale);
    context.fillStyle = "#14181dd0";
    context.fillRect(-10, -26, 240, 60);
    const ramp = context.createLinearGradient(0, 0, 220, 0);
    legend.forEach((colour, i) => ramp.addColorStop(i / (legend.length - 1), colour));
    context.fillStyle = ramp;
    context.fillRect(0, 0, 220, 10);
    Object.assign(context, { fillStyle: "#e8ecf1", font: "12px system-ui, sans-serif" });
    context.fillText(feature(display.channels[0]), 0, -8, 220);
    context.fillText(within(range[0], range), 0, 26);
    context.textAlign = "right";
    context.fillText(within(range[1], range), 220, 26);
  }
  const download = `${datasetName()}.step-${step + 1}.png`;
  Object.assign(document.createElement("a"), { download, href: canvas.toDataURL() }).click();
}
