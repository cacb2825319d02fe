// The look and language of this browser's page, the session's features, and updating pim.
import { openDialog, segments } from "./dialog.js";
import { button, fill, h } from "./dom.js";
import { ask, on, server, signOut } from "./server.js";
import { session, tell } from "./session.js";
import { say } from "./words.js";

/** @param {{name: string, description: string, enabled: boolean}} feature */
function toggle({ name, description, enabled }) {
  const box = h("input", { type: "checkbox", role: "switch", checked: enabled });
  box.onchange = () =>
    tell("set_feature", { name, enabled: box.checked }).catch((error) => {
      box.checked = !box.checked;
      throw error;
    });
  return h("label", "setting", h("span", {}, name, h("small", {}, description)), box);
}

/** @param {HTMLButtonElement} pressed @param {HTMLElement} report */
async function update(pressed, report) {
  pressed.disabled = true;
  fill(report, say("updating"));
  try {
    const { said, isNew, restarts } = await ask("update");
    pressed.disabled = isNew;
    if (!isNew) return fill(report, said);
    if (!restarts) return fill(report, `${said} ${say("restartByHand")}`);
    // The answer is cut off by the restart itself.
    const restart = (force = true) => ask("restart", { force }).catch(() => {});
    fill(report, `${said} ${say("restarting")} `, button(say("restartNow"), () => restart()));
    on("hello", () => location.reload());
    restart(false);
  } catch (error) {
    fill(report, /** @type {Error} */ (error).message);
    pressed.disabled = false;
  }
}

export function openSettings() {
  const saved = (/** @type {string} */ name) => localStorage.getItem(name) ?? "";
  const themes = segments(say("appearance"), [["", say("system")], ["light", say("light")], ["dark", say("dark")]], saved("theme"), (theme) => {
    localStorage.setItem("theme", (document.documentElement.dataset.theme = theme));
  });
  const languages = segments(say("language"), [["", say("system")], ["en", "English"], ["ja", "日本語"]], saved("language"), (language) => {
    localStorage.setItem("language", language);
    location.reload();
  });
  const features = (session.status?.features ?? []).toSorted((a, b) => a.name.localeCompare(b.name));
  const report = h("p", { className: "note", role: "status" });
  /** @type {HTMLButtonElement} */
  const updater = button(say("update"), () => update(updater, report));
  const actions = h("div", "actions", button(say("signOut"), signOut), updater);
  const about = h("div", "setting", h("span", {}, `pim ${server.version}`), actions);
  openDialog(say("settings"), "", themes, languages, about, report, h("h3", {}, say("features")), ...features.map(toggle));
}
