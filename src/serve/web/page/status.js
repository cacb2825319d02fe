// What stands around the transcript: the place, the model, the cost, and what is being waited for.
import { openChanges } from "./changes.js";
import { openContext } from "./context.js";
import { announce, byId, fill, h } from "./dom.js";
import { pickEffort, pickModel } from "./pickers.js";
import { server } from "./server.js";
import { askSession, session, watch } from "./session.js";
import { say } from "./words.js";

let clock = 0;

/** @param {number} milliseconds */
function duration(milliseconds) {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

function drawActivity() {
  const { activity, since, retry } = session.status ?? {};
  const [line, now] = [byId("activity"), Date.now() + server.ahead];
  clearTimeout(clock);
  line.hidden = !activity;
  if (!activity) return;
  const [words, detail] =
    retry && retry.due > now
      ? [say("retry", `${retry.attempt}/${retry.attempts}`, duration(retry.due - now)), retry.reason]
      : [say(activity.word), activity.call];
  line.className = activity.word;
  fill(line, h("b", {}, words), " ", h("span", {}, detail), " ", since ? h("time", {}, duration(now - since)) : null);
  clock = setTimeout(drawActivity, 1000);
}

watch(({ activity, since, retry }) => [activity, since, retry], drawActivity);

watch(
  ({ folder, activity }) => ({ folder, isBusy: Boolean(activity) }),
  async ({ folder }) => {
    const { key } = session;
    if (byId("folder").textContent !== folder) [byId("place"), byId("folder")].forEach((it) => fill(it, folder));
    const git = await askSession("git").catch(() => null);
    if (key !== session.key) return;
    fill(byId("place"), git?.branch ? `${folder} · ${git.branch}` : folder);
    byId("changes").classList.toggle("marked", Boolean(git?.dirty));
  },
);

watch(
  ({ model, effort }) => ({ model, effort }),
  ({ model, effort }) => {
    fill(byId("model"), h("span", "unseen", `${say("model")}: `), model?.id ?? say("noModel"));
    fill(byId("effort"), h("span", "unseen", `${say("effort")}: `), effort).hidden = !model?.efforts.length;
  },
);

watch(
  // After a compaction the count is unknown until the next reply.
  ({ contextTokens, model }) =>
    contextTokens === null ? null : Math.min(100, Math.ceil((100 * contextTokens) / (model?.window || Infinity))),
  (percent) => {
    fill(byId("percent"), `${percent ?? "?"}%`);
    byId("ring").style.strokeDasharray = `${percent ?? 0} 100`;
    byId("context").ariaLabel = byId("context").title = say("contextUsed", percent ?? "?");
  },
);

watch((status) => status.cost, (cost) => fill(byId("cost"), cost >= 0.005 && `$${cost.toFixed(2)}`));
watch(
  ({ safety, limits, statuses }) => ({ safety, limits, words: statuses.join(" · ") }),
  ({ safety, limits, words }) => fill(byId("statuses"), limits && h("b", `safety-${safety}`, limits), limits && words && " · ", words),
);
watch((status) => status.isEmpty, (isEmpty) => (byId("welcome").hidden = !isEmpty));
watch((status) => status.running, (running) => running && announce(say("running")));

byId("model").onclick = () => pickModel();
byId("effort").onclick = () => pickEffort();
byId("context").onclick = () => openContext();
byId("changes").onclick = () => openChanges();
