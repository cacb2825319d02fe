// In Pi, what an extension changes in `process.env` reaches the agent's commands. This passes it on to pim's.

import { syncBuiltinESMExports } from "node:module";
import { delimiter } from "node:path";

import { beforeNextMessage, tell } from "./rpc.mjs";

/** `null` for a variable that was deleted. @type {Record<string, string | null>} */
const changes = {};

export function tellEnvironment() {
  tell("environment", changes);
}

export function followEnvironment() {
  const real = process.env;
  // pim puts its stand-in for `pi` first, which works only in this process's environment.
  const ownFolder = real.PATH?.split(delimiter)[0];
  const withoutOwn = (/** @type {string} */ path) => path.split(delimiter).filter((folder) => folder !== ownFolder).join(delimiter);
  const note = (/** @type {string | symbol} */ name) => {
    if (typeof name === "symbol") return true;
    const value = real[name];
    changes[name] = value === undefined ? null : name === "PATH" ? withoutOwn(value) : String(value);
    beforeNextMessage(tellEnvironment);
    return true;
  };
  process.env = new Proxy(real, {
    set: (_, name, value) => Reflect.set(real, name, value) && note(name),
    deleteProperty: (_, name) => Reflect.deleteProperty(real, name) && note(name),
  });
  syncBuiltinESMExports();
}
