// JSON lines to and from pim. `process/link.rs` is the other end, and describes the messages.

import { readSync, writeSync } from "node:fs";
import { Socket } from "node:net";
import { StringDecoder } from "node:string_decoder";

const FROM_PIM = 3;
const TO_PIM = 4;
const REPLIES = 5;

/** @typedef {{signal: AbortSignal, update: (value: unknown) => void}} Call */
/** @typedef {(params: any, call: Call) => unknown} Method */

/** @type {Record<string, Method>} */
const methods = { ping: () => null };
/** @type {Map<number, AbortController>} */
const serving = new Map();
/** @type {Map<number, {resolve: (value: any) => void, reject: (error: Error) => void}>} */
const waiting = new Map();
/** @type {Map<string, any>} */
const recent = new Map();
/** @type {Set<() => void>} */
const urgent = new Set();
let lastId = 0;
const MOST_MEBIBYTES = 256;

/** Adds methods that pim can call. @param {Record<string, Method>} more */
export function serve(more) {
  Object.assign(methods, more);
}

/** Runs `work` once: before the next message to pim, or at the end of this tick. @param {() => void} work */
export function beforeNextMessage(work) {
  urgent.add(work);
  queueMicrotask(runUrgent);
}

function runUrgent() {
  const all = [...urgent];
  urgent.clear();
  all.forEach((work) => work());
}

/** @param {unknown} error */
export function describe(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {object} message */
function send(message) {
  runUrgent();
  recent.clear();
  let bytes = Buffer.from(`${JSON.stringify(message)}\n`);
  if (bytes.length > MOST_MEBIBYTES << 20) {
    throw new Error(`A message to pim is larger than ${MOST_MEBIBYTES} MiB. Save the data in a file instead.`);
  }
  while (bytes.length > 0) bytes = bytes.subarray(writeSync(TO_PIM, bytes));
}

/** Sends a notification. @param {string} method @param {unknown} [params] */
export function tell(method, params) {
  send({ method, params });
}

/** @param {string} method @param {unknown} [params] @param {AbortSignal} [signal] @returns {Promise<any>} */
export function ask(method, params, signal) {
  const id = ++lastId;
  const cancel = () => send({ cancel: id });
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    send({ id, method, params });
    waiting.set(id, { resolve, reject });
    signal?.addEventListener("abort", cancel);
  }).finally(() => signal?.removeEventListener("abort", cancel));
}

const chunk = Buffer.alloc(1 << 16);

/** Blocks until pim has answered, for Pi's synchronous API. @param {string} method @param {unknown} [params] */
export function askNow(method, params) {
  send({ method, params, blocking: true });
  const parts = [];
  while (parts.at(-1)?.at(-1) !== 0x0a) {
    const count = readSync(REPLIES, chunk);
    if (count === 0) process.exit();
    parts.push(Buffer.from(chunk.subarray(0, count)));
  }
  const { result, error } = JSON.parse(Buffer.concat(parts).toString());
  if (error !== undefined) throw new Error(error);
  return result;
}

/** `askNow`, but the answer is kept until the next message or tick. @param {string} method @param {unknown} [params] */
export function lookUp(method, params) {
  if (!recent.has(method)) {
    recent.set(method, askNow(method, params));
    queueMicrotask(() => recent.clear());
  }
  return recent.get(method);
}

/** @param {{id?: number, method: string, params: unknown}} request */
async function answer({ id, method, params }) {
  const controller = new AbortController();
  if (id) serving.set(id, controller);
  try {
    const update = (/** @type {unknown} */ update) => void (id && serving.has(id) && send({ id, update }));
    const result = await methods[method](params, { signal: controller.signal, update });
    if (id) send({ id, result });
  } catch (error) {
    if (id) send({ id, error: describe(error) });
    else throw error;
  } finally {
    if (id) serving.delete(id);
  }
}

/** @param {any} message */
function receive(message) {
  recent.clear();
  if (message.method) return void answer(message);
  if (message.cancel) return serving.get(message.cancel)?.abort();
  const call = waiting.get(message.id);
  waiting.delete(message.id);
  if (message.error === undefined) call?.resolve(message.result);
  else call?.reject(new Error(message.error));
}

/** Serves pim until it closes the pipe. */
export async function listen() {
  const bun = /** @type {any} */ (globalThis).Bun;
  const input = bun ? bun.file(FROM_PIM).stream() : new Socket({ fd: FROM_PIM, readable: true, writable: false });
  const decoder = new StringDecoder();
  let rest = "";
  for await (const bytes of input) {
    const lines = decoder.write(bytes).split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    lines.forEach((line) => receive(JSON.parse(line)));
  }
}
