// Names the extension behind whatever goes wrong.

import { dirname } from "node:path";
import { format, stripVTControlCharacters } from "node:util";

import { current } from "./current.mjs";
import { describe, tell } from "./rpc.mjs";

let lastRun = "";

/** pim is told beforehand, since an extension that blocks or crashes leaves no chance later. @param {string} path */
export function enter(path) {
  if (path !== lastRun) tell("running", (lastRun = path));
}

/** The extension nearest the top of a stack, else the one that ran last. @param {unknown} error */
function culprit(error) {
  const paths = (current.extensions ?? []).map((extension) => extension.path);
  const alone = paths.filter((path) => paths.filter((other) => other.startsWith(`${dirname(path)}/`)).length === 1);
  for (const line of (error instanceof Error && error.stack?.split("\n")) || []) {
    const found = paths.find((path) => line.includes(path)) ?? alone.find((path) => line.includes(`${dirname(path)}/`));
    if (found) return found;
  }
  return lastRun;
}

/** @param {{extensionPath: string, event: string, error: string}} fault */
export function report({ extensionPath, event, error }) {
  tell("fault", { extensionPath, event, error });
}

/** @param {string} event @param {string} [path] @returns {(error: unknown) => void} */
export function reporter(event, path) {
  return (error) => report({ extensionPath: path ?? culprit(error), event, error: describe(error) });
}

process.on("uncaughtException", reporter("uncaught exception"));
process.on("unhandledRejection", reporter("unhandled rejection"));
process.emitWarning = () => {};

const exit = process.exit;
process.exit = (code) => {
  try {
    enter(culprit(new Error()));
  } catch {
    // pim has gone.
  }
  return exit(code);
};

const printers = new Set();

/** @param {string} printed */
function notePrint(printed) {
  const text = stripVTControlCharacters(printed.split("\x1b]")[0]).trim();
  const path = text && culprit(new Error());
  if (path && !printers.has(path)) {
    printers.add(path);
    tell("printed", { path, text: text.slice(0, 200) });
  }
}

/** @param {any} object @param {string} method @param {(...args: any[]) => string} text */
function overhear(object, method, text) {
  const original = object[method];
  object[method] = (/** @type {any[]} */ ...args) => (notePrint(text(...args)), original.apply(object, args));
}

for (const stream of [process.stdout, process.stderr]) overhear(stream, "write", String);
// Bun's console does not go through those streams.
for (const method of ["log", "info", "warn", "error"]) overhear(console, method, format);
