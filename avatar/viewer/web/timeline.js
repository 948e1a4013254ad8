// The time slider, over a chart of what is predicted and a strip of what is labelled.
import { step } from "./actions.js";
import { within } from "./format.js";
import { state } from "./link.js";

export default {
  computed: {
    steps: () => state.data.times.length,

    // With the digits that tell it from the step before.
    time() {
      const { times } = state.data;
      const now = times[step()];
      const gap = Math.abs(now - times[step() ? step() - 1 : 1]);
      return within(now, [now, now + 10 * gap]);
    },

    // Stacked bars in a box one high: the top level at the bottom.
    bars() {
      const total = (counts) => counts.reduce((sum, n) => sum + n, 0);
      const most = Math.max(1, ...state.live.counts.map(([, ...counts]) => total(counts)));
      // A square root keeps a small event visible beside a large one.
      return state.live.counts.flatMap(([step, ...counts]) =>
        counts.map((_, index) => ({
          step,
          height: Math.sqrt(total(counts.slice(index)) / most),
          colour: state.live.colours[index + 1],
        })),
      );
    },
  },
};
