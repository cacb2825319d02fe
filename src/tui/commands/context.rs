//! `/context`: what fills the model's window, and how full it may get before it is compacted.

use ratatui::text::{Line, Span};
use serde_json::json;

use super::models::NO_MODELS;
use super::save_and_say;
use crate::protocol::{Command, ContextBreakdown, Level};
use crate::render::{Theme, amount, text};
use crate::tui::Context;
use crate::tui::picker::{Item, Picker};

/// Percent of the window; `None` leaves it to `compaction.reserveTokens`.
type Preset = Option<u8>;

const PRESETS: [Preset; 4] = [Some(25), Some(50), Some(75), None];
/// The cells that a row's two numbers take, with their gaps.
const NUMBERS: usize = 14;
const WIDEST_BAR: usize = 60;

pub fn spell(preset: Preset) -> String {
    preset.map_or("default".into(), |percent| percent.to_string())
}

pub fn preset_items(cx: &Context) -> Vec<Item<Preset>> {
    let item = |preset: Preset| {
        let name = preset.map_or("Compact when nearly full".into(), |percent| format!("Compact at {percent}%"));
        Item::new(preset, name).keywords(spell(preset)).current(preset == cx.config.settings.compaction.preset)
    };
    PRESETS.map(item).into()
}

pub fn run(written: &str, cx: &mut Context) {
    if !written.is_empty() {
        return match PRESETS.iter().find(|preset| spell(**preset) == written.trim_end_matches('%')) {
            Some(preset) => keep(preset, cx),
            None => cx.notice(Level::Warning, "/context takes 25, 50, 75 or default."),
        };
    }
    if cx.state.model.is_none() {
        return cx.notice(Level::Warning, NO_MODELS);
    }
    cx.attempt(cx.session.ask(Command::Context), |breakdown: ContextBreakdown, cx| {
        let title = format!("Context {} of {}", amount::tokens(used(&breakdown)), amount::tokens(breakdown.window));
        let theme = cx.theme.clone();
        let menu = Picker::menu(title, preset_items(cx)).heading(move |width| chart(&breakdown, width, &theme));
        cx.push(menu.on_choose(keep));
    });
}

fn keep(preset: &Preset, cx: &mut Context) {
    let words = preset.map_or("Compacts when nearly full".into(), |percent| format!("Compacts at {percent}%"));
    save_and_say(&[(&["compaction", "preset"], preset.map(|percent| json!(percent)))], words, cx);
}

fn used(breakdown: &ContextBreakdown) -> u64 {
    breakdown.parts.iter().map(|(_, tokens)| tokens).sum()
}

/// One row for each part. All bars are on the scale of the window, and each starts where the one above ends.
fn chart(breakdown: &ContextBreakdown, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let (used, window) = (used(breakdown), breakdown.window.max(1));
    let limit = breakdown.compacts_at.unwrap_or(window).clamp(used.min(window), window);
    let filled = breakdown.parts.iter().map(|(name, tokens)| (text::one_line(name), *tokens, "█", "accent"));
    let rest = [
        ("Free".to_owned(), limit.saturating_sub(used), "░", "success"),
        ("Reserve".to_owned(), window - limit, "░", "warning"),
    ];
    let parts: Vec<_> = filled.chain(rest).filter(|(_, tokens, ..)| *tokens > 0).collect();
    let name_width = parts.iter().map(|(name, ..)| text::width(name)).max().unwrap_or(0);
    let bar_width = width.saturating_sub(name_width + NUMBERS).min(WIDEST_BAR);
    let cells = |tokens: u64| (tokens as f64 / window.max(used) as f64 * bar_width as f64).round() as usize;

    let mut before = 0;
    let row = |(name, tokens, glyph, scope): (String, u64, &str, &str)| {
        let (start, end) = (cells(before).min(bar_width.saturating_sub(1)), cells(before + tokens));
        before += tokens;
        let bar = if end > start { glyph.repeat(end - start) } else { "▏".to_owned() };
        let (gap, percent) = (" ".repeat(name_width - text::width(&name)), tokens as f64 / window as f64 * 100.0);
        let percent = if percent < 1.0 { "<1".to_owned() } else { format!("{percent:.0}") };
        Line::from(vec![
            Span::styled(format!("{name}{gap} {:>5} {percent:>4}%  ", amount::tokens(tokens)), theme.style("picker")),
            Span::raw(" ".repeat(start)),
            Span::styled(bar, theme.style(scope)),
        ])
    };
    let mut lines: Vec<Line> = parts.into_iter().map(row).collect();
    let when = match breakdown.compacts_at {
        Some(tokens) => format!("Estimates. Compacts at {}.", amount::tokens(tokens)),
        None => "Estimates. Compaction is off: /settings".to_owned(),
    };
    lines.push(Line::styled(when, theme.style("hint")));
    lines
}
