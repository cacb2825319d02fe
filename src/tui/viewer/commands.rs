//! `/mdview`, which opens a file in the viewer, and `/mermaid`, which draws diagrams in the transcript.

use anyhow::{Context as _, Result, ensure};

use super::Viewer;
use crate::engine::SessionHandle;
use crate::features::markdown_viewer::Viewed;
use crate::os::paths::unquoted;
use crate::protocol::{Command, Level, Page};
use crate::render::diagram;
use crate::render::markdown::fenced;
use crate::tui::{Action, Context};

/// More would hold up the screen while it is parsed.
const MOST_BYTES: usize = 2 << 20;
const PAGE_ENTRIES: usize = 500;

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
