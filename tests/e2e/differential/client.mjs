// Drives an agent with Pi's own RpcClient, calling each of its commands.
// usage: node client.mjs PI_PACKAGE LAUNCHER

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import process from "node:process";

const [piPackage, cliPath] = process.argv.slice(2);
const { RpcClient } = await import(`${piPackage}/dist/modes/rpc/rpc-client.js`);
const client = new RpcClient({ cliPath, provider: "mock", model: "mock-model" });
await client.start();

const events = await client.promptAndWait("first ".repeat(500));
assert.equal(events.find((event) => event.type === "tool_execution_end").isError, false);
assert.equal(await client.getLastAssistantText(), "Hello.");
await client.promptAndWait("second ".repeat(500));
assert.equal((await client.getMessages()).length, 6);
assert.equal((await client.getSessionStats()).toolCalls, 1);

await client.setSteeringMode("all");
await client.setFollowUpMode("all");
await client.setAutoCompaction(false);
await client.setAutoRetry(false);
await client.setSessionName("Driven");
await client.setModel("mock", "mock-model");
await client.setThinkingLevel("high");
const state = await client.getState();
assert.deepEqual(
  [state.steeringMode, state.followUpMode, state.autoCompactionEnabled, state.sessionName, state.thinkingLevel],
  ["all", "all", false, "Driven", "high"],
);
assert.equal((await client.getAvailableModels()).length, 1);
assert.equal((await client.getAvailableThinkingLevels()).length, 5);
assert.deepEqual(await client.cycleThinkingLevel(), { level: "off" });
assert.equal(await client.cycleModel(), null);
assert.deepEqual(await client.getCommands(), []);

await client.steer("a");
await client.followUp("b");
assert.deepEqual(await client.clearQueue(), { steering: ["a"], followUp: ["b"] });
await Promise.all([client.abort(), client.abortRetry(), client.abortBash()]);
assert.equal((await client.bash("echo hi")).output, "hi\n");
assert.ok(existsSync((await client.exportHtml()).path));
assert.match((await client.compact()).summary, /Hello\./);
assert.equal((await client.getEntries()).entries.at(-1).type, "compaction");
assert.equal((await client.getTree()).tree.length, 1);

const prompts = await client.getForkMessages();
assert.match((await client.fork(prompts[1].entryId)).text, /^second/);
await client.clone();
assert.equal((await client.getMessages()).length, 4);
await client.newSession();
assert.deepEqual(await client.getMessages(), []);
await client.switchSession(state.sessionFile);
assert.equal((await client.getState()).sessionId, state.sessionId);

await client.stop();
process.stdout.write("driven\n");
