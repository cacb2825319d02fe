// Clients that speak the page's protocol: one that reads, and one that has stopped reading.
import { once } from "node:events";
import { connect } from "node:net";

/** @param {string} html */
const numbersIn = (html) => [...html.matchAll(/w(\d+)w/g)].map((match) => Number(match[1]));

export class Client {
  session = "";
  updates = 0;
  /** The words of the last reply, as it came whole. @type {number[]} */
  final = [];
  #settled = "";
  #tail = "";
  #ended = () => {};
  #socket;

  /** @param {WebSocket} socket */
  constructor(socket) {
    this.#socket = socket;
  }

  /** Follows a new session. @param {import("./rig.mjs").Server} server */
  static async open({ port, token }) {
    const socket = new WebSocket(`ws://127.0.0.1:${port}/api/socket`, ["pim", token]);
    const client = new Client(socket);
    socket.onopen = () => socket.send(JSON.stringify({ id: 1, type: "start" }));
    socket.onmessage = ({ data }) => data.startsWith('{"type":"sessions"') || client.#receive(JSON.parse(data));
    await new Promise((resolve) => (client.#ended = () => resolve(null)));
    return client;
  }

  /** The words that the page had when the reply stopped streaming. */
  get streamed() {
    return numbersIn(this.#settled + this.#tail);
  }

  /** Waits until the run has ended. @param {string} text */
  run(text) {
    this.#socket.send(JSON.stringify({ id: 2, type: "send", session: this.session, text, attachments: [], delivery: "steer" }));
    return new Promise((resolve) => (this.#ended = () => resolve(null)));
  }

  /** @param {any} message */
  #receive({ id, value, error, update }) {
    if (error) throw new Error(error);
    if (id === 1) this.#socket.send(JSON.stringify({ type: "follow", view: 1, session: (this.session = value) }));
    if (!update) return;
    this.updates++;
    if (update.whole) this.#ended();
    for (const { html, growth } of update.blocks) {
      if (growth) [this.#settled, this.#tail] = [this.#settled + growth.settled, this.#tail.slice(0, growth.kept) + growth.added];
      else if (html.startsWith('<div class="reply"')) this.final = numbersIn(html.split("data-markdown")[0]);
      else if (html.includes("run-end")) this.#ended();
    }
  }
}

/**
 * Follows `sessions` and reads nothing. Gives a function that reads on until `ending` has come for `count` of them.
 * @param {import("./rig.mjs").Server} server @param {string[]} sessions
 */
export async function stall({ port, token }, sessions) {
  const socket = connect(port, "127.0.0.1");
  socket.write(
    `GET /api/socket HTTP/1.1\r\nHost: 127.0.0.1:${port}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n` +
      `Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: MDEyMzQ1Njc4OWFiY2RlZg==\r\nSec-WebSocket-Protocol: pim, ${token}\r\n\r\n`,
  );
  await once(socket, "readable");
  sessions.forEach((session, view) => {
    const text = Buffer.from(JSON.stringify({ type: "follow", view, session }));
    // A short text frame, with a mask of zeros.
    socket.write(Buffer.concat([Buffer.from([0x81, 0x80 + text.length, 0, 0, 0, 0]), text]));
  });
  return async (/** @type {string} */ ending, /** @type {number} */ count) => {
    let received = "";
    for await (const chunk of socket) {
      received += chunk.toString("latin1");
      // A whole reply has each word twice: rendered, and as Markdown to copy.
      if (received.split(ending).length > 2 * count) return received.length;
    }
    throw new Error("The stalled client was dropped.");
  };
}
