// Runs one of Pi's own commands. It starts in this folder, because Bun would run whatever a project's bunfig.toml names.

import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [folder, cwd] = process.argv.splice(2, 2);
process.chdir(cwd);
await import(pathToFileURL(join(folder, "dist/bundle/cli-runtime.js")).href);
