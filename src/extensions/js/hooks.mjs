// The events whose handlers have a say. Each method here answers one of pim's hooks, in `hooks.rs`.

import { runCommand, sending, sentTexts, state } from "./actions.mjs";
import { current } from "./current.mjs";
import { drained, noteLeaving } from "./events.mjs";
import { ai, pi } from "./pi.mjs";
import { beforeAgentStart } from "./prompt.mjs";
import { askNow, serve } from "./rpc.mjs";

/** Waits for the handlers so far, and until pim has the prompts that they sent. */
async function settle() {
  await drained();
  await Promise.allSettled(sending.keys());
}

/** Emits `turn_end` or `agent_before_settle`, whose handlers may add entries and ask for another turn. @param {any} event */
async function boundary(event) {
  const { runner, mirror } = current;
  if (!runner.hasHandlers(event.type)) return;
  // Few handlers read these, and they take time in a long session.
  const context = {
    pendingMessages: [],
    get contextEntries() {
      return mirror.buildSessionProjection().entries;
    },
    get contextMessages() {
      return mirror.buildSessionProjection().messages;
    },
    get llmMessages() {
      return pi.convertToLlm(this.contextMessages);
    },
    get canContinue() {
      return this.llmMessages.at(-1)?.role !== "assistant";
    },
  };
  const result = await runner.emitBoundary({ ...event, outcome: current.run?.outcome }, () => context);
  for (const draft of result.entries) {
    if (draft.type === "custom_message") {
      askNow("inform", { message: { ...draft, timestamp: Date.now() }, wake: result.continue ? "steer" : null });
    } else if (draft.type === "compaction") {
      askNow("store", { ...draft, firstKeptEntryId: draft.firstKeptEntryId ?? "", fromHook: true });
    } else if (draft.type === "context_edit") mirror.appendContextEdit(draft.targetId, draft.replacement);
    else askNow("store", draft);
  }
}

/** The ids of the newest reply and its results. */
function turnEntries() {
  const toolResults = [];
  let entry = current.mirror.getLeafEntry();
  for (; entry; entry = entry.parentId ? current.mirror.getEntry(entry.parentId) : undefined) {
    if (entry.type === "message" && entry.message.role === "assistant") break;
    if (entry.type === "message" && entry.message.role === "toolResult") toolResults.unshift(entry);
  }
  return {
    messageEntryId: entry?.id,
    toolResultEntryIds: toolResults.map(({ id }) => id),
    toolResults: toolResults.map(({ message }) => message),
  };
}

serve({
  settle: () => settle().then(() => true),

  has_sent: ({ content }) => sentTexts.includes(content[0]?.text),

  async command({ name, rest }) {
    if (!state().running) await drained();
    await runCommand(name, rest);
  },

  async input({ input: { text, images }, queuedAs }) {
    const isOwn = [...sending.values()].includes(text);
    if (!isOwn && !queuedAs) await drained();
    const source = isOwn ? "extension" : current.isForProgram ? "rpc" : "interactive";
    const result = await current.runner.emitInput(text, images.length ? images : undefined, source, queuedAs ?? undefined);
    if (result.action === "handled") return null;
    return result.action === "transform" ? { text: result.text, images: result.images ?? images } : { text, images };
  },

  async before_run({ prompt }) {
    await drained();
    const message = current.trigger ?? { role: "custom", customType: "pim", content: "", display: false };
    current.trigger = undefined;
    /** @type {import("./current.mjs").Run} */
    const run = { controller: new AbortController(), turnIndex: 0, outcome: "completed", terminating: new Set() };
    current.run = run;
    const trigger = prompt
      ? { messageType: "user", prompt: prompt.text, images: prompt.images.length ? prompt.images : undefined }
      : { messageType: "custom", message };
    const changes = current.runner.hasHandlers("before_agent_start") ? await beforeAgentStart(trigger) : undefined;
    run.systemPrompt = changes?.systemPrompt;
    if (changes?.tools) askNow("select_tools", changes.tools);
    for (const message of [...current.nextTurn.splice(0), ...(changes?.messages ?? [])]) {
      askNow("inform", { message: { ...message, display: Boolean(message.display), timestamp: Date.now() } });
    }
    return run.systemPrompt;
  },

  abort_run: () => current.run?.controller.abort(),

  /** Gives only what changed. */
  async context({ system, tools, messages }) {
    await drained();
    const head = { role: "system", content: system, toolsAdded: tools, timestamp: 0 };
    const all = /** @type {any[]} */ (await current.runner.emitContext([head, ...messages]));
    const conversation = all.filter((message) => message.role !== "system");
    return {
      system: ai.getCurrentSystemPrompt(all),
      tools: ai.getCurrentTools(all),
      messages: JSON.stringify(conversation) === JSON.stringify(messages) ? undefined : conversation,
    };
  },

  async provider_request({ payload, headers }) {
    const { runner } = current;
    return { payload: await runner.emitBeforeProviderRequest(payload), headers: await runner.emitBeforeProviderHeaders(headers) };
  },

  async reply(message) {
    await drained();
    return current.runner.emitMessageEnd({ type: "message_end", message });
  },

  /** Says whether the turn's tools asked for the run to end. */
  async turn_end({ message, stopReason, calls }) {
    await drained();
    const { run, runner } = current;
    if (!run) return false;
    run.outcome = /aborted|error/.test(stopReason) ? stopReason : "completed";
    if (runner.hasHandlers("turn_end")) await boundary({ type: "turn_end", turnIndex: run.turnIndex, message, ...turnEntries() });
    run.turnIndex++;
    await settle();
    return calls.length > 0 && calls.every((/** @type {string} */ id) => run.terminating.delete(id));
  },

  async before_settle() {
    await settle();
    await boundary({ type: "agent_before_settle" });
    await settle();
  },

  async before_compact({ preparation, instructions, reason }, { signal }) {
    await drained();
    const { read, modified } = preparation.files;
    const { history, turnStart, firstKeptEntryId, tokensBefore, previousSummary } = preparation;
    return current.runner.emit({
      type: "session_before_compact",
      preparation: {
        ...{ firstKeptEntryId, tokensBefore, messagesToSummarize: history, turnPrefixMessages: turnStart },
        isSplitTurn: turnStart.length > 0,
        previousSummary: previousSummary ?? undefined,
        fileOps: { read: new Set(read), written: new Set(), edited: new Set(modified) },
        settings: current.settings.getCompactionSettings(),
      },
      branchEntries: current.mirror.getBranch(),
      customInstructions: instructions ?? undefined,
      reason,
      willRetry: reason === "overflow",
      signal,
    });
  },

  before_navigate({ targetId, summarize, instructions }, { signal }) {
    const oldLeafId = current.mirror.getLeafId();
    noteLeaving(oldLeafId);
    const { entries, commonAncestorId } = pi.collectEntriesForBranchSummary(current.mirror, oldLeafId, targetId);
    const wanted = { userWantsSummary: summarize, customInstructions: instructions ?? undefined };
    const preparation = { targetId, oldLeafId, commonAncestorId, entriesToSummarize: entries, ...wanted };
    return current.runner.emit({ type: "session_before_tree", preparation, signal });
  },

  /** Gives nothing if pim should run the command itself. */
  async user_bash({ command, excludeFromContext, cwd }, { signal, update }) {
    const choice = await current.runner.emitUserBash({ type: "user_bash", command, excludeFromContext, cwd });
    if (!choice?.operations) return choice?.result;
    const decoder = new TextDecoder();
    let [output, dropped] = ["", false];
    const onData = (/** @type {Buffer} */ data) => {
      const text = decoder.decode(data, { stream: true });
      update(text);
      const tail = pi.truncateTail(output + text);
      [output, dropped] = tail.truncated ? [tail.content, true] : [output + text, dropped];
    };
    const ended = await choice.operations.exec(command, cwd, { onData, signal }).catch((error) => {
      if (!signal.aborted) throw error;
    });
    return { output, exitCode: ended?.exitCode, cancelled: signal.aborted, truncated: dropped };
  },
});
