//! How a server stands, for `/mcp` and `pim mcp list`. As JSON it has the shape of Pi's.

use indexmap::IndexMap;
use serde::Serialize;

use super::definition::Exposure;
use super::fault::Fault;
use super::files::Scope;
use super::server::{Server, State};
use crate::os::paths::with_tilde;
use crate::render::amount::count;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    name: String,
    scope: &'static str,
    source: String,
    #[serde(rename = "override", skip_serializing_if = "Option::is_none")]
    overridden_in: Option<String>,
    enabled: bool,
    exposure: Exposure,
    transport: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    auth_provider: Option<String>,
    state: &'static str,
    tools: Vec<String>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    tool_exposure: IndexMap<String, Exposure>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    resources: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip)]
    files: String,
}

impl Report {
    pub fn of(server: &Server) -> Self {
        let (entry, definition, offer) = (&server.entry, server.definition(), server.offer());
        let (state, fault) = match server.state() {
            State::Off => ("disabled", None),
            State::Connecting => ("connecting", None),
            State::Connected(_) => ("connected", None),
            State::Dropped(fault @ Fault::Unauthorized(_)) | State::Failed(fault @ Fault::Unauthorized(_)) => {
                ("needs-auth", Some(fault))
            }
            State::Dropped(fault) => ("disconnected", Some(fault)),
            State::Failed(fault) => ("failed", Some(fault)),
        };
        let tools: Vec<String> = offer.tools.iter().map(|tool| tool.name.to_string()).collect();
        let exposures = tools.iter().map(|tool| (tool.clone(), definition.exposure_of(tool)));
        let files = [&entry.source].into_iter().chain(&entry.overridden_in);
        Self {
            name: definition.name.clone(),
            scope: match entry.scope {
                Scope::User => "global",
                Scope::Project => "project",
                Scope::Extension => "extension",
            },
            source: entry.source.display().to_string(),
            overridden_in: entry.overridden_in.as_ref().map(|path| path.display().to_string()),
            enabled: definition.is_enabled(),
            exposure: definition.shared.exposure,
            transport: definition.target(),
            auth_provider: definition.remote().and_then(|remote| Some(remote.auth.as_ref()?.provider.clone())),
            state,
            tool_exposure: exposures.filter(|(_, exposure)| *exposure != definition.shared.exposure).collect(),
            tools,
            resources: offer.has_resources,
            error: fault.map(|fault| server.explain(&fault)),
            files: Vec::from_iter(files.map(|path| with_tilde(path, &server.config.env.home()))).join(", then "),
        }
    }

    pub fn headline(&self) -> String {
        let state = match self.state {
            "connected" => format!("connected, {}", count(self.tools.len(), "tool")),
            "needs-auth" => "needs a sign-in".to_owned(),
            other => other.to_owned(),
        };
        let exposure = if self.exposure.is_deferred() { Exposure::Deferred } else { self.exposure };
        format!("{}: {state} ({}, {})", self.name, exposure.name(), self.scope)
    }

    pub fn details(&self) -> String {
        let tools = self.tools.iter().map(|tool| match self.tool_exposure.get(tool) {
            Some(exposure) => format!("{tool} [{}]", exposure.name()),
            None => tool.clone(),
        });
        let mut lines = vec![self.transport.clone(), format!("from {}", self.files)];
        lines.extend((!self.tools.is_empty()).then(|| format!("tools: {}", Vec::from_iter(tools).join(", "))));
        lines.extend(self.resources.then(|| "has resources".to_owned()));
        lines.extend(self.error.clone());
        lines.join("\n")
    }

    pub fn to_text(&self) -> String {
        format!("{}\n  {}", self.headline(), self.details().replace('\n', "\n  "))
    }
}
