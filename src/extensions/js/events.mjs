// The events that extensions only hear of. They are handled one after another, and pim's hooks wait for them.

import { state } from "./actions.mjs";
import { current } from "./current.mjs";
import { reporter } from "./faults.mjs";
import { serve } from "./rpc.mjs";

/** @type {Promise<unknown>} */
let queue = Promise.resolve();
/** The reply that is streaming. @type {any} */
let partial;
/** @type {string | null} */
let leftLeaf = null;

/** Resolves once every event so far has been handled. */
export const drained = () => queue;

/** For a new session, which must not wait for the old one's handlers. */
export function forgetEvents() {
  queue = Promise.resolve();
}

/** @param {string | null} leafId */
export function noteLeaving(leafId) {
  leftLeaf = leafId;
}

/** @param {any} step */
function applyDelta({ type, contentIndex: at, delta, id, toolName, toolCall }) {
  const [kind, phase] = type.split("_");
  if (kind === "toolcall") {
    if (phase !== "delta") partial.content[at] = toolCall ?? { type: "toolCall", id, name: toolName, arguments: {} };
  } else if (phase === "start") partial.content[at] = { type: kind, [kind]: "" };
  else if (phase === "delta" && partial.content[at]) partial.content[at][kind] += delta;
}

/** How pim's events become Pi's, where they differ. @type {Record<string, (event: any) => any>} */
const translations = {
  agent_start(event) {
    if (current.run) current.run.turnIndex = 0;
    return event;
  },
  agent_settled(event) {
    current.run = undefined;
    return event;
  },
  turn_start: (event) => ({ ...event, turnIndex: current.run?.turnIndex ?? 0, timestamp: Date.now() }),
  message_start(event) {
    partial = structuredClone(event.message);
    return event;
  },
  message_update({ type, assistantMessageEvent: step, usage }) {
    if (partial?.role !== "assistant") return undefined;
    applyDelta(step);
    return { type, message: { ...partial, usage }, assistantMessageEvent: { ...step, partial } };
  },
  thinking_level_changed({ level }) {
    const previousLevel = current.thinkingLevel;
    current.thinkingLevel = level;
    return { type: "thinking_level_select", level, previousLevel };
  },
  model_select(event) {
    const [previousModel, model] = [current.model, (current.model = state().model)];
    const isSame = model?.provider === previousModel?.provider && model?.id === previousModel?.id;
    return isSame ? undefined : { ...event, model, previousModel, source: "set" };
  },
  compaction_end({ result, reason, willRetry, aborted, errorMessage }) {
    const about = { reason, willRetry, fromExtension: false };
    if (!result) return { type: "session_compact_failed", ...about, aborted, errorMessage };
    const compactionEntry = current.mirror.getBranch().findLast((entry) => entry.type === "compaction");
    return { type: "session_compact", ...about, compactionEntry, fromExtension: compactionEntry?.fromHook === true };
  },
  session_tree(event) {
    const leaf = current.mirror.getLeafEntry();
    const summaryEntry = leaf?.type === "branch_summary" && leaf.fromId === leftLeaf ? leaf : undefined;
    const fromExtension = summaryEntry?.fromHook;
    return { ...event, newLeafId: leaf?.id ?? null, oldLeafId: leftLeaf, summaryEntry, fromExtension };
  },
};

/** @param {any} raw */
async function dispatch(raw) {
  const event = raw.type in translations ? translations[raw.type](raw) : raw;
  if (event) await current.runner.emit(event);
}

serve({
  event(event) {
    const { runner } = current;
    queue = queue.then(() => (runner === current.runner ? dispatch(event) : undefined)).catch(reporter(event.type));
  },
});
