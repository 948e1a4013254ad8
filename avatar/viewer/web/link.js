// The page's one link to the server: the state that it publishes, and a queue of commands.
const { reactive, shallowReactive } = Vue;

const KEYS = "tools data labels avatar view live places pick job notices failure".split(" ");

export const state = shallowReactive({});
// `pending` counts unanswered commands. `slow` is set once one has kept the user waiting.
export const link = reactive({ pending: 0, slow: false, message: null });

const queue = [];
let messageTimer;

export function connect() {
  const copy = (keys) => {
    for (const key of keys) if (KEYS.includes(key)) state[key] = trame.state.get(key);
  };
  trame.state.addListener(({ type, keys }) => type === "dirty-state" && copy(keys));
  copy(KEYS);
}

// Call `show` with each picture of the stream, in order.
export function watchPictures(show) {
  let shown = Promise.resolve();
  const session = trame.client.getConnection().getSession();
  session.subscribe("trame.rca.topic.stream", ([{ meta, content }]) => {
    const decoded = createImageBitmap(new Blob([content], { type: meta.type }));
    shown = shown.then(() => decoded).then(show, console.error);
  });
}

// An error stays until it is dismissed or replaced.
export function say(text, isError = false) {
  clearTimeout(messageTimer);
  link.message = { text, isError };
  if (!isError) messageTimer = setTimeout(() => (link.message = null), 4000);
}

// Resolves to {answer} or {error}, once the picture that follows from the command has been sent.
export function ask(name, args, merge) {
  const last = queue.at(-1);
  if (merge && queue.length > 1 && last.name === name) {
    last.args = merge(last.args, args);
    return last.reply;
  }
  const command = { name, args };
  command.reply = new Promise((resolve) => (command.resolve = resolve));
  link.pending = queue.push(command);
  if (queue.length === 1) drain();
  return command.reply;
}

// Like `ask`, and tells the user how it went. With `merge`, a command that is still waiting
// absorbs the next of its name, so a busy server never falls behind the hand.
export async function send(name, args = [], merge = null) {
  const { answer, error } = await ask(name, args, merge);
  if (error) say(error, true);
  else if (answer && typeof answer === "string") say(answer);
  return answer;
}

export const newest = (_, later) => later;

async function drain() {
  while (queue.length) {
    const [{ name, args, resolve }] = queue;
    const timer = setTimeout(() => (link.slow = true), 400);
    const reply = await trame
      .trigger("command", [name, ...JSON.parse(JSON.stringify(args))])
      .catch(() => ({ error: "The viewer did not answer." }));
    clearTimeout(timer);
    queue.shift();
    Object.assign(link, { pending: queue.length, slow: false });
    resolve(reply);
  }
}
