// The draft: an extension's editor in place of pim's composer, shortcuts, and completions for either.

import { current } from "./current.mjs";
import { enter, reporter } from "./faults.mjs";
import { pi, tui } from "./pi.mjs";
import { lookUp } from "./rpc.mjs";
import { act, terminal, theme } from "./screen-terminal.mjs";

/** @typedef {import("./screen-stage.mjs").Stage} Stage */
/** @typedef {import("@earendil-works/pi-tui").AutocompleteProvider} Provider */
/** @typedef {import("./ui.mjs").Ui} Ui */

/** The actions that an editor leaves to pim. */
const APP_ACTIONS = /^app\.(interrupt|clear|exit|suspend|editor|tools|message|model\.|thinking\.(cycle|toggle)|session\.(new|tree|fork|resume))/;
const MENU_ROWS = 8;

/** @param {string} name @param {string} prefix */
async function completeArgument(name, prefix) {
  return (await current.runner.getCommand(name)?.getArgumentCompletions?.(prefix)) ?? null;
}

/** Pi's completions, made when they are asked for. @param {() => Provider} make @returns {Provider} */
function lazily(make) {
  const plain = new tui.CombinedAutocompleteProvider([], current.mirror.getCwd());
  return {
    getSuggestions: (...args) => make().getSuggestions(...args),
    applyCompletion: plain.applyCompletion.bind(plain),
    shouldTriggerFileCompletion: plain.shouldTriggerFileCompletion.bind(plain),
  };
}

function everything() {
  const commands = [...terminal.commands, ...lookUp("commands")].map(({ name, description }) => ({
    name,
    description,
    getArgumentCompletions: (/** @type {string} */ prefix) => completeArgument(name, prefix),
  }));
  return new tui.CombinedAutocompleteProvider(commands, current.mirror.getCwd(), terminal.fd);
}

/** For pim's composer, which lists commands and files itself. @returns {any} */
function argumentsOnly() {
  return {
    async getSuggestions(/** @type {string[]} */ lines, /** @type {number} */ line, /** @type {number} */ column) {
      const [, name, prefix] = (line === 0 && /^\/(\S+) (.*)$/.exec(lines[0].slice(0, column))) || [];
      const items = name && (await completeArgument(name, prefix));
      return items ? { items, prefix } : null;
    },
  };
}

export class Drafting {
  /** @type {ReturnType<Ui["getEditorComponent"]>} */ factory;
  /** @type {((inner: Provider) => Provider)[]} */ wrappers = [];
  /** @type {Provider} */ provider = lazily(argumentsOnly);
  /** @type {((data: string) => boolean) | undefined} */ menuKey;
  asking = new AbortController();
  /** Set while pim's own change is being copied, which must not be sent back. */ isCopying = false;

  /** @param {Stage} stage */
  constructor(stage) {
    this.stage = stage;
  }

  text() {
    const { editor } = this.stage;
    return editor ? (editor.getExpandedText?.() ?? editor.getText()) : terminal.draft.text;
  }

  /** @param {Provider} base */
  wrap(base) {
    return this.wrappers.reduce((inner, wrapper) => {
      const outer = wrapper(inner);
      return Object.assign(outer, { triggerCharacters: [...(inner.triggerCharacters ?? []), ...(outer.triggerCharacters ?? [])] });
    }, base);
  }

  /** @param {(inner: Provider) => Provider} wrapper */
  addProvider(wrapper) {
    this.wrappers.push(wrapper);
    this.provider = this.wrap(lazily(argumentsOnly));
    this.stage.editor?.setAutocompleteProvider?.(this.wrap(lazily(everything)));
  }

  /** @type {Ui["setEditorComponent"]} */
  setEditor(factory) {
    const look = { borderColor: (/** @type {string} */ text) => theme.fg("borderMuted", text), selectList: pi.getSelectListTheme() };
    /** @type {any} */
    const editor = factory?.(/** @type {any} */ (this.stage), look, /** @type {any} */ (tui.getKeybindings()));
    const text = this.text();
    terminal.draft.text = text;
    if (editor) {
      editor.setText(text);
      editor.onChange = () => this.isCopying || act("draft", { text: this.text() });
      editor.onSubmit = (/** @type {string} */ text) => {
        if (text.trim()) editor.addToHistory?.(text);
        act("submit", { text });
      };
      editor.setPaddingX?.(1);
      editor.setAutocompleteProvider?.(this.wrap(lazily(everything)));
    }
    if (editor?.actionHandlers instanceof Map) {
      const perform = (/** @type {string} */ action) => () => act("perform", { action });
      for (const id of Object.keys(terminal.keys)) if (APP_ACTIONS.test(id)) editor.actionHandlers.set(id, perform(id));
      editor.onEscape ??= perform("app.interrupt");
      editor.onPasteImage ??= perform("app.clipboard.pasteImage");
      editor.onExtensionShortcut ??= (/** @type {string} */ data) => this.runShortcut(data);
    }
    [this.factory, this.stage.editor] = [factory, editor];
    this.closeMenu();
    if (!this.stage.isOverlayFocused()) this.stage.refocus();
  }

  /** Says whether `data` was one. @param {string} data */
  runShortcut(data) {
    const [, shortcut] = [...this.stage.shortcuts].find(([key]) => tui.matchesKey(data, /** @type {any} */ (key))) ?? [];
    if (!shortcut) return false;
    enter(shortcut.extensionPath);
    (async () => shortcut.handler(current.runner.createContext()))().catch(reporter("shortcut", shortcut.extensionPath));
    return true;
  }

  /** The terminal has told of its draft. */
  follow() {
    const { editor } = this.stage;
    if (!editor) return void this.suggest().catch(reporter("autocomplete"));
    this.isCopying = true;
    if (this.text() !== terminal.draft.text) editor.setText(terminal.draft.text);
    this.isCopying = false;
  }

  closeMenu() {
    this.asking.abort();
    this.stage.menu = this.menuKey = undefined;
    this.stage.requestRender();
  }

  async suggest() {
    const { before, after } = terminal.draft;
    const triggers = this.wrappers.length > 0 ? ["@", "#", ...(this.provider.triggerCharacters ?? [])] : [];
    const word = before.slice(-1024).split(/\s/).at(-1) ?? "";
    if (!before.startsWith("/") && !triggers.some((trigger) => word.startsWith(trigger))) return this.closeMenu();
    // The old list stays in view meanwhile, but it no longer takes keys.
    this.asking.abort();
    this.menuKey = undefined;
    const { signal } = (this.asking = new AbortController());
    const [lines, upTo] = [(before + after).split("\n"), before.split("\n")];
    const place = /** @type {const} */ ([lines, upTo.length - 1, upTo[upTo.length - 1].length]);
    const found = await this.provider.getSuggestions(...place, { signal });
    if (signal.aborted) return;
    if (!found?.items.length || (found.items.length === 1 && found.items[0].value === found.prefix)) return this.closeMenu();

    const list = new tui.SelectList(found.items, MENU_ROWS, pi.getSelectListTheme());
    let hasMoved = false;
    this.menuKey = (data) => {
      const is = (/** @type {any[]} */ ...ids) => ids.some((id) => tui.getKeybindings().matches(data, id));
      const item = list.getSelectedItem();
      // As in pim's own lists, Enter sends what was typed unless the user has gone on to choose.
      const isMeant = hasMoved || (found.prefix !== "" && !found.items.some(({ value }) => value === found.prefix));
      if (is("tui.select.up", "tui.select.down")) {
        list.handleInput(data);
        hasMoved = true;
      } else if (item && (is("tui.input.tab") || (isMeant && is("tui.select.confirm")))) {
        const { lines, cursorLine, cursorCol } = this.provider.applyCompletion(...place, item, found.prefix);
        const before = [...lines.slice(0, cursorLine), lines[cursorLine].slice(0, cursorCol)].join("\n");
        act("complete", { before, after: lines.join("\n").slice(before.length) });
        this.closeMenu();
      } else if (is("app.interrupt")) this.closeMenu();
      else return false;
      return true;
    };
    this.stage.menu = list;
    this.stage.requestRender();
  }
}
