//! Pi's JSON themes, read as a palette for our own styles.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use ratatui::style::Color;
use serde::Deserialize;
use serde_json::Value;

use super::Appearance;
use super::sheet::{Paint, Place, Rule, Sheet};

/// Each of our palette's names, and Pi's colour for it.
const PALETTE: [(&str, &str); 22] = [
    ("text", "text"),
    ("muted", "muted"),
    ("border", "borderMuted"),
    ("accent", "accent"),
    ("success", "success"),
    ("error", "error"),
    ("warning", "warning"),
    ("panel", "userMessageBg"),
    ("selection", "selectedBg"),
    ("heading", "mdHeading"),
    ("link", "mdLink"),
    ("code", "mdCode"),
    ("quote", "mdQuote"),
    ("comment", "syntaxComment"),
    ("keyword", "syntaxKeyword"),
    ("variable", "syntaxVariable"),
    ("function", "syntaxFunction"),
    ("string", "syntaxString"),
    ("number", "syntaxNumber"),
    ("type", "syntaxType"),
    ("operator", "syntaxOperator"),
    ("punctuation", "syntaxPunctuation"),
];

/// Scopes for which Pi has a text colour of their own.
const SCOPES: [(&str, &str); 18] = [
    ("hint", "dim"),
    ("rule.shell", "bashMode"),
    ("rule.thinking.off", "thinkingOff"),
    ("rule.thinking.minimal", "thinkingMinimal"),
    ("rule.thinking.low", "thinkingLow"),
    ("rule.thinking.medium", "thinkingMedium"),
    ("rule.thinking.high", "thinkingHigh"),
    ("rule.thinking.xhigh", "thinkingXhigh"),
    ("rule.thinking.max", "thinkingMax"),
    ("prompt", "userMessageText"),
    ("thinking", "thinkingText"),
    ("tool.label", "toolTitle"),
    ("diff.added", "toolDiffAdded"),
    ("diff.added.word", "toolDiffAdded"),
    ("diff.removed", "toolDiffRemoved"),
    ("diff.removed.word", "toolDiffRemoved"),
    ("markdown.url", "mdLinkUrl"),
    ("markdown.bullet", "mdListBullet"),
];

#[derive(Deserialize)]
struct Written {
    name: String,
    appearance: Option<String>,
    #[serde(default)]
    vars: BTreeMap<String, Value>,
    colors: BTreeMap<String, Value>,
}

/// The name that a theme gives itself.
pub fn name(text: &str) -> Option<String> {
    serde_json::from_str::<Written>(text).ok().map(|theme| theme.name)
}

/// The theme laid over the sheet that `base` gives for its appearance.
pub fn sheet(file: &Arc<str>, text: &str, base: impl Fn(Appearance) -> Result<Sheet>) -> Result<Sheet> {
    let theme: Written = serde_json::from_str(text).map_err(|error| {
        let message = error.to_string();
        anyhow!("{}: {}.", Place::new(file, error.line()), message.split(" at line ").next().unwrap_or_default())
    })?;
    // Pi's variables get a prefix, so that one called `text` or `accent` is not taken for ours.
    let paint = |section: &str, key: &str, value: &Value| {
        let written = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let written = if theme.vars.contains_key(&written) { format!("vars.{written}") } else { written };
        let start = text.find(&format!("\"{section}\"")).unwrap_or(0);
        let mut quoted = text[start..]
            .match_indices(&format!("\"{key}\""))
            .map(|(at, key)| start + at + key.len())
            .collect::<Vec<_>>();
        quoted.retain(|end| text[*end..].trim_start().starts_with(':'));
        Paint { written, place: Place::at(file, text, quoted.first().copied().unwrap_or(start)) }
    };
    let color = |key: &str| theme.colors.get(key).map(|value| paint("colors", key, value));

    let mut own = Sheet::default();
    own.palette.extend(theme.vars.iter().map(|(name, value)| (format!("vars.{name}"), paint("vars", name, value))));
    own.palette.extend(PALETTE.iter().filter_map(|(ours, theirs)| Some((ours.to_string(), color(theirs)?))));
    let appearance = match (theme.appearance.as_deref(), own.palette.get("panel").map(|panel| own.color(panel))) {
        (Some("light"), _) => Appearance::Light,
        (None, Some(Ok(Color::Rgb(red, green, blue)))) => Appearance::of_background(red, green, blue),
        _ => Appearance::Dark,
    };
    let mut sheet = own.over(base(appearance)?);
    for (scope, fg) in SCOPES.iter().filter_map(|(scope, theirs)| Some((scope, color(theirs)?))) {
        let rule: &mut Rule = sheet.rules.entry(scope.to_string()).or_default();
        rule.fg = Some(fg);
    }
    Ok(sheet)
}
