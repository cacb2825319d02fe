// Suggestions after `@` and `/`, ranked by the server.
import { findCommands } from "./commands.js";
import { Choices } from "./dialog.js";
import { byId, isComposing } from "./dom.js";
import { askSession, session } from "./session.js";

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
    const found = await findCommands(command[1]);
    return found.map(({ name, usage, detail }) => ({ name: usage, detail, choose: () => insert(before.length, `/${name} `) }));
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
