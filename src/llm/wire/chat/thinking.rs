//! Asks for thinking in each server's own way.

use serde_json::Value;

use super::dialect::Dialect;
use crate::llm::wire::ask::{ANSWER_TOKENS, Ask};
use crate::llm::wire::json::{Json, Lenient, object};

pub fn add<'a>(ask: &Ask<'a>, dialect: &Dialect, max_tokens: u64, body: &mut Json<'a>) {
    if !ask.model.reasoning {
        return;
    }
    let on = ask.thinks();
    let state = if on { "enabled" } else { "disabled" };
    let ceiling = if max_tokens > 0 { max_tokens.saturating_sub(ANSWER_TOKENS) } else { u64::MAX };
    let budget = Some(ask.thinking_budget().min(ceiling)).filter(|budget| *budget > 0);
    let template = |name| template_values(ask, name, budget);
    // Most formats have a switch of their own, and take an effort only beside it.
    let beside = ask.effort().filter(|_| on);
    let (field, value, effort) = match dialect.thinking_format {
        "deepseek" | "ant-ling" => ("thinking", object! { "type": state }, beside),
        "zai" => ("thinking", object! { "type": state, "clear_thinking": on.then_some(false) }, beside),
        "qwen" => ("enable_thinking", on.into(), beside),
        "together" => ("reasoning", object! { "enabled": on }, beside),
        "baseten" => ("chat_template_args", template("chatTemplateArgs"), ask.effort()),
        "chat-template" => ("chat_template_kwargs", template("chatTemplateKwargs"), None),
        "qwen-chat-template" => {
            ("chat_template_kwargs", object! { "enable_thinking": on, "preserve_thinking": true }, None)
        }
        "openrouter" => ("reasoning", object! { "effort": ask.effort().unwrap_or("none") }, None),
        "string-thinking" => ("thinking", ask.effort().unwrap_or("none").into(), None),
        _ => ("reasoning", Json::Absent, ask.effort()),
    };
    body.set(field, value);
    body.set("reasoning_effort", effort.filter(|_| dialect.reasoning_effort));

    let vllm = ask.switch("supportsThinkingTokenBudget", false).then_some("thinking_token_budget");
    if let Some(field) = ask.compat("thinkingTokenBudgetField").and_then(Lenient::filled).or(vllm) {
        body.set(field, budget);
    }
}

/// The values under `name` in `compat`, with each `$var` filled in.
fn template_values<'a>(ask: &Ask<'a>, name: &str, budget: Option<u64>) -> Json<'a> {
    let fill = |value: &'a Value| match value["$var"].as_str() {
        None => value.into(),
        Some(_) if value["omitWhenOff"] == true && !ask.thinks() => Json::Absent,
        Some("thinking.enabled") => ask.thinks().into(),
        Some("thinking.budget") => budget.into(),
        Some(_) => ask.effort().into(),
    };
    let values = ask.compat(name).and_then(Value::as_object).into_iter().flatten();
    let filled = values.map(|(name, value)| (name.as_str(), fill(value)));
    let filled: Vec<_> = filled.filter(|(_, value)| !matches!(value, Json::Absent)).collect();
    if filled.is_empty() { Json::Absent } else { Json::Object(filled) }
}
