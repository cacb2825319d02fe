//! LM Studio, through its own API: the OpenAI-style list says nothing of context sizes.

use serde_json::Value;

use super::Listed;
use super::probe::{Probe, ProbeError, items, size, words};

pub async fn list(probe: &Probe) -> Result<Vec<Listed>, ProbeError> {
    match probe.get("/api/v1/models", &[]).await {
        Ok(listing) if listing["models"].is_array() => Ok(items(&listing["models"]).filter_map(describe).collect()),
        // Versions before 0.4 have only the older API.
        Ok(_) | Err(ProbeError::Foreign) => {
            let listing = probe.get("/api/v0/models", &[]).await?;
            Ok(items(listing.get("data").ok_or(ProbeError::Foreign)?).filter_map(describe_old).collect())
        }
        Err(error) => Err(error),
    }
}

fn describe(entry: &Value) -> Option<Listed> {
    let id = entry["key"].as_str().filter(|_| entry["type"] == "llm")?;
    let mut listed = Listed::new(id, entry["capabilities"]["vision"] == true);
    let instance = &entry["loaded_instances"][0];
    listed.model.name = entry["display_name"].as_str().unwrap_or(id).to_owned();
    listed.loaded = instance.is_object();
    listed.calls_tools = entry["capabilities"]["trained_for_tool_use"] != false;
    listed.context = size(&instance["config"]["context_length"]);
    Some(listed)
}

fn describe_old(entry: &Value) -> Option<Listed> {
    let id = entry["id"].as_str().filter(|_| entry["type"] == "llm" || entry["type"] == "vlm")?;
    let mut listed = Listed::new(id, entry["type"] == "vlm");
    listed.loaded = entry["state"] == "loaded";
    listed.calls_tools = words(&entry["capabilities"]).contains(&"tool_use");
    listed.context = size(&entry["loaded_context_length"]);
    Some(listed)
}
