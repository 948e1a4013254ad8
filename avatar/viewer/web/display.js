// The controls for how the data is shown.
import { adjust, page } from "./actions.js";
import { state } from "./link.js";

// The turn and the tilt of a cut across each axis.
const CUTS = { X: [0, 0], Y: [90, 0], Z: [0, 90] };

export default {
  computed: {
    display: () => state.view.display,
    volume: () => state.view.volume,
    variables: () => state.data.menu.variables?.map(([text]) => text) ?? [],
    cuts: () => Object.entries(CUTS).slice(0, state.data.dimension),
  },

  methods: {
    setChannel(index, text) {
      if (text) adjust({ channels: this.display.channels.with(index, text) });
      else Object.assign(page, { dialog: "expression", channel: index });
    },

    setIsosurface(text) {
      if (text) adjust({ iso_feature: text });
      else page.dialog = "isosurface";
    },

    setIsoLevel({ valueAsNumber }) {
      adjust({ iso_level: Number.isFinite(valueAsNumber) ? valueAsNumber : null });
    },

    setComposite(on) {
      adjust({ channels: on ? this.variables.slice(0, 3) : this.display.channels.slice(0, 1) });
    },

    cut([turn, tilt]) {
      adjust({ clipped: true, clip_turn: turn, clip_tilt: tilt });
    },

    // Whichever side is kept.
    isCut([turn, tilt]) {
      const { clipped, clip_turn, clip_tilt } = this.display;
      return clipped && Math.abs(clip_tilt) === tilt && (tilt === 90 || Math.abs(clip_turn) % 180 === turn);
    },

    flip() {
      const { clip_turn, clip_tilt, clip_at } = this.display;
      adjust({ clip_turn: clip_turn + (clip_turn > 0 ? -180 : 180), clip_tilt: -clip_tilt, clip_at: 1 - clip_at });
    },

    showBlock(name, shown) {
      const others = this.display.hidden.filter((other) => other !== name);
      adjust({ hidden: shown ? others : [...others, name] });
    },
  },
};
