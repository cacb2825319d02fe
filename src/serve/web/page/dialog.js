// Dialogs, and the list of choices that pickers and suggestions share.
import { fill, h, iconButton, isComposing } from "./dom.js";
import { nextId } from "./server.js";
import { say } from "./words.js";

/** @typedef {{name: string, detail?: string, isCurrent?: boolean, choose: () => unknown}} Choice */

/** @param {string} title @param {string} className @param {...import("./dom.js").Child} content */
export function openDialog(title, className, ...content) {
  const header = h("header", {}, h("h2", {}, title), iconButton("close", say("close"), () => dialog.close()));
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { className, ariaLabel: title }, header, h("div", "content", ...content));
  dialog.onpointerdown = (event) => void (event.target === dialog && dialog.close());
  dialog.onclose = () => dialog.remove();
  dialog.autofocus = !dialog.querySelector("[autofocus]");
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** A listbox that the keys of `field` move through. */
export class Choices {
  /** @type {Choice[]} */
  #choices = [];
  #index = 0;
  #list;
  #field;

  /** @param {HTMLElement} list @param {HTMLElement} field */
  constructor(list, field) {
    this.#list = list;
    this.#field = field;
  }

  get selected() {
    return this.#choices.at(this.#index);
  }

  /** @param {Choice[]} choices */
  show(choices) {
    this.#choices = choices;
    const option = (/** @type {Choice} */ { name, detail, isCurrent, choose }) => {
      const properties = { id: `choice-${nextId()}`, role: "option", ariaCurrent: isCurrent ? "true" : null };
      const parts = [h("span", {}, name), detail && h("small", {}, detail)];
      // The field keeps the focus, and so a phone its keyboard.
      return h("li", { ...properties, onclick: choose, onmousedown: (event) => event.preventDefault() }, ...parts);
    };
    fill(this.#list, ...choices.map(option));
    this.#select(Math.max(0, choices.findIndex((choice) => choice.isCurrent)));
  }

  /** Says whether it took the key. @param {KeyboardEvent} event */
  key(event) {
    const step = { ArrowDown: 1, ArrowUp: this.#choices.length - 1 }[event.key];
    if (!this.selected || isComposing(event) || !(step !== undefined || event.key === "Enter")) return false;
    event.preventDefault();
    if (step === undefined) this.selected.choose();
    else this.#select((this.#index + step) % this.#choices.length);
    return true;
  }

  /** @param {number} index */
  #select(index) {
    this.#index = index;
    [...this.#list.children].forEach((option, at) => (option.ariaSelected = String(at === index)));
    const option = this.#list.children.item(index);
    this.#field.setAttribute("aria-activedescendant", option?.id ?? "");
    option?.scrollIntoView({ block: "nearest" });
  }
}

/**
 * A dialog of choices, which closes on one unless that answers with a new text to search for.
 * @param {string} title
 * @param {Choice[] | ((query: string) => Choice[] | Promise<Choice[]>)} source A function gets a search field.
 */
export function pick(title, source, { hint = say("search"), query = "" } = {}) {
  const list = h("ul", { className: "choices", id: `choices-${nextId()}`, role: "listbox", ariaLabel: title });
  const input = h("input", { role: "combobox", ariaExpanded: "true", ariaLabel: hint, placeholder: hint, value: query });
  Object.assign(input, { autocapitalize: "off", spellcheck: false }).setAttribute("aria-controls", list.id);
  const field = Array.isArray(source) ? Object.assign(list, { tabIndex: 0 }) : input;
  const choices = new Choices(list, field);
  list.dataset.empty = say("noMatch");
  Object.assign(field, { autofocus: true }).onkeydown = (event) => void choices.key(event);
  const dialog = openDialog(title, field === input ? "picker tall" : "picker", field === input && input, list);

  /** @param {Choice} choice */
  const settle = (choice) => {
    const next = choice.choose();
    if (typeof next !== "string") return dialog.close();
    input.value = next;
    refresh();
  };
  async function refresh() {
    const asked = input.value;
    const found = Array.isArray(source) ? source : await source(asked);
    if (asked === input.value) choices.show(found.map((choice) => ({ ...choice, choose: () => settle(choice) })));
  }
  input.oninput = refresh;
  refresh();
}

/**
 * A row of buttons, of which one is pressed.
 * @template Value
 * @param {string} label @param {[Value, string][]} options @param {Value} current @param {(value: Value) => unknown} choose
 */
export function segments(label, options, current, choose) {
  const name = `segments-${nextId()}`;
  const option = (/** @type {[Value, string]} */ [value, text]) =>
    h("label", {}, h("input", { type: "radio", name, checked: value === current, onchange: () => choose(value) }), text);
  const group = h("div", { className: "segments", role: "radiogroup", ariaLabel: label }, ...options.map(option));
  return h("div", "setting", h("span", {}, label), group);
}
