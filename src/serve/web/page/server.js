// The one connection to pim, which comes back by itself.
import { byId } from "./dom.js";
import { say } from "./words.js";

const PING_EVERY = 20_000;
const PATIENCE = 8000;
const LONGEST_WAIT = 5000;

const headers = { authorization: `Bearer ${localStorage.getItem("token")}` };
/** @type {Map<number, {resolve: (value: any) => void, reject: (error: Error) => void}>} */
const asked = new Map();
const news = new EventTarget();
/** @type {WebSocket | undefined} */
let socket;
let [lastId, failures, timer] = [0, 0, 0];

/** What the server said of itself. `ahead` is how far its clock is from ours. */
export const server = { version: "", edition: "", folder: "", ahead: 0, mostUploadBytes: 0, mostPromptBytes: 0 };

export const nextId = () => ++lastId;

/** @param {string} type @param {(message: any) => void} listener @param {AbortSignal} [signal] */
export function on(type, listener, signal) {
  news.addEventListener(type, (event) => listener(/** @type {CustomEvent} */ (event).detail), { signal });
}

/** Says whether it went out. @param {object} message */
export function post(message) {
  const isOpen = socket?.readyState === WebSocket.OPEN;
  if (isOpen) socket?.send(JSON.stringify(message));
  return isOpen;
}

/** @param {string} type @returns {Promise<any>} */
export function ask(type, fields = {}) {
  const id = nextId();
  if (!post({ id, type, ...fields })) return Promise.reject(new Error(say("unreachable")));
  return new Promise((resolve, reject) => asked.set(id, { resolve, reject }));
}

/** @param {string} route @param {Record<string, string>} query @param {Blob} [body] */
export async function call(route, query, body) {
  const request = fetch(`/api/${route}?${new URLSearchParams(query)}`, { method: body ? "POST" : "GET", headers, body });
  const answer = await request.catch(() => Promise.reject(new Error(say("unreachable"))));
  if (!answer.ok) throw new Error(await answer.text());
  return answer;
}

export function signOut() {
  localStorage.removeItem("token");
  location.replace(`/?sign-in${location.hash}`);
}

export function connect() {
  const token = localStorage.getItem("token");
  if (!token) return signOut();
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/socket`, ["pim", token]);
  socket.onclose = lose;
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
  later(lose, PATIENCE);
}

/** @param {() => void} step @param {number} delay */
function later(step, delay) {
  clearTimeout(timer);
  timer = setTimeout(step, delay);
}

/** @param {{type: string, id: number, value: unknown, error?: string, now: number, edition: string}} message */
function receive(message) {
  later(check, PING_EVERY);
  if (message.type === "hello") {
    // A newer pim has a newer page.
    if (server.edition && server.edition !== message.edition) location.reload();
    Object.assign(server, message, { ahead: message.now - Date.now() });
    [failures, byId("offline").hidden] = [0, true];
  }
  if (message.error) asked.get(message.id)?.reject(new Error(message.error));
  else asked.get(message.id)?.resolve(message.value);
  asked.delete(message.id);
  news.dispatchEvent(new CustomEvent(message.type, { detail: message }));
}

/** A phone that slept may hold a connection that is dead and does not know it. */
function check() {
  if (document.hidden) return;
  if (!socket) return connect();
  post({ id: nextId(), type: "ping" });
  later(lose, PATIENCE);
}

function lose() {
  if (socket) Object.assign(socket, { onclose: null, onmessage: null }).close();
  [socket, byId("offline").hidden] = [undefined, false];
  asked.forEach(({ reject }) => reject(new Error(say("cutOff"))));
  asked.clear();
  later(check, Math.min(LONGEST_WAIT, 250 * 2 ** failures++));
  // A socket does not tell why it was refused.
  fetch("/api/sign-in", { method: "POST", headers }).then(({ status }) => status === 401 && signOut(), () => {});
}

addEventListener("online", check);
addEventListener("offline", lose);
document.addEventListener("visibilitychange", check);
