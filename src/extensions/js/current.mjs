// The session that the host serves. `session.mjs` replaces it on a reload or a switch.

/**
 * @typedef {object} Current
 * @property {import("@earendil-works/pi-coding-agent").ExtensionRunner} runner
 * @property {import("@earendil-works/pi-coding-agent").Extension[]} extensions
 * @property {import("@earendil-works/pi-coding-agent").SessionManager} mirror
 * @property {import("@earendil-works/pi-coding-agent").ModelRuntime} models
 * @property {import("@earendil-works/pi-coding-agent").SettingsManager} settings
 * @property {"tui" | "rpc" | "json" | "print"} mode
 * @property {boolean} isForProgram Whether the front end is RPC mode itself. The web page and Telegram are "rpc" too.
 * @property {any} model What `model_select` last told of.
 * @property {any} thinkingLevel What `thinking_level_select` last told of.
 * @property {any[]} nextTurn Messages that wait for the next prompt.
 * @property {any} [trigger] The message that is starting a run.
 * @property {Run} [run]
 */

/**
 * @typedef {object} Run
 * @property {AbortController} controller
 * @property {number} turnIndex
 * @property {string} outcome
 * @property {Set<string>} terminating The calls that asked for the run to end.
 * @property {string} [systemPrompt]
 */

export const current = /** @type {Current} */ ({});
