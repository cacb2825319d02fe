// Joins extensions' components to pim's terminal. `tui/surfaces` is the other end.

import { setTimeout as sleep } from "node:timers/promises";

import { current } from "./current.mjs";
import { reporter } from "./faults.mjs";
import { tui } from "./pi.mjs";
import { serve, tell } from "./rpc.mjs";
import { Drafting } from "./screen-editor.mjs";
import { draw } from "./screen-renderers.mjs";
import { Stage } from "./screen-stage.mjs";
import { adoptLook, terminal } from "./screen-terminal.mjs";
import { screenUi } from "./screen-ui.mjs";
import { show } from "./ui.mjs";

/** A session in the background has no terminal to answer. */
const GREETING_MS = 1000;

/** @type {Drafting | undefined} */
let open;
let greeted = () => {};

/** Asks the terminals to describe themselves, so that extensions start with the right size and colours. */
export async function greetTerminal() {
  const answer = new Promise((resolve) => (greeted = () => resolve(null)));
  show("frame", {});
  if (terminal.id === 0) await Promise.race([answer, sleep(GREETING_MS)]);
  adoptLook();
}

/** @param {import("./ui.mjs").Ui} plain */
export function openScreen(plain) {
  open?.stage.close();
  open = new Drafting(new Stage());
  return screenUi(plain, open);
}

/** For when extensions have started. @param {string[]} themePaths */
export function settleScreen(themePaths) {
  if (!open) return;
  const shortcuts = current.runner.getShortcuts(tui.getKeybindings().getResolvedBindings());
  Object.assign(open.stage, { shortcuts, themePaths }).renderNow();
  const refused = current.runner.getShortcutDiagnostics().filter(({ message }) => message.endsWith("Skipping."));
  refused.forEach(({ message }) => tell("notify", { text: message, level: "warning" }));
}

export function closeScreen() {
  open?.stage.close();
  open = undefined;
}

/** Gives what is left for pim's composer. @param {Drafting} drafting @param {string} data @returns {string | undefined} */
function press(drafting, data) {
  const { stage } = drafting;
  if (!stage.getFocusedComponent()) stage.refocus();
  stage.unused = undefined;
  stage.handleTerminalInput(data);
  /** @type {string | undefined} */
  const left = stage.unused;
  return left === undefined || drafting.menuKey?.(left) || drafting.runShortcut(left) ? undefined : left;
}

/** @param {Stage} stage @param {any} event */
function point(stage, event) {
  const view = stage.views.at(-1);
  if (!stage.dispatchMouseToOverlay(event).hit && event.y >= 0 && event.y < event.height) view?.handleMouse?.(event);
}

serve({
  /** What has changed in a terminal. With nothing, it asks for a fresh frame. */
  screen_tell(changes) {
    Object.assign(terminal, changes);
    greeted();
    if (changes.palette) {
      adoptLook();
      open?.stage.invalidate();
    }
    if (changes.draft) open?.follow();
    if ("isExpanded" in changes) /** @type {any} */ (open?.stage.header)?.setExpanded?.(changes.isExpanded);
    open?.stage.requestRender();
  },

  /** For a terminal that has missed the last frame. */
  screen_join() {
    if (open) Object.assign(open.stage, { sent: "" }).renderNow();
  },

  /** `Verdict` in `tui/surfaces/input.rs`. The frame goes first, since it says who gets the next key. */
  screen_input({ data, mouse, expires }) {
    if (!open || (expires && Date.now() > expires)) return "unused";
    const drafting = open;
    try {
      if (mouse) {
        point(drafting.stage, mouse);
        if (mouse.type === "release") point(drafting.stage, { ...mouse, type: "click", clickCount: 1 });
        return "used";
      }
      const left = press(drafting, data);
      if (left === undefined || left === data) return left ? "unused" : "used";
      const key = /^\P{Cc}$/u.test(left) ? left : tui.parseKey(left);
      return key ? { key } : { text: left.replace("\x1b[200~", "").replace("\x1b[201~", "") };
    } catch (error) {
      reporter("input")(error);
      return "used";
    } finally {
      drafting.stage.renderNow();
    }
  },

  /** The user has taken the keys back from whatever had them. */
  screen_release() {
    if (!open) return;
    const { stage } = open;
    if (stage.closers.size > 0 || stage.hasOverlay()) stage.closeViews();
    else {
      stage.inputListeners.clear();
      open.setEditor(undefined);
    }
    Object.assign(stage, { sent: "" }).refocus();
  },

  screen_draw: (request) => (open ? draw(request) : null),
});
