// pim's system prompt, in the shape in which Pi's extensions read and change it.

import { current } from "./current.mjs";
import { lookUp } from "./rpc.mjs";
import { activeToolNames } from "./tools.mjs";

export function promptOptions() {
  const { text, ...parts } = lookUp("prompt_parts");
  const selectedTools = activeToolNames();
  // Forcing it keeps Pi from rendering its own.
  return { ...parts, customPrompt: parts.customPrompt ?? undefined, forceSystemPrompt: text, selectedTools };
}

/** Emits `before_agent_start`, and gives what its handlers changed. @param {any} trigger */
export async function beforeAgentStart(trigger) {
  const before = promptOptions();
  const { messages, systemPromptOptions: after } = await current.runner.emitBeforeAgentStart(trigger, before);
  const kept = after.forceSystemPrompt ?? before.forceSystemPrompt;
  const systemPrompt = [
    after.customPrompt === before.customPrompt ? kept : (after.customPrompt ?? kept),
    after.appendSystemPrompt.replace(before.appendSystemPrompt, "").trim(),
    after.promptGuidelines.map((rule) => `- ${rule}`).join("\n"),
    ...Object.entries(after.sections).map(([name, text]) => text && `<${name}>\n${text}\n</${name}>`),
  ]
    .filter(Boolean)
    .join("\n\n");
  return {
    messages,
    systemPrompt: systemPrompt === before.forceSystemPrompt ? undefined : systemPrompt,
    tools: String(after.selectedTools) === String(before.selectedTools) ? undefined : after.selectedTools,
  };
}
