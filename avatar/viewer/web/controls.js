// Small controls that the panels share.
import { adjust } from "./actions.js";
import { within } from "./format.js";
import { state } from "./link.js";

// One member of the display. It keeps to the hand while the server catches up.
export const slider = {
  props: { label: String, name: String, min: { default: 0 }, max: Number, stride: { default: 0.05 }, value: Number, marks: Array },
  data: () => ({ held: null }),
  computed: {
    shown() {
      return this.held ?? this.value ?? state.view.display[this.name];
    },
  },
  methods: {
    async release() {
      const value = this.held;
      await adjust({ [this.name]: value });
      if (this.held === value) this.held = null;
    },
  },
};

// A menu of variables and features. It says "" for an expression that is yet to be typed.
export const features = {
  props: { text: String },
  emits: ["chosen"],
  computed: {
    listed: () => Object.values(state.data.menu).flatMap((terms) => terms.map(([text]) => text)),
  },
  methods: {
    choose(select) {
      this.$emit("chosen", select.value);
      select.value = this.text; // until the server has agreed
    },
  },
};

// The two ends of one channel's colours.
export const range = {
  props: { channel: Number },
  methods: {
    setLimit(end, input) {
      const { ranges } = state.view;
      const before = ranges[this.channel];
      const after = before.with(end, input.valueAsNumber);
      if (after[0] < after[1]) adjust({ ranges: ranges.with(this.channel, after) });
      else input.value = within(before[end], before);
    },
  },
};
