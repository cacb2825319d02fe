// Pi's library. These are the very modules that extensions import, so that both see the same state.

import { readdirSync } from "node:fs";
import { enableCompileCache } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [folder, build] = process.argv.splice(2);
enableCompileCache?.();

function modulesFile() {
  if (build === "unbundled") return join(folder, "dist/core/extensions/virtual-modules.js");
  const chunks = join(folder, "dist/bundle/chunks");
  return join(chunks, readdirSync(chunks).find((name) => name.startsWith("virtual-modules")) ?? "virtual-modules.js");
}

/** By the name that an extension would import. @type {Record<string, any>} */
const modules = (await import(pathToFileURL(modulesFile()).href)).VIRTUAL_MODULES;

/** @type {typeof import("@earendil-works/pi-coding-agent")} */
export const pi = modules["@earendil-works/pi-coding-agent"];
/** @type {typeof import("@earendil-works/pi-ai")} */
export const ai = modules["@earendil-works/pi-ai"];
/** @type {typeof import("@earendil-works/pi-tui")} */
export const tui = modules["@earendil-works/pi-tui"];

/** One of Pi's unbundled files, by its path under `dist`. @param {string} file */
export const separate = (file) => import(pathToFileURL(join(folder, "dist", file)).href);
