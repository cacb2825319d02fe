//! llama.cpp's server, with one model or as a router over many.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::Listed;
use super::probe::{Probe, ProbeError, items, size, words};
use crate::protocol::ThinkingLevel;

pub async fn list(probe: &Probe) -> Result<Vec<Listed>, ProbeError> {
    let (listing, props) = tokio::try_join!(probe.get("/v1/models", &[]), probe.get("/props", &[]))?;
    if props.get("default_generation_settings").is_none() {
        return Err(ProbeError::Foreign);
    }
    let described = items(&listing["data"]).map(|entry| describe(probe, entry, &props));
    Ok(join_all(described).await.into_iter().flatten().collect())
}

async fn describe(probe: &Probe, entry: &Value, server: &Value) -> Option<Listed> {
    let id = entry["id"].as_str()?;
    let outputs = words(&entry["architecture"]["output_modalities"]);
    if !outputs.is_empty() && !outputs.contains(&"text") {
        return None;
    }
    let status = &entry["status"];
    let props = match status["value"].as_str() {
        None => server.clone(),
        Some("loaded" | "sleeping") => {
            probe.get("/props", &[("model", id), ("autoload", "false")]).await.unwrap_or_default()
        }
        Some("loading") => Value::Null,
        Some("unloaded") if server["models_autoload"] == true && status["failed"] != true => Value::Null,
        Some(_) => return None,
    };
    let sees_images =
        props["modalities"]["vision"] == true || words(&entry["architecture"]["input_modalities"]).contains(&"image");
    let mut listed = Listed::new(id, sees_images);
    listed.loaded = !props.is_null();
    listed.calls_tools = props["chat_template_caps"]["supports_tool_calls"] != false;
    // This is one slot's share, which is all that a conversation gets.
    listed.context = size(&props["default_generation_settings"]["n_ctx"]).or(size(&entry["meta"]["n_ctx"]));
    describe_thinking(&mut listed, &props);
    Some(listed)
}

/// The chat template decides how thinking is switched.
fn describe_thinking(listed: &mut Listed, props: &Value) {
    let efforts = words(&props["chat_template_caps"]["reasoning_effort_levels"]);
    if efforts.iter().any(|effort| effort.parse::<ThinkingLevel>().is_ok()) {
        listed.offer_efforts(&efforts);
        listed.set_compat("thinkingFormat", "chat-template");
        listed.set_compat(
            "chatTemplateKwargs",
            json!({ "enable_thinking": { "$var": "thinking.enabled" }, "reasoning_effort": { "$var": "thinking.effort" } }),
        );
    } else if props["chat_template"].as_str().is_some_and(|template| template.contains("enable_thinking")) {
        listed.offer_efforts(&["medium"]);
        listed.set_compat("thinkingFormat", "qwen-chat-template");
    }
    // `enable_thinking` turns it off even where the template has no word for that.
    listed.model.thinking_level_map.retain(|level, word| *level != ThinkingLevel::Off || word.is_some());
}
