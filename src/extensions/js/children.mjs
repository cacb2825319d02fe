// The sessions that extensions make with Pi's engine. Their calls are judged by the session that the host serves.

import { guard, guardAll } from "./guard.mjs";
import { pi } from "./pi.mjs";
import { ask, lookUp } from "./rpc.mjs";

/** With no session, as during a sign-in, the default mode holds. */
function safety() {
  try {
    return lookUp("state").safety;
  } catch {
    return "standard";
  }
}

guardAll((params, signal) => ask("command", { type: "extension", method: "safety.judge", params }, signal), safety);
guard(pi.AgentSession);
