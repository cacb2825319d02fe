// Shows the blocks that the server has rendered, and keeps the reader's place among them.
import { openChanges } from "./changes.js";
import { openDialog } from "./dialog.js";
import { all, announce, button, copy, fill, h, iconButton, parse, toast } from "./dom.js";
import { download, drawFigures, enlarge } from "./figures.js";
import { ask, nextId, on, post } from "./server.js";
import { say } from "./words.js";

/**
 * @typedef {import("./session.js").Status} Status
 * @typedef {{settled: string, kept: number, added: string}} Growth
 * @typedef {{id: number, html: string | null, growth: Growth | null}} Change
 * @typedef {{edition: number, whole: boolean, blocks: Change[], gone: number[], status: Status | null}} Update
 * @typedef {{element: HTMLElement, html: string, tail: string, tailNodes: ChildNode[], open?: boolean}} Block
 */

/** Within this many pixels of the end, the view follows what is added. */
const NEAR = 48;

export class Transcript {
  #view = nextId();
  #closing = new AbortController();
  /** @type {Map<number, Block>} */
  #blocks = new Map();
  /** @type {Set<number>} */
  #unfolded = new Set();
  /** @type {number | undefined} */
  #edition;
  #following = true;
  #list = h("div", "blocks");
  #earlier = button(say("earlier"), () => this.#wish({ type: "earlier" }), "earlier");
  #latest = iconButton("down", say("latest"), () => this.toEnd());
  #resized = new ResizeObserver(() => (this.#following ? this.toEnd() : (this.#latest.hidden = this.#isNearEnd())));
  #neared;
  #scroller;
  #key;

  /**
   * @param {HTMLElement} scroller
   * @param {string} key The session's.
   * @param {{status?: (status: Status) => void, lost: (error: string) => void}} listeners
   */
  constructor(scroller, key, listeners) {
    const { signal } = this.#closing;
    this.#scroller = fill(scroller, this.#earlier, this.#list, this.#latest);
    this.#key = key;
    this.#earlier.hidden = this.#latest.hidden = true;
    on("hello", () => this.#follow(), signal);
    on("lost", ({ view, error }) => view === this.#view && listeners.lost(error), signal);
    on("update", ({ view, update }) => view === this.#view && this.#apply(update, listeners.status), signal);
    this.#list.onclick = (event) => this.#click(event);

    let lastTop = 0;
    scroller.onscroll = () => {
      this.#setFollowing(this.#isNearEnd() || (this.#following && scroller.scrollTop >= lastTop));
      [lastTop, this.#latest.hidden] = [scroller.scrollTop, this.#following];
    };
    [scroller, this.#list].forEach((element) => this.#resized.observe(element));
    const reachBack = (/** @type {IntersectionObserverEntry[]} */ seen) => seen.at(-1)?.isIntersecting && this.#earlier.click();
    this.#neared = new IntersectionObserver(reachBack, { root: scroller, rootMargin: "300px" });
    this.#neared.observe(this.#earlier);
    this.#follow();
  }

  close() {
    post({ type: "leave", view: this.#view });
    this.#closing.abort();
    this.#resized.disconnect();
    this.#neared.disconnect();
  }

  toEnd() {
    this.#setFollowing(true);
    this.#latest.hidden = true;
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
  }

  #isNearEnd() {
    return this.#scroller.scrollHeight - this.#scroller.scrollTop - this.#scroller.clientHeight < NEAR;
  }

  /** The server takes summarised blocks away only while the end is followed. @param {boolean} following */
  #setFollowing(following) {
    if (following !== this.#following) this.#wish({ type: "read", back: !following });
    this.#following = following;
  }

  #follow() {
    const first = this.#list.firstElementChild;
    const [unfolded, readsBack] = [[...this.#unfolded], !this.#following];
    const place = { edition: this.#edition, first: first && idOf(first), unfolded, readsBack };
    post({ type: "follow", view: this.#view, session: this.#key, place });
  }

  /** @param {object} wish */
  #wish(wish) {
    post({ type: "wish", view: this.#view, wish });
  }

  /** @param {Update} update @param {(status: Status) => void} [onStatus] */
  #apply({ edition, whole, blocks, gone, status }, onStatus) {
    if (edition !== this.#edition) {
      this.#edition = edition;
      this.#setFollowing(true);
      [...this.#blocks.keys()].forEach((id) => this.#remove(id));
      this.#unfolded.clear();
    }
    const anchor = this.#list.firstElementChild;
    const top = anchor?.getBoundingClientRect().top ?? 0;
    const kept = new Set(blocks.map(({ id }) => id));
    (whole ? [...this.#blocks.keys()].filter((id) => !kept.has(id)) : gone).forEach((id) => this.#remove(id));
    for (const { id, html, growth } of blocks) {
      const block = this.#blocks.get(id) ?? this.#add(id);
      if (html !== null && (html !== block.html || growth)) this.#replace(id, block, html);
      if (growth) grow(block, growth);
      else if (!whole && !block.element.nextSibling && block.element.querySelector(".reply, .notice")) {
        announce(block.element.querySelector(".prose, .notice")?.textContent ?? "");
      }
    }
    if (status) this.#earlier.hidden = !status.hasEarlier;
    if (status) onStatus?.(status);
    if (this.#following) this.toEnd();
    else if (anchor?.isConnected) this.#scroller.scrollTop += anchor.getBoundingClientRect().top - top;
  }

  /** @param {number} id */
  #add(id) {
    /** @type {Block} */
    const block = { element: h("div"), html: "", tail: "", tailNodes: [] };
    block.element.dataset.block = String(id);
    const last = this.#list.lastElementChild;
    const next = last && idOf(last) > id ? [...this.#list.children].find((other) => idOf(other) > id) : null;
    this.#list.insertBefore(block.element, next ?? null);
    this.#blocks.set(id, block);
    return block;
  }

  /** @param {number} id */
  #remove(id) {
    this.#blocks.get(id)?.element.remove();
    this.#blocks.delete(id);
  }

  /** @param {number} id @param {Block} block @param {string} html */
  #replace(id, block, html) {
    const { element } = block;
    const hadFocus = element.contains(document.activeElement);
    const [before] = all(element, ".body");
    const wasAtEnd = before && before.scrollTop + before.clientHeight >= before.scrollHeight - 1;
    const scrollTop = wasAtEnd && element.querySelector(".running") ? 1e7 : before?.scrollTop;
    Object.assign(block, { html, tail: "", tailNodes: [] });
    fill(element, parse(html));
    const fold = element.querySelector("details");
    if (fold) fold.open = block.open ?? fold.open;
    if (scrollTop) element.querySelector(".body")?.scrollTo(0, scrollTop);
    if (hadFocus) element.querySelector("summary")?.focus({ preventScroll: true });
    for (const code of all(element, ".prose pre")) {
      const listing = h("div", "listing");
      code.replaceWith(listing);
      fill(listing, code, h("button", "copy", say("copy")));
    }
    drawFigures(element, this.#key, id);
  }

  /** @param {MouseEvent} event */
  #click(event) {
    const target = /** @type {Element} */ (event.target).closest("a, button, summary, img");
    const id = idOf(target?.closest("[data-block]"));
    const block = this.#blocks.get(id);
    if (!(target instanceof HTMLElement) || !block) return;
    const { file, markdown } = target.dataset;
    if (file) {
      event.preventDefault();
      download(this.#key, file, target.closest(".sent") && target.textContent);
    } else if (target instanceof HTMLAnchorElement) target.target = "_blank";
    else if (target instanceof HTMLImageElement) enlarge(target);
    else if (target.matches(".copy")) copy(markdown ?? target.previousSibling?.textContent?.trimEnd() ?? "", target);
    else if (target.matches("[data-changes]")) openChanges();
    else if (target.matches("[data-subagent]")) openSubagent(this.#key, id);
    else if (target.parentElement === block.element.querySelector("details")) {
      // What is opened stays where it is, unless it was opened to watch it run.
      if (!block.element.querySelector(".running")) this.#setFollowing(false);
      block.open = !target.parentElement?.hasAttribute("open");
      if (this.#unfolded.has(id)) return;
      this.#unfolded.add(id);
      this.#wish({ type: "unfold", block: id });
    }
  }
}

/** @param {Element | null | undefined} element */
const idOf = (element) => Number(element?.getAttribute("data-block") ?? NaN);

/** @param {Block} block @param {Growth} growth */
function grow(block, { settled, kept, added }) {
  block.tailNodes.forEach((node) => node.remove());
  block.tail = block.tail.slice(0, kept) + added;
  const tail = parse(block.tail);
  block.tailNodes = [...tail.childNodes];
  block.element.querySelector(".prose")?.append(parse(settled), tail);
}

/** @param {string} session @param {number} block */
async function openSubagent(session, block) {
  const scroller = h("section", { className: "transcript", tabIndex: 0, ariaLabel: say("subagent") });
  const transcript = new Transcript(scroller, await ask("subagent", { session, block }), { lost: toast });
  openDialog(say("subagent"), "wide", scroller).addEventListener("close", () => transcript.close());
}
