// Puts the page together. Each part is a template NAME.html, with its logic here or in a script.
import * as actions from "./actions.js";
import * as controls from "./controls.js";
import dialogs from "./dialogs.js";
import display from "./display.js";
import findings from "./findings.js";
import * as format from "./format.js";
import { connect, link, send, state } from "./link.js";
import stage, { screenshot } from "./stage.js";
import timeline from "./timeline.js";

const PARTS = {
  page: {},
  palette: {},
  rules: { props: ["most"] },
  score: { computed: { score: () => state.avatar.score } },
  verdict: { props: ["about"] },
  ...controls,
  dialogs,
  display,
  findings,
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

// So does Enter in a box, once its value has been taken.
function releaseOnEnter({ key, target }) {
  if (["Enter", "Escape"].includes(key) && target.matches("input") && !target.closest("dialog")) {
    setTimeout(() => target.blur());
  }
}

window.avatarPlugin = {
  install(app) {
    connect();
    Vue.watchEffect(() => state.data && (document.title = `${format.datasetName()} · Avatar`));
    Object.assign(app.config.globalProperties, actions, format, { link, send, state, screenshot });
    for (const [name, logic] of Object.entries(PARTS)) {
      const template = fetch(new URL(`${name}.html`, import.meta.url)).then((reply) => reply.text());
      const load = async () => ({ ...logic, template: await template });
      app.component(`avatar-${name}`, Vue.defineAsyncComponent(load));
    }
    addEventListener("keydown", actions.onKey);
    addEventListener("keydown", releaseOnEnter);
    addEventListener("pointerup", releaseKeys);
    addEventListener("change", releaseKeys);
  },
};
