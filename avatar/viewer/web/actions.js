// What this tab remembers by itself, and what the user can do by key or by button.
import { newest, send, state } from "./link.js";

const { reactive, watch } = Vue;

export const UNPAINTED = -2;
export const DONT_KNOW = -1;
export const LOOK = {
  name: "look",
  key: "v",
  gesture: "look",
  help: "Drag to move the view; click to inspect.",
  icon: "M6 3v16l4.5-4.5 3 6.5 2.5-1.2-3-6.3h6z",
  options: {},
};
const OVERLAYS = ["prediction", "doubt", "none"];
const PLAY_MS = 90;

function tabStorage() {
  try {
    return sessionStorage;
  } catch {
    return {}; // a browser may deny it to a frame, such as a notebook's
  }
}
const storage = tabStorage();

// The hand outlasts a reload.
export const hand = reactive({
  tool: "look",
  lastTool: "brush",
  level: 1,
  radius: 16,
  options: {},
  tab: "region",
  side: "left", // the panel that shows where there is room for only one
  ...JSON.parse(storage.hand ?? "{}"),
});
watch(hand, () => (storage.hand = JSON.stringify(hand)));
export const page = reactive({ dialog: null, channel: 0, playing: false, wantedStep: null });

export const tools = () => [LOOK, ...state.tools];
export const tool = () => tools().find(({ name }) => name === hand.tool) ?? LOOK;
export const optionsOf = (tool) => (hand.options[tool.name] ??= { ...tool.defaults });
export const step = () => page.wantedStep ?? state.view.step;
export const levelOf = (number) => state.labels.levels.find(({ level }) => level === number);
export const namedLevels = () => state.labels.levels.filter(({ level }) => level >= 0);

export function problems() {
  const { problem, searchProblem, warnings } = state.live;
  return [problem, searchProblem, ...state.labels.warnings, ...warnings, ...state.data.notes].filter(Boolean);
}

export const showTab = (tab) => Object.assign(hand, { tab, side: "right" });

export function chooseTool(name) {
  hand.tool = name;
  if (name !== LOOK.name) hand.lastTool = name;
}

// Another dataset may have fewer levels.
watch(
  () => state.labels,
  () => levelOf(hand.level) || (hand.level = 1),
);

export function chooseLevel(level) {
  if (!levelOf(level)) return;
  hand.level = level;
  if (hand.tool === LOOK.name) chooseTool(hand.lastTool);
}

export function paint(path, radius) {
  const given = Object.entries(optionsOf(tool()));
  const options = Object.fromEntries(given.map(([name, v]) => [name, v === "" ? null : v]));
  return send("stroke", [hand.tool, path, radius, options, hand.level]);
}

export async function go(index) {
  const wanted = Math.min(Math.max(index, 0), state.data.times.length - 1);
  page.wantedStep = wanted;
  await send("go", [wanted], newest);
  if (page.wantedStep === wanted) page.wantedStep = null;
}

let playback = 0;
export async function play() {
  const started = ++playback;
  const last = state.data.times.length - 1;
  page.playing = !page.playing;
  for (let next = step() < last ? step() + 1 : 0; page.playing && started === playback; next = step() + 1) {
    await Promise.all([go(next), new Promise((done) => setTimeout(done, PLAY_MS))]);
    if (started === playback && (step() < next || step() === last)) page.playing = false;
  }
}

export const adjust = (changes) => send("adjust", [changes], ([a], [b]) => [{ ...a, ...b }]);

export function nextDoubt() {
  showTab(state.avatar ? "doubt" : "region");
  send("next_doubt");
}

export function nextRegion(forwards) {
  showTab("region");
  send("next_region", [forwards]);
}

function nextOverlay() {
  const index = OVERLAYS.indexOf(state.view.display.overlay);
  adjust({ overlay: OVERLAYS[(index + 1) % OVERLAYS.length] });
}

function nextSlice(stride) {
  if (state.data.kind === "volume") adjust({ slice: state.view.display.slice + stride });
}

function nextPaintedSlice(forwards) {
  const painted = state.view.volume?.paintedSlices ?? [];
  const here = state.view.display.slice;
  const slice = forwards ? painted.find((index) => index > here) : painted.findLast((index) => index < here);
  if (slice !== undefined) adjust({ slice });
}

function resizeBrush(factor) {
  hand.radius = Math.min(Math.max(Math.round(hand.radius * factor + Math.sign(factor - 1)), 1), 120);
}

// Per key: its heading in the help, what it does, and the action. Tools and levels add theirs.
export const KEYS = {
  ArrowRight: ["Time", "Next step", () => go(step() + 1)],
  ArrowLeft: ["Time", "Previous step", () => go(step() - 1)],
  Home: ["Time", "First step", () => go(0)],
  End: ["Time", "Last step", () => go(Infinity)],
  " ": ["Time", "Play or pause", play],
  m: ["Time", "Mark the step as reviewed", () => send("review")],
  ArrowUp: ["View", "Next slice of a volume", () => nextSlice(1)],
  ArrowDown: ["View", "Previous slice", () => nextSlice(-1)],
  PageUp: ["View", "Next painted slice", () => nextPaintedSlice(true)],
  PageDown: ["View", "Previous painted slice", () => nextPaintedSlice(false)],
  f: ["View", "Fit to the window", () => send("fit")],
  w: ["View", "Edges", () => adjust({ edges: !state.view.display.edges })],
  p: ["View", "Prediction, doubt, or neither", nextOverlay],
  u: ["Paint", "Don't know", () => chooseLevel(DONT_KNOW)],
  e: ["Paint", "Eraser", () => chooseLevel(UNPAINTED)],
  "[": ["Paint", "Smaller brush", () => resizeBrush(0.85)],
  "]": ["Paint", "Larger brush", () => resizeBrush(1.15)],
  "Ctrl+z": ["Paint", "Undo", () => send("undo")],
  "Ctrl+y": ["Paint", "Redo (also Ctrl+Shift+Z)", () => send("redo")],
  j: ["Avatar", "Next region", () => nextRegion(true)],
  k: ["Avatar", "Previous region", () => nextRegion(false)],
  n: ["Avatar", "Next doubtful place", nextDoubt],
  a: ["Avatar", "Accept the region", () => send("judge", [true])],
  r: ["Avatar", "Reject the region", () => send("judge", [false])],
  Escape: ["Avatar", "Let go of the region or rule", () => send("let_go")],
  "Ctrl+s": ["Avatar", "Save the avatar", () => (page.dialog = "save")],
  "?": ["View", "This list", () => (page.dialog = "help")],
};

export function onKey(event) {
  const isTyping = event.target.matches("input:not([type=checkbox],[type=range]), select");
  const isControlKey = event.target.matches("[type=range]")
    ? event.key.startsWith("Arrow")
    : event.key === " " && event.target.matches("button, input");
  if (!state.view || page.dialog || isTyping || isControlKey) return;
  let key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  // AltGr, which types brackets on many keyboards, arrives as Ctrl with Alt.
  if ((event.ctrlKey && !event.altKey) || event.metaKey) {
    key = `Ctrl+${key === "z" && event.shiftKey ? "y" : key}`;
  }
  const chosen = tools().find((tool) => tool.key === key);
  if (KEYS[key]) KEYS[key][2]();
  else if (/^\d$/.test(key)) chooseLevel(Number(key));
  else if (chosen) chooseTool(chosen.name);
  else return;
  event.preventDefault();
}
