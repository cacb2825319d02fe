// A model on loopback, and `pim serve` in a scratch home.
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/** A reply has this many deltas, at 50 a second. */
export const WORDS = 1000;
/** The prompt that draws one very large reply instead. */
export const FLOOD = "Flood";

/** Paragraphs, a list and highlighted code, in turn. @param {number} number */
function word(number) {
  const [at, own] = [number % 100, `w${number}w`];
  if (at >= 80) return `${at === 80 ? "\n\n```python\n" : ""}${own} = f(1)\n${at === 99 ? "```\n\n" : ""}`;
  return `${at >= 60 && at % 5 === 0 ? "\n- " : at === 30 ? "\n\n" : ""}${own} `;
}

/** Gives its base URL. */
export async function startModel() {
  const server = createServer(async (request, response) => {
    const send = (/** @type {object} */ choice) => response.write(`data: ${JSON.stringify({ choices: [choice] })}\n\n`);
    const isFlood = (await text(request)).includes(FLOOD);
    response.writeHead(200, { "content-type": "text/event-stream" });
    if (isFlood) send({ delta: { content: '"'.repeat(200_000) } });
    for (let number = 0; number < WORDS && !isFlood; number++) {
      send({ delta: { content: word(number) } });
      await sleep(20);
    }
    send({ delta: {}, finish_reason: "stop" });
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}/v1`;
}

/** @typedef {Awaited<ReturnType<typeof serve>>} Server */

/** @param {string} binary @param {string} baseUrl */
export async function serve(binary, baseUrl) {
  const home = mkdtempSync(`${tmpdir()}/pim-bench-`);
  ["project", ".pi/agent/sessions/long"].forEach((folder) => mkdirSync(`${home}/${folder}`, { recursive: true }));
  const mock = { baseUrl, api: "openai-completions", apiKey: "none", models: [{ id: "mock", contextWindow: 10_000_000 }] };
  writeFileSync(`${home}/.pi/agent/models.json`, JSON.stringify({ providers: { mock } }));
  writeFileSync(`${home}/.pi/agent/settings.json`, JSON.stringify({ defaultProvider: "mock", defaultModel: "mock" }));
  const env = { HOME: home, PATH: process.env.PATH, PI_OFFLINE: "1", PIM_NO_LOCAL_SCAN: "1" };
  const child = spawn(binary, ["serve", "--port", "0"], { cwd: `${home}/project`, env, stdio: ["ignore", "pipe", "inherit"] });
  process.on("exit", () => child.kill());
  const port = Number(/:(\d+)/.exec(String(await once(child.stdout, "data")))?.[1]);
  const token = readFileSync(`${home}/.pim/web/token`, "utf8").trim();
  const stop = async () => {
    child.kill();
    await once(child, "exit");
    rmSync(home, { recursive: true });
  };
  return { home, port, token, stop, origin: `http://127.0.0.1:${port}`, pid: child.pid ?? 0 };
}

/** Prompts, calls, results and replies with code, 5,000 in all. Gives the page's name for it. @param {string} home */
export function writeLongSession(home) {
  const [timestamp, code] = ["2026-01-02T03:04:05.000Z", 'let count = input.split("token").count();\n'];
  const said = (/** @type {string} */ text) => [{ type: "text", text }];
  const reply = { role: "assistant", api: "openai-completions", provider: "mock", model: "mock", usage: {} };
  const entries = Array.from({ length: 5000 }, (_, number) => {
    const call = { type: "toolCall", id: `call${number}`, name: "read", arguments: { path: "src/lib.rs" } };
    const prose = `Message ${number}. ${"It counts the **tokens** in `input`. ".repeat(8)}`;
    const message = [
      { role: "user", content: said(`Message ${number}: what does this do?`) },
      { ...reply, stopReason: "toolUse", content: [call] },
      { role: "toolResult", toolCallId: `call${number - 1}`, toolName: "read", content: said(code.repeat(60)) },
      { ...reply, stopReason: "stop", content: said(`${prose}\n\n\`\`\`rust\n${code.repeat(10)}\`\`\``) },
    ][number % 4];
    const parentId = number ? `e${number - 1}` : null;
    return { type: "message", id: `e${number}`, parentId, timestamp, message: { ...message, timestamp: 0 } };
  });
  const header = { type: "session", version: 3, id: "long", timestamp, cwd: `${home}/project` };
  const lines = [header, ...entries].map((line) => `${JSON.stringify(line)}\n`);
  writeFileSync(`${home}/.pi/agent/sessions/long/long.jsonl`, lines.join(""));
  return createHash("sha256").update("long.jsonl" + "long").digest("hex").slice(0, 16);
}
