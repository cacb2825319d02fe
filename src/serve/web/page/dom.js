// Small tools for making and finding elements.
import { say, translate } from "./words.js";

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * Strings become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} [properties] A string is the class.
 * @param {...Child} children
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  return fill(element, ...children);
}

/** @template {Element} Parent @param {Parent} parent @param {...Child} children */
export function fill(parent, ...children) {
  parent.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return parent;
}

/** Only for HTML that the server rendered. @param {string} html */
export function parse(html) {
  const { content } = h("template", { innerHTML: html });
  translate(content);
  return content;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {ParentNode} root @param {string} selector */
export const all = (root, selector) => /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);

/** @param {string} text @param {() => unknown} onclick */
export const button = (text, onclick, className = "") => h("button", { type: "button", className, onclick }, text);

/** @param {string} icon @param {string} label @param {() => unknown} onclick */
export function iconButton(icon, label, onclick) {
  const properties = { className: "icon", ariaLabel: label, title: label, onclick };
  return h("button", { type: "button", ...properties }, parse(`<svg><use href="#i-${icon}"/></svg>`));
}

/** Whether a key belongs to an input method. Safari says so only by its code. @param {KeyboardEvent} event */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

let toastTimer = 0;

/** @param {string} text */
export function toast(text) {
  const element = fill(byId("toast"), text);
  // Shown afresh, it lies over any dialog.
  element.togglePopover(false);
  element.showPopover();
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.togglePopover(false), 3000 + 50 * text.length);
}

addEventListener("sent", () => byId("toast").togglePopover(false));

/** For a screen reader. @param {string} text */
export const announce = (text) => fill(byId("announcer"), text);

/** Plain HTTP has no `navigator.clipboard`; this works everywhere. @param {string} text @param {HTMLElement} pressed */
export function copy(text, pressed) {
  const field = h("textarea", { className: "unseen", value: text, readOnly: true });
  pressed.after(field);
  field.select();
  const copied = document.execCommand("copy");
  field.remove();
  pressed.focus({ preventScroll: true });
  if (!copied) return toast(say("notCopied"));
  fill(pressed, say("copied"));
  setTimeout(() => fill(pressed, say("copy")), 1500);
}
