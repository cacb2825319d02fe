// The extensions that come with Pi and that pim has no twin of. They load as `builtin:<name>`.

import { pi, separate } from "./pi.mjs";

export const LLAMA = "builtin:llama.cpp";

/** @type {import("@earendil-works/pi-coding-agent").InlineExtension[]} */
const builtIns = [
  { name: "codemode", factory: pi.createCodemodeExtension(), builtin: true, replaceable: true },
  // The bundle does not export this one.
  { name: "llama.cpp", factory: async (api) => (await separate("extensions/llama/index.js")).default(api), builtin: true },
];

/** What makes Pi's loader take these files and look for no others, since pim has chosen. @param {string[]} paths */
export const loadingOnly = (paths) => ({
  additionalExtensionPaths: paths,
  extensionFactories: builtIns,
  ...{ noExtensions: true, noSkills: true, noPromptTemplates: true, noThemes: true, noContextFiles: true },
});
