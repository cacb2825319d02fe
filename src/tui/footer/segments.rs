//! What the footer says: each segment's text and colour.

use std::path::Path;

use crate::os::paths;
use crate::protocol::{Safety, SessionState, ThinkingLevel};
use crate::render::{amount, text};
use crate::repo::git::Status;

/// In the order they are dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Model,
    Cost,
    Git,
    Context,
    Limits,
    Folder,
}

/// Its text is `icon`, `name` and `detail`, of which only the name may be clipped.
#[derive(Clone, Debug)]
pub struct Segment {
    pub kind: Kind,
    pub scope: &'static str,
    pub icon: &'static str,
    pub name: String,
    pub detail: String,
}

impl Segment {
    fn new(kind: Kind, scope: &'static str, name: &str, detail: &str) -> Self {
        Self { kind, scope, icon: "", name: text::one_line(name), detail: text::inert(detail).replace('\n', " ") }
    }
}

/// From left to right.
pub fn all(state: &SessionState, git: Option<&Status>, home: &Path, nerd_font: bool) -> Vec<Segment> {
    let folder = Segment::new(Kind::Folder, "footer", &short_folder(&state.cwd, home), "");
    let dollars = amount::dollars(state.cost);
    let cost = (state.cost > 0.0).then(|| Segment::new(Kind::Cost, "footer.cost", "", &dollars));
    let git = git.map(|status| git_segment(status, nerd_font));
    [Some(folder), git, limits(state), cost, context(state), Some(model(state))].into_iter().flatten().collect()
}

/// `~/code/.config/shop` as `~/c/.c/shop`.
fn short_folder(folder: &Path, home: &Path) -> String {
    let whole = paths::with_tilde(folder, home);
    let Some((parents, last)) = whole.rsplit_once('/') else { return whole };
    let initial = |name: &str| -> String {
        text::cells(name).take(1 + usize::from(name.starts_with('.'))).map(|(_, letter, _)| letter).collect()
    };
    parents.split('/').map(|name| initial(name) + "/").collect::<String>() + last
}

fn git_segment(status: &Status, nerd_font: bool) -> Segment {
    let [icon, dirty, ahead, behind] =
        if nerd_font { ["\u{e725} ", "\u{f069}", "\u{e353} ", "\u{e340} "] } else { ["", "*", "↑", "↓"] };
    let count = |mark, count| (count > 0).then(|| format!("{mark}{count}"));
    let marks = [
        status.operation.clone(),
        (status.dirty == Some(true)).then(|| dirty.to_owned()),
        count(ahead, status.ahead),
        count(behind, status.behind),
    ];
    let detail: String = marks.iter().flatten().flat_map(|mark| [" ", mark]).collect();
    let scope = match status.dirty {
        _ if status.behind > 0 => "footer.git.behind",
        _ if status.operation.is_some() => "footer.git.dirty",
        Some(true) => "footer.git.dirty",
        Some(false) => "footer.git",
        None => "footer",
    };
    Segment { icon, ..Segment::new(Kind::Git, scope, status.branch.as_deref().unwrap_or("detached"), &detail) }
}

/// Nothing for the defaults.
fn limits(state: &SessionState) -> Option<Segment> {
    let scope = match state.safety {
        Safety::Standard => "footer",
        Safety::Off => "footer.safety.off",
        _ => "footer.safety",
    };
    Some(Segment::new(Kind::Limits, scope, "", &state.limits()?))
}

fn context(state: &SessionState) -> Option<Segment> {
    let window = Some(state.model.as_ref()?.context_window).filter(|window| *window > 0)?;
    let percent = state.context_tokens.map(|tokens| tokens as f64 * 100.0 / window as f64);
    let scope = match percent.unwrap_or(0.0) {
        ..=40.0 => "footer.context",
        ..70.0 => "footer.context.high",
        _ => "footer.context.full",
    };
    let used = percent.map_or_else(|| "?".to_owned(), |percent| format!("{percent:.1}%"));
    Some(Segment::new(Kind::Context, scope, "", &format!("{used}/{}", amount::tokens(window))))
}

fn model(state: &SessionState) -> Segment {
    let Some(model) = &state.model else {
        return Segment::new(Kind::Model, "footer", "", "no model · /login");
    };
    let level = match state.thinking_level {
        ThinkingLevel::Minimal => "min",
        ThinkingLevel::Medium => "med",
        level => level.name(),
    };
    let detail = if model.reasoning { format!(" {level}") } else { String::new() };
    Segment::new(Kind::Model, "footer", &model.id, &detail)
}
