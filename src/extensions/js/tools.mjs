// Extensions' tools, the events around every tool call, and calls from one tool to another.

import { current } from "./current.mjs";
import { drained } from "./events.mjs";
import { enter, reporter } from "./faults.mjs";
import { ai, pi } from "./pi.mjs";
import { ask, describe, lookUp, serve } from "./rpc.mjs";

/** The calls that tools are making, by id. @type {Map<string, {parentToolCallId: string, structuredContent?: any}>} */
const nested = new Map();
let lastNested = 0;

/** @returns {(import("@earendil-works/pi-coding-agent").ToolInfo & {active: boolean})[]} */
export function allTools() {
  const own = new Map(current.runner.getAllRegisteredTools().map((tool) => [tool.definition.name, tool]));
  return lookUp("tools").map((/** @type {any} */ tool) => {
    const { definition, sourceInfo } = own.get(tool.name) ?? {};
    const { parameters, outputSchema, promptGuidelines, exposure, namespace, annotations } = definition ?? tool;
    return {
      ...tool,
      ...{ parameters, outputSchema, promptGuidelines, namespace, annotations },
      exposure: exposure ?? "direct",
      sourceInfo: sourceInfo ?? pi.createSyntheticSourceInfo(`builtin:${tool.name}`, { source: "builtin" }),
    };
  });
}

export const activeToolNames = () => allTools().flatMap((tool) => (tool.active ? [tool.name] : []));

/** @returns {any[]} */
export function callableTools() {
  return allTools().filter(({ exposure, active }) => (exposure === "direct" ? active : /codemode|deferred/.test(exposure)));
}

/** @param {string} parentToolCallId @param {string} name @param {any} args @param {{signal?: AbortSignal}} options */
export async function executeTool(parentToolCallId, name, args, { signal }) {
  const { runner } = current;
  const id = `${parentToolCallId}/${++lastNested}`;
  const toolCall = { type: /** @type {const} */ ("toolCall"), id, name, arguments: args ?? {} };
  const about = { toolCallId: id, toolName: name, parentToolCallId };
  nested.set(id, { parentToolCallId });
  await runner.emit({ type: "tool_execution_start", ...about, args: toolCall.arguments });
  const isCallable = callableTools().some((tool) => tool.name === name);
  const call = isCallable ? ask("call_tool", toolCall, signal) : Promise.reject(`Tool ${name} not found`);
  const { isError = false, ...result } = await call.catch(failure);
  result.structuredContent = nested.get(id)?.structuredContent;
  nested.delete(id);
  await runner.emit({ type: "tool_execution_end", ...about, result, isError });
  return { toolCall, result, isError };
}

/** @param {unknown} error */
function failure(error) {
  return { content: [{ type: "text", text: describe(error) }], details: {}, isError: true };
}

serve({
  /** Gives the arguments to run the call with. What it throws blocks the call. */
  async before_tool({ call }) {
    await drained();
    const definition = current.runner.getToolDefinition(call.name);
    let input = call.arguments;
    if (definition) {
      input = ai.validateToolArguments(definition, { ...call, arguments: definition.prepareArguments?.(input) ?? input });
    }
    const event = { type: "tool_call", toolName: call.name, toolCallId: call.id, input, ...nested.get(call.id) };
    const verdict = await current.runner.emitToolCall(/** @type {any} */ (event)).catch((error) => {
      if (!current.isForProgram) reporter("tool_call")(error);
      throw error;
    });
    if (!verdict?.block) return input;
    if (verdict.terminate) current.run?.terminating.add(call.id);
    throw new Error(verdict.reason || "An extension blocked this call.");
  },

  async run_tool({ id, name, input, cwd }, { signal, update }) {
    const { runner, run } = current;
    const tool = runner.getAllRegisteredTools().find(({ definition }) => definition.name === name);
    if (!tool) throw new Error(`The extension that had the tool ${name} is no longer loaded.`);
    enter(tool.sourceInfo.path);
    try {
      // A subagent may work in another folder.
      const context = Object.defineProperty(runner.createToolContext(id, signal), "cwd", { value: cwd });
      const result = await tool.definition.execute(id, input, signal, update, context);
      if (result.terminate) run?.terminating.add(id);
      Object.assign(nested.get(id) ?? {}, { structuredContent: result.structuredContent });
      return { content: result.content ?? [], details: result.details, usage: result.usage, isError: result.isError };
    } catch (error) {
      return failure(error);
    }
  },

  async after_tool({ call, output }) {
    const event = { type: "tool_result", toolName: call.name, toolCallId: call.id, input: call.arguments };
    const changed = await current.runner.emitToolResult({ ...event, isError: false, ...output, ...nested.get(call.id) });
    if (changed) Object.assign(nested.get(call.id) ?? {}, { structuredContent: changed.structuredContent });
    return changed;
  },
});
