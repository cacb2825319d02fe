//! Describes this terminal to the host, which draws for the one that was used last.

use std::sync::Arc;

use ratatui::layout::Size;
use ratatui::style::Color;
use serde_json::{Map, Value, json};

use super::tell;
use crate::render::theme::color::ansi_index;
use crate::render::{Appearance, Theme};
use crate::tui::{Action, Context, Keymap, commands};

/// Each scope, and the colours of Pi's that it stands for.
const FOREGROUNDS: [(&str, &str); 35] = [
    ("text", "text customMessageText mdCodeBlock"),
    ("accent", "accent borderAccent customMessageLabel"),
    ("rule", "border borderMuted mdCodeBlockBorder mdQuoteBorder mdHr scrollbarTrack"),
    ("success", "success"),
    ("error", "error"),
    ("warning", "warning searchMatchText"),
    ("muted", "muted scrollbarThumb"),
    ("hint", "dim"),
    ("thinking", "thinkingText"),
    ("prompt", "userMessageText"),
    ("tool.label", "toolTitle"),
    ("tool", "toolOutput"),
    ("markdown.heading", "mdHeading"),
    ("markdown.link", "mdLink"),
    ("markdown.url", "mdLinkUrl"),
    ("markdown.code", "mdCode"),
    ("markdown.quote", "mdQuote"),
    ("markdown.bullet", "mdListBullet"),
    ("diff.added", "toolDiffAdded"),
    ("diff.removed", "toolDiffRemoved"),
    ("diff.context", "toolDiffContext"),
    ("syntax.comment", "syntaxComment"),
    ("syntax.keyword", "syntaxKeyword"),
    ("syntax.function", "syntaxFunction"),
    ("syntax.variable", "syntaxVariable"),
    ("syntax.string", "syntaxString"),
    ("syntax.number", "syntaxNumber"),
    ("syntax.type", "syntaxType"),
    ("syntax.operator", "syntaxOperator"),
    ("syntax.punctuation", "syntaxPunctuation"),
    ("rule.thinking.off", "thinkingOff thinkingMinimal"),
    ("rule.thinking.low", "thinkingLow"),
    ("rule.thinking.medium", "thinkingMedium"),
    ("rule.thinking.high", "thinkingHigh thinkingXhigh thinkingMax"),
    ("rule.shell", "bashMode"),
];
const BACKGROUNDS: [(&str, &str); 3] = [
    ("selection", "selectedBg searchMatchBg"),
    ("prompt", "userMessageBg customMessageBg"),
    ("tool", "toolPendingBg toolSuccessBg toolErrorBg"),
];

pub fn terminal_id() -> u32 {
    std::process::id()
}

/// What the host knows already.
#[derive(Default)]
pub struct Told {
    look: Option<(Arc<Theme>, Arc<Keymap>)>,
    shape: Option<(Size, Appearance, bool)>,
    /// Its text in full, and the caret.
    draft: Option<(String, usize)>,
}

impl Told {
    /// Tells whatever has changed.
    pub fn catch_up(&mut self, size: Size, is_expanded: bool, cx: &Context) {
        let mut news = Vec::new();
        let is_same = |(theme, keymap): &(_, _)| Arc::ptr_eq(theme, &cx.theme) && Arc::ptr_eq(keymap, &cx.keymap);
        if !self.look.as_ref().is_some_and(is_same) {
            self.look = Some((cx.theme.clone(), cx.keymap.clone()));
            news.push(look(cx));
        }
        let shape = (size, cx.appearance, is_expanded);
        if self.shape.replace(shape) != Some(shape) {
            resemble(size, cx.appearance, &cx.session);
            news.push(json!({ "columns": size.width, "rows": size.height, "isExpanded": is_expanded }));
        }
        let known = self.draft.take();
        self.knows_draft(cx);
        if let Some((text, caret)) = self.draft.as_ref().filter(|_| self.draft != known) {
            let (before, after) = cx.draft.editor.text().split_at(*caret);
            news.push(json!({ "draft": { "text": text, "before": before, "after": after } }));
        }
        if !news.is_empty() {
            let fields = news.iter().filter_map(Value::as_object).flat_map(Map::clone);
            tell("screen_tell", fields.chain([("id".to_owned(), terminal_id().into())]).collect(), cx);
        }
    }

    /// For a draft that came from the host.
    pub fn knows_draft(&mut self, cx: &Context) {
        self.draft = Some((cx.draft(), cx.draft.editor.caret()));
    }

    pub fn size(&self) -> Option<Size> {
        self.shape.map(|(size, ..)| size)
    }
}

/// Gives the host's pty this terminal's size and background.
pub(super) fn resemble(size: Size, appearance: Appearance, session: &crate::engine::SessionHandle) {
    let like = json!({ "columns": size.width, "rows": size.height, "isLight": appearance == Appearance::Light });
    drop(super::loan::ask(json!({ "resemble": like }), session));
}

fn look(cx: &Context) -> Value {
    let (themes, env) = (cx.themes(), &cx.config.env);
    let names = ["dark", "light"].map(str::to_owned).into_iter().chain(themes.names());
    let palettes = names.filter_map(|name| Some(palette(&name, &themes.load(&name, cx.appearance).ok()?)));
    let keys =
        |action: &Action| (action.id().to_owned(), cx.keymap.keys(*action).iter().map(ToString::to_string).collect());
    let commands = commands::BUILT_IN.iter().filter(|command| command.is_on(cx));
    let any_colour = Color::Rgb(1, 2, 3);
    json!({
        "palette": palette(cx.theme.name(), &cx.theme),
        "palettes": Vec::from_iter(palettes),
        "appearance": if cx.appearance == Appearance::Light { "light" } else { "dark" },
        "hasTrueColor": themes.adapt(any_colour) == any_colour,
        "keys": Action::ALL.iter().map(keys).collect::<Map<String, Value>>(),
        "commands": Vec::from_iter(commands.map(|it| json!({ "name": it.name, "description": it.description }))),
        "fd": env.which("fd").or_else(|| env.which("fdfind")).map(|path| path.display().to_string()),
    })
}

fn palette(name: &str, theme: &Theme) -> Value {
    let colours = |table: &[(&str, &str)], is_background: bool| {
        let named = table.iter().flat_map(|(scope, names)| names.split(' ').map(|name| (name, theme.style(scope))));
        let colour = |(name, style): (&str, ratatui::style::Style)| {
            let written = match if is_background { style.bg } else { style.fg } {
                Some(Color::Indexed(index)) => json!(index),
                Some(rgb @ Color::Rgb(..)) => json!(rgb.to_string()),
                Some(named) => ansi_index(named).map_or(json!(""), Value::from),
                None => json!(""),
            };
            (name.to_owned(), written)
        };
        named.map(colour).collect::<Map<_, _>>()
    };
    json!({ "name": name, "fg": colours(&FOREGROUNDS, false), "bg": colours(&BACKGROUNDS, true) })
}
