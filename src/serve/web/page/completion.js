// Suggestions after `@` and `/`, ranked by the server, and the commands that the page itself carries out.
import { openChanges } from "./changes.js";
import { openContext } from "./context.js";
import { Choices } from "./dialog.js";
import { byId, isComposing } from "./dom.js";
import { pickEffort, pickModel, startIn } from "./pickers.js";
import { askSession, session } from "./session.js";
import { openSettings } from "./settings.js";
import { setDrawer } from "./sidebar.js";
import { say } from "./words.js";

/** @type {Map<string, [import("./words.js").Word, (argument: string) => unknown]>} */
export const OWN_COMMANDS = new Map([
  ["changes", ["changes", openChanges]],
  ["clear", ["newSession", () => startIn()]],
  ["context", ["context", openContext]],
  ["model", ["model", pickModel]],
  ["new", ["newSession", () => startIn()]],
  ["pim", ["features", openSettings]],
  ["resume", ["sessions", () => setDrawer(true)]],
  ["settings", ["settings", openSettings]],
  ["thinking", ["effort", pickEffort]],
]);

const [draft, list] = [/** @type {HTMLTextAreaElement} */ (byId("draft")), byId("offers")];
const choices = new Choices(list, draft);
/** The text before the caret that the list was made for. */
let offeredFor = "";

const beforeCaret = () => draft.value.slice(0, draft.selectionStart);
const isOn = (/** @type {string} */ name) => session.status?.features.some((it) => it.name === name && it.enabled);

/** @param {number} length Of what is replaced before the caret. @param {string} text */
function insert(length, text) {
  draft.setRangeText(text, draft.selectionStart - length, draft.selectionStart, "end");
  draft.dispatchEvent(new Event("input"));
}

/** @param {string} before @returns {Promise<import("./dialog.js").Choice[]>} */
async function offers(before) {
  const [command, file] = [/^\/([\w:-]*)$/.exec(before), /(?<=^|\s)@(?:"([^"\n]*)|([^\s"]*))$/.exec(before)];
  if (command && isOn("command-picker")) {
    const own = [...OWN_COMMANDS].map(([name, [word]]) => [name, say(word)]);
    /** @type {[string, string, string][]} */
    const found = await askSession("commands", { query: command[1], own });
    return found.map(([name, hint, detail]) => ({
      name: `/${name} ${hint}`.trim(),
      detail,
      choose: () => insert(before.length, `/${name} `),
    }));
  }
  if (!file || !isOn("file-picker")) return [];
  /** @type {string[]} */
  const paths = await askSession("files", { query: file[1] ?? file[2], fresh: file[0] === "@" });
  return paths.map((path) => {
    const quote = /\s/.test(path) ? '"' : "";
    return { name: path, choose: () => insert(file[0].length, `@${quote}${path}${path.endsWith("/") ? "" : `${quote} `}`) };
  });
}

/** @param {import("./dialog.js").Choice[]} found */
function show(found) {
  list.hidden = !found.length;
  choices.show(found);
}

export async function suggest() {
  const before = beforeCaret();
  const found = await offers(before).catch(() => []);
  if (before !== beforeCaret()) return;
  offeredFor = before;
  show(found);
}

/** Says whether the list took the key. @param {KeyboardEvent} event */
export function completeWith(event) {
  const { selected } = choices;
  if (!selected || isComposing(event) || event.shiftKey || offeredFor !== beforeCaret()) return false;
  // A command that is written out is sent.
  if (event.key === "Enter" && selected.name.split(" ")[0] === draft.value) return false;
  if (event.key === "Escape") show([]);
  else if (event.key === "Tab") selected.choose();
  else return choices.key(event);
  event.preventDefault();
  return true;
}

draft.onblur = () => show([]);
