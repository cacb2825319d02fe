// What fills the model's window, and how full it may get before it is compacted.
import { openDialog, segments } from "./dialog.js";
import { button, fill, h } from "./dom.js";
import { askSession } from "./session.js";
import { language, say } from "./words.js";

/** @typedef {{parts: [string, number][], window: number, compactsAt: number | null}} Breakdown */

const number = new Intl.NumberFormat(language).format;

export const compact = () => askSession("send", { text: "/compact", attachments: [], delivery: "steer" });

/** @param {Breakdown} breakdown */
function chart({ parts, window, compactsAt }) {
  const used = parts.reduce((sum, [, tokens]) => sum + tokens, 0);
  const limit = compactsAt ?? window;
  const rows = [
    ...parts.map(([name, tokens], index) => ({ name, tokens, tint: `tint-${index % 5}` })),
    { name: say("free"), tokens: limit - used, tint: "free" },
    { name: say("reserve"), tokens: window - limit, tint: "reserve" },
  ].filter(({ tokens }) => tokens > 0);
  const bars = rows.map(({ tokens, tint }) => {
    const bar = h("i", tint);
    bar.style.flexGrow = String(tokens);
    return bar;
  });
  const legend = rows.map(({ name, tokens, tint }) => h("li", {}, h("i", tint), name, h("span", {}, number(tokens))));
  return [h("p", {}, say("tokensOf", number(used), number(window))), h("div", "bar", ...bars), h("ul", {}, ...legend)];
}

export async function openContext() {
  const { breakdown, preset } = await askSession("context");
  const usage = h("div", "usage", ...chart(breakdown));
  /** @type {[number | null, string][]} */
  const presets = [[25, "25%"], [50, "50%"], [75, "75%"], [null, say("nearlyFull")]];
  const choice = segments(say("compactAt"), presets, preset, async (percent) => {
    await askSession("preset", { percent });
    fill(usage, ...chart((await askSession("context")).breakdown));
  });
  const now = button(say("compact"), () => compact().then(() => dialog.close()));
  /** @type {HTMLDialogElement} */
  const dialog = openDialog(say("context"), "", usage, choice, h("div", "actions", now));
}
