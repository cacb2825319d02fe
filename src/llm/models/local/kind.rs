//! The kinds of local server, and where each is found.

use anyhow::{Context, Result};
use reqwest::Url;

use super::probe::{Probe, ProbeError};
use super::{Listed, llama, lm_studio, ollama};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServerKind {
    Llama,
    Ollama,
    LmStudio,
}

impl ServerKind {
    pub const ALL: [Self; 3] = [Self::Llama, Self::Ollama, Self::LmStudio];

    pub fn of(provider: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.id() == provider)
    }

    pub fn id(self) -> &'static str {
        ["llama.cpp", "ollama", "lmstudio"][self as usize]
    }

    pub fn name(self) -> &'static str {
        ["llama.cpp", "Ollama", "LM Studio"][self as usize]
    }

    pub fn address_variable(self) -> &'static str {
        ["LLAMA_BASE_URL", "OLLAMA_HOST", "LMSTUDIO_BASE_URL"][self as usize]
    }

    pub fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::Llama => &["LLAMA_API_KEY"],
            // OLLAMA_API_KEY is for ollama.com, not for this server.
            Self::Ollama => &[],
            Self::LmStudio => &["LM_API_TOKEN"],
        }
    }

    pub fn how_to_widen_window(self) -> &'static str {
        match self {
            Self::Llama => "Start llama.cpp with --ctx-size 32768 or more.",
            Self::Ollama => "Start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more.",
            Self::LmStudio => "Load the model with a context length of 32768 or more.",
        }
    }

    pub(super) fn default_ports(self) -> &'static [u16] {
        match self {
            Self::Llama => &[9931, 8080],
            Self::Ollama => &[11434],
            Self::LmStudio => &[1234],
        }
    }

    pub fn default_address(self) -> String {
        format!("http://127.0.0.1:{}", self.default_ports()[0])
    }

    pub(super) async fn list(self, probe: &Probe) -> Result<Vec<Listed>, ProbeError> {
        match self {
            Self::Llama => llama::list(probe).await,
            Self::Ollama => ollama::list(probe).await,
            Self::LmStudio => lm_studio::list(probe).await,
        }
    }

    /// The server's root, from an address as people write it: `box`, `:8080`, `0.0.0.0`, `http://box:1234/v1/`.
    pub fn root(self, written: &str) -> Result<String> {
        let written = written.trim().trim_end_matches('/').trim_end_matches("/v1");
        let host = if written.starts_with(':') { "127.0.0.1" } else { "" };
        let has_scheme = written.contains("://");
        let url = Url::parse(&if has_scheme { written.to_owned() } else { format!("http://{host}{written}") });
        let mut url = url.ok().filter(|url| ["http", "https"].contains(&url.scheme())).with_context(|| {
            format!("The address of {} is not a URL. Write it like {}.", self.name(), self.default_address())
        })?;
        if !has_scheme && url.port().is_none() && !written.ends_with(":80") {
            _ = url.set_port(Some(self.default_ports()[0]));
        }
        if matches!(url.host_str(), Some("0.0.0.0" | "[::]")) {
            url.set_host(Some("127.0.0.1"))?;
        }
        Ok(url.as_str().trim_end_matches('/').to_owned())
    }
}
