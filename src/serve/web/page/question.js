// What the session asks. It never takes the focus, so that a key meant for the draft grants nothing.
import { announce, button, byId, fill, h, parse } from "./dom.js";
import { ask } from "./server.js";
import { session, tell, watch } from "./session.js";
import { say } from "./words.js";

/** A press this soon after a question appears was meant for what was there before. */
const SETTLE = 400;

/** @param {import("./session.js").Question} question */
export const decline = ({ id }) => tell("answer", { id, answer: { type: "no" } });

/** @param {import("./session.js").Question} question */
function controls({ id, title, form }) {
  // The answer goes to the session that asked, even if another is just opening.
  const { key } = session;
  /** @param {string} type */
  const answer = (type, fields = {}) =>
    ask("tell", { session: key, command: { type: "answer", id, answer: { type, ...fields } } });
  const [yes, cancel] = [button(say("yes"), () => answer("yes"), "primary"), button(say("cancel"), () => answer("no"))];
  switch (form.type) {
    case "confirm":
      return h("div", "actions", button(say("no"), () => answer("no")), yes);
    case "approve": {
      const why = h("input", { placeholder: say("whyNot"), ariaLabel: say("whyNot") });
      const always = form.always && button(say("always", form.always), () => answer("always"), "always");
      return submitting(() => answer("no", { reason: why.value || null }), why, always, h("button", {}, say("no")), yes);
    }
    case "select": {
      const options = form.options.map((option, index) => button(option, () => answer("chosen", { index })));
      return h("div", {}, h("div", "options", ...options), h("div", "actions", cancel));
    }
    default: {
      const field =
        form.type === "editor"
          ? h("textarea", { value: form.prefill, rows: 6, ariaLabel: title })
          : h("input", { type: form.secret ? "password" : "text", placeholder: form.placeholder, ariaLabel: title });
      return submitting(() => answer("text", { text: field.value }), field, cancel, h("button", "primary", say("ok")));
    }
  }
}

/** @param {() => unknown} submit @param {...import("./dom.js").Child} children */
function submitting(submit, ...children) {
  const form = h("form", "actions", ...children);
  form.onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return form;
}

/** A box that gives up height to the answers, and the note that it holds more. @param {...import("./dom.js").Child} children */
function scrolling(...children) {
  const box = h("div", { className: "asked", tabIndex: 0 }, ...children);
  const note = h("small", { hidden: true }, say("moreBelow"));
  const update = () => (note.hidden = box.scrollHeight - box.scrollTop - box.clientHeight < 2);
  box.onscroll = update;
  new ResizeObserver(update).observe(box);
  return [box, note];
}

watch(
  (status) => status.question,
  (question) => {
    const card = byId("question");
    if (card.contains(document.activeElement)) byId("draft").focus();
    card.hidden = !question;
    if (!question) return fill(card);
    const { title, detail, html } = question;
    const answers = h("fieldset", { disabled: true }, controls(question));
    setTimeout(() => (answers.disabled = false), SETTLE);
    const subject = [detail && h("p", {}, detail), html && h("div", "body", parse(html))];
    fill(card, h("h2", { id: "question-title" }, title), ...(detail || html ? scrolling(...subject) : []), answers);
    announce(`${say("needsYou")}: ${title}`);
  },
);
