// Starts the page, and shows the session that the address names.
import { loadDraft } from "./composer.js";
import { byId, toast } from "./dom.js";
import "./plan.js";
import "./question.js";
import { ask, connect, on, server } from "./server.js";
import { go, session, setStatus } from "./session.js";
import { drawSessions } from "./sidebar.js";
import "./status.js";
import { Transcript } from "./transcript.js";
import { translate } from "./words.js";

/** @type {Transcript | undefined} */
let transcript;
/** The session is gone, and its draft needs another. */
let isStranded = false;

async function route() {
  const key = location.hash.slice(1);
  if (!key) return location.replace(`#${await ask("start")}`);
  if (key === session.key && !isStranded) return;
  const keepsDraft = isStranded || session.status?.isEmpty !== false;
  isStranded = false;
  // They speak of the session that is left.
  if (session.key) document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  transcript?.close();
  Object.assign(session, { key, status: undefined });
  transcript = new Transcript(byId("transcript"), key, {
    status(status) {
      if (status.successor && session.status?.successor === null) go(status.successor);
      setStatus(status);
    },
    lost(error) {
      // A session in which nothing was said has no file, and does not outlast the server.
      if (!session.status?.isEmpty) toast(error);
      isStranded = true;
      location.replace("#");
    },
  });
  loadDraft(keepsDraft);
  drawSessions();
}

translate(document);
on("hello", route);
addEventListener("hashchange", () => server.version && route());
addEventListener("sent", () => transcript?.toEnd());
// Whatever is refused, the user hears why.
addEventListener("unhandledrejection", (event) => toast(event.reason.message));
connect();
