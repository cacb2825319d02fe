// Puts pim's safety gate before the calls of Pi's engine: in the host, and in each Node process that it starts.

import { ChildProcess, execFile } from "node:child_process";
import nodeModule from "node:module";

/** Fails with the reason if the call must not run. @typedef {(call: object, signal?: AbortSignal) => Promise<unknown>} Judge */

const SESSION_FILE = "/dist/core/agent-session.js";

/** @type {Judge} */
let judge;

/** The gate comes after the session's own handlers, which may change the call. @param {any} AgentSession */
export function guard({ prototype }) {
  const askHandlers = prototype._beforeToolCall;
  // Another version of Pi may lack it.
  if (!askHandlers) return;
  prototype._beforeToolCall = async function (/** @type {any} */ call, /** @type {unknown} */ parent) {
    const verdict = await askHandlers.call(this, call, parent);
    if (verdict?.block) return verdict;
    const judged = judge({ name: call.toolCall.name, arguments: call.args, cwd: this._cwd }, this.agent.signal);
    return judged.then(() => verdict, (error) => ({ block: true, reason: error.message }));
  };
}

/** Extensions may import Pi's separate files, which are a second copy of the engine. */
function guardImports() {
  nodeModule.registerHooks({
    resolve(specifier, context, next) {
      const found = next(specifier, context);
      if (!found.url.endsWith(SESSION_FILE) || context.parentURL?.startsWith("data:")) return found;
      const [real, ours] = [found.url, import.meta.url].map((url) => JSON.stringify(url));
      const source = `import { AgentSession } from ${real}; import { guard } from ${ours}; guard(AgentSession); export * from ${real};`;
      return { url: `data:text/javascript,${encodeURIComponent(source)}` };
    },
  });
}

/** Has each start of this same Node load this file first. @param {() => string} safety */
function guardProcesses(safety) {
  const prototype = /** @type {any} */ (ChildProcess.prototype);
  const spawn = prototype.spawn;
  prototype.spawn = function (/** @type {{file: string, args: string[]}} */ options) {
    if (options.file === process.execPath) {
      const url = new URL(import.meta.url);
      url.search = String(new URLSearchParams({ pim, safety: safety() }));
      options.args.splice(1, 0, `--import=${url}`);
    }
    return spawn.call(this, options);
  };
}

/** @param {Judge} given @param {() => string} safety The mode for a process that starts now. */
export function guardAll(given, safety) {
  judge = given;
  // Bun has no such hooks.
  if (!("registerHooks" in nodeModule)) return;
  guardImports();
  guardProcesses(safety);
}

/** Another process may outlive the session, so it asks a pim of its own. @param {string} safety @returns {Judge} */
function judgeApart(safety) {
  return (call, signal) =>
    new Promise((resolve, reject) => {
      const asked = execFile(pim, ["--judge-call", safety], { signal }, (error, _, reason) =>
        error ? reject(new Error(reason.trim() || error.message)) : resolve(null),
      );
      asked.stdin?.on("error", reject).end(JSON.stringify(call));
    });
}

const given = new URL(import.meta.url).searchParams;
const pim = given.get("pim") ?? process.env.PIM_BINARY ?? "pim";
const inherited = given.get("safety");
if (inherited) guardAll(judgeApart(inherited), () => inherited);
