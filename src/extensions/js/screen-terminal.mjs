// The terminal that was used last, as it has described itself: its size, keys, colours and draft.

import { closeSync, openSync, writeSync } from "node:fs";

import { pi, tui } from "./pi.mjs";
import { show } from "./ui.mjs";

/** @typedef {import("@earendil-works/pi-coding-agent").Theme} Theme */
/** @typedef {{name: string, fg: any, bg: any}} Palette */

/** `tui/surfaces/about.rs` fills it in. */
export const terminal = {
  id: 0,
  columns: 80,
  rows: 24,
  isExpanded: false,
  /** The text with its pastes in full, and what shows on each side of the caret. */
  draft: { text: "", before: "", after: "" },
  /** @type {Record<string, string[]>} */
  keys: {},
  /** @type {{name: string, description: string}[]} */
  commands: [],
  /** @type {Palette | undefined} */
  palette: undefined,
  /** @type {Palette[]} */
  palettes: [],
  /** @type {"dark" | "light"} */
  appearance: "dark",
  hasTrueColor: false,
  /** @type {string | null} */
  fd: null,
};

/** Asks that terminal alone to do something. @param {string} what @param {object} [details] */
export function act(what, details) {
  show("act", { terminal: terminal.id, what, ...details });
}

const THEME_SLOTS = ["@earendil-works", "@mariozechner"].map((scope) => Symbol.for(`${scope}/pi-coding-agent:theme`));
const globals = /** @type {any} */ (globalThis);

/** Always the theme in force, since components keep the one that they were given. @type {Theme} */
export const theme = new Proxy(/** @type {any} */ ({}), { get: (_, name) => globals[THEME_SLOTS[0]][name] });

/** @param {Palette} palette */
export function themeOf({ name: ours, fg, bg }) {
  const name = ours.replace(/^pim-(dark|light)$/, "$1");
  return new pi.Theme(fg, bg, terminal.hasTrueColor ? "truecolor" : "256color", { name, appearance: terminal.appearance });
}

/** @param {Theme} chosen */
export function useTheme(chosen) {
  THEME_SLOTS.forEach((slot) => (globals[slot] = chosen));
}

/** Makes pim's theme and keymap those of Pi's components. */
export function adoptLook() {
  if (terminal.palette) useTheme(themeOf(terminal.palette));
  const spell = (/** @type {string} */ key) => key.replace(/\besc$/, "escape").replace(/page(.)/, (_, first) => `page${first.toUpperCase()}`);
  const ours = Object.entries(terminal.keys).map(([id, keys]) => [id, { defaultKeys: keys.map(spell) }]);
  const manager = new tui.KeybindingsManager({ ...tui.TUI_KEYBINDINGS, ...Object.fromEntries(ours) });
  tui.setKeybindings(Object.assign(manager, { getEffectiveConfig: manager.getResolvedBindings }));
  tui.setCapabilities({ images: null, trueColor: terminal.hasTrueColor, hyperlinks: false });
}

const pty = process.env.PIM_HOST_TTY;
delete process.env.PIM_HOST_TTY;
if (pty) {
  // Opening it makes it our /dev/tty.
  closeSync(openSync(pty, "r+"));
  // These are meant for the program that has the terminal.
  for (const signal of ["SIGINT", "SIGQUIT"]) process.on(signal, () => {});
}

/** The mark travels with the output, so `process/pty.rs` knows which bytes it applies to. @param {boolean} isLent */
export function lend(isLent) {
  if (pty) writeSync(1, `\x1b]7717;${isLent ? terminal.id : ""}\x07`);
}

/** What components see as `tui.terminal`. What they write goes to the pty. @type {any} */
export const device = {
  get columns() {
    return terminal.columns;
  },
  get rows() {
    return terminal.rows;
  },
  kittyProtocolActive: false,
  write: (/** @type {string} */ data) => void writeSync(1, data),
  setTitle: (/** @type {string} */ title) => show("setTitle", { title }),
  drainInput: async () => {},
};
for (const name of "start stop moveBy hideCursor showCursor clearLine clearFromCursor clearScreen setProgress setProgramStatus".split(" ")) {
  device[name] = () => {};
}
