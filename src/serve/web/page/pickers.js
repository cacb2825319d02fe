// Choosing the model, the effort and the folder.
import { pick } from "./dialog.js";
import { toast } from "./dom.js";
import { ask, server } from "./server.js";
import { askSession, go, session, tell } from "./session.js";
import { recentFolders } from "./sidebar.js";
import { say } from "./words.js";

export async function pickModel(query = "") {
  /** @type {import("./session.js").Model[]} */
  const models = await askSession("models");
  if (!models.length) return toast(say("noModels"));
  const current = session.status?.model;
  const choices = models.map(({ provider, id, size }) => ({
    name: id,
    detail: `${provider} · ${size}`,
    isCurrent: id === current?.id && provider === current.provider,
    choose: () => tell("set_model", { provider, id }),
  }));
  /** @param {string} written */
  const matching = (written) => {
    const words = written.toLowerCase().split(/[ /]/);
    return choices.filter(({ name, detail }) => words.every((word) => `${name} ${detail}`.toLowerCase().includes(word)));
  };
  pick(say("model"), matching, { query });
}

export function pickEffort(wanted = "") {
  const { model, effort } = session.status ?? {};
  if (!model?.efforts.length) return toast(say("noEfforts"));
  const set = (/** @type {string} */ level) => tell("set_thinking_level", { level });
  if (model.efforts.includes(wanted)) return set(wanted);
  pick(say("effort"), model.efforts.map((name) => ({ name, isCurrent: name === effort, choose: () => set(name) })));
}

export const startIn = async (folder = session.status?.folder ?? server.folder) => go(await ask("new", { folder }));

/** An empty field offers the folders of recent sessions; a path, the folders in it. */
export function pickFolder() {
  /** @param {string} query @returns {Promise<import("./dialog.js").Choice[]>} */
  async function offer(query) {
    const known = new Set([session.status?.folder ?? server.folder, server.folder, ...recentFolders()]);
    const recent = [...known].filter((name) => name.toLowerCase().includes(query.toLowerCase()));
    const starts = recent.map((name) => ({ name, detail: say("recent"), choose: () => startIn(name) }));
    /** @type {string[]} */
    const inside = await ask("folders", { query: query || "~/" });
    const here = query.endsWith("/") ? [{ name: query, detail: say("startHere"), choose: () => startIn(query) }] : starts;
    return [...here, ...inside.map((name) => ({ name, detail: "›", choose: () => name }))];
  }
  pick(say("newElsewhere"), offer, { hint: say("folder") });
}
