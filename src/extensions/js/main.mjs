// The host process. Each file imported here adds its methods with `serve`.

import { fileURLToPath } from "node:url";

import { followEnvironment } from "./environment.mjs";
import { listen } from "./rpc.mjs";
import "./pi.mjs";
import "./children.mjs";
import "./hooks.mjs";
import "./loadout.mjs";
import "./logins.mjs";
import "./session.mjs";

// Extensions start a child agent by running this script again.
process.argv[1] = fileURLToPath(new URL("agent.mjs", import.meta.url));
// pim starts us elsewhere, because Bun would run whatever the project's bunfig.toml names.
process.chdir(process.env.PIM_HOST_CWD ?? ".");
delete process.env.PIM_HOST_CWD;
followEnvironment();

await listen();
process.exit();
