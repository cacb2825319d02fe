// How the working tree differs from the last commit. A file's diff is fetched when it is unfolded.
import { openDialog } from "./dialog.js";
import { h, parse } from "./dom.js";
import { askSession } from "./session.js";
import { say } from "./words.js";

/** This many files, if they are short, show their diffs unasked. */
const [FEW, SHORT] = [8, 120];

export async function openChanges() {
  /** @type {{files: [string, number, number][], leftOut: number} | null} */
  const changes = await askSession("changes");
  if (!changes?.files.length) {
    return openDialog(say("changes"), "", h("p", "note", say(changes ? "noChanges" : "noRepository")));
  }
  const cards = changes.files.map(([path, added, removed]) => {
    const counts = h("span", "counts outcome", h("ins", {}, `+${added}`), " ", h("del", {}, `−${removed}`));
    const [card, body] = [h("details", {}, h("summary", {}, h("span", "label subject", path), counts)), h("div", "body")];
    const load = async () => {
      const html = await askSession("diff", { path });
      card.append(body);
      body.append(html ? parse(html) : h("p", "note", say("noDiff")));
    };
    card.addEventListener("toggle", load, { once: true });
    card.open = changes.files.length <= FEW && added + removed <= SHORT;
    return h("div", "call", card);
  });
  return openDialog(say("changes"), "wide changes", ...cards, changes.leftOut > 0 && h("p", "note", say("moreFiles", changes.leftOut)));
}
