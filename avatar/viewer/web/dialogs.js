// The one dialog that is open, named by `page.dialog`.
import { KEYS, page, step, tools } from "./actions.js";
import { capital } from "./format.js";
import { ask, say, send, state } from "./link.js";

// Per dialog, its title and the label of its main button.
const WORDS = {
  help: ["Keys and mouse"],
  open: ["Add data", "Open"],
  expression: ["Colour by an expression", "Colour"],
  copy: ["Copy paint to other steps", "Copy"],
  save: ["Save the avatar", "Save"],
  load: ["Load an avatar", "Load"],
  apply: ["Apply to all steps", "Apply"],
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
  data: () => ({
    words: WORDS[page.dialog],
    choices: { library: [], writers: [] },
    error: "",
    confirm: "",
    form: {
      text: "",
      rename: "",
      write: "",
      folder: sessionStorage.folder,
      category: sessionStorage.category ?? state.avatar?.category,
      steps: `${step() + 1}-${Math.min(step() + 6, state.data.times.length)}`,
      everything: false,
    },
  }),

  computed: {
    help() {
      const groups = { Mouse: MOUSE, Paint: [["0 1 2 …", "Choose a level"]] };
      groups.Tools = tools().filter(({ key }) => key).map(({ key, name }) => [key, capital(name)]);
      for (const [key, [group, text]] of Object.entries(KEYS)) (groups[group] ??= []).push([key, text]);
      return groups;
    },
  },

  async mounted() {
    this.$el.showModal();
    this.choices = (await send("choices")) ?? this.choices;
    this.form.folder ??= this.choices.folder;
  },

  methods: {
    async submit() {
      const { text, rename, write, folder, category, steps, everything } = this.form;
      const overwrite = Boolean(this.confirm);
      const [name, ...args] = {
        open: ["open", text],
        expression: ["adjust", { channels: [text] }],
        copy: ["copy", steps, everything],
        save: ["save", category, text, overwrite],
        load: ["load", text, pairs(rename)],
        apply: ["apply", folder, write, overwrite],
      }[page.dialog];
      const { answer, error } = await ask(name, args);
      [this.error, this.confirm] = [error, answer?.confirm];
      if (this.error || this.confirm) return;
      if (answer) say(answer);
      if (name === "save") sessionStorage.category = category;
      if (name === "apply") sessionStorage.folder = folder;
      else page.dialog = null;
    },
  },
};
