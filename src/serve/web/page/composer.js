// The draft: sending it, steering with it, and getting it back when it is refused.
import { addChip, hasAttachments, pickFiles, takeAttachments } from "./attachments.js";
import { OWN_COMMANDS } from "./commands.js";
import { completeWith, suggest } from "./completion.js";
import { compact } from "./context.js";
import { pick } from "./dialog.js";
import { button, byId, fill, h, isComposing, toast } from "./dom.js";
import { startIn } from "./pickers.js";
import { decline } from "./question.js";
import { ask, server } from "./server.js";
import { askSession, session, tell, watch } from "./session.js";
import { say } from "./words.js";

const draft = /** @type {HTMLTextAreaElement} */ (byId("draft"));
/** There Enter makes a new line, and the button sends. */
const touch = matchMedia("(pointer: coarse)");
/** The prompt that `/undo` gave back. Until it is touched, it makes way for a command or for the next one. */
let offered = "";

/** @param {string} text */
function setDraft(text) {
  if (draft.value !== text) draft.value = text;
  draft.style.height = "auto";
  draft.style.height = `${draft.scrollHeight}px`;
  if (text) sessionStorage.setItem(`draft:${session.key}`, text.slice(0, server.mostPromptBytes));
  else sessionStorage.removeItem(`draft:${session.key}`);
  suggest();
  // A goal waits while there is a draft.
  const hasGoal = session.status?.statuses.some((status) => status.startsWith("goal "));
  if (hasGoal) tell("extension", { method: "autogoal.typing", params: text.trim() !== "" }).catch(() => {});
}

/** Each session has its own. @param {boolean} keeps Whether what is typed comes along if there is none. */
export function loadDraft(keeps) {
  setDraft(sessionStorage.getItem(`draft:${session.key}`) ?? (keeps ? draft.value : ""));
  if (!touch.matches) draft.focus();
}

/** @param {string} text */
const giveBack = (text) => setDraft([text, draft.value].filter(Boolean).join("\n\n"));

/** @param {"steer" | "followUp"} delivery */
async function send(delivery) {
  const [text, key] = [draft.value.trim(), session.key];
  if (!text && !hasAttachments()) return;
  if (new Blob([text]).size > server.mostPromptBytes) return toast(say("tooLong", server.mostPromptBytes >> 20));
  setDraft("");
  const [, name, argument] = /^\/(\S+)\s*(.*)$/.exec(text) ?? [];
  const own = OWN_COMMANDS.get(name);
  if (own) return own[1](argument);
  const attached = takeAttachments();
  dispatchEvent(new Event("sent"));
  try {
    await ask("send", { session: key, text, attachments: await attached.names, delivery, own: [...OWN_COMMANDS.keys()] });
  } catch (error) {
    giveBack(text);
    attached.giveBack();
    toast(/** @type {Error} */ (error).message);
  }
}

async function takeBack() {
  /** @type {{text: string, attachments: string[]}} */
  const { text, attachments } = await askSession("withdraw");
  giveBack(text);
  attachments.forEach((name) => addChip(say("picture"), Promise.resolve(name)));
}

/** What was queued comes back, since it was meant for the run. */
function stop() {
  // A command's question belongs to no run.
  if (session.status?.question && !session.status.running) return decline(session.status.question);
  return Promise.all([takeBack().then(() => tell("abort")), tell("abort_bash")]);
}

addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.repeat || event.defaultPrevented || isComposing(event)) return;
  if (document.querySelector("dialog[open]") || event.composedPath().includes(byId("sidebar"))) return;
  if (session.status?.question) decline(session.status.question);
  else if (session.status?.activity) stop();
});
draft.onbeforeinput = ({ data }) => {
  if (data === "/" && draft.value === offered && draft.selectionStart === offered.length) draft.value = "";
  offered = "";
};
draft.oninput = () => setDraft(draft.value);
draft.onkeydown = (event) => {
  if (completeWith(event) || isComposing(event)) return;
  if (event.key !== "Enter" || event.shiftKey || (touch.matches && !event.ctrlKey && !event.metaKey)) return;
  event.preventDefault();
  send(event.altKey ? "followUp" : "steer");
};
byId("composer").onsubmit = (event) => {
  event.preventDefault();
  send("steer");
};
byId("stop").onclick = stop;
byId("more").onclick = () =>
  pick(say("more"), [
    { name: say("attach"), choose: pickFiles },
    ...(session.status?.running && draft.value ? [{ name: say("sendAfter"), choose: () => send("followUp") }] : []),
    { name: say("compact"), detail: "/compact", choose: compact },
    { name: say("newSession"), detail: "/new", choose: () => startIn() },
  ]);

watch((status) => Boolean(status.activity), (isBusy) => (byId("stop").hidden = !isBusy));
watch(
  (status) => status.offer,
  (offer) => {
    const isFree = !draft.value || draft.value === offered;
    offered = isFree ? (offer?.text ?? "") : "";
    if (isFree && draft.value !== offered) setDraft(offered);
  },
);
watch((status) => status.running, (running) => (draft.placeholder = say(running ? "steer" : "ask")));
/** @type {string[]} Only a page that showed a message as queued gets it back. */
let shownQueued = [];
watch(
  (status) => status.dropped,
  (dropped) => {
    const texts = dropped.filter((text) => shownQueued.includes(text));
    if (texts.length) giveBack(texts.join("\n\n"));
  },
);
watch(
  (status) => status.queued,
  (queued) => {
    shownQueued = [...queued.steering, ...queued.followUp];
    const kinds = /** @type {const} */ (["steering", "followUp"]);
    const rows = kinds.flatMap((kind) => queued[kind].map((text) => h("li", {}, h("b", {}, say(kind)), text)));
    fill(byId("queue"), h("ul", {}, ...rows), button(say("takeBack"), takeBack, "chip")).hidden = !rows.length;
  },
);
