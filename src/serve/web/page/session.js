// The session on show, and what its status is made of.
import { ask } from "./server.js";

/**
 * @typedef {{provider: string, id: string, window: number, size: string, efforts: string[]}} Model
 * @typedef {{text: string, status: "pending" | "in_progress" | "completed" | "abandoned", notes: string[]}} Step
 * @typedef {{phases: {name: string, steps: Step[]}[]}} Round
 * @typedef {{type: "confirm"} | {type: "approve", always: string | null} | {type: "select", options: string[]}
 *   | {type: "input", placeholder: string, secret: boolean} | {type: "editor", prefill: string}} Form
 * @typedef {{id: string, title: string, detail: string, html: string, form: Form}} Question
 *
 * @typedef {object} Status
 * @property {string | null} name
 * @property {string} folder
 * @property {Model | null} model
 * @property {string} effort
 * @property {boolean} running
 * @property {{word: import("./words.js").Word, call: string} | null} activity
 * @property {number | null} since
 * @property {{due: number, attempt: number, attempts: number, reason: string} | null} retry
 * @property {{steering: string[], followUp: string[]}} queued
 * @property {string[]} dropped
 * @property {number | null} contextTokens
 * @property {number} cost
 * @property {{name: string, description: string, enabled: boolean}[]} features
 * @property {string[]} statuses
 * @property {string} safety
 * @property {string | null} limits
 * @property {{edition: number, text: string} | null} offer
 * @property {{rounds: Round[]} | null} plan
 * @property {Question | null} question
 * @property {string | null} successor
 * @property {boolean} hasEarlier
 * @property {boolean} isEmpty
 */

/** @type {{key: string, status?: Status}} */
export const session = { key: "" };
/** @type {((status: Status) => void)[]} */
const watchers = [];

/**
 * Draws a part of the status each time that part changes.
 * @template Part
 * @param {(status: Status) => Part} pick
 * @param {(part: Part) => unknown} draw
 */
export function watch(pick, draw) {
  let last = "";
  watchers.push((status) => {
    const now = session.key + JSON.stringify(pick(status));
    if (now !== last) draw(pick(status));
    last = now;
  });
}

/** @param {Status} status */
export function setStatus(status) {
  session.status = status;
  watchers.forEach((watcher) => watcher(status));
}

/** @param {string} type */
export const askSession = (type, fields = {}) => ask(type, { session: session.key, ...fields });

/** Sends one of the engine's own commands. @param {string} type */
export const tell = (type, fields = {}) => askSession("tell", { command: { type, ...fields } });

/** @param {string} key */
export const go = (key) => location.assign(`#${key}`);
