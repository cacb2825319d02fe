// `ctx.sessionManager`: Pi's own class, in memory. It fetches entries when it is read, and pim writes what is added.

import { pi } from "./pi.mjs";
import { askNow, lookUp } from "./rpc.mjs";

/** @param {{header: any, file: string | null, sessionDir: string, cwd: string}} session */
export function createMirror({ header, file, sessionDir, cwd }) {
  /** @type {any} */
  const manager = pi.SessionManager.inMemory(cwd, undefined, [header]);
  /** @type {string | undefined} */
  let since;
  /** @type {unknown} */
  let taken;

  function catchUp() {
    const stored = lookUp("entries", { since });
    if (stored === taken) return;
    taken = stored;
    for (const entry of stored.entries) {
      manager.fileEntries.push(entry);
      manager.byId.set(entry.id, entry);
      since = entry.id;
    }
    if (stored.entries.some((/** @type {any} */ entry) => entry.type === "label")) manager._buildIndex();
    manager.leafId = stored.leafId;
  }

  Object.assign(manager, {
    sessionFile: file ?? undefined,
    sessionDir: file ? sessionDir : "",
    isPersisted: () => file !== null,
    _appendEntry(/** @type {any} */ entry) {
      Object.assign(entry, askNow("store", entry));
      catchUp();
    },
    _rewriteFile: () => askNow("save"),
  });

  const needNoEntries = ["getCwd", "getSessionDir", "getSessionId", "getSessionFile", "getHeader", "isPersisted"];
  const moves = ["branch", "resetLeaf", "branchWithSummary", "newSession", "setSessionFile", "createBranchedSession"];
  /** @type {import("@earendil-works/pi-coding-agent").SessionManager} */
  const mirror = new Proxy(manager, {
    get(target, name) {
      const member = target[name];
      if (typeof member !== "function" || name === "constructor") return member;
      return (/** @type {unknown[]} */ ...args) => {
        if (moves.includes(String(name))) {
          throw new Error(`sessionManager.${String(name)}() is not available in pim. Use ctx.navigateTree() or ctx.fork().`);
        }
        if (!needNoEntries.includes(String(name))) catchUp();
        return member.apply(target, args);
      };
    },
  });
  return mirror;
}
