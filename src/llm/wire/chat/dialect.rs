//! The `compat` switches whose defaults depend on who serves the model.

use crate::llm::wire::ask::Ask;

pub struct Dialect<'a> {
    pub store: bool,
    pub system_role: &'static str,
    pub reasoning_effort: bool,
    pub max_tokens_field: &'a str,
    pub thinking_format: &'a str,
    /// Every replayed reply needs `reasoning_content`, even an empty one.
    pub always_reasoning_content: bool,
    pub cache_marks: bool,
    pub long_cache: bool,
    pub affinity_headers: &'static [&'static str],
}

#[derive(Clone, Copy, PartialEq)]
enum Host {
    AntLing,
    Cerebras,
    Chutes,
    CloudflareGateway,
    CloudflareWorkers,
    DeepSeek,
    Mistral,
    Moonshot,
    Nvidia,
    OpenAi,
    OpenCode,
    OpenRouter,
    Together,
    Xai,
    Zai,
}

/// A provider's name, and what gives it away in a URL.
const HOSTS: [(Host, &str, &str); 17] = [
    (Host::AntLing, "ant-ling", "api.ant-ling.com"),
    (Host::Cerebras, "cerebras", "cerebras.ai"),
    (Host::Chutes, "chutes", "chutes.ai"),
    (Host::CloudflareGateway, "cloudflare-ai-gateway", "gateway.ai.cloudflare.com"),
    (Host::CloudflareWorkers, "cloudflare-workers-ai", "api.cloudflare.com"),
    (Host::DeepSeek, "deepseek", "deepseek.com"),
    (Host::Mistral, "mistral", "mistral.ai"),
    (Host::Moonshot, "moonshotai", "api.moonshot."),
    (Host::Moonshot, "moonshotai-cn", "api.moonshot."),
    (Host::Nvidia, "nvidia", "integrate.api.nvidia.com"),
    (Host::OpenAi, "openai", "api.openai.com"),
    (Host::OpenCode, "opencode", "opencode.ai"),
    (Host::OpenRouter, "openrouter", "openrouter.ai"),
    (Host::Together, "together", "api.together."),
    (Host::Xai, "xai", "api.x.ai"),
    (Host::Zai, "zai", "api.z.ai"),
    (Host::Zai, "zai-coding-cn", "open.bigmodel.cn"),
];

impl<'a> Dialect<'a> {
    pub fn of(ask: &Ask<'a>) -> Self {
        use Host::*;
        let host = HOSTS.iter().find(|(_, provider, url)| ask.is_at(provider, url)).map(|(host, ..)| *host);
        let among = |hosts: &[Host]| host.is_some_and(|host| hosts.contains(&host));
        let limited = among(&[AntLing, CloudflareGateway, Nvidia, Together]);
        let old_limit = limited || among(&[Chutes, DeepSeek, Mistral, Moonshot, Zai]);
        let thinking_format = match host {
            Some(AntLing | DeepSeek) => "deepseek",
            Some(OpenRouter) => "openrouter",
            Some(Together) => "together",
            Some(Zai) => "zai",
            _ => "openai",
        };
        let claude = ask.model.provider == "openrouter" && ask.model.id.starts_with("anthropic/");
        let developer = ask.model.reasoning && ask.switch("supportsDeveloperRole", among(&[OpenAi]));
        let affinity = ask.choice("sessionAffinityFormat", if among(&[OpenRouter]) { "openrouter" } else { "openai" });
        Self {
            store: ask.switch("supportsStore", host.is_none() || among(&[OpenAi, OpenRouter])),
            system_role: if developer { "developer" } else { "system" },
            reasoning_effort: ask.switch("supportsReasoningEffort", !limited && !among(&[Moonshot, Xai, Zai])),
            max_tokens_field: ask
                .choice("maxTokensField", if old_limit { "max_tokens" } else { "max_completion_tokens" }),
            thinking_format: ask.choice("thinkingFormat", thinking_format),
            always_reasoning_content: ask.model.reasoning
                && ask.switch("requiresReasoningContentOnAssistantMessages", among(&[DeepSeek])),
            cache_marks: ask.choice("cacheControlFormat", if claude { "anthropic" } else { "" }) == "anthropic",
            long_cache: !limited && !among(&[CloudflareWorkers, Mistral]),
            affinity_headers: match affinity {
                _ if !ask.switch("sendSessionAffinityHeaders", among(&[OpenRouter])) => &[],
                "openrouter" => &["x-session-id"],
                "openai" => &["session_id", "x-client-request-id", "x-session-affinity"],
                _ => &["x-client-request-id", "x-session-affinity"],
            },
        }
    }
}
