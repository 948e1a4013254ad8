// The one dialog that is open, named by `page.dialog`.
import { KEYS, namedLevels, page, step, tools } from "./actions.js";
import { capital } from "./format.js";
import { ask, say, send, state } from "./link.js";

// Per dialog: its title, its main button, its first values, and the command that they make.
const DIALOGS = {
  help: { title: "Keys and mouse" },
  open: { title: "Add data", button: "Open", command: ({ text }) => ["open", text] },
  expression: {
    title: "Colour by an expression",
    button: "Colour",
    command: ({ text }) => ["adjust", { channels: state.view.display.channels.with(page.channel, text) }],
  },
  isosurface: {
    title: "An isosurface of an expression",
    button: "Draw",
    command: ({ text }) => ["adjust", { iso_feature: text }],
  },
  copy: {
    title: "Copy paint to other steps",
    button: "Copy",
    form: () => ({ steps: `${step() + 1}-${Math.min(step() + 6, state.data.times.length)}`, everything: false }),
    command: ({ steps, everything }) => ["copy", steps, everything],
  },
  levels: {
    title: "Levels and classes",
    button: "Keep",
    form: () => ({ levels: namedLevels().map((level) => ({ ...level })), ordered: state.labels.ordered }),
    command: ({ levels, ordered }) => ["set_levels", levels.map((l) => l.name), levels.map((l) => l.colour), ordered],
  },
  save: {
    title: "Save the avatar",
    button: "Save",
    form: () => ({ category: state.live.name, text: state.live.savedTo }),
    command: ({ category, text }, overwrite) => ["save", category, text, overwrite],
  },
  load: {
    title: "Load an avatar",
    button: "Load",
    fetch: async () => ({ library: await send("library") }),
    command: ({ text, rename }) => ["load", text, pairs(rename)],
  },
  map: {
    title: "Map the avatar's fields",
    button: "Map",
    form: () => ({ rename: Object.entries(state.live.rename).map((pair) => pair.join("=")).join(", ") }),
    command: ({ rename }) => ["map_fields", pairs(rename)],
  },
  apply: {
    title: "Apply to all steps",
    button: "Apply",
    staysOpen: true,
    async fetch() {
      const { answer, error } = await ask("apply_choices", []);
      return error ? { problem: error } : answer;
    },
    command: ({ folder, writers }, overwrite) => ["apply", folder, Object.keys(writers).filter((name) => writers[name]), overwrite],
  },
};
const MOUSE = [
  ["Drag", "Use the tool"],
  ["Right drag", "Orbit (or Alt+drag)"],
  ["Middle drag", "Pan (or Shift+drag)"],
  ["Wheel", "Zoom"],
  ["Right click", "Inspect"],
];

// "A=B, C=D" as an object.
function pairs(text) {
  const parts = text.split(",").filter((part) => part.trim());
  const split = parts.map((part) => part.split("=").map((name) => name.trim()));
  return Object.fromEntries(split.map(([ours, theirs = ""]) => [ours, theirs]));
}

export default {
  data() {
    const dialog = DIALOGS[page.dialog];
    const form = { text: "", rename: "", ...dialog.form?.() };
    return { dialog, form, error: "", confirm: "", isFetching: Boolean(dialog.fetch) };
  },

  computed: {
    help() {
      const groups = { Mouse: MOUSE, Paint: [["0 1 2 …", "Choose a level"]] };
      groups.Tools = tools().filter(({ key }) => key).map(({ key, name }) => [key, capital(name)]);
      for (const [key, [group, text]] of Object.entries(KEYS)) (groups[group] ??= []).push([key, text]);
      return groups;
    },

    isApplying: () => page.dialog === "apply" && typeof state.job?.done === "number",
  },

  async mounted() {
    this.$el.showModal();
    Object.assign(this.form, await this.dialog.fetch?.());
    this.isFetching = false;
  },

  // An outcome that was seen here needs no notice.
  beforeUnmount() {
    if (this.dialog.staysOpen && state.job?.done === null) send("dismiss", [state.job.topic]);
  },

  methods: {
    addLevel() {
      const { levels } = this.form;
      const spare = state.labels.spareColours.find((colour) => levels.every((level) => level.colour !== colour));
      levels.push({ name: "", colour: spare ?? "#ffffff" });
      this.$nextTick(() => this.$el.querySelector(".level:last-of-type input[required]").focus());
    },

    async submit() {
      const [name, ...args] = this.dialog.command(this.form, Boolean(this.confirm));
      const { answer, error } = await ask(name, args);
      this.error = error;
      this.confirm = answer?.confirm;
      if (this.error || this.confirm) return;
      if (answer) say(answer);
      if (!this.dialog.staysOpen) page.dialog = null;
    },
  },
};
