// What `pi.*` and `ctx.*` do. pim holds the state, so each of these asks it.

import { current } from "./current.mjs";
import { enter, reporter } from "./faults.mjs";
import { promptOptions } from "./prompt.mjs";
import { registryChanged } from "./registry.mjs";
import { ask, askNow, lookUp } from "./rpc.mjs";
import { activeToolNames, allTools, callableTools, executeTool } from "./tools.mjs";

/** @typedef {Parameters<typeof current.runner.bindCore>} Bindings */

/** Prompts that are on their way to pim, which hands them back as `input` events. @type {Map<Promise<any>, string>} */
export const sending = new Map();
/** The texts of the latest of those. @type {string[]} */
export const sentTexts = [];

export const state = () => lookUp("state");

/** @param {any} message @param {{triggerTurn?: boolean, deliverAs?: string}} [options] */
export function sendMessage({ customType, content, display, details }, { triggerTurn, deliverAs } = {}) {
  const message = { role: "custom", customType, content, display: Boolean(display), details, timestamp: Date.now() };
  if (deliverAs === "nextTurn") return void current.nextTurn.push(message);
  const { running } = state();
  const wakes = running ? triggerTurn !== false : triggerTurn;
  if (wakes && !running) current.trigger = message;
  askNow("inform", { message, wake: wakes ? (deliverAs ?? "steer") : null });
}

/** @param {string | any[]} content @param {{deliverAs?: string, expandPromptTemplates?: boolean}} [options] */
export async function sendUserMessage(content, { deliverAs, expandPromptTemplates = false } = {}) {
  const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
  const text = blocks.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
  const [, name, rest = ""] = (expandPromptTemplates && text.match(/^\/(\S+) ?([^]*)/)) || [];
  if (name && current.runner.getCommand(name)) return runCommand(name, rest);
  const input = { text, images: blocks.filter((block) => block.type === "image") };
  const sent = ask("prompt", { input, whenBusy: deliverAs, expands: expandPromptTemplates });
  sending.set(sent, text);
  sentTexts.splice(0, sentTexts.push(text) - 100);
  await sent.finally(() => sending.delete(sent));
}

/** @param {string} name @param {string} rest */
export async function runCommand(name, rest) {
  const { runner } = current;
  const command = runner.getCommand(name);
  try {
    enter(command?.sourceInfo.path ?? "");
    await command?.handler(rest, runner.createCommandContext());
  } catch (error) {
    reporter("command", `command:${name}`)(error);
  }
}

/** @type {Bindings[0]} */
export const actions = {
  sendMessage,
  sendUserMessage: (content, options) => void sendUserMessage(content, options).catch(reporter("send_user_message")),
  appendEntry: (customType, data) => void askNow("store", { type: "custom", customType, data }),
  appendUsage: (record) => void askNow("store", { ...record, type: "usage" }),
  setSessionName: (name) => void askNow("command", { type: "set_name", name }),
  getSessionName: () => state().name ?? undefined,
  setLabel: (targetId, label) => void askNow("store", { type: "label", targetId, label }),
  getActiveTools: activeToolNames,
  getAllTools: () => allTools().map(({ active, ...tool }) => tool),
  getSettings: () => current.settings.getSettings(),
  setActiveTools: (names) => void askNow("select_tools", names),
  refreshTools: registryChanged,
  getCommands: () => askNow("commands"),
  setModel: ({ provider, id }) => ask("set_model", { provider, id }),
  getThinkingLevel: () => state().thinkingLevel,
  setThinkingLevel: (level) => void askNow("command", { type: "set_thinking_level", level }),
};

/** @param {boolean} isTrusted @returns {Bindings[1]} */
export const contextActions = (isTrusted) => ({
  getModel: () => state().model ?? undefined,
  getScopedModels: () => askNow("command", { type: "scoped_models" }).map((/** @type {any} */ model) => ({ model })),
  isIdle: () => !state().running && !state().compacting,
  isProjectTrusted: () => isTrusted,
  getSignal: () => current.run?.controller.signal,
  abort: () => void ask("command", { type: "abort" }).catch(reporter("abort")),
  hasPendingMessages: () => Object.values(state().queued).flat().length > 0,
  shutdown: () => void ask("quit").catch(reporter("shutdown")),
  getContextUsage() {
    const { model, contextTokens: tokens } = state();
    const contextWindow = model?.contextWindow;
    return contextWindow ? { tokens, contextWindow, percent: tokens && (tokens / contextWindow) * 100 } : undefined;
  },
  compact: ({ customInstructions, onComplete, onError } = {}) =>
    void ask("command", { type: "compact", instructions: customInstructions })
      .then(onComplete)
      .catch((error) => onError?.(error)),
  getSystemPrompt: () => current.run?.systemPrompt ?? lookUp("prompt_parts").text,
  getSystemPromptOptions: promptOptions,
  executeTool,
  getCallableTools: callableTools,
});
