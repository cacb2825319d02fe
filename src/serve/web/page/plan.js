// The agent's plan: a panel where there is room, else one line that opens it.
import { openDialog } from "./dialog.js";
import { byId, fill, h } from "./dom.js";
import { watch } from "./session.js";
import { say } from "./words.js";

const [panel, line, sheet] = [byId("plan"), byId("plan-line"), h("div", "plan")];

/** @param {import("./session.js").Step} step */
function drawStep({ text, status, notes }) {
  const mark = h("i", { role: "img", ariaLabel: say(status) });
  return h("li", status, mark, h("span", {}, text), notes.length > 0 && h("ul", {}, ...notes.map((note) => h("li", {}, note))));
}

/** @param {import("./session.js").Round} round */
function drawRound({ phases }) {
  const parts = phases.flatMap(({ name, steps }) => [name && h("h3", {}, name), h("ol", {}, ...steps.map(drawStep))]);
  return h("section", {}, ...parts);
}

watch(
  (status) => status.plan?.rounds ?? [],
  (rounds) => {
    const steps = (rounds.at(-1)?.phases ?? []).flatMap((phase) => phase.steps).filter((step) => step.status !== "abandoned");
    const progress = `${steps.filter((step) => step.status === "completed").length}/${steps.length}`;
    const current = steps.find((step) => step.status === "in_progress") ?? steps.find((step) => step.status === "pending");
    panel.hidden = line.hidden = !rounds.length;
    fill(panel, h("h2", {}, say("plan"), h("small", {}, progress)), h("div", "plan", ...rounds.map(drawRound)));
    fill(sheet, ...rounds.map(drawRound));
    fill(line, h("b", {}, `${say("plan")} ${progress}`), h("span", {}, current?.text));
    panel.querySelector("section:last-child .in_progress")?.scrollIntoView({ block: "nearest" });
  },
);

line.onclick = () => openDialog(say("plan"), "", sheet);
