// The files that will go with the draft. Each is uploaded as soon as it is picked, pasted or dropped.
import { byId, h, iconButton, toast } from "./dom.js";
import { show } from "./figures.js";
import { call, server } from "./server.js";
import { say } from "./words.js";

/** Each chip, and the server's name for its file. @type {Map<HTMLElement, Promise<string>>} */
const chips = new Map();
const input = /** @type {HTMLInputElement} */ (byId("files"));

/** @param {string} label @param {Promise<string>} stored @param {File} [file] */
export function addChip(label, stored, file) {
  const remove = () => {
    chips.delete(chip);
    chip.remove();
  };
  const preview = file && /^image\/(png|jpeg|gif|webp)$/.test(file.type) && show(h("img", { alt: "" }), file);
  /** @type {HTMLElement} */
  const chip = h("li", { ariaBusy: "true" }, preview, h("span", {}, label), iconButton("close", say("remove", label), remove));
  chips.set(chip, stored);
  byId("attached").append(chip);
  stored.then(
    () => (chip.ariaBusy = null),
    (error) => {
      remove();
      toast(error.message);
    },
  );
}

/** @param {FileList | File[] | null | undefined} files */
function upload(files) {
  for (const file of files ?? []) {
    if (file.size > server.mostUploadBytes) toast(say("tooLarge", file.name, server.mostUploadBytes >> 20));
    else addChip(file.name, call("upload", { name: file.name }, file).then((answer) => answer.text()), file);
  }
}

export const pickFiles = () => input.click();
export const hasAttachments = () => chips.size > 0;

/** Takes them all out of the composer; `giveBack` undoes that. */
export function takeAttachments() {
  const taken = [...chips];
  chips.clear();
  byId("attached").replaceChildren();
  return {
    names: Promise.all(taken.map(([, stored]) => stored)),
    giveBack: () => taken.forEach(([chip, stored]) => stored.then(() => chips.set(chip, stored) && byId("attached").append(chip))),
  };
}

input.onchange = () => {
  upload(input.files);
  input.value = "";
};
byId("draft").onpaste = (event) => {
  const text = new File([event.clipboardData?.getData("text") ?? ""], "pasted.txt");
  if (!text.size) return upload(event.clipboardData?.files);
  if (text.size <= server.mostPromptBytes) return;
  event.preventDefault();
  upload([text]);
};
addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (event.dataTransfer?.files.length) event.preventDefault();
  upload(event.dataTransfer?.files);
});
