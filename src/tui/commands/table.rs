//! The built-in commands. Completion, dispatch and `docs/commands.md` all come from this table.

use super::{Argument, context, features, help, models, resume, scope, sessions, settings, themes, tree, web};
use crate::tui::app::sharing;
use crate::tui::{Action, Context, attach, login, subagents, trust, viewer};

pub struct BuiltIn {
    pub name: &'static str,
    /// What may follow the name: `<needed>`, `[optional]` or nothing.
    pub hint: &'static str,
    pub description: &'static str,
    /// The action that does the same.
    pub key: Option<Action>,
    /// Whether running it spends tokens.
    pub is_prompt: bool,
    /// The `/pim` feature that it belongs to, or nothing.
    pub(super) feature: &'static str,
    pub(super) argument: Option<Argument>,
    pub(super) run: fn(&str, &mut Context),
}

const fn command(name: &'static str, description: &'static str, run: fn(&str, &mut Context)) -> BuiltIn {
    BuiltIn { name, hint: "", description, key: None, is_prompt: false, feature: "", argument: None, run }
}

impl BuiltIn {
    const fn takes(self, hint: &'static str, argument: Argument) -> Self {
        Self { hint, argument: Some(argument), ..self }
    }

    const fn accepts(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }

    const fn prompts(self, hint: &'static str) -> Self {
        Self { hint, is_prompt: true, ..self }
    }

    const fn part_of(self, feature: &'static str) -> Self {
        Self { feature, ..self }
    }

    pub fn is_on(&self, cx: &Context) -> bool {
        self.feature.is_empty() || cx.state.feature_enabled(self.feature)
    }

    const fn key(self, action: Action) -> Self {
        Self { key: Some(action), ..self }
    }
}

pub const BUILT_IN: &[BuiltIn] = &[
    command("clear", "Another name for /new", |_, cx| sessions::start_new(cx)),
    command("clone", "Copy this branch into a new session", |_, cx| sessions::fork(None, cx)),
    command("context", "See what fills the window; set when to compact", context::run)
        .takes("[preset]", Argument::Preset),
    command("copy", "Copy the last reply", |_, cx| cx.perform(Action::CopyMessage)).key(Action::CopyMessage),
    command("detach", "Let the run go on in the background, and exit", |_, cx| sharing::detach(cx)),
    command("exit", "Another name for /quit", |_, cx| cx.quit()),
    command("fork", "Start a new session from an earlier prompt", |_, cx| tree::pick_fork(cx)).key(Action::ForkSession),
    command("help", "Show where to start, or a page of the manual", help::show).takes("[page]", Argument::Page),
    command("hotkeys", "List the keys", |_, cx| cx.perform(Action::Help)).key(Action::Help),
    command("import", "Open a copy of a JSONL session", sessions::import).takes("<path>", Argument::Path),
    command("llama", "Load and unload what a llama.cpp router serves", models::llama),
    command("login", "Sign in, or add a provider's key", login::login).takes("[provider]", Argument::Provider),
    command("logout", "Remove a provider's key", login::logout).takes("[provider]", Argument::Provider),
    command("mdview", "Read a Markdown file on the whole screen", viewer::mdview).takes("[path]", Argument::Path),
    command("mermaid", "Draw Mermaid diagrams", viewer::mermaid).takes("[file or code]", Argument::Path),
    command("model", "Choose the model", models::choose_model)
        .takes("[model]", Argument::Model)
        .key(Action::SelectModel),
    command("new", "Start a new session", |_, cx| sessions::start_new(cx)).key(Action::NewSession),
    command("pim", "Turn features on and off", |_, cx| features::open(cx)),
    command("quit", "Leave pim", |_, cx| cx.quit()).key(Action::Exit),
    command("reload", "Read settings, keys, themes, skills, templates and extensions again", |_, cx| {
        cx.reload();
        let reload = crate::protocol::Command::extension("reload");
        cx.attempt(cx.session.ask(reload), |_: serde_json::Value, _| {});
        cx.flash("Reloaded");
    }),
    command("resume", "Open an earlier session", |_, cx| resume::open(cx)).key(Action::ResumeSession),
    command("scoped-models", "Choose the models to cycle through", |_, cx| scope::open(cx)),
    command("settings", "Change settings", |_, cx| settings::open(cx)),
    command("ss", "Send the clipboard's image, or an image file", attach::screenshot)
        .prompts("[path] [prompt]")
        .part_of(attach::SCREENSHOT),
    command("subagents", "Open a subagent's transcript, or stop one", subagents::run)
        .accepts("[[stop] id]")
        .part_of("subagent"),
    command("theme", "Choose the theme", themes::run).takes("[name]", Argument::Theme),
    command("thinking", "Set the thinking level", models::choose_level)
        .takes("[level]", Argument::Level)
        .key(Action::CycleThinking),
    command("tree", "Go back to any point in this session", |_, cx| tree::open(cx)).key(Action::SessionTree),
    command("trust", "Decide whether this folder's own files may load", |_, cx| trust::ask(cx, Context::reload)),
    command("web", "Show the link to this session in the browser", web::run).accepts("[address]"),
];

/// Pi's commands that pim lacks, and what to do instead.
pub const ONLY_IN_PI: &[(&str, &str)] = &[
    ("bug", "pim doctor prints what a report needs."),
    ("changelog", "pim --version names this version."),
    ("debug", "/export session.jsonl writes the session's entries."),
    ("share", "/export writes a page that you can send."),
];
