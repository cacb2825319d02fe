//! A request's headers: the format's, then those a provider needs in any format, then the configured ones.

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::ask::Ask;
use super::fault::Fault;
use super::history::{Turn, has_images};

pub type Header = (&'static str, Option<String>);

pub fn bearer(ask: &Ask) -> Header {
    ("authorization", ask.key().map(|key| format!("Bearer {key}")))
}

/// The headers that send a session's requests to the machine that has its cache.
pub fn affinity(names: &[&'static str], session: Option<&str>) -> Vec<Header> {
    names.iter().map(|name| (*name, session.map(str::to_owned))).collect()
}

pub fn assemble(ask: &Ask, turns: &[Turn], own: &[Header]) -> Result<HeaderMap, Fault> {
    let mut all = vec![("content-type", "application/json")];
    all.extend(own.iter().filter_map(|(name, value)| Some((*name, value.as_deref()?))));
    if ask.model.provider == "github-copilot" {
        // Copilot counts only the requests that a person starts.
        let initiator = if matches!(turns.last(), Some(Turn::User(_))) { "user" } else { "agent" };
        all.extend([("x-initiator", initiator), ("openai-intent", "conversation-edits")]);
        all.extend(has_images(turns).then_some(("copilot-vision-request", "true")));
    }
    // OpenCode routes by this header and wants one even for a one-off request.
    let one_off;
    if ask.is_at("opencode", "opencode.ai") || ask.model.provider == "opencode-go" {
        one_off = uuid::Uuid::now_v7().to_string();
        all.push(("x-opencode-session", ask.session().unwrap_or(&one_off)));
    }
    all.extend(ask.access.headers.iter().map(|(name, value)| (name.as_str(), value.trim())));

    let mut headers = HeaderMap::new();
    for (name, value) in all {
        let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
            let cause = format!("The header \"{name}\" holds a line break or another character that cannot be sent");
            return Err(Fault::fatal(cause, "Check the key and the headers in models.json."));
        };
        if value.is_empty() {
            headers.remove(name);
        } else {
            headers.insert(name, value);
        }
    }
    Ok(headers)
}
