//! `/mdview`, which shows a file on the whole screen, and `/mermaid`, which draws diagrams in the transcript.
//!
//! The viewer is a transcript of one block, so it scrolls, searches, selects and draws as the transcript does. It
//! shows a subagent's transcript too.

#[cfg(test)]
mod tests;

use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use ratatui::layout::{Rect, Size};

use super::transcript::{Step, TranscriptView};
use super::widgets::{draw_rule, key_line, room_for_hints};
use super::{Action, Canvas, Context, Flow, Group, Key, Mouse, Overlay, subagents};
use crate::engine::SessionHandle;
use crate::features::markdown_viewer::Viewed;
use crate::protocol::{Command, Level, Page, SessionLink};
use crate::render::markdown::fenced;
use crate::render::{Theme, diagram, text};

/// More would hold up the screen while it is parsed.
const MOST_BYTES: usize = 2 << 20;
const PAGE_ENTRIES: usize = 500;

/// A pager's keys, for those that the keymap does not claim.
const KEYS: &[(&[&str], Action)] = &[
    (&["j", "enter"], Action::ScrollLineDown),
    (&["k"], Action::ScrollLineUp),
    (&["d"], Action::ScrollHalfPageDown),
    (&["u"], Action::ScrollHalfPageUp),
    (&["space", "f"], Action::ScrollPageDown),
    (&["b"], Action::ScrollPageUp),
    (&["g", "home"], Action::ScrollTop),
    (&["G", "end"], Action::ScrollBottom),
    (&["]", "tab"], Action::NextPrompt),
    (&["[", "shift+tab"], Action::PreviousPrompt),
    (&["/"], Action::Search),
    (&["q"], Action::Cancel),
];

pub fn mdview(argument: &str, cx: &mut Context) {
    let usage = "The agent has shown no Markdown file on this branch. Write it as /mdview <path>.";
    cx.attempt(find(argument, usage, cx), |file, cx| cx.push(Viewer::new(file, cx)));
}

pub fn mermaid(argument: &str, cx: &mut Context) {
    let path = unquoted(argument);
    // Source has a space or a line break in it, so a single word is taken for a file even if there is none.
    if path.contains(char::is_whitespace) && !cx.config.resolve(&path).exists() && !is_quoted(argument) {
        let sources = Some(diagram::fences(argument)).filter(|fences| !fences.is_empty());
        return draw(&sources.unwrap_or_else(|| vec![argument.to_owned()]), cx);
    }
    let usage = "The agent has shown no Markdown file on this branch. Write it as /mermaid <file or code>.";
    let file = find(argument, usage, cx);
    let sources = async move {
        let file = file.await?;
        let fences = diagram::fences(&file.text);
        ensure!(!file.text.trim().is_empty(), "{} is empty.", file.path);
        let has_one = !fences.is_empty() || file.is_diagram() || diagram::names_a_kind(&file.text);
        ensure!(has_one, "{} has no Mermaid diagram.", file.path);
        Ok(if fences.is_empty() { vec![file.text] } else { fences })
    };
    cx.attempt(sources, |sources, cx| draw(&sources, cx));
}

fn draw(sources: &[String], cx: &mut Context) {
    cx.notice(Level::Info, sources.iter().map(|source| fenced("mermaid", source)).collect::<String>());
    cx.perform(Action::ScrollBottom);
}

fn is_quoted(argument: &str) -> bool {
    argument.starts_with(['"', '\'', '@'])
}

/// A path as completion or a drag writes it.
fn unquoted(argument: &str) -> String {
    let argument = argument.strip_prefix('@').unwrap_or(argument);
    let one_word = shlex::split(argument).and_then(|words| <[String; 1]>::try_from(words).ok());
    one_word.map_or_else(|| argument.to_owned(), |[word]| word)
}

/// The file that `argument` names. With none, the last that the agent touched: as it is now, or as it was if it is gone.
fn find(argument: &str, usage: &'static str, cx: &Context) -> impl Future<Output = Result<Viewed>> + use<> {
    let (path, session, config) = (unquoted(argument), cx.session.clone(), cx.config.clone());
    let read = move |path: String| {
        let config = config.clone();
        tokio::task::spawn_blocking(move || Viewed::read(&config.resolve(path), &config.cwd, MOST_BYTES))
    };
    async move {
        if !path.is_empty() {
            return read(path).await?;
        }
        let last = last_viewed(&session).await?.context(usage)?;
        Ok(read(last.path.clone()).await?.unwrap_or(last))
    }
}

async fn last_viewed(session: &SessionHandle) -> Result<Option<Viewed>> {
    let mut before = None;
    loop {
        let page: Page = session.ask(Command::History { before, limit: PAGE_ENTRIES }).await?;
        let found = page.entries.iter().rev().find_map(|entry| Viewed::in_entry(entry));
        if found.is_some() || !page.has_earlier {
            return Ok(found);
        }
        before = page.entries.first().map(|entry| entry.id.clone());
    }
}

pub struct Viewer {
    subject: Subject,
    pub view: TranscriptView,
    theme: Arc<Theme>,
}

enum Subject {
    File(String),
    Subagent(Rc<SessionLink>),
}

impl Viewer {
    fn new(file: Viewed, cx: &Context) -> Self {
        let view = TranscriptView::of_file(&file, cx, Self::later);
        Self { subject: Subject::File(file.path), view, theme: cx.theme.clone() }
    }

    pub fn of_subagent(link: Rc<SessionLink>, view: TranscriptView, cx: &Context) -> Self {
        Self { subject: Subject::Subagent(link), view, theme: cx.theme.clone() }
    }

    pub fn later(cx: &mut Context, step: Step) {
        cx.change(|viewer: &mut Self, cx| step(&mut viewer.view, cx));
    }
}

fn action(key: Key, cx: &Context) -> Option<Action> {
    let is_key = |names: &[&str]| names.iter().any(|name| name.parse().is_ok_and(|named: Key| named == key));
    let listed =
        cx.keymap.find(key, &[Action::Cancel, Action::SelectUp, Action::SelectDown]).map(|action| match action {
            Action::SelectUp => Action::ScrollLineUp,
            Action::SelectDown => Action::ScrollLineDown,
            other => other,
        });
    (listed.or_else(|| cx.keymap.find(key, Group::Transcript.actions())))
        .or_else(|| KEYS.iter().find(|(names, _)| is_key(names)).map(|(_, action)| *action))
}

impl Overlay for Viewer {
    fn key(&mut self, key: Key, cx: &mut Context) -> Flow {
        if self.view.key(key, cx) {
            return Flow::Stay;
        }
        match action(key, cx) {
            Some(Action::Cancel) => return Flow::Close,
            Some(action) => _ = self.view.action(action, cx),
            None => {}
        }
        Flow::Stay
    }

    fn paste(&mut self, text: &str, cx: &mut Context) -> Flow {
        self.view.paste(text, cx);
        Flow::Stay
    }

    fn mouse(&mut self, mouse: Mouse, cx: &mut Context) -> Flow {
        self.view.mouse(mouse, cx);
        Flow::Stay
    }

    fn is_full_screen(&self) -> bool {
        true
    }

    fn height(&self, room: Size) -> u16 {
        room.height
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        if !Arc::ptr_eq(&std::mem::replace(&mut self.theme, cx.theme.clone()), &cx.theme) {
            self.view.invalidate(cx);
        }
        self.view.draw(Rect { y: area.y + 1, height: area.height - 1, ..area }, canvas, cx);

        let (title, headings) = match &self.subject {
            Subject::File(path) => {
                (text::clip_start(path, usize::from(area.width) / 2).into(), Some(("[ ]".to_owned(), "headings")))
            }
            Subject::Subagent(link) => (subagents::title(link, cx), None),
        };
        let keys = [(cx.keymap.hint(Action::Cancel), "close"), ("/".to_owned(), "find")];
        let hints = key_line(keys.into_iter().chain(headings), room_for_hints(area, &title, ""), &cx.theme);
        draw_rule(area, &title, "", hints, canvas, &cx.theme);
    }
}
