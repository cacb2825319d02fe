// What a command may do to the session as a whole. The host outlives a switch, so `withSession` can run after it.

import { sendMessage, sendUserMessage } from "./actions.mjs";
import { current } from "./current.mjs";
import { drained } from "./events.mjs";
import { ask, serve } from "./rpc.mjs";
import { show } from "./ui.mjs";

/** The switch that a command is waiting for. @type {{setup?: Function, end: (arrived: boolean) => void} | undefined} */
let move;

const waitForIdle = async () => void (await ask("idle"), await drained());

/** Asks the front end to switch. @param {object} where @param {{setup?: Function, withSession?: Function}} options */
async function go(where, { setup, withSession }) {
  await ask("prepare_switch");
  const arrived = await new Promise((end) => {
    move = { setup, end };
    show("switch", where);
  });
  if (arrived && withSession) {
    await withSession(
      Object.assign(current.runner.createCommandContext(), {
        sendMessage: async (/** @type {any} */ message, /** @type {any} */ options) => {
          sendMessage(message, options);
          if (options?.triggerTurn) await waitForIdle();
        },
        sendUserMessage: async (/** @type {any} */ content, /** @type {any} */ options) => {
          await sendUserMessage(content, options);
          await waitForIdle();
        },
      }),
    );
  }
  return { cancelled: !arrived };
}

/** Runs `start` between the two halves of a switch that a command asked for. @template T @param {() => Promise<T>} start */
export async function arrive(start) {
  const asked = move;
  move = undefined;
  try {
    await asked?.setup?.(current.mirror);
    return await start();
  } finally {
    asked?.end(true);
  }
}

/** @type {import("@earendil-works/pi-coding-agent").ExtensionCommandContextActions} */
export const commandActions = {
  waitForIdle,
  newSession: (options = {}) => go({ to: "new", parent: options.parentSession }, options),
  fork: (entryId, options = {}) => go({ to: "fork", entryId, position: options.position ?? "before" }, options),
  switchSession: (file, options = {}) => go({ to: "resume", file }, options),
  async navigateTree(targetId, { summarize = false, customInstructions: instructions, label } = {}) {
    const moved = await ask("navigate", { type: "navigate", targetId, summarize, instructions });
    if (moved && label) current.mirror.appendLabelChange(targetId, label);
    await drained();
    return { cancelled: !moved };
  },
  reload: () => ask("reload"),
};

serve({
  /** Says whether the session may be left. */
  async may_leave({ to, file, entryId, position }) {
    /** @type {any} */
    const event =
      to === "fork"
        ? { type: "session_before_fork", entryId: entryId ?? current.mirror.getLeafId(), position }
        : { type: "session_before_switch", reason: to, targetSessionFile: file };
    return !(/** @type {any} */ (await current.runner.emit(event))?.cancel);
  },

  stayed() {
    move?.end(false);
    move = undefined;
  },
});
