// Puts the page together. Each part is a template NAME.html, with its logic here or in NAME.js.
import * as actions from "./actions.js";
import dialogs from "./dialogs.js";
import display from "./display.js";
import findings from "./findings.js";
import * as format from "./format.js";
import { connect, link, send, state } from "./link.js";
import stage, { screenshot } from "./stage.js";
import timeline from "./timeline.js";

// One member of the display. It keeps to the hand while the server catches up.
const slider = {
  props: { label: String, name: String, min: { default: 0 }, max: Number, stride: { default: 0.05 } },
  data: () => ({ held: null }),
  methods: {
    async release() {
      const value = this.held;
      await actions.adjust({ [this.name]: value });
      if (this.held === value) this.held = null;
    },
  },
};

const PARTS = {
  page: {},
  palette: {},
  rules: { props: ["most"] },
  verdict: { props: ["about"] },
  dialogs,
  display,
  findings,
  slider,
  stage,
  timeline,
};

// A control that was used with the mouse gives the keys back to the picture.
function releaseKeys({ type, target }) {
  const control = target.closest(type === "change" ? "select" : "button, label, [type=range]");
  if (control && !control.closest("dialog") && (type === "change" || !control.querySelector("select, [type=number]"))) {
    setTimeout(() => document.activeElement.closest("dialog") || document.activeElement.blur());
  }
}

window.avatarPlugin = {
  install(app) {
    connect();
    Object.assign(app.config.globalProperties, actions, format, { link, send, state, screenshot });
    for (const [name, logic] of Object.entries(PARTS)) {
      const template = fetch(new URL(`${name}.html`, import.meta.url)).then((reply) => reply.text());
      const load = async () => ({ ...logic, template: await template });
      app.component(`avatar-${name}`, Vue.defineAsyncComponent(load));
    }
    addEventListener("keydown", actions.onKey);
    addEventListener("pointerup", releaseKeys);
    addEventListener("change", releaseKeys);
  },
};
