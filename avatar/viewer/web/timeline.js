// The time slider, over a chart of what is predicted and a strip of what is labelled.
import { state } from "./link.js";

export default {
  computed: {
    steps: () => state.data.times.length,

    // Stacked bars in a box one high: the top level at the bottom.
    bars() {
      const total = (counts) => counts.reduce((sum, n) => sum + n, 0);
      const most = Math.max(1, ...state.live.counts.map(([, ...counts]) => total(counts)));
      // A square root keeps a small event visible beside a large one.
      return state.live.counts.flatMap(([step, ...counts]) =>
        counts.map((_, index) => ({
          step,
          height: Math.sqrt(total(counts.slice(index)) / most),
          colour: state.avatar?.levels[index + 1]?.colour,
        })),
      );
    },
  },
};
