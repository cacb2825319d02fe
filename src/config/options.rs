//! The command line's part in a [`Config`](super::Config).

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::TrustAnswers;
use crate::protocol::{Safety, Sandbox};

/// The kind of front end that opened the session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    Terminal,
    #[default]
    Print,
    Json,
    Rpc,
    /// `pim serve` or a background owner, where the user may be away and will be back.
    Served,
}

impl Mode {
    /// Whether a person sees the session and answers its questions, if not at once.
    pub fn has_user(self) -> bool {
        matches!(self, Self::Terminal | Self::Served)
    }

    /// Whether pim exits once its prompts are answered.
    pub fn is_one_shot(self) -> bool {
        matches!(self, Self::Print | Self::Json)
    }

    /// Advice that was written for the terminal, with the commands that can be given here.
    pub fn reword(self, advice: &str) -> String {
        match self {
            Self::Terminal => advice.to_owned(),
            Self::Rpc | Self::Served => advice.replace("/login", "`pim auth login`"),
            Self::Print | Self::Json => {
                Self::Served.reword(advice).replace("/model", "--model").replace("/tree", "/tree in the terminal")
            }
        }
    }
}

/// What a session is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Profile {
    #[default]
    Default,
    Eval,
}

impl Profile {
    /// Whether the feature of this name is absent, whatever `/pim` says.
    pub fn omits(self, feature: &str) -> bool {
        self == Self::Eval && ["subagent", "autogoal", "bench", "mcp"].contains(&feature)
    }
}

/// Relative paths start from the working folder. A session keeps these when its owner changes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    pub mode: Mode,
    pub profile: Profile,
    /// `--deadline`, in Unix milliseconds.
    pub deadline: Option<i64>,
    pub agent_dir: Option<PathBuf>,
    pub session_dir: Option<PathBuf>,
    /// `--approve` or `--no-approve`.
    pub approve: Option<bool>,
    pub trust_answers: TrustAnswers,
    pub offline: bool,
    pub safety: Option<Safety>,
    pub sandbox: Option<Sandbox>,
    /// The prompt itself, or the path of a file that holds it.
    pub system_prompt: Option<String>,
    /// Each is text or a path, like `system_prompt`.
    pub append_system_prompt: Vec<String>,
    pub skills: Vec<PathBuf>,
    pub prompt_templates: Vec<PathBuf>,
    pub themes: Vec<PathBuf>,
    pub use_theme: Option<String>,
    /// Absolute paths, or sources such as `npm:name`.
    pub extensions: Vec<String>,
    /// The options that pim does not know, each with the word after it. Extensions may claim them.
    pub extension_flags: Vec<(String, Option<String>)>,
    pub no_extensions: bool,
    pub no_mcp: bool,
    pub no_skills: bool,
    pub no_prompt_templates: bool,
    pub no_themes: bool,
    pub no_context_files: bool,
    pub verbose: bool,
}
