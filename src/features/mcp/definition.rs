//! One entry of `mcpServers`, in Pi's format.

use std::num::NonZeroU16;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::llm::models::Secret;

const USUAL_SECONDS: f64 = 60.0;
const MOST_SECONDS: f64 = 1e8;

#[derive(Clone, PartialEq)]
pub struct Definition {
    pub name: String,
    pub transport: Transport,
    pub shared: Shared,
}

#[derive(Clone, PartialEq)]
pub enum Transport {
    Stdio(Local),
    Http(Box<Remote>),
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Shared {
    enabled: Option<bool>,
    timeout: Option<f64>,
    pub description: Option<String>,
    #[serde(default)]
    pub protocol: Protocol,
    #[serde(default)]
    pub exposure: Exposure,
    #[serde(default)]
    tool_exposure: IndexMap<String, Exposure>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub enum Protocol {
    #[default]
    #[serde(rename = "auto")]
    Auto,
    #[serde(rename = "2026-07-28")]
    Stateless,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Exposure {
    /// Pi's default; pim treats it as deferred
    #[default]
    #[serde(alias = "codemode-deferred")]
    Codemode,
    /// Loaded by tool_search
    Deferred,
    /// Always declared to the model
    Direct,
    /// Out of the model's reach
    Hidden,
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct Local {
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: IndexMap<String, Secret>,
    pub cwd: Option<String>,
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct Remote {
    pub url: Url,
    #[serde(default)]
    pub headers: IndexMap<String, Secret>,
    #[serde(default)]
    pub oauth: OAuth,
    pub auth: Option<ProviderAuth>,
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct ProviderAuth {
    pub provider: String,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct OAuth {
    pub client_id: Option<String>,
    pub client_secret: Option<Secret>,
    pub client_name: Option<String>,
    pub client_registration: Registration,
    pub callback_port: Option<NonZeroU16>,
    /// Kept as text, since it must be sent exactly as it was registered.
    pub callback_url: Option<String>,
    pub scope: Option<String>,
    pub auth_server_metadata_url: Option<Url>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Registration {
    #[default]
    Auto,
    Dcr,
    Cimd,
}

impl Definition {
    pub fn parse(name: &str, written: &Value) -> Result<Self> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        ensure!(!name.is_empty() && name.chars().all(is_plain), "a name may hold only letters, digits, _ and -");
        ensure!(written.is_object(), "it must be an object");
        let shared: Shared = typed(written)?;
        ensure!(shared.timeout.is_none_or(|seconds| seconds > 0.0), "timeout must be a number of seconds above 0");
        let has = |key: &str| !written[key].is_null();
        let transport = match written["type"].as_str() {
            Some("sse") => bail!("the old SSE transport is not supported. Use the streamable HTTP address, often /mcp"),
            None | Some("http" | "streamable-http") if has("url") => Transport::Http(typed(written)?),
            None | Some("stdio") if has("command") => Transport::Stdio(typed(written)?),
            _ => bail!("it needs \"command\" (type stdio) or \"url\" (type http)"),
        };
        let definition = Self { name: name.to_owned(), transport, shared };
        definition.remote().map_or(Ok(()), Remote::check)?;
        Ok(definition)
    }

    /// What the names of its tools start with. Two servers cannot share it.
    pub fn namespace(&self) -> String {
        format!("mcp__{}", self.name.replace('-', "_"))
    }

    pub fn remote(&self) -> Option<&Remote> {
        match &self.transport {
            Transport::Http(remote) => Some(remote),
            Transport::Stdio(_) => None,
        }
    }

    pub fn is_enabled(&self) -> bool {
        self.shared.enabled != Some(false)
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs_f64(self.shared.timeout.unwrap_or(USUAL_SECONDS).min(MOST_SECONDS))
    }

    /// An exact name wins over the patterns, and of those the first.
    pub fn exposure_of(&self, tool: &str) -> Exposure {
        let overrides = &self.shared.tool_exposure;
        let fits = |pattern: &str| {
            let parts: Vec<String> = pattern.split('*').map(regex::escape).collect();
            parts.len() > 1 && regex::Regex::new(&format!("^{}$", parts.join(".*"))).is_ok_and(|all| all.is_match(tool))
        };
        let by_pattern = || overrides.iter().find(|(pattern, _)| fits(pattern)).map(|(_, exposure)| exposure);
        *overrides.get(tool).or_else(by_pattern).unwrap_or(&self.shared.exposure)
    }

    /// Whether any of its tools could have an exposure that is `wanted`.
    pub fn exposes(&self, wanted: impl Fn(Exposure) -> bool) -> bool {
        self.is_enabled() && self.shared.tool_exposure.values().chain([&self.shared.exposure]).any(|each| wanted(*each))
    }

    /// The command, or the address without the parts that may hold a key.
    pub fn target(&self) -> String {
        match &self.transport {
            Transport::Stdio(local) => [std::slice::from_ref(&local.command), &local.args].concat().join(" "),
            Transport::Http(remote) => remote.url.origin().ascii_serialization() + remote.url.path(),
        }
    }
}

impl Exposure {
    pub fn name(self) -> &'static str {
        ["codemode", "deferred", "direct", "hidden"][self as usize]
    }

    pub fn is_deferred(self) -> bool {
        matches!(self, Self::Codemode | Self::Deferred)
    }
}

impl Remote {
    pub fn uses_oauth(&self) -> bool {
        self.auth.is_none() && !self.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"))
    }

    fn check(&self) -> Result<()> {
        ensure!(matches!(self.url.scheme(), "http" | "https"), "url must start with http:// or https://");
        ensure!(self.auth.is_none() || is_confidential(&self.url), "auth needs an https url, or one on this machine");
        let oauth = &self.oauth;
        ensure!(
            oauth.auth_server_metadata_url.as_ref().is_none_or(is_confidential),
            "oauth.authServerMetadataUrl must be https, or on this machine"
        );
        let callback = oauth.callback()?;
        let names_a_client = oauth.client_id.is_some() || oauth.client_name.is_some();
        ensure!(
            oauth.client_registration != Registration::Cimd || !names_a_client && callback.path() == "/callback",
            "oauth.clientRegistration \"cimd\" takes no clientId, no clientName, and no callback path but /callback"
        );
        Ok(())
    }
}

impl OAuth {
    /// Where the browser comes back to. Without a port, any will do.
    pub fn callback(&self) -> Result<Url> {
        let url = Url::parse(self.callback_url.as_deref().unwrap_or("http://127.0.0.1/callback")).ok();
        let mut url = url
            .filter(|url| url.scheme() == "http" && is_loopback(url) && url.query().or(url.fragment()).is_none())
            .context("oauth.callbackUrl must be http on localhost, 127.0.0.1 or [::1], with no query")?;
        if let Some(port) = self.callback_port.map(NonZeroU16::get) {
            ensure!(
                url.port().is_none_or(|own| own == port),
                "oauth.callbackUrl and callbackPort name different ports"
            );
            _ = url.set_port(Some(port));
        }
        Ok(url)
    }
}

pub fn is_loopback(url: &Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

/// Whether nobody on the way can read what is sent there.
pub fn is_confidential(url: &Url) -> bool {
    url.scheme() == "https" || url.scheme() == "http" && is_loopback(url)
}

fn typed<T: serde::de::DeserializeOwned>(written: &Value) -> Result<T> {
    serde_path_to_error::deserialize(written).map_err(|error| {
        let cause = error.inner().to_string();
        // The value that serde quotes may be a key.
        match cause.split_once(", expected ") {
            Some((_, expected)) => anyhow!("{} must be {expected}", error.path()),
            None => anyhow!("{}: {}", error.path(), cause.split(": \"").next().unwrap_or_default()),
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_bad_entry_names_its_fault_and_never_its_value() {
        let url = "https://a.test/mcp";
        for (written, fault) in [
            (json!({}), "needs \"command\""),
            (json!({ "type": "sse", "url": url }), "SSE"),
            (json!({ "type": "stdio", "url": url }), "needs \"command\""),
            (json!({ "command": "x", "args": "hunter2" }), "args must be a sequence"),
            (json!({ "command": "x", "env": { "A": 1 } }), "env.A must be a string"),
            (json!({ "command": "x", "timeout": 0 }), "timeout"),
            (json!({ "command": "x", "exposure": "all" }), "exposure must be one of"),
            (json!({ "url": "ftp://a.test" }), "http://"),
            (json!({ "url": "a.test/?key=hunter2" }), "url"),
            (json!({ "url": "http://a.test", "auth": { "provider": "p" } }), "https"),
            (json!({ "url": url, "oauth": { "callbackUrl": "http://a.test/cb" } }), "callbackUrl"),
            (json!({ "url": url, "oauth": { "callbackUrl": "http://[::1]:1/", "callbackPort": 2 } }), "ports"),
            (json!({ "url": url, "oauth": { "clientRegistration": "cimd", "clientId": "a" } }), "cimd"),
        ] {
            let error = Definition::parse("a", &written).err().unwrap().to_string();
            assert!(error.contains(fault) && !error.contains("hunter2"), "{written}: {error}");
        }
        assert!(Definition::parse("a b", &json!({ "command": "x" })).is_err());
    }

    #[test]
    fn exact_names_win_over_patterns_and_the_first_pattern_over_later_ones() {
        let overrides = json!({ "get_*": "codemode-deferred", "*_a.b": "deferred", "get_one": "direct" });
        let written = json!({ "command": "x", "exposure": "hidden", "toolExposure": overrides, "timeout": 1e300 });
        let definition = Definition::parse("a", &written).unwrap();
        let exposures = ["get_one", "get_a.b", "put_a.b", "put_axb"].map(|tool| definition.exposure_of(tool).name());
        assert_eq!(exposures, ["direct", "codemode", "deferred", "hidden"]);
        assert_eq!(definition.timeout().as_secs_f64(), MOST_SECONDS);
    }
}
