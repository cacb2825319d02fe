// Tells pim what extensions have registered, whenever that changes.

import { current } from "./current.mjs";
import { enter } from "./faults.mjs";
import { beforeNextMessage, tell } from "./rpc.mjs";

function publish() {
  const { runner, extensions } = current;
  const subscribers = (/** @type {string} */ event) => extensions.filter(({ handlers }) => handlers.has(event));
  tell("registered", {
    events: extensions.flatMap(({ handlers }) => [...handlers.keys()]),
    guards: subscribers("tool_call").map(({ path }) => path),
    tools: runner.getAllRegisteredTools().map(({ definition }) => ({
      name: definition.name,
      label: definition.label ?? definition.name,
      description: definition.description ?? "",
      parameters: definition.parameters,
      guidelines: definition.promptGuidelines ?? [],
      exposure: definition.exposure ?? "direct",
      defaultActive: definition.defaultActive !== false,
      shapesLoadout: Boolean(definition.prepareLoadout),
      readOnly: definition.annotations?.readOnlyHint === true && definition.executionMode !== "sequential",
    })),
    commands: runner.getRegisteredCommands().map(({ invocationName, description, sourceInfo }) => ({
      name: invocationName,
      description: description ?? "",
      argumentHint: "",
      source: "extension",
      sourceInfo,
    })),
    flags: [...runner.getFlags().values()],
  });
}

export function registryChanged() {
  beforeNextMessage(publish);
}

/** Calls `changed` after each change to `map`. @param {Map<any, any>} map @param {() => void} changed */
function watchMap(map, changed) {
  map.set = (key, value) => (Map.prototype.set.call(map, key, value), changed(), map);
  map.delete = (key) => (changed(), Map.prototype.delete.call(map, key));
}

/** Follows an extension's registrations, and notes when its handlers run. @param {typeof current.extensions[0]} extension */
export function follow({ path, handlers, commands, tools }) {
  [handlers, commands, tools].forEach((map) => watchMap(map, registryChanged));
  // The runner copies a list of handlers before it calls them.
  /** @param {any[]} list */
  const announce = (list) =>
    Object.assign(list, {
      slice: () => list.map((handler) => (/** @type {any[]} */ ...args) => (enter(path), handler(...args))),
    });
  handlers.get = (event) => {
    const list = Map.prototype.get.call(handlers, event);
    return list && announce(list);
  };
}
