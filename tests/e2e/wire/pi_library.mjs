// Puts requests to Pi's model library, as the oracle for pim's.
//
//   node pi_library.mjs DIST         prints its catalogue, one model a line
//   node pi_library.mjs DIST CASES   sends each case in that file, and prints its reply and deltas
// @ts-check

import { readFileSync } from "node:fs";
import { zstdDecompressSync } from "node:zlib";

/**
 * @typedef {object} Case
 * @property {{ api: string }} model
 * @property {object} context
 * @property {{ sessionId?: string }} options
 */

const [dist, casesFile] = process.argv.slice(2);

/**
 * The scripted server does not read zstd, which Pi uses for the Codex backend.
 * @param {string | URL} url
 * @param {RequestInit} init
 * @returns {Promise<Response>}
 */
function fetchUncompressed(url, init) {
  const headers = new Headers(init.headers);
  const packed = headers.get("content-encoding") === "zstd";
  return fetch(url, { ...init, body: packed ? zstdDecompressSync(/** @type {Uint8Array} */ (init.body)) : init.body });
}

/** @param {Case} oneCase */
async function send({ model, context, options }) {
  const { streamSimple } = await import(`${dist}/api/${model.api}.js`);
  const { normalizeContext } = await import(`${dist}/utils/transcript.js`);
  const { getOpenCodeSessionHeaders } = await import(`${dist}/utils/identity.js`);
  const headers = getOpenCodeSessionHeaders(model, options.sessionId);
  const stream = streamSimple(model, normalizeContext(context), {
    ...options,
    headers,
    transport: "sse",
    fetch: fetchUncompressed,
  });
  const deltas = [];
  for await (const { partial, ...event } of stream) {
    if ("contentIndex" in event) deltas.push(event);
  }
  console.log(JSON.stringify({ message: await stream.result(), deltas }));
}

if (casesFile) {
  for (const oneCase of JSON.parse(readFileSync(casesFile, "utf8"))) await send(oneCase);
} else {
  const { getBuiltinModels, getBuiltinProviders } = await import(`${dist}/providers/all.js`);
  for (const model of getBuiltinProviders().flatMap(getBuiltinModels)) console.log(JSON.stringify(model));
}
