// Signing in and renewing. Pi's library saves the result in auth.json, under its lock.

import { current } from "./current.mjs";
import { ask, serve } from "./rpc.mjs";

/** @param {string} url */
function webPage(url) {
  const page = URL.parse(url);
  return page && /^https?:$/.test(page.protocol) ? page.href : undefined;
}

/** @param {import("@earendil-works/pi-ai").AuthEvent} event */
function asNews(event) {
  if (event.type === "auth_url") {
    return [{ text: event.instructions ?? "Sign in on this page:", url: webPage(event.url), opens: true }];
  }
  if (event.type === "device_code") {
    return [{ text: `Enter the code ${event.userCode} on this page:`, url: webPage(event.verificationUri), opens: true }];
  }
  const links = (event.type === "info" && event.links) || [];
  const pages = links.map(({ label, url }) => ({ text: label ?? "", url: webPage(url), opens: false }));
  return [{ text: event.message, opens: false }, ...pages];
}

serve({
  async renew({ provider, validMs }) {
    const renewed = await current.models.getAuth(provider, { minOAuthValidityMs: validMs || undefined });
    if (!renewed) throw new Error("Pi's library has no way to renew it.");
  },

  /** Says whether a login was saved. */
  async sign_in({ provider, type }, { update }) {
    const { models, settings } = current;
    const givenUp = new AbortController();
    let waiting = new AbortController();
    /** @param {object} step @param {AbortSignal} [signal] */
    const take = async (step, signal) => {
      const answer = await ask("sign_in_step", step, signal);
      if (answer === null) givenUp.abort();
      givenUp.signal.throwIfAborted();
      return answer;
    };
    /** @type {import("@earendil-works/pi-ai").AuthInteraction} */
    const interaction = {
      signal: givenUp.signal,
      prompt: ({ signal, ...step }) => (waiting.abort(), take(step, signal)),
      notify(event) {
        const news = asNews(event);
        news.forEach(update);
        if (!news[0].opens) return;
        waiting.abort();
        waiting = new AbortController();
        take({ type: "wait", message: "Waiting for you to finish in the browser." }, waiting.signal).catch(() => {});
      },
    };
    try {
      await models.login(provider, type, interaction, { getDeviceId: () => settings.getOrCreateDeviceId() });
      return true;
    } catch (error) {
      if (givenUp.signal.aborted) return false;
      throw error;
    } finally {
      waiting.abort();
      await settings.flush();
    }
  },
});
