// The right-hand panel: the avatar, its regions and rules, and the picked site.
import { capital } from "./format.js";
import { state } from "./link.js";

export default {
  computed: {
    tabs: () => ({ region: "Regions", doubt: "Doubts", rules: "Rules", site: capital(state.data.site) }),

    isWorking: () => state.live.activity && Boolean(state.avatar || state.labels.steps.length),

    status() {
      const { activity, loaded, saved } = state.live;
      if (this.isWorking) return capital(activity);
      if (!state.avatar) return "None yet";
      return loaded ? "Loaded" : saved ? "Saved" : "Up to date";
    },

    // The picked site's history in a box one wide and one high; a missing value breaks the line.
    plot() {
      const history = state.pick?.history ?? [];
      const values = history.map(([, value]) => value).filter(Number.isFinite);
      if (!values.length) return null;
      const low = Math.min(...values);
      const high = Math.max(...values);
      const last = state.data.times.length - 1;
      const height = (value) => (high > low ? (high - value) / (high - low) : 0.5);
      const pieces = history.map(([step, value], index) => {
        const pen = Number.isFinite(history[index - 1]?.[1]) ? "L" : "M";
        return Number.isFinite(value) ? `${pen}${step / last} ${height(value)}h0` : "";
      });
      return { low, high, line: pieces.join(""), now: state.view.step / last };
    },
  },

  methods: {
    spanText({ span: [first, last] }) {
      return first === last ? "" : `steps ${first + 1}–${last + 1}`;
    },
  },
};
