//! Ollama. It silently cuts a prompt that is longer than the context it loaded the model with, so that size matters.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::Listed;
use super::probe::{Probe, ProbeError, items, size, words};

pub async fn list(probe: &Probe) -> Result<Vec<Listed>, ProbeError> {
    let (installed, running) = tokio::join!(probe.get("/api/tags", &[]), probe.get("/api/ps", &[]));
    let (installed, running) = (installed?, running.unwrap_or_default());
    let described = items(installed.get("models").ok_or(ProbeError::Foreign)?).map(|it| describe(probe, it, &running));
    Ok(join_all(described).await.into_iter().flatten().collect())
}

async fn describe(probe: &Probe, entry: &Value, running: &Value) -> Option<Listed> {
    let id = entry["name"].as_str()?;
    let details = probe.post("/api/show", &json!({ "model": id })).await.unwrap_or_default();
    let abilities = words(&details["capabilities"]);
    if !abilities.is_empty() && !abilities.contains(&"completion") {
        return None;
    }
    let mut listed = Listed::new(id, abilities.contains(&"vision"));
    let instance = items(&running["models"]).find(|instance| instance["name"] == id);
    listed.loaded = instance.is_some();
    listed.calls_tools = abilities.is_empty() || abilities.contains(&"tools");

    let facts = &details["model_info"];
    let trained = size(&facts[format!("{}.context_length", facts["general.architecture"].as_str().unwrap_or(""))]);
    let mut parameters = details["parameters"].as_str().unwrap_or_default().lines();
    let asked = parameters.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse::<u64>().ok());
    let asked = asked.filter(|asked| *asked > 0).map(|asked| asked.min(trained.unwrap_or(asked)));
    let in_the_cloud = entry["remote_host"].is_string();
    let running_with = instance.and_then(|instance| size(&instance["context_length"]));
    listed.context = running_with.or(asked).or(trained.filter(|_| in_the_cloud));

    if abilities.contains(&"thinking") {
        let named = words(&details["thinking"]["values"]);
        let can_stop = named.is_empty() || items(&details["thinking"]["values"]).any(|value| value == false);
        let mut efforts = if named.is_empty() { vec!["low", "medium", "high"] } else { named };
        efforts.extend(can_stop.then_some("none"));
        listed.offer_efforts(&efforts);
        listed.set_compat("supportsReasoningEffort", true);
    }
    Some(listed)
}
