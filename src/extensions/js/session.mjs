// Loads extensions for a session, starts them and stops them.

import { isAbsolute } from "node:path";

import { actions, contextActions, state } from "./actions.mjs";
import { loadingOnly } from "./built-ins.mjs";
import { current } from "./current.mjs";
import { tellEnvironment } from "./environment.mjs";
import { drained, forgetEvents } from "./events.mjs";
import { enter, report, reporter } from "./faults.mjs";
import { createMirror } from "./mirror.mjs";
import { arrive, commandActions } from "./moves.mjs";
import { pi } from "./pi.mjs";
import { createModels, followProviders } from "./providers.mjs";
import { follow, registryChanged } from "./registry.mjs";
import { serve, tell } from "./rpc.mjs";
import { closeScreen, greetTerminal, openScreen, settleScreen } from "./screen.mjs";
import { createUi } from "./ui.mjs";

/** @type {import("@earendil-works/pi-coding-agent").DefaultResourceLoader} */
let loader;

/** @param {any} params @param {string[]} paths */
async function loadFiles({ cwd, agentDir }, paths) {
  loader = new pi.DefaultResourceLoader({
    cwd,
    agentDir,
    settingsManager: pi.SettingsManager.inMemory({ npmCommand: current.settings.getNpmCommand() }, { projectTrusted: false }),
    ...loadingOnly(paths),
  });
  const inner = /** @type {any} */ (loader);
  const loadPaths = inner.loadExtensionPaths.bind(loader);
  // One at a time, so that pim knows which one is running.
  inner.loadExtensionPaths = async (/** @type {string[]} */ paths) => {
    const all = await loadPaths([]);
    for (const path of paths) {
      enter(path);
      const { extensions, errors } = await loadPaths([path], all.runtime);
      all.extensions.push(...extensions);
      all.errors.push(...errors);
    }
    return all;
  };
  const unfetched = followFetching(inner.packageManager);
  // This makes it read the files again.
  inner.loaded = true;
  await loader.reload();
  const { errors, ...loaded } = loader.getExtensions();
  return { ...loaded, errors: [...unfetched.values(), ...errors] };
}

/** Tells pim where sources such as `npm:name` end up, and collects those that Pi would just skip. @param {any} packages */
function followFetching(packages) {
  /** @type {Map<string, {path: string, error: string}>} */
  const unfetched = new Map();
  const resolve = packages.resolveExtensionSources.bind(packages);
  packages.resolveExtensionSources = async (/** @type {string[]} */ sources, /** @type {unknown} */ options) => {
    const found = await resolve(sources, options);
    const resources = [found.extensions, found.skills, found.prompts, found.themes].flat();
    /** @type {Record<string, string>} */
    const folders = {};
    for (const path of sources.filter((source) => !isAbsolute(source) && !source.startsWith("builtin:"))) {
      const folder = resources.find(({ metadata }) => metadata.source === path)?.metadata.packageRoot;
      const failure = found.installFailures.find((/** @type {any} */ { source }) => source === path);
      if (folder) folders[path] = folder;
      else unfetched.set(path, { path, error: failure?.message ?? "It has nothing to load, or cannot be fetched offline." });
    }
    tell("fetched", folders);
    return found;
  };
  return unfetched;
}

/** Gives the complaints about the command line. @param {[string, string | null][]} flags */
function applyFlags(flags) {
  const known = current.runner.getFlags();
  return flags.flatMap(([name, value]) => {
    const type = known.get(name)?.type;
    if (!type) return [`Neither pim nor an extension has the option --${name}. See pim --help.`];
    if (type === "string" && value === null) return [`--${name} needs a value.`];
    current.runner.setFlagValue(name, type === "boolean" || String(value));
    return [];
  });
}

/** Asks the `project_trust` handlers, of which the first to decide wins. @param {string} cwd */
async function decideTrust(cwd) {
  for (const { handlers, path } of current.extensions) {
    for (const handler of handlers.get("project_trust")?.slice() ?? []) {
      const ask = async () => handler({ type: "project_trust", cwd }, current.runner.createContext());
      const decision = /** @type {any} */ (await ask().catch(reporter("project_trust", path)));
      if (/^(yes|no)$/.test(decision?.trusted)) return { trusted: decision.trusted === "yes", remember: !!decision.remember };
    }
  }
}

serve({
  async load(params) {
    const { cwd, agentDir, mode, isForProgram, isTrusted } = params;
    process.chdir(cwd);
    // The host may have served another session before.
    tellEnvironment();
    current.settings = pi.SettingsManager.create(cwd, agentDir, { projectTrusted: isTrusted });
    pi.initTheme(current.settings.getTheme());
    if (mode === "tui") await greetTerminal();
    const models = await createModels(agentDir, current.settings);
    const { extensions, errors, runtime } = await loadFiles(params, params.extensions.map((/** @type {any} */ { path }) => path));

    const mirror = createMirror(params);
    const runner = new pi.ExtensionRunner(extensions, runtime, cwd, mirror, new pi.ModelRegistry(models));
    const { model, thinkingLevel } = state();
    Object.assign(current, { runner, extensions, mirror, models, mode, isForProgram, model, thinkingLevel, nextTurn: [], run: undefined });
    forgetEvents();
    for (const extension of extensions) {
      Object.assign(extension.sourceInfo, params.extensions.find((/** @type {any} */ { path }) => path === extension.path));
      follow(extension);
    }
    runner.onError(report);
    // Pi calls this at the start and on each change. Its own client would be an extension, but pim's is not.
    runner.reportUnhandledMcpServers = () => {
      if (!runner.hasHandlers("mcp_servers_change")) tell("servers", runtime.mcpServers.list());
    };
    runner.bindCore(actions, contextActions(isTrusted));
    runner.bindCommandContext(commandActions);
    const ui = createUi(runner.getUIContext());
    runner.setUIContext(mode === "tui" ? openScreen(ui) : mode === "rpc" ? ui : undefined, mode);
    registryChanged();
    await followProviders();

    // A clash of names is an error to Pi's loader, but both extensions are loaded.
    const isLoaded = (/** @type {string} */ path) => extensions.some((extension) => extension.path === path);
    return {
      problems: errors.map(({ path, error }) => ({ path, error, isLoaded: isLoaded(path) })),
      flagProblems: applyFlags(params.flags),
      trust: params.asksTrust ? await decideTrust(cwd) : undefined,
    };
  },

  /** Gives the skills, prompts and themes that extensions bring. */
  start: ({ reason, previousSessionFile }) =>
    arrive(async () => {
      const { runner, mirror } = current;
      await runner.emit({ type: "session_start", reason, previousSessionFile: previousSessionFile ?? undefined });
      runner.reportUnhandledMcpServers();
      const found = await runner.emitResourcesDiscover(mirror.getCwd(), reason === "reload" ? "reload" : "startup");
      const paths = (/** @type {{path: string}[]} */ list) => list.map(({ path }) => path);
      settleScreen(paths(found.themePaths));
      return {
        skills: [...loader.getSkills().skills.map(({ filePath }) => filePath), ...paths(found.skillPaths)],
        prompts: [...loader.getPrompts().prompts.map(({ filePath }) => filePath), ...paths(found.promptPaths)],
        themes: paths(found.themePaths),
      };
    }),

  async stop({ reason, targetSessionFile }) {
    const { runner, models } = current;
    await drained();
    await runner.emit({ type: "session_shutdown", reason, targetSessionFile: targetSessionFile ?? undefined });
    closeScreen();
    runner.invalidate();
    await models.dispose();
  },
});
