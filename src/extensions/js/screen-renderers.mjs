// Draws a tool call, a message or an entry for the transcript, when pim is about to show it.

import { stripVTControlCharacters } from "node:util";

import { current } from "./current.mjs";
import { reporter } from "./faults.mjs";
import { pi, tui } from "./pi.mjs";
import { linesOf } from "./screen-stage.mjs";
import { theme } from "./screen-terminal.mjs";
import { show } from "./ui.mjs";

const KEPT_CALLS = 200;

/** Renderers keep state in these, the least recently drawn first. @type {Map<string, any>} */
const calls = new Map();
let isDrawing = false;

/** @param {any} request @returns {import("./screen-stage.mjs").Component[] | undefined} */
function callParts({ key, call, result, isOpen, isStarted, isPartial }) {
  const { runner, mirror } = current;
  const renderers = runner.resolveToolRenderers(call.name, () => runner.getToolDefinition(call.name));
  if (!renderers?.renderCall && !renderers?.renderResult) return undefined;
  const ui = /** @type {any} */ ({ requestRender: () => isDrawing || show("redraw", { key }) });
  const row = calls.get(key) ?? new pi.ToolExecutionComponent(call.name, call.id, call.arguments, { showImages: false, outputPad: 0 }, renderers, ui, mirror.getCwd());
  calls.delete(key);
  calls.set(key, row);
  if (calls.size > KEPT_CALLS) calls.delete([...calls.keys()][0]);

  const flags = { expanded: isOpen, executionStarted: isStarted, argsComplete: isStarted || !isPartial, isPartial };
  Object.assign(row, { toolDefinition: renderers, args: call.arguments, result: result ?? undefined, ...flags }).invalidate();
  // Without Pi's tinted box, since pim draws the marker and the gutter.
  return (renderers.renderShell === "self" ? row.selfRenderContainer : row.contentBox).children;
}

/** @param {any} request */
function entryParts({ entry: id, isOpen }) {
  const { runner, mirror } = current;
  /** @type {any} */
  const entry = mirror.getEntry(id);
  const options = { expanded: isOpen, outputPad: 0, keyText: pi.keyText, keyHint: pi.keyHint };
  if (entry?.type === "custom") return [runner.getEntryRenderer(entry.customType)?.(entry, options, theme) ?? []].flat();
  const message = entry?.message ?? { ...entry, role: "custom", timestamp: Date.parse(entry?.timestamp) };
  const component = runner.getMessageRenderer(message.customType)?.(message, options, theme);
  return component && [component];
}

/** @param {any} request */
function transform({ markdown, messageType, width }) {
  const all = /** @type {any[]} */ (current.runner.getMarkdownTransformers());
  const context = { messageType, isStreaming: false, availableWidth: width };
  const step = (/** @type {string} */ text, /** @type {any} */ it) =>
    it.messageTypes?.has(messageType) === false ? text : String((it.transformer ?? it)(text, context) ?? text);
  const changed = all.reduce(step, markdown);
  return changed === markdown ? null : { markdown: changed };
}

/** `Drawing` in `tui/surfaces/drawings.rs`, or `null` for pim's own look. @param {any} request */
export function draw(request) {
  isDrawing = true;
  try {
    if ("markdown" in request) return transform(request);
    const parts = request.call ? callParts(request) : entryParts(request);
    if (!parts) return null;
    const lines = parts.flatMap((part) => linesOf(part, request.width)).map((line) => line.replaceAll(tui.CURSOR_MARKER, ""));
    const isFilled = (/** @type {string} */ line) => stripVTControlCharacters(line).trim() !== "";
    return { lines: lines.slice(Math.max(lines.findIndex(isFilled), 0), lines.findLastIndex(isFilled) + 1) };
  } catch (error) {
    reporter("render")(error);
    return null;
  } finally {
    isDrawing = false;
  }
}
