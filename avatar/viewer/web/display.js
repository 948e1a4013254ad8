// The controls for how the data is shown.
import { adjust, page } from "./actions.js";
import { state } from "./link.js";

export default {
  computed: {
    display: () => state.view.display,
    listed: () => Object.values(state.data.menu).flatMap((terms) => terms.map(([text]) => text)),
    variables: () => state.data.menu.variables?.map(([text]) => text) ?? [],
  },

  methods: {
    setChannel(index, select) {
      const text = select.value;
      select.value = this.display.channels[index]; // until the server has agreed
      if (text) adjust({ channels: this.display.channels.with(index, text) });
      else page.dialog = "expression";
    },

    setComposite(on) {
      adjust({ channels: on ? this.variables.slice(0, 3) : this.display.channels.slice(0, 1) });
    },

    setLimit(index, input) {
      const limits = state.view.limits.with(index, input.valueAsNumber);
      if (limits[0] < limits[1]) adjust({ limits });
      else input.value = state.view.limits[index];
    },

    showBlock(name, shown) {
      const others = this.display.hidden.filter((other) => other !== name);
      adjust({ hidden: shown ? others : [...others, name] });
    },
  },
};
