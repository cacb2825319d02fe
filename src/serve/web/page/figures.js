// Pictures, diagrams and files. Each is fetched with the token, which an address in the page could not carry.
import { openDialog } from "./dialog.js";
import { all, h } from "./dom.js";
import { ask, call } from "./server.js";
import { say } from "./words.js";

/** @param {HTMLImageElement} image @param {Blob} blob */
export function show(image, blob) {
  const reader = new FileReader();
  reader.onload = () => (image.src = String(reader.result));
  reader.readAsDataURL(blob);
  return image;
}

/** @param {HTMLElement} root @param {string} session @param {number} block */
export function drawFigures(root, session, block) {
  for (const image of root.querySelectorAll("img")) {
    Object.assign(image, { alt: say("picture"), tabIndex: 0 });
    image.onkeydown = (event) => event.key === "Enter" && enlarge(image) && event.preventDefault();
    const picture = call("picture", { session, block: String(block), index: image.dataset.picture ?? "" });
    picture.then(async (answer) => show(image, await answer.blob()), (error) => (image.alt = error.message));
  }
  all(root, "pre[data-diagram]").forEach(drawDiagram);
}

/** It is drawn in both colour schemes, and the style sheet shows one. @param {HTMLElement} code */
async function drawDiagram(code) {
  const [listing, source] = [code.parentElement, code.textContent];
  /** @param {boolean} dark */
  const draw = async (dark) => {
    const svg = await ask("diagram", { source, dark });
    const width = Number(/viewBox="\S+ \S+ (\S+)/.exec(svg)?.[1]);
    const image = h("img", { className: dark ? "on-dark" : "on-light", alt: say("diagram"), width });
    return show(image, new Blob([svg], { type: "image/svg+xml" }));
  };
  try {
    const figure = h("figure", {}, ...(await Promise.all([false, true].map(draw))));
    listing?.replaceWith(figure);
    figure.append(h("details", {}, h("summary", {}, say("source")), listing));
  } catch (error) {
    listing?.after(h("p", "note", /** @type {Error} */ (error).message));
  }
}

/** @param {HTMLImageElement} image */
export const enlarge = ({ src, alt }) => openDialog(alt, "wide", h("img", { className: "enlarged", src, alt }));

/** @param {string} session @param {string} path @param {string | null} name */
export async function download(session, path, name) {
  const href = URL.createObjectURL(await (await call("file", { session, path })).blob());
  h("a", { href, download: name ?? path.split("/").at(-1) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
