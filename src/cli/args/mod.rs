//! The command line. Its flags are Pi's.

mod reading;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand, ValueEnum};
use jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;

use super::mcp::McpCommand;
use super::models::AuthArgs;
use super::packages::PackageCommand;
use super::serve::ServeArgs;
use super::update::UpdateArgs;
use super::view::ViewArgs;
use crate::protocol::{Safety, Sandbox};

pub const EXAMPLES: &str = "\
Examples:
  pim                                 Open the terminal
  pim -c                              Continue this folder's latest session
  pim -p \"Why does the build fail?\"   Answer once and exit
  git diff | pim -p \"Review this\"     Piped input joins the prompt
  pim @shot.png \"What is wrong?\"      Attach files and images";

const COMPLETION_PLACES: &str = "\
Add the line for your shell to its start-up file:
  ~/.bashrc                    source <(pim completions bash)
  ~/.zshrc, after compinit     source <(pim completions zsh)
  ~/.config/fish/config.fish   pim completions fish | source";

/// A fast, calm coding agent for the terminal.
#[derive(Debug, Parser)]
#[command(name = "pim", version, after_help = EXAMPLES)]
#[command(args_override_self = true, args_conflicts_with_subcommands = true)]
#[command(disable_help_subcommand = true, disable_version_flag = true)]
pub struct Args {
    #[command(subcommand)]
    pub subcommand: Option<Sub>,

    /// Prompts to send in turn, and files to put in the first
    #[arg(value_name = "MESSAGE | @FILE", value_parser = reading::word)]
    pub words: Vec<String>,
    /// Answer the prompts on standard output, then exit
    #[arg(short, long)]
    pub print: bool,
    /// json prints every event; rpc also reads commands; daemon, web and telegram stand for pim serve
    #[arg(long, value_enum)]
    pub mode: Option<Mode>,
    /// Write a session file as HTML, to the path that follows it if there is one
    #[arg(long, value_name = "SESSION")]
    pub export: Option<PathBuf>,
    /// Print the version
    #[arg(short = 'v', long)]
    pub version: bool,

    /// An id or part of one, as in sonnet or openai/gpt-5:high
    #[arg(long, value_name = "PATTERN", help_heading = "Models")]
    pub model: Option<String>,
    /// Look for --model at this provider only
    #[arg(long, value_name = "NAME", help_heading = "Models")]
    pub provider: Option<String>,
    /// The key for --model, for this run only
    #[arg(long, value_name = "KEY", allow_hyphen_values = true, help_heading = "Models")]
    pub api_key: Option<String>,
    /// off, minimal, low, medium, high, xhigh or max
    #[arg(long, value_name = "LEVEL", help_heading = "Models")]
    pub thinking: Option<String>,
    /// The models to cycle through, separated by commas
    #[arg(long, value_name = "PATTERNS", help_heading = "Models")]
    pub models: Option<String>,
    /// List the models that can be used
    #[arg(long, value_name = "SEARCH", help_heading = "Models")]
    pub list_models: Option<Option<String>>,

    /// Continue this folder's latest session
    #[arg(short, long = "continue", help_heading = "Sessions")]
    pub continue_latest: bool,
    /// Pick a session to resume
    #[arg(short, long, help_heading = "Sessions")]
    pub resume: bool,
    /// Open a session by its file, or the start of its id
    #[arg(long, value_name = "PATH|ID", help_heading = "Sessions")]
    pub session: Option<String>,
    /// Open this folder's session with the id, or start one with it
    #[arg(long, value_name = "ID", conflicts_with_all = ["session", "continue_latest", "resume"], help_heading = "Sessions")]
    pub session_id: Option<String>,
    /// Continue a copy of a session in this folder
    #[arg(long, value_name = "PATH|ID", help_heading = "Sessions")]
    #[arg(conflicts_with_all = ["session", "continue_latest", "resume", "no_session"])]
    pub fork: Option<String>,
    /// Do not save the session
    #[arg(long, help_heading = "Sessions")]
    pub no_session: bool,
    /// Name the session
    #[arg(short, long, allow_hyphen_values = true, help_heading = "Sessions")]
    pub name: Option<String>,
    /// Keep and look for sessions here
    #[arg(long, value_name = "DIR", help_heading = "Sessions")]
    pub session_dir: Option<PathBuf>,

    /// Only these tools; or +name and -name to change the default ones
    #[arg(short, long, value_name = "LIST", allow_hyphen_values = true, help_heading = "Tools")]
    pub tools: Option<String>,
    /// Not these tools [short: -xt]
    #[arg(long, value_name = "LIST", help_heading = "Tools")]
    pub exclude_tools: Option<String>,
    /// Start with no tools [short: -nt]
    #[arg(long, help_heading = "Tools")]
    pub no_tools: bool,
    /// Start with none of the built-in tools [short: -nbt]
    #[arg(long, help_heading = "Tools")]
    pub no_builtin_tools: bool,
    /// When to ask before a call runs
    #[arg(long, value_name = "MODE", global = true, help_heading = "Tools")]
    #[arg(value_parser = one_of::<Safety>(&["off", "standard", "strict", "ask", "plan"]))]
    pub safety: Option<Safety>,
    /// Confine writes to the project; offline also shuts off the network
    #[arg(long, value_name = "MODE", global = true, help_heading = "Tools")]
    #[arg(value_parser = one_of::<Sandbox>(&["off", "on", "offline"]))]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "on")]
    pub sandbox: Option<Sandbox>,
    /// eval: the strict gate, slim memory, and no subagents, goals, MCP or /bench
    #[arg(long, value_name = "NAME", value_parser = ["default", "eval"], help_heading = "Tools")]
    pub profile: Option<String>,
    /// Have the work finished by then: a span such as 20m, Unix seconds, or a timestamp
    #[arg(long, value_name = "WHEN", value_parser = deadline, help_heading = "Tools")]
    pub deadline: Option<i64>,

    /// Use this text or file as the system prompt
    #[arg(long, value_name = "TEXT|PATH", allow_hyphen_values = true, help_heading = "Resources")]
    pub system_prompt: Option<String>,
    /// Add this text or file to the system prompt
    #[arg(long, value_name = "TEXT|PATH", allow_hyphen_values = true, help_heading = "Resources")]
    pub append_system_prompt: Vec<String>,
    /// Load a skill file or folder
    #[arg(long, value_name = "PATH", help_heading = "Resources")]
    pub skill: Vec<PathBuf>,
    /// Load a prompt template file or folder
    #[arg(long, value_name = "PATH", help_heading = "Resources")]
    pub prompt_template: Vec<PathBuf>,
    /// Load a theme file or folder
    #[arg(long, value_name = "PATH", help_heading = "Resources")]
    pub theme: Vec<PathBuf>,
    /// Use this theme for this run
    #[arg(long, value_name = "NAME", help_heading = "Resources")]
    pub use_theme: Option<String>,
    /// Look for no skills [short: -ns]
    #[arg(long, help_heading = "Resources")]
    pub no_skills: bool,
    /// Look for no prompt templates [short: -np]
    #[arg(long, help_heading = "Resources")]
    pub no_prompt_templates: bool,
    /// Look for no themes
    #[arg(long, help_heading = "Resources")]
    pub no_themes: bool,
    /// Read no AGENTS.md or CLAUDE.md [short: -nc]
    #[arg(long, help_heading = "Resources")]
    pub no_context_files: bool,
    /// Trust this project's own configuration for this run
    #[arg(short, long, overrides_with = "no_approve", help_heading = "Resources")]
    pub approve: bool,
    /// Ignore this project's own configuration for this run [short: -na]
    #[arg(long, help_heading = "Resources")]
    pub no_approve: bool,
    /// Connect to no MCP server
    #[arg(long, help_heading = "Resources")]
    pub no_mcp: bool,
    /// Read configuration from here instead of ~/.pi/agent
    #[arg(long, value_name = "DIR", global = true, help_heading = "Resources")]
    pub agent_dir: Option<PathBuf>,
    /// Use the network only to reach the model
    #[arg(long, global = true, help_heading = "Resources")]
    pub offline: bool,
    /// Show what was loaded, whatever quietStartup says
    #[arg(long, help_heading = "Resources")]
    pub verbose: bool,

    /// Load a Pi extension: a file, a folder, or a source such as npm:name
    #[arg(short, long, value_name = "PATH", help_heading = "Resources")]
    pub extension: Vec<String>,
    /// Look for no extensions [short: -ne]
    #[arg(long, help_heading = "Resources")]
    pub no_extensions: bool,
    /// The options that only an extension could have, each with the word after it.
    #[arg(skip)]
    pub unknown: Vec<(String, Option<String>)>,
    /// What to say of them if there is no extension.
    #[arg(skip)]
    pub refusal: Option<clap::Error>,
    #[arg(long, hide = true, value_parser = ["fullscreen", "regular"])]
    pub tui_mode: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Mode {
    Text,
    Json,
    Rpc,
}

#[derive(Debug, Subcommand)]
pub enum Sub {
    /// Sign in, or save, remove, check or print a provider's key
    Auth(AuthArgs),
    /// Measure the agent on graded tasks, or evolve its instructions
    Bench(super::bench::BenchArgs),
    /// Print a completion script for a shell
    #[command(after_help = COMPLETION_PLACES)]
    Completions { shell: clap_complete::Shell },
    /// Check the set-up, and say how to mend it
    Doctor,
    /// Print the licences of pim and of all that it is built from
    Licenses,
    /// Print the man page, to read with: pim man | man -l -
    Man,
    /// Add, remove, check or sign in to MCP servers
    #[command(subcommand)]
    Mcp(McpCommand),
    /// Search, review, curate or restore the agent's memory
    Memory {
        /// A command and its arguments; none lists the commands
        words: Vec<String>,
    },
    /// Offer sessions in the browser and on Telegram
    Serve(Box<ServeArgs>),
    /// Save a provider's preset and its key
    Setup(super::setup::SetupArgs),
    /// Set up the Telegram bot
    #[command(subcommand)]
    Telegram(super::telegram::TelegramCommand),
    /// Update pim, its packages or the model catalogue
    Update(UpdateArgs),
    /// Print Markdown, a Mermaid diagram or an image
    View(ViewArgs),
    #[command(flatten)]
    Packages(PackageCommand),
}

impl Args {
    pub fn wants_screen(&self) -> bool {
        let is_text = self.mode.is_none_or(|mode| mode == Mode::Text);
        is_text && !self.print && io::stdin().is_terminal() && io::stdout().is_terminal()
    }
}

/// Reads one of `names` as the value that has it in JSON.
pub fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value(name.into()))
}

/// In Unix milliseconds.
fn deadline(written: &str) -> Result<i64, &'static str> {
    let now = Timestamp::now();
    let after = || now.checked_add(written.parse::<SignedDuration>().ok()?).ok();
    let epoch = || Timestamp::from_second(written.parse().ok()?).ok();
    match after().or_else(epoch).or_else(|| written.parse().ok()) {
        Some(at) if at > now => Ok(at.as_millisecond()),
        Some(_) => Err("that time has passed. A span needs its unit, as in 600s or 20m"),
        None => Err("write a span such as 20m, Unix seconds, or a timestamp such as 2030-01-31T18:00Z"),
    }
}

/// The entries of a list written with commas.
pub fn split_list(list: &str) -> Vec<String> {
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty()).map(Into::into).collect()
}
