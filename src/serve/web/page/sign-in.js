// Trades the token, from the link or from storage, for the cookie that opens the page.
import { say, translate } from "./words.js";

const [main, alert] = [document.querySelector("main"), document.querySelector("[role=alert]")];

/** @param {string} written A token, or a link that has one. */
async function signIn(written) {
  const token = written.trim().split("token=").at(-1) ?? "";
  const headers = { authorization: `Bearer ${encodeURIComponent(token)}` };
  const answer = await fetch("/api/sign-in", { method: "POST", headers }).catch(() => null);
  if (!answer) throw new Error(say("unreachable"));
  if (!answer.ok) throw new Error(answer.status === 401 ? say("wrongToken") : await answer.text());
  if (!(await fetch("/manifest.json")).ok) throw new Error(say("needsCookies"));
  localStorage.setItem("token", token);
  history.replaceState(null, "", `/${location.hash}`);
  location.reload();
}

/** @param {Error} [error] */
function show(error) {
  main?.removeAttribute("hidden");
  alert?.replaceChildren(error?.message ?? "");
  document.querySelector("input")?.focus();
}

translate(document);
addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(document.querySelector("input")?.value ?? "").catch(show);
});
const known = new URLSearchParams(location.search).get("token") || localStorage.getItem("token");
history.replaceState(null, "", `/${location.hash}`);
if (known) signIn(known).catch(show);
else show();
