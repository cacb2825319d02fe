// `ctx.ui`, as far as it needs no screen. What is not here does nothing, as in Pi's RPC mode.

import { stripVTControlCharacters } from "node:util";

import { current } from "./current.mjs";
import { ask, tell } from "./rpc.mjs";

/** @typedef {import("@earendil-works/pi-coding-agent").ExtensionUIContext} Ui */

/** Sends `Event::Extension` to the front ends. @param {string} method @param {object} params */
export function show(method, params) {
  tell("show", { method, params });
}

/** Programs get text as it was written; people get it without its colours. @param {unknown} text */
const plain = (text) => (current.isForProgram ? String(text) : stripVTControlCharacters(String(text)));

/** @param {string} title @param {object} form @param {{signal?: AbortSignal, timeout?: number}} [options] */
function question(title, form, { signal, timeout } = {}, detail = "") {
  const timeoutMs = timeout ? Math.ceil(timeout) : undefined;
  return ask("question", { title: plain(title), detail: plain(detail), form, timeoutMs }, signal).catch(() => ({}));
}

/** @param {Ui} idle The context that Pi gives where there is no UI. @returns {Ui} */
export function createUi(idle) {
  return {
    ...idle,
    select: async (title, options, more) =>
      options[(await question(title, { type: "select", options: options.map(plain) }, more)).index],
    confirm: async (title, message, more) => (await question(title, { type: "confirm" }, more, message)).type === "yes",
    input: async (title, placeholder = "", more) =>
      (await question(title, { type: "input", placeholder, secret: false }, more)).text,
    editor: async (title, prefill = "") => (await question(title, { type: "editor", prefill })).text,

    notify(message, notifyType) {
      if (current.isForProgram) return show("notify", { message, notifyType });
      tell("notify", { text: plain(message), level: notifyType === "error" || notifyType === "warning" ? notifyType : "info" });
    },
    setStatus(statusKey, statusText) {
      show("setStatus", { statusKey, statusText });
      tell("status", { key: String(statusKey), text: statusText ? stripVTControlCharacters(statusText) : null });
    },
    setWidget(widgetKey, /** @type {unknown} */ widgetLines, { placement: widgetPlacement } = {}) {
      if (typeof widgetLines !== "function") show("setWidget", { widgetKey, widgetLines, widgetPlacement });
    },
    setTitle: (title) => show("setTitle", { title }),
    setEditorText: (text) => show("set_editor_text", { text }),
    pasteToEditor: (text) => show("set_editor_text", { text }),
  };
}
