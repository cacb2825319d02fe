// Lets a tool that calls others, such as codemode, reword or hide their declarations.

import { current } from "./current.mjs";
import { reporter } from "./faults.mjs";
import { serve } from "./rpc.mjs";
import { allTools, callableTools } from "./tools.mjs";

serve({
  /** @param {{name: string, description: string}[]} declared */
  loadout(declared) {
    const registered = allTools();
    const find = (/** @type {string} */ name) => registered.find((tool) => tool.name === name);
    /** @type {any} */
    const loadout = {
      declared: declared.map((tool) => find(tool.name) ?? tool),
      callable: callableTools(),
      registered,
      getExposure: (/** @type {string} */ name) => find(name)?.exposure ?? "direct",
      getNamespace: (/** @type {string} */ name) => find(name)?.namespace,
      getPromptGuidelines: (/** @type {string} */ name) => find(name)?.promptGuidelines ?? [],
    };
    const changes = declared.flatMap(({ name }) => {
      try {
        return current.runner.getToolDefinition(name)?.prepareLoadout?.(loadout) ?? [];
      } catch (error) {
        return reporter("prepare_loadout", find(name)?.sourceInfo.path)(error), [];
      }
    });
    const descriptions = Object.assign({}, ...changes.map((change) => change.descriptions));
    const hidden = changes.flatMap((change) => change.hiddenDeclarations ?? []);
    return declared
      .filter(({ name }) => !hidden.includes(name))
      .map((tool) => ({ ...tool, description: descriptions[tool.name] ?? tool.description }));
  },
});
