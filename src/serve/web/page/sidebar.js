// The sessions of every folder, with what each is doing and whether it has news.
import { byId, fill, h } from "./dom.js";
import { pickFolder } from "./pickers.js";
import { ask, on, server } from "./server.js";
import { session, watch } from "./session.js";
import { openSettings } from "./settings.js";
import { language, say } from "./words.js";

/** @typedef {{key: string, title: string, folder: string, modified: number, running: boolean, asking: boolean}} Row */

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [["year", 525_600], ["month", 43_200], ["day", 1440], ["hour", 60], ["minute", 1]];
const relative = new Intl.RelativeTimeFormat(language, { style: "narrow" });
const [list, search] = [byId("sessions"), /** @type {HTMLInputElement} */ (byId("search"))];
/** @type {Row[]} */
let rows = [];
/** @type {Row[] | null} */
let found = null;

export const recentFolders = () => rows.map((row) => row.folder);

/** @param {number} time */
function age(time) {
  const minutes = (Date.now() + server.ahead - time) / 60_000;
  const unit = UNITS.find(([, length]) => minutes >= length);
  return unit ? relative.format(-Math.floor(minutes / unit[1]), unit[0]) : say("now");
}

/** What was there before this browser's first visit counts as read. @param {Row} row */
const isUnread = ({ key, modified }) => modified > Number(localStorage.getItem(`read:${key}`) ?? localStorage.getItem("read"));

/** @param {Row} row @returns {import("./words.js").Word | null} */
function markOf(row) {
  if (row.asking) return "needsYou";
  if (row.running) return "running";
  return isUnread(row) ? "unread" : null;
}

/** @param {Row} row */
function item(row) {
  const [mark, title] = [markOf(row), row.title || say("newSession")];
  const link = h(
    "a",
    { href: `#${row.key}`, ariaCurrent: row.key === session.key ? "page" : null, className: mark ?? "" },
    h("span", {}, title),
    mark && h("i", { className: `dot ${mark}`, role: "img", ariaLabel: say(mark), title: say(mark) }),
    h("small", { title: row.folder }, `${row.folder.split("/").at(-1) || "/"} · ${age(row.modified)}`),
  );
  return h("li", {}, link);
}

export function drawSessions() {
  const current = rows.find((row) => row.key === session.key);
  if (current && !document.hidden) localStorage.setItem(`read:${current.key}`, String(current.modified));
  const focused = list.querySelector(":focus")?.getAttribute("href");
  fill(list, ...(found ?? rows).map(item)).dataset.empty = say("noSessions");
  if (focused) [...list.querySelectorAll("a")].find((link) => link.hash === focused)?.focus({ preventScroll: true });

  const title = session.status?.name || current?.title || say("newSession");
  const news = rows.filter((row) => row.asking || (!row.running && isUnread(row)));
  fill(byId("title"), title);
  document.title = `${news.length ? `(${news.length}) ` : ""}${title} · pim`;
  byId("menu").classList.toggle("marked", news.some((row) => row !== current));
}

/** On a narrow screen the list is a drawer. @param {boolean} isOpen */
export function setDrawer(isOpen) {
  const wasOpen = document.body.classList.contains("drawer");
  const isDrawer = isOpen && byId("menu").offsetWidth > 0;
  document.body.classList.toggle("drawer", isDrawer);
  [byId("main").inert, byId("menu").ariaExpanded] = [isDrawer, String(isDrawer)];
  if (isOpen) (isDrawer ? byId("new") : search).focus();
  else if (wasOpen) byId("menu").focus();
}

on("hello", ({ now }) => localStorage.getItem("read") ?? localStorage.setItem("read", now));
on("sessions", (message) => {
  rows = message.rows;
  drawSessions();
});
watch((status) => status.name, drawSessions);
document.addEventListener("visibilitychange", drawSessions);
search.oninput = async () => {
  const query = search.value;
  const answer = query.trim() ? await ask("search", { query }) : null;
  if (query !== search.value) return;
  found = answer;
  drawSessions();
};
byId("menu").onclick = () => setDrawer(true);
byId("scrim").onclick = list.onclick = () => setDrawer(false);
byId("sidebar").onkeydown = (event) => void (event.key === "Escape" && setDrawer(false));
addEventListener("hashchange", () => setDrawer(false));
byId("new").onclick = byId("folder").onclick = () => pickFolder();
byId("settings").onclick = () => openSettings();
