// Models through Pi's library: what extensions register, and requests that pim cannot make itself.

import { join } from "node:path";

import { LLAMA, loadingOnly } from "./built-ins.mjs";
import { current } from "./current.mjs";
import { ai, pi, separate } from "./pi.mjs";
import { serve, tell } from "./rpc.mjs";

/** @param {string} agentDir @param {import("@earendil-works/pi-coding-agent").SettingsManager} settings */
export async function createModels(agentDir, settings) {
  const proxy = settings.getGlobalSettings().httpProxy?.trim();
  if (proxy) for (const name of ["HTTP_PROXY", "HTTPS_PROXY"]) process.env[name] ??= proxy;
  if (Object.keys(process.env).some((name) => /^https?_proxy$/i.test(name))) {
    (await separate("core/http-dispatcher.js")).configureHttpDispatcher(settings.getHttpIdleTimeoutMs());
  }
  return pi.ModelRuntime.create({ authPath: join(agentDir, "auth.json"), modelsPath: join(agentDir, "models.json") });
}

/** The providers that extensions have registered or changed. pim talks to llama.cpp itself. */
function added() {
  const { models } = current;
  const ids = new Set([...models.getRegisteredProviderIds(), .../** @type {any} */ (models).virtualModels.keys()]);
  if (current.extensions.some(({ path }) => path === LLAMA)) ids.delete("llama.cpp");
  return [...ids].flatMap((id) => {
    const provider = models.getProvider(id);
    if (!provider) return [];
    const { configured, source } = models.getProviderAuthStatus(id);
    const { apiKey, oauth } = provider.auth;
    return {
      id,
      name: provider.name ?? id,
      // Headers may hold keys, and the library adds them itself.
      models: models.getModels(id).map((model) => ({ ...model, headers: undefined })),
      hasKey: configured && source !== "stored",
      takesKey: Boolean(apiKey),
      subscription: oauth && (oauth.loginLabel ?? `Sign in with ${oauth.name}`),
    };
  });
}

/** Tells pim of the session's providers, now and whenever they change. */
export async function followProviders() {
  const { models } = current;
  const publish = () => void (current.models === models && tell("providers", added()));
  if (added().length > 0) await models.refresh({ allowNetwork: false });
  publish();
  const refresh = models.refresh.bind(models);
  // Every change of registration calls this.
  models.refresh = (options) => (publish(), refresh(options).finally(publish));
  const providers = added().map(({ id }) => id);
  if (providers.length > 0) void models.refresh({ providers });
}

/** @param {any} message */
function withoutImages(message) {
  const block = (/** @type {any} */ block) => (block.type === "image" ? { type: "text", text: "[image left out]" } : block);
  return Array.isArray(message.content) ? { ...message, content: message.content.map(block) } : message;
}

/** The options by which extensions see a request. @param {any} model */
function taps({ provider, api, id }) {
  const { runner } = current;
  return {
    onPayload: (/** @type {unknown} */ payload) => runner.emitBeforeProviderRequest(payload),
    transformHeaders: (/** @type {any} */ headers) => runner.emitBeforeProviderHeaders(headers),
    onResponse: (/** @type {any} */ { status, headers }) => runner.emit({ type: "after_provider_response", status, headers }),
    onProviderStreamEvent: (/** @type {any} */ data) => runner.emit({ type: "provider_stream_event", provider, api, model: id, data }),
  };
}

serve({
  /** For a host that has no session. */
  async open_models({ agentDir, paths }) {
    const cwd = process.cwd();
    const settings = pi.SettingsManager.create(cwd, agentDir, { projectTrusted: false });
    const models = await createModels(agentDir, settings);
    Object.assign(current, { settings, models, extensions: [] });
    if (paths.length === 0) return [];
    const { resourceLoader } = await pi.createAgentSessionServices({
      ...{ cwd, agentDir, modelRuntime: models },
      settingsManager: pi.SettingsManager.inMemory({ npmCommand: settings.getNpmCommand() }, { projectTrusted: false }),
      resourceLoaderOptions: loadingOnly(paths),
    });
    current.extensions = resourceLoader.getExtensions().extensions;
    await models.refresh({ providers: added().map(({ id }) => id), signal: AbortSignal.timeout(15_000) });
    return added();
  },

  refresh_models: async () => void (await current.models.refresh({ providers: added().map(({ id }) => id) })),

  async stream({ model, systemPrompt, messages, tools, blockImages, isTapped, options: given }, { signal, update }) {
    const { models, settings } = current;
    const options = {
      ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null)),
      ...(isTapped && taps(model)),
      signal,
      maxRetries: 0,
      thinkingBudgets: settings.getThinkingBudgets(),
      timeoutMs: settings.getProviderRetrySettings().timeoutMs ?? (settings.getHttpIdleTimeoutMs() || undefined),
    };
    const context = { systemPrompt, tools, messages: blockImages ? messages.map(withoutImages) : messages };
    const isAdded = added().some(({ id }) => id === model.provider);
    const target = (isAdded && models.getModel(model.provider, model.id)) || model;
    // Pi does not know the providers of pim's own models.json.
    const source = models.getProvider(model.provider) ? models : /** @type {any} */ (ai);
    const events = source.streamSimple(target, context, options);
    for await (const { partial, ...event } of events) {
      const block = partial?.content[event.contentIndex];
      if (block) update({ ...event, ...(event.type === "toolcall_start" && { id: block.id, toolName: block.name }) });
    }
    const message = await events.result();
    const failed = message.stopReason === "error";
    return {
      message,
      isOverflow: failed && ai.isContextOverflow(message, model.contextWindow),
      isTransient: failed && ai.isRetryableAssistantError(message),
    };
  },
});
