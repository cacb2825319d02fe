// The part of `ctx.ui` that needs a terminal.

import { spawnSync } from "node:child_process";
import { readFileSync, watch } from "node:fs";
import { join } from "node:path";

import { current } from "./current.mjs";
import { pi, tui } from "./pi.mjs";
import { dispose } from "./screen-stage.mjs";
import { act, terminal, theme, themeOf, useTheme } from "./screen-terminal.mjs";

/** @typedef {import("./screen-stage.mjs").Stage} Stage */
/** @typedef {import("./screen-stage.mjs").Component} Component */
/** @typedef {import("./ui.mjs").Ui} Ui */

const WIDGET_LINES = 10;

/** @param {string[]} lines */
function textWidget(lines) {
  const cut = lines.length > WIDGET_LINES ? [theme.fg("muted", `… cut at ${WIDGET_LINES} of ${lines.length} lines`)] : [];
  const widget = new tui.Container();
  [...lines.slice(0, WIDGET_LINES), ...cut].forEach((line) => widget.addChild(new tui.Text(String(line), 1, 0)));
  return widget;
}

/** @param {Stage} stage @returns {import("@earendil-works/pi-coding-agent").ReadonlyFooterDataProvider} */
function footerData(stage) {
  const git = spawnSync("git", ["rev-parse", "--absolute-git-dir"], { cwd: current.mirror.getCwd(), encoding: "utf8" });
  const folder = git.status === 0 ? git.stdout.trim() : undefined;
  return {
    getGitBranch: () => (folder ? (/refs\/heads\/(.*)/.exec(readFileSync(join(folder, "HEAD"), "utf8"))?.[1] ?? "detached") : null),
    getExtensionStatuses: () => stage.statuses,
    getAvailableProviderCount: () => new Set(current.runner.getModelRegistry().getAvailable().map(({ provider }) => provider)).size,
    onBranchChange(changed) {
      const watcher = folder ? watch(folder, (_, name) => name === "HEAD" && changed()) : undefined;
      return () => watcher?.close();
    },
  };
}

/** @param {Stage} stage @returns {Ui["custom"]} */
const customOn = (stage) => (factory, options) =>
  new Promise((resolve, reject) => {
    /** @type {(() => void) | undefined} */
    let remove;
    /** @param {any} [result] */
    function done(result) {
      if (!stage.closers.delete(done)) return;
      resolve(result);
      remove?.();
    }
    /** @param {Component & {width?: number}} component */
    function mount(component) {
      if (!stage.closers.has(done)) return;
      if (options?.overlay) {
        const { overlayOptions = component.width ? { width: component.width } : undefined } = options;
        const handle = stage.showOverlay(component, typeof overlayOptions === "function" ? overlayOptions() : overlayOptions);
        remove = () => (handle.hide(), dispose(component));
        return options.onHandle?.(handle);
      }
      stage.views.push(component);
      stage.refocus();
      remove = () => {
        stage.views = stage.views.filter((view) => view !== component);
        stage.refocus();
        dispose(component);
      };
    }
    stage.closers.add(done);
    const build = async () => mount(await factory(/** @type {any} */ (stage), theme, /** @type {any} */ (tui.getKeybindings()), done));
    build().catch((error) => (reject(error), done()));
  });

/** @param {string} name */
const paletteOf = (name) => terminal.palettes.find((palette) => palette.name === name);

/** @param {Ui} plain What works without a screen. @param {import("./screen-editor.mjs").Drafting} drafting @returns {Ui} */
export function screenUi(plain, drafting) {
  const { stage } = drafting;
  const screen = /** @type {any} */ (stage);
  /** @param {object} fields */
  const set = (fields) => Object.assign(stage, fields).requestRender();
  return {
    ...plain,
    theme,
    custom: customOn(stage),

    setStatus(key, text) {
      if (stage.statuses.get(key) === text) return;
      if (text) stage.statuses.set(key, String(text));
      else stage.statuses.delete(key);
      stage.requestRender();
      plain.setStatus(key, text);
    },
    setWidget(key, /** @type {any} */ content, options) {
      dispose(stage.widgets.get(key)?.component);
      stage.widgets.delete(key);
      const component = Array.isArray(content) ? textWidget(content) : content?.(stage, theme);
      if (component) stage.widgets.set(key, { component, isBelow: options?.placement === "belowEditor" });
      stage.requestRender();
      plain.setWidget(key, content, options);
    },
    setHeader(factory) {
      dispose(stage.header);
      set({ header: factory?.(screen, theme) });
    },
    setFooter(factory) {
      dispose(stage.footer);
      set({ footer: factory?.(screen, theme, footerData(stage)) });
    },
    setWorkingMessage: (message) => set({ working: { ...stage.working, message: message?.toString() } }),
    setWorkingVisible: (isVisible) => set({ working: { ...stage.working, isHidden: !isVisible } }),
    setWorkingIndicator: (look) => set({ working: { ...stage.working, frames: look?.frames?.map(String), intervalMs: look?.intervalMs } }),
    setHiddenThinkingLabel: (label) => set({ thinkingLabel: label?.toString() }),

    onTerminalInput(listener) {
      const remove = stage.addInputListener(listener);
      stage.requestRender();
      return () => (remove(), stage.requestRender());
    },
    getEditorText: () => drafting.text(),
    setEditorText(text) {
      stage.editor?.setText(text);
      stage.requestRender();
      stage.composer.setText(text);
    },
    pasteToEditor(text) {
      stage.requestRender();
      if (stage.editor) return stage.editor.handleInput(`\x1b[200~${text}\x1b[201~`);
      terminal.draft.text += text;
      act("paste", { text: String(text) });
    },
    addAutocompleteProvider: (wrapper) => drafting.addProvider(wrapper),
    setEditorComponent: (factory) => drafting.setEditor(factory),
    getEditorComponent: () => drafting.factory,

    getAllThemes: () => terminal.palettes.map(({ name }) => ({ name, path: undefined })),
    getTheme(name) {
      const palette = paletteOf(name);
      return palette && themeOf(palette);
    },
    setTheme(wanted) {
      const name = typeof wanted === "string" ? wanted : (wanted.name ?? "");
      const palette = paletteOf(name);
      const chosen = wanted instanceof pi.Theme ? wanted : palette && themeOf(palette);
      if (!chosen) return { success: false, error: `Theme not found: ${name}` };
      useTheme(chosen);
      stage.invalidate();
      if (palette) act("theme", { name });
      return { success: true };
    },
    getToolsExpanded: () => terminal.isExpanded,
    setToolsExpanded: (isExpanded) => act("expand", { isExpanded: (terminal.isExpanded = !!isExpanded) }),
  };
}
