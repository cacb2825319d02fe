//! The built-in providers. Written by `generate.py`: run that instead of editing this.

use super::BuiltIn;

/// When the data was collected, in milliseconds since the Unix epoch.
pub const GENERATED_AT: i64 = 1_797_890_408_926;

/// In the order in which a default model is looked for.
#[rustfmt::skip]
pub static PROVIDERS: &[BuiltIn] = &[
    BuiltIn { id: "amazon-bedrock", name: "Amazon Bedrock", key_variables: &[], default_model: "us.anthropic.claude-opus-5-5", subscription: None, native: false, lines: include_str!("data/amazon-bedrock.jsonl") },
    BuiltIn { id: "ant-ling", name: "Ant Ling", key_variables: &["ANT_LING_API_KEY"], default_model: "Ling-3.1-flash", subscription: None, native: true, lines: include_str!("data/ant-ling.jsonl") },
    BuiltIn { id: "anthropic", name: "Anthropic", key_variables: &["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN", "ANTHROPIC_API_KEY"], default_model: "claude-opus-5-5", subscription: Some("Sign in with Anthropic (Claude Pro/Max)"), native: true, lines: include_str!("data/anthropic.jsonl") },
    BuiltIn { id: "openai", name: "OpenAI", key_variables: &["OPENAI_API_KEY"], default_model: "gpt-6.2-sol", subscription: Some("Sign in with ChatGPT"), native: true, lines: include_str!("data/openai.jsonl") },
    BuiltIn { id: "azure", name: "Azure", key_variables: &["AZURE_OPENAI_API_KEY"], default_model: "gpt-6.2-sol", subscription: None, native: true, lines: include_str!("data/azure.jsonl") },
    BuiltIn { id: "openai-codex", name: "OpenAI Codex", key_variables: &[], default_model: "gpt-6.2-sol", subscription: Some("Sign in with OpenAI (ChatGPT Plus/Pro)"), native: true, lines: include_str!("data/openai-codex.jsonl") },
    BuiltIn { id: "radius", name: "Radius", key_variables: &["RADIUS_API_KEY"], default_model: "deepseek-v4.1-flash", subscription: Some("Sign in with Radius"), native: false, lines: include_str!("data/radius.jsonl") },
    BuiltIn { id: "nvidia", name: "NVIDIA", key_variables: &["NVIDIA_API_KEY"], default_model: "nvidia/nemotron-3.5-super-vl-120b-a12b", subscription: None, native: true, lines: include_str!("data/nvidia.jsonl") },
    BuiltIn { id: "deepseek", name: "DeepSeek", key_variables: &["DEEPSEEK_API_KEY"], default_model: "deepseek-v4-pro", subscription: None, native: true, lines: include_str!("data/deepseek.jsonl") },
    BuiltIn { id: "google", name: "Google", key_variables: &["GEMINI_API_KEY"], default_model: "gemini-4-argon", subscription: None, native: true, lines: include_str!("data/google.jsonl") },
    BuiltIn { id: "google-vertex", name: "Google Vertex AI", key_variables: &["GOOGLE_CLOUD_API_KEY"], default_model: "gemini-4-argon", subscription: None, native: false, lines: include_str!("data/google-vertex.jsonl") },
    BuiltIn { id: "google-ai-ultra", name: "Google AI Ultra plan", key_variables: &[], default_model: "gemini-helium", subscription: Some("Sign in with Google (AI Ultra)"), native: false, lines: include_str!("data/google-ai-ultra.jsonl") },
    BuiltIn { id: "github-copilot", name: "GitHub Copilot", key_variables: &["COPILOT_GITHUB_TOKEN"], default_model: "gpt-6.1-sol", subscription: Some("Sign in with GitHub Copilot"), native: true, lines: include_str!("data/github-copilot.jsonl") },
    BuiltIn { id: "openrouter", name: "OpenRouter", key_variables: &["OPENROUTER_API_KEY"], default_model: "moonshotai/kimi-k2.7-code", subscription: Some("Sign in with OpenRouter"), native: true, lines: include_str!("data/openrouter.jsonl") },
    BuiltIn { id: "vercel-ai-gateway", name: "Vercel AI Gateway", key_variables: &["AI_GATEWAY_API_KEY"], default_model: "zai/glm-5.3", subscription: None, native: true, lines: include_str!("data/vercel-ai-gateway.jsonl") },
    BuiltIn { id: "xai", name: "xAI", key_variables: &["XAI_API_KEY"], default_model: "grok-4.7", subscription: Some("Sign in with SuperGrok or X Premium"), native: true, lines: include_str!("data/xai.jsonl") },
    BuiltIn { id: "groq", name: "Groq", key_variables: &["GROQ_API_KEY"], default_model: "openai/gpt-oss-120b", subscription: None, native: true, lines: include_str!("data/groq.jsonl") },
    BuiltIn { id: "cerebras", name: "Cerebras", key_variables: &["CEREBRAS_API_KEY"], default_model: "gpt-oss-120b", subscription: None, native: true, lines: include_str!("data/cerebras.jsonl") },
    BuiltIn { id: "zai", name: "Z.AI", key_variables: &["ZAI_API_KEY"], default_model: "glm-5.3", subscription: None, native: true, lines: include_str!("data/zai.jsonl") },
    BuiltIn { id: "zai-coding-cn", name: "Z.AI Coding CN", key_variables: &["ZAI_CODING_CN_API_KEY"], default_model: "glm-5.3", subscription: None, native: true, lines: include_str!("data/zai-coding-cn.jsonl") },
    BuiltIn { id: "mistral", name: "Mistral", key_variables: &["MISTRAL_API_KEY"], default_model: "mistral-medium-latest", subscription: None, native: false, lines: include_str!("data/mistral.jsonl") },
    BuiltIn { id: "minimax", name: "MiniMax", key_variables: &["MINIMAX_API_KEY"], default_model: "MiniMax-M3", subscription: None, native: true, lines: include_str!("data/minimax.jsonl") },
    BuiltIn { id: "minimax-cn", name: "MiniMax CN", key_variables: &["MINIMAX_CN_API_KEY"], default_model: "MiniMax-M3", subscription: None, native: true, lines: include_str!("data/minimax-cn.jsonl") },
    BuiltIn { id: "moonshotai", name: "Moonshot AI", key_variables: &["MOONSHOT_API_KEY"], default_model: "kimi-k2.7-code", subscription: None, native: true, lines: include_str!("data/moonshotai.jsonl") },
    BuiltIn { id: "moonshotai-cn", name: "Moonshot AI CN", key_variables: &["MOONSHOT_API_KEY"], default_model: "kimi-k2.7-code", subscription: None, native: true, lines: include_str!("data/moonshotai-cn.jsonl") },
    BuiltIn { id: "huggingface", name: "Hugging Face", key_variables: &["HF_TOKEN"], default_model: "moonshotai/Kimi-K2.7-Code", subscription: None, native: true, lines: include_str!("data/huggingface.jsonl") },
    BuiltIn { id: "fireworks", name: "Fireworks", key_variables: &["FIREWORKS_API_KEY"], default_model: "accounts/fireworks/models/kimi-k3", subscription: None, native: true, lines: include_str!("data/fireworks.jsonl") },
    BuiltIn { id: "together", name: "Together", key_variables: &["TOGETHER_API_KEY"], default_model: "moonshotai/Kimi-K3", subscription: None, native: true, lines: include_str!("data/together.jsonl") },
    BuiltIn { id: "baseten", name: "Baseten", key_variables: &["BASETEN_API_KEY"], default_model: "zai-org/GLM-5.3", subscription: None, native: true, lines: include_str!("data/baseten.jsonl") },
    BuiltIn { id: "opencode", name: "OpenCode Zen", key_variables: &["OPENCODE_API_KEY"], default_model: "kimi-k3.1-pro", subscription: None, native: true, lines: include_str!("data/opencode.jsonl") },
    BuiltIn { id: "opencode-go", name: "OpenCode Go", key_variables: &["OPENCODE_API_KEY"], default_model: "kimi-k3.1-pro", subscription: None, native: true, lines: include_str!("data/opencode-go.jsonl") },
    BuiltIn { id: "kimi-coding", name: "Kimi For Coding", key_variables: &["KIMI_API_KEY"], default_model: "kimi-for-coding", subscription: Some("Sign in with Kimi Code"), native: true, lines: include_str!("data/kimi-coding.jsonl") },
    BuiltIn { id: "meta", name: "Meta", key_variables: &["META_API_KEY"], default_model: "muse-spark-1.3", subscription: Some("Sign in with Meta"), native: true, lines: include_str!("data/meta.jsonl") },
    BuiltIn { id: "cloudflare-workers-ai", name: "Cloudflare Workers AI", key_variables: &["CLOUDFLARE_API_KEY"], default_model: "@cf/zai-org/glm-5.3", subscription: None, native: true, lines: include_str!("data/cloudflare-workers-ai.jsonl") },
    BuiltIn { id: "cloudflare-ai-gateway", name: "Cloudflare AI Gateway", key_variables: &["CLOUDFLARE_API_KEY"], default_model: "workers-ai/@cf/zai-org/glm-5.3", subscription: None, native: true, lines: include_str!("data/cloudflare-ai-gateway.jsonl") },
    BuiltIn { id: "qwen-token-plan", name: "Qwen Token Plan Team", key_variables: &["QWEN_TOKEN_PLAN_TEAM_API_KEY", "QWEN_TOKEN_PLAN_API_KEY"], default_model: "qwen3.8-max", subscription: None, native: true, lines: include_str!("data/qwen-token-plan.jsonl") },
    BuiltIn { id: "qwen-token-plan-cn", name: "Qwen Token Plan Team CN", key_variables: &["QWEN_TOKEN_PLAN_TEAM_CN_API_KEY", "QWEN_TOKEN_PLAN_CN_API_KEY"], default_model: "qwen3.8-max", subscription: None, native: true, lines: include_str!("data/qwen-token-plan-cn.jsonl") },
    BuiltIn { id: "qwen-token-plan-individual", name: "Qwen Token Plan Individual", key_variables: &["QWEN_TOKEN_PLAN_INDIVIDUAL_API_KEY", "QWEN_TOKEN_PLAN_API_KEY"], default_model: "qwen3.8-max", subscription: None, native: true, lines: include_str!("data/qwen-token-plan-individual.jsonl") },
    BuiltIn { id: "qwen-token-plan-individual-cn", name: "Qwen Token Plan Individual CN", key_variables: &["QWEN_TOKEN_PLAN_INDIVIDUAL_CN_API_KEY", "QWEN_TOKEN_PLAN_CN_API_KEY"], default_model: "qwen3.8-max", subscription: None, native: true, lines: include_str!("data/qwen-token-plan-individual-cn.jsonl") },
    BuiltIn { id: "xiaomi", name: "Xiaomi", key_variables: &["XIAOMI_API_KEY"], default_model: "mimo-v2.6-pro", subscription: None, native: true, lines: include_str!("data/xiaomi.jsonl") },
    BuiltIn { id: "xiaomi-token-plan-cn", name: "Xiaomi Token Plan CN", key_variables: &["XIAOMI_TOKEN_PLAN_CN_API_KEY"], default_model: "mimo-v2.6-pro", subscription: None, native: true, lines: include_str!("data/xiaomi-token-plan-cn.jsonl") },
    BuiltIn { id: "xiaomi-token-plan-ams", name: "Xiaomi Token Plan AMS", key_variables: &["XIAOMI_TOKEN_PLAN_AMS_API_KEY"], default_model: "mimo-v2.6-pro", subscription: None, native: true, lines: include_str!("data/xiaomi-token-plan-ams.jsonl") },
    BuiltIn { id: "xiaomi-token-plan-sgp", name: "Xiaomi Token Plan SGP", key_variables: &["XIAOMI_TOKEN_PLAN_SGP_API_KEY"], default_model: "mimo-v2.6-pro", subscription: None, native: true, lines: include_str!("data/xiaomi-token-plan-sgp.jsonl") },
];
