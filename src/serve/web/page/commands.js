// The commands that the page itself carries out, and the help that lists them with the session's.
import { openChanges } from "./changes.js";
import { openContext } from "./context.js";
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { pickEffort, pickModel, startIn } from "./pickers.js";
import { askSession } from "./session.js";
import { openSettings } from "./settings.js";
import { setDrawer } from "./sidebar.js";
import { say } from "./words.js";

/** @type {Map<string, [import("./words.js").Word, (argument: string) => unknown]>} */
export const OWN_COMMANDS = new Map([
  ["changes", ["seeChanges", openChanges]],
  ["clear", ["newSession", () => startIn()]],
  ["context", ["seeContext", openContext]],
  ["help", ["seeHelp", openHelp]],
  ["model", ["chooseModel", pickModel]],
  ["new", ["newSession", () => startIn()]],
  ["pim", ["switchFeatures", openSettings]],
  ["resume", ["openEarlier", () => setDrawer(true)]],
  ["settings", ["settings", openSettings]],
  ["thinking", ["chooseEffort", pickEffort]],
]);

/** @type {[string, import("./words.js").Word][]} */
const KEYS = [
  ["Enter", "send"],
  ["Shift+Enter", "newLine"],
  ["Alt+Enter", "sendAfter"],
  ["Esc", "declineOrStop"],
  ["@", "nameFile"],
  ["!", "runShell"],
  ["!!", "runShellUnseen"],
];

/** The page's and the session's, the best match first. @param {string} query */
export async function findCommands(query) {
  const own = [...OWN_COMMANDS].map(([name, [word]]) => [name, say(word)]);
  /** @type {[string, string, string][]} */
  const found = await askSession("commands", { query, own });
  return found.map(([name, hint, detail]) => ({ name, usage: `/${name} ${hint}`.trim(), detail }));
}

/** @param {string} title @param {string[][]} rows Each is what to type and what that does. */
function section(title, rows) {
  const terms = rows.flatMap(([typed, effect]) => [h("dt", {}, typed), h("dd", {}, effect)]);
  return [h("h3", {}, title), h("dl", {}, ...terms)];
}

async function openHelp() {
  const keys = section(say("keys"), KEYS.map(([key, word]) => [key, say(word)]));
  const commands = section(say("commands"), (await findCommands("")).map(({ usage, detail }) => [usage, detail]));
  const dialog = openDialog(say("help"), "wide help", ...keys, ...commands, h("p", "note", say("terminalOnly")));
  // The arrow keys scroll it at once.
  Object.assign(/** @type {HTMLElement} */ (dialog.lastElementChild), { tabIndex: 0 }).focus();
}
