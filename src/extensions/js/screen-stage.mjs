// The `tui` that components get. It is Pi's own, for focus and overlays, but a render sends pim a frame of lines.

import { current } from "./current.mjs";
import { reporter } from "./faults.mjs";
import { tui } from "./pi.mjs";
import { act, device, lend, terminal } from "./screen-terminal.mjs";
import { show } from "./ui.mjs";

/** @typedef {import("@earendil-works/pi-tui").Component & {dispose?(): void}} Component */
/** @typedef {import("@earendil-works/pi-tui").EditorComponent} Editor */

/** Of any one component. */
const MOST_LINES = 2000;

/** @type {WeakSet<object>} */
const failed = new WeakSet();

/** The lines of a component. One that throws is named once, and shows nothing. @param {Component} component @param {number} width */
export function linesOf(component, width) {
  try {
    return component.render(width).slice(0, MOST_LINES).map(String);
  } catch (error) {
    if (!failed.has(component)) reporter("render")(error);
    failed.add(component);
    return [];
  }
}

/** @param {Component | undefined} component */
export function dispose(component) {
  try {
    component?.dispose?.();
  } catch (error) {
    reporter("dispose")(error);
  }
}

/** Much of what is used here is protected in Pi's types. @type {new (...args: any[]) => any} */
const Base = tui.TuiMainScreen;

export class Stage extends Base {
  /** @type {Component | undefined} */ header;
  /** @type {Component | undefined} */ footer;
  /** @type {Editor | undefined} */ editor;
  /** The list of completions over pim's composer. @type {Component | undefined} */ menu;
  /** @type {Map<string, {component: Component, isBelow: boolean}>} */ widgets = new Map();
  /** Those that take the editor's place. The last shows. @type {Component[]} */ views = [];
  /** What closes each view and overlay. @type {Set<() => void>} */ closers = new Set();
  /** @type {Map<string, string>} */ statuses = new Map();
  /** @type {{message?: string, isHidden?: boolean, frames?: string[], intervalMs?: number}} */ working = {};
  /** @type {string | undefined} */ thinkingLabel;
  /** @type {string[]} */ themePaths = [];
  /** @type {Map<string, import("@earendil-works/pi-coding-agent").ExtensionShortcut>} */ shortcuts = new Map();
  /** Rises when what renderers have drawn is out of date. */ look = 0;
  /** The input that reached pim's own composer. @type {string | undefined} */ unused;
  /** Stands for pim's composer. Extensions know an editor by its methods. */
  composer = {
    render: () => [],
    invalidate() {},
    handleInput: (/** @type {string} */ data) => void (this.unused = data),
    getText: () => terminal.draft.text,
    setText: (/** @type {string} */ text) => act("draft", { text: (terminal.draft.text = String(text)) }),
  };
  isClosed = false;
  sent = "";

  constructor() {
    super(device, true);
    this.refocus();
  }

  /** Gives the keys to what is in the editor's place. */
  refocus() {
    this.setFocus(this.views.at(-1) ?? this.editor ?? this.composer);
    this.requestRender();
  }

  getMountedRoots() {
    const widgets = [...this.widgets.values()].map(({ component }) => component);
    return [this.header, ...widgets, this.editor ?? this.composer, ...this.views, this.footer].filter(Boolean);
  }

  invalidate() {
    this.look++;
    [...this.getMountedRoots(), ...this.overlayStack.map((/** @type {any} */ entry) => entry.component)].forEach((it) => it.invalidate?.());
    this.requestRender();
  }

  stop() {
    lend(true);
  }

  start() {
    lend(false);
  }

  /** @param {string[]} drawn */
  pane(drawn) {
    const lines = this.resolveFakeCursors(drawn);
    const cursor = this.extractCursorPosition(lines, lines.length);
    return { lines: lines.map((/** @type {string} */ line) => this.prepareTextLine(line)), cursor };
  }

  /** @param {Component | undefined} component */
  paneOf(component) {
    return component && this.pane(linesOf(component, terminal.columns));
  }

  overlays() {
    const { columns, rows } = terminal;
    const visible = this.overlayStack.filter((/** @type {any} */ entry) => this.isOverlayVisible(entry));
    visible.sort((/** @type {any} */ a, /** @type {any} */ b) => a.focusOrder - b.focusOrder);
    // For the mouse.
    const layouts = (this.renderedOverlayLayouts = /** @type {object[]} */ ([]));
    return visible.map((/** @type {any} */ entry) => {
      const { width, maxHeight } = this.resolveOverlayLayout(entry.options, 0, columns, rows);
      const lines = linesOf(entry.component, width).slice(0, maxHeight);
      const { row, col } = this.resolveOverlayLayout(entry.options, lines.length, columns, rows);
      entry.bounds = { row, col, width, height: lines.length };
      layouts.push({ entry, ...entry.bounds });
      return { row, col, width, pane: this.pane(lines) };
    });
  }

  /** `Frame` in `tui/surfaces/frame.rs`. */
  frame() {
    const { runner, extensions } = current;
    const widgets = (/** @type {boolean} */ below) =>
      this.pane([...this.widgets.values()].flatMap(({ component, isBelow }) => (isBelow === below ? linesOf(component, terminal.columns) : [])));
    const drawing = runner.getAllRegisteredTools().filter(({ definition }) => definition.renderCall ?? definition.renderResult);
    const focused = this.getFocusedComponent() ?? this.composer;
    return {
      terminal: terminal.id,
      header: this.paneOf(this.header),
      above: widgets(false),
      menu: this.paneOf(this.menu),
      slot: this.paneOf(this.views.at(-1) ?? this.editor),
      below: widgets(true),
      footer: this.paneOf(this.footer),
      overlays: this.overlays(),
      focus: focused === this.composer ? "composer" : focused === this.editor ? "editor" : "view",
      listens: this.inputListeners.size > 0 || this.menu !== undefined || this.overlayFocusRestore.status !== "inactive",
      shortcuts: [...this.shortcuts.keys()],
      statuses: Object.fromEntries(this.statuses),
      working: this.working,
      themePaths: this.themePaths,
      renderers: {
        look: this.look,
        tools: drawing.map(({ definition }) => definition.name),
        anyTool: extensions.some(({ toolRenderers }) => toolRenderers?.length),
        messages: extensions.flatMap(({ messageRenderers }) => [...messageRenderers.keys()]),
        entries: extensions.flatMap(({ entryRenderers }) => [...(entryRenderers?.keys() ?? [])]),
        markdown: runner.getMarkdownTransformers().length > 0,
        thinkingLabel: this.thinkingLabel,
      },
    };
  }

  doRender() {
    if (this.isClosed) return;
    const frame = this.frame();
    const text = JSON.stringify(frame);
    if (text !== this.sent) show("frame", frame);
    this.sent = text;
  }

  /** Ends every view as if it was cancelled. */
  closeViews() {
    [...this.closers].reverse().forEach((close) => close());
    while (this.overlayStack.length > 0) this.hideOverlay();
  }

  close() {
    this.isClosed = true;
    this.closeViews();
    this.getMountedRoots().forEach((component) => dispose(component));
  }
}
