//! The top of an empty session: what was loaded, and the sessions to go back to.

use jiff::Timestamp;
use ratatui::text::{Line, Span};

use super::Context;
use crate::config::{Config, QuietStartup};
use crate::os::paths;
use crate::render::{amount, text};
use crate::repo::git::Branches;
use crate::session::store::{self, SessionSummary};
use crate::tui::commands;

const MOST_RECENT: usize = 5;
const MOST_WIDTH: usize = 80;

#[derive(Default)]
pub struct Welcome {
    loaded: Vec<String>,
    /// Each title, with its branch and age.
    recent: Vec<(String, String)>,
}

impl Welcome {
    /// Fills it in from another thread.
    pub fn load(cx: &mut Context) {
        let (config, own) = (cx.config.clone(), cx.state.file.clone());
        if config.settings.quiet_startup != QuietStartup::Off {
            return;
        }
        let look = move || {
            let mut sessions = store::list(&config, &config.cwd);
            sessions.retain(|session| session.message_count > 0 && Some(&session.path) != own.as_ref());
            let branches = if sessions.is_empty() { Branches::default() } else { Branches::read(&config.cwd) };
            let recent = sessions.iter().take(MOST_RECENT).map(|session| row(session, &branches)).collect();
            Self { loaded: loaded(&config), recent }
        };
        cx.spawn_blocking(look, |found, cx| cx.change(|welcome: &mut Self, _| *welcome = found));
    }

    pub fn lines(&self, width: usize, cx: &Context) -> Vec<Line<'static>> {
        if cx.config.settings.quiet_startup == QuietStartup::On {
            return Vec::new();
        }
        let styled = |words: String, scope| Span::styled(words, cx.theme.style(scope));
        let name = "pim ";
        let about = [&[env!("CARGO_PKG_VERSION").to_owned()], &self.loaded[..]].concat().join(" · ");
        let about = text::clip(&text::one_line(&about), width.saturating_sub(name.len())).into_owned();
        let mut lines = vec![Line::default(), Line::from(vec![styled(name.into(), "label"), styled(about, "text")])];
        if !self.recent.is_empty() {
            lines.extend([
                Line::default(),
                Line::from(vec![styled("Recent".into(), "label"), styled(" /resume".into(), "hint")]),
            ]);
        }
        for (title, age) in &self.recent {
            let room = width.min(MOST_WIDTH).saturating_sub(text::width(age) + 2);
            let title = text::clip(title, room.saturating_sub(2));
            let gap = " ".repeat(room.saturating_sub(text::width(&title)));
            lines.push(Line::from(vec![styled(format!("  {title}{gap}"), "text"), styled(age.clone(), "muted")]));
        }
        lines.push(Line::default());
        lines
    }
}

fn loaded(config: &Config) -> Vec<String> {
    let resources = config.resources();
    let name = |path: &std::path::Path| match path.starts_with(&config.cwd) {
        true => paths::relative(path, &config.cwd),
        false => paths::with_tilde(path, &config.env.home()),
    };
    let counts = [(resources.skills.len(), "skill"), (resources.templates.len(), "prompt")];
    let counts = counts.into_iter().filter(|(number, _)| *number > 0).map(|(number, noun)| amount::count(number, noun));
    resources.context_files.iter().map(|file| name(&file.path)).chain(counts).collect()
}

fn row(session: &SessionSummary, branches: &Branches) -> (String, String) {
    let title = text::one_line(commands::session_title(session));
    (title, commands::branch_and_age(session, branches, Timestamp::now()))
}
