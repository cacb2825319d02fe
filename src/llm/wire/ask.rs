//! One request with all that shapes it, and the choices that every format makes alike.

use reqwest::Url;
use serde_json::Value;

use super::fault::Fault;
use super::json::{Json, Lenient};
use super::size::{message_bytes, overhead_bytes};
use crate::config::Config;
use crate::llm::{Access, Request};
use crate::protocol::{Message, Model, ThinkingLevel};

/// What a thinking budget must leave for the answer.
pub const ANSWER_TOKENS: u64 = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cache {
    Off,
    Short,
    Long,
}

pub struct Ask<'a> {
    pub request: &'a Request,
    pub model: &'a Model,
    pub access: &'a Access,
    pub config: &'a Config,
    /// One that the model has.
    pub level: ThinkingLevel,
}

impl<'a> Ask<'a> {
    pub fn new(request: &'a Request, access: &'a Access, config: &'a Config) -> Self {
        Self { request, model: &request.model, access, config, level: request.model.clamp_thinking(request.thinking) }
    }

    pub fn base_url(&self) -> &'a str {
        self.access.base_url.as_deref().unwrap_or(&self.model.base_url).trim()
    }

    /// `path` below the base URL, whose query is kept.
    pub fn url(&self, path: &str) -> Result<Url, Fault> {
        let url = Url::parse(self.base_url()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| {
            let cause = format!("The baseUrl of {} is not an http:// or https:// address", self.model.key());
            Fault::fatal(cause, "Mend it in models.json.")
        })?;
        url.set_path(&format!("{}{path}", url.path().trim_end_matches('/')));
        Ok(url)
    }

    /// Whether the model is served by `provider`, going by its name or by `host` in the URL.
    pub fn is_at(&self, provider: &str, host: &str) -> bool {
        self.model.provider == provider || self.base_url().to_lowercase().contains(host)
    }

    pub fn is_openrouter(&self) -> bool {
        self.is_at("openrouter", "openrouter.ai")
    }

    pub fn variable(&self, name: &str) -> Option<&'a str> {
        let stored = self.access.env.iter().find(|(stored, _)| stored == name);
        stored.map(|(_, value)| value.as_str()).or_else(|| self.config.env.get(name))
    }

    pub fn key(&self) -> Option<&'a str> {
        self.access.api_key.as_deref().map(str::trim).filter(|key| !key.is_empty())
    }

    /// The model as the server knows it. Azure goes by the name of a deployment.
    pub fn model_name(&self) -> &'a str {
        let on_azure = self.model.provider == "azure" || self.model.api.starts_with("azure");
        let pairs = self.variable("AZURE_OPENAI_DEPLOYMENT_NAME_MAP").filter(|_| on_azure).unwrap_or_default();
        let mut pairs = pairs.split(',').filter_map(|pair| pair.split_once('='));
        pairs.rfind(|(id, _)| id.trim() == self.model.id).map_or(&self.model.id, |(_, deployment)| deployment.trim())
    }

    pub fn compat(&self, name: &str) -> Option<&'a Value> {
        self.model.compat.get(name).filter(|value| !value.is_null())
    }

    pub fn switch(&self, name: &str, default: bool) -> bool {
        self.compat(name).and_then(Value::as_bool).unwrap_or(default)
    }

    pub fn choice(&self, name: &str, default: &'a str) -> &'a str {
        self.compat(name).and_then(Lenient::filled).unwrap_or(default)
    }

    pub fn session(&self) -> Option<&'a str> {
        self.request.session_id.as_deref()
    }

    /// The session's id, cut to the 64 characters that OpenAI takes.
    pub fn cache_key(&self) -> Option<&'a str> {
        self.session().map(|id| &id[..id.floor_char_boundary(64)])
    }

    /// `long_by_default` says whether the provider offers long retention unless `compat` knows better.
    pub fn cache(&self, long_by_default: bool) -> Cache {
        let wanted = self.variable("PI_CACHE_RETENTION") == Some("long");
        match self.session() {
            None => Cache::Off,
            Some(_) if wanted && self.switch("supportsLongCacheRetention", long_by_default) => Cache::Long,
            Some(_) => Cache::Short,
        }
    }

    pub fn thinks(&self) -> bool {
        self.level != ThinkingLevel::Off
    }

    /// The model's own word for the level, if it has one.
    pub fn mapped_effort(&self) -> Option<&'a str> {
        self.model.thinking_level_map.get(&self.level)?.as_deref()
    }

    /// The word for the level. Off has one only if the model gives it one.
    pub fn effort(&self) -> Option<&'a str> {
        self.mapped_effort().or(self.thinks().then(|| self.level.name()))
    }

    /// The `thinkingBudgets` setting for `level`.
    pub fn chosen_budget(&self, level: ThinkingLevel) -> Option<u64> {
        self.config.settings.thinking_budgets.get(&level.min(ThinkingLevel::High)).copied()
    }

    pub fn thinking_budget(&self) -> u64 {
        self.chosen_budget(self.level).unwrap_or(match self.level {
            ThinkingLevel::Off => 0,
            ThinkingLevel::Minimal => 1024,
            ThinkingLevel::Low => 2048,
            ThinkingLevel::Medium => 8192,
            _ => 16384,
        })
    }

    /// The limit on the reply, with `extra` on top of what the caller asked for. Zero means that none is known.
    pub fn max_tokens(&self, extra: u64) -> u64 {
        let limits = [self.request.max_tokens.map(|asked| asked + extra), Some(self.model.max_tokens)];
        limits.into_iter().flatten().filter(|limit| *limit > 0).min().unwrap_or_default().min(self.room())
    }

    /// What the prompt leaves of the window. Several servers refuse a limit that does not fit there.
    fn room(&self) -> u64 {
        const AMPLE: u64 = 32_768;
        let window = self.model.context_window;
        if window == 0 {
            return u64::MAX;
        }
        let prompt = self.prompt_tokens();
        let left = |margin: u64| window.saturating_sub(prompt + margin);
        // A gateway's count may be well above the provider's. That margin is given up only when room gets short.
        let margin = (window / 8).min(4096);
        left(margin.max(prompt * 15 / 100)).max(left(margin).min(AMPLE)).max(ANSWER_TOKENS)
    }

    /// The server's last count, plus a cautious guess at what came after it.
    fn prompt_tokens(&self) -> u64 {
        let tokens = |bytes: usize| bytes as u64 * 2 / 7;
        let compacted_at =
            match self.request.messages.iter().map(|message| &**message).find(|m| **m != Message::Unknown) {
                Some(Message::CompactionSummary(summary)) => summary.timestamp,
                _ => i64::MIN,
            };
        let mut bytes = 0;
        for message in self.request.messages.iter().rev() {
            bytes += match &**message {
                Message::Assistant(reply) if reply.is_broken() => 0,
                Message::Assistant(reply) if reply.timestamp >= compacted_at && reply.usage.context_tokens() > 0 => {
                    return reply.usage.context_tokens() + tokens(bytes);
                }
                other => message_bytes(other),
            };
        }
        tokens(bytes + overhead_bytes(&self.request.system, &self.request.tools))
    }

    /// Lays the model's `samplingParams` over the body, then those for the thinking level.
    pub fn add_sampling(&self, body: &mut Json<'a>) {
        let by_level = self.model.extra.get("samplingParamsByThinkingLevel").map(|levels| &levels[self.level.name()]);
        let layers = [self.model.extra.get("samplingParams"), by_level];
        for (name, value) in layers.into_iter().flatten().filter_map(Value::as_object).flatten() {
            body.set(name, value);
        }
    }
}
