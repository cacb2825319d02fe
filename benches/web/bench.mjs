// Measures `pim serve` on Linux, against a model on loopback. Fails if a target is missed.
//
//   node benches/web/bench.mjs target/release/pim [sessions]
//
// It needs Node 22, and the Chromium and Playwright that tests/parts/install.sh installs.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, stall } from "./client.mjs";
import { FLOOD, WORDS, serve, startModel, writeLongSession } from "./rig.mjs";

const [binary, sessions] = [resolve(process.argv[2]), Number(process.argv[3] ?? 100)];
const model = await startModel();

/** @param {string} what @param {number} value @param {string} unit @param {number} [limit] */
function report(what, value, unit, limit = Infinity) {
  const verdict = limit === Infinity ? "" : ` (${value < limit ? "under" : "NOT under"} ${limit})`;
  console.log(`${what}: ${value.toFixed(1)} ${unit}${verdict}`);
  if (!(value < limit)) process.exitCode = 1;
}

/** @param {number} pid @param {string} field */
const megabytes = (pid, field) => parseInt(readFileSync(`/proc/${pid}/status`, "utf8").split(`${field}:`)[1]) / 1024;

/** In milliseconds, of the threads that are alive. @param {number} pid */
function threadTimes(pid) {
  const time = (/** @type {string} */ id) => parseInt(readFileSync(`/proc/${pid}/task/${id}/schedstat`, "utf8")) / 1e6;
  return readdirSync(`/proc/${pid}/task`).reduce((sum, id) => sum + time(id), 0);
}

/** @param {number} pid */
function cpuSeconds(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

async function idle() {
  const server = await serve(binary, model);
  // By then the threads that did the first work have ended.
  await sleep(12_000);
  const before = threadTimes(server.pid);
  await sleep(5000);
  report("Idle, CPU in 5 s", threadTimes(server.pid) - before, "ms", 0.1);
  report("Idle, memory", megabytes(server.pid, "VmRSS"), "MB", 20);
  await server.stop();
}

async function streaming() {
  const server = await serve(binary, model);
  const clients = await Promise.all(Array.from({ length: sessions }, () => Client.open(server)));
  const flooded = await Client.open(server);
  const resume = await stall(server, [flooded.session, ...clients.slice(0, 7).map((client) => client.session)]);
  // More than the system will buffer, so that the server really cannot write to the stalled client.
  for (let turn = 0; turn < 4; turn++) await flooded.run(FLOOD);

  const [started, cpu] = [performance.now(), cpuSeconds(server.pid)];
  await Promise.all(clients.map((client) => client.run("Stream")));
  report(`${sessions} sessions of ${WORDS} deltas each, to ${sessions} clients`, (performance.now() - started) / 1000, "s");
  report("  the server's CPU", cpuSeconds(server.pid) - cpu, "s");
  report("  its peak memory", megabytes(server.pid, "VmHWM"), "MB", 200);
  report("  updates for each client", clients.reduce((sum, client) => sum + client.updates, 0) / sessions, "on average");
  for (const client of clients) {
    // Each word carries its number, so a gap or a repeat shows, both in what streamed and in the final block.
    assert.ok(client.streamed.length > 0 && client.streamed.every((number, index) => number === index));
    assert.deepEqual(client.final, [...Array(WORDS).keys()]);
  }
  const afterStall = await resume(`w${WORDS - 1}w`, Math.min(7, sessions));
  console.log(`  no word lost or repeated; the stalled client then read ${(afterStall / 2 ** 20).toFixed(1)} MB and caught up`);
  await server.stop();
}

async function opening() {
  const parts = process.env.PIM_TEST_PARTS ?? `${homedir()}/.cache/pim-tests`;
  const { chromium } = createRequire(`${parts}/browser/`)("playwright-core");
  const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  const browser = await chromium.launch({ executablePath: "/usr/bin/chromium", args });
  const page = await browser.newPage();
  await page.addInitScript(`window.painted = new Promise((resolve) => {
    const look = () => document.querySelector(".blocks")?.textContent.includes("Message 4999") &&
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    new MutationObserver(look).observe(document, { childList: true, subtree: true });
  })`);
  const times = [];
  for (let run = 0; run < 5; run++) {
    // A new server each time, which has neither read the session nor highlighted anything.
    const server = await serve(binary, model);
    await page.goto(`${server.origin}/?token=${server.token}`, { waitUntil: "commit" });
    await page.locator("#welcome").waitFor();
    await page.goto("about:blank");
    await page.goto(`${server.origin}/#${writeLongSession(server.home)}`);
    times.push(await page.evaluate("window.painted"));
    await page.goto("about:blank");
    await server.stop();
  }
  await browser.close();
  report("A 5,000-message session, from navigation to paint, median of 5", times.sort((a, b) => a - b)[2], "ms", 500);
}

await idle();
await streaming();
await opening();
process.exit();
