// Stands where extensions expect Pi's own script, and runs pim.

import { spawn } from "node:child_process";
import { constants } from "node:os";

const child = spawn(process.env.PIM_BINARY ?? "pim", process.argv.slice(2), { stdio: "inherit" });
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) process.on(signal, () => child.kill(signal));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
