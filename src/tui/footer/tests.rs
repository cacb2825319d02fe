use std::path::Path;
use std::sync::Arc;

use proptest::prelude::*;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Line;

use super::*;
use crate::config::Options;
use crate::os::Env;
use crate::protocol::{Model, SessionState, ThinkingLevel};
use crate::render::{Appearance, Theme, Themes, text};

fn state(folder: &str, model: &str) -> SessionState {
    let model = Model { id: model.into(), reasoning: true, context_window: 200_000, ..Model::default() };
    SessionState {
        cwd: folder.into(),
        model: Some(Arc::new(model)),
        thinking_level: ThinkingLevel::Medium,
        context_tokens: Some(24_600),
        cost: 0.042,
        ..SessionState::default()
    }
}

fn dirty(branch: &str) -> Status {
    Status { branch: Some(branch.into()), dirty: Some(true), ..Status::default() }
}

fn draw(state: &SessionState, git: Option<&Status>, theme: &Theme, nerd_font: bool, width: usize) -> Line<'static> {
    let name = state.name.as_deref().unwrap_or_default();
    row::line(segments::all(state, git, Path::new("/home/me"), nerd_font), name, theme, nerd_font, width)
}

#[test]
fn snapshots() {
    let usual = state("/home/me/code/shop", "qwen3");
    let long = state("/home/me/.config/日本語/a-long-project-name", "claude-sonnet-4-5-20250929");
    let fresh = SessionState { cwd: "/".into(), cost: 0.0, context_tokens: None, ..usual.clone() };
    let no_model = SessionState { cwd: "/home/me".into(), ..SessionState::default() };
    let named = SessionState { name: Some("Fix the discount test".into()), cost: 0.001, ..usual.clone() };
    let apart = Status { ahead: 2, behind: 13, ..dirty("feature/discount-codes") };
    let rebasing = Status { operation: Some("rebase 2/5".into()), ..dirty("topic") };
    let colored = Theme::default();
    let themes = Themes::new("/none".into(), Vec::new, &Env::from_iter([("NO_COLOR", "1")]));
    let colorless = themes.choose(None, Appearance::Dark).0;
    let cases = [
        ("usual", &usual, Some(&dirty("main")), &colored, false),
        ("Nerd Font", &usual, Some(&apart), &colored, true),
        ("no colour", &usual, Some(&dirty("main")), &colorless, true),
        ("long names", &long, Some(&apart), &colored, false),
        ("named, under a cent", &named, Some(&dirty("main")), &colored, false),
        ("rebase", &usual, Some(&rebasing), &colored, false),
        ("no repository, just compacted", &fresh, None, &colored, false),
        ("no model, detached", &no_model, Some(&Status::default()), &colored, false),
    ];
    for (name, widths) in [("footer-wide", &[120][..]), ("footer-narrow", &[60, 45, 36, 24, 10])] {
        let mut sheet = String::new();
        for (case, state, git, theme, nerd_font) in cases {
            let rows = widths.iter().map(|width| format!("|{}|\n", draw(state, git, theme, nerd_font, *width)));
            sheet += &format!("{case}\n{}\n", String::from_iter(rows));
        }
        insta::with_settings!({ snapshot_path => "../../../snapshots", prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, sheet);
        });
    }
}

#[test]
fn sixty_columns_hold_every_segment_even_with_long_names() {
    let state = state("/home/me/work/clients/a-long-project-name", "claude-sonnet-4-5-20250929");
    for nerd_font in [false, true] {
        let row = draw(&state, Some(&dirty("feature/discount-codes")), &Theme::default(), nerd_font, 60).to_string();
        for part in ["name", "feat", "$0.04", "12.3%/200K", "claude", "med"] {
            assert!(row.contains(part), "no {part} in {row}");
        }
    }
}

#[test]
fn colours_warn_of_changes_an_upstream_ahead_and_a_filling_window() {
    let theme = Theme::default();
    let style_of = |line: Line, text: &str| line.spans.iter().find(|span| span.content.contains(text)).unwrap().style;
    let usual = state("/home/me/code/shop", "m");
    for (status, scope) in [
        (Status { dirty: Some(false), ahead: 1, ..dirty("main") }, "footer.git"),
        (dirty("main"), "footer.git.dirty"),
        (Status { behind: 1, ..dirty("main") }, "footer.git.behind"),
        (Status { dirty: None, ..dirty("main") }, "footer"),
    ] {
        assert_eq!(style_of(draw(&usual, Some(&status), &theme, true, 80), "main"), theme.style(scope), "{scope}");
    }
    for (tokens, level) in [(80_000, ""), (80_001, ".high"), (139_999, ".high"), (140_000, ".full")] {
        let line = draw(&SessionState { context_tokens: Some(tokens), ..usual.clone() }, None, &theme, true, 80);
        assert_eq!(style_of(line, "/200K"), theme.style(&format!("footer.context{level}")), "{tokens}");
    }
    assert!(style_of(draw(&usual, None, &theme, true, 80), "shop").add_modifier.contains(Modifier::BOLD));
}

#[test]
fn on_a_light_background_segments_are_reversed_and_arrows_still_join_them() {
    let theme =
        Themes::new("/none".into(), Vec::new, &Env::from_iter([("TERM", "xterm")])).choose(None, Appearance::Light).0;
    let line = draw(&state("/home/me/shop", "m"), Some(&dirty("main")), &theme, true, 80);
    let styles = |text| Vec::from_iter(line.spans.iter().filter(|it| it.content.contains(text)).map(|it| it.style));
    assert_eq!(styles("main"), [Style::new().yellow().reversed()]);
    assert_eq!(styles("\u{e0b0}"), [Style::new().dark_gray().on_yellow(), Style::new().yellow().bg(Color::Reset)]);
}

#[test]
fn glyphs_are_used_only_where_they_are_known_to_exist() {
    for (term, setting, used) in [
        ("xterm-256color", None, false),
        ("xterm-kitty", None, true),
        ("xterm-kitty", Some(false), false),
        ("vt100", Some(true), true),
    ] {
        let env = Env::from_iter([("HOME", "/none"), ("TERM", term)]);
        let mut config = Config::load("/none".into(), env, Options::default());
        config.settings.nerd_font.0 = setting;
        assert_eq!(has_nerd_font(&config), used, "{term} {setting:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_names_fit_any_width_and_stay_inert(names in ["[a/.\x1b\n\t 日é👍]{0,40}"; 4], width in 0..130_usize, nerd_font: bool) {
        let state = SessionState { name: Some(names[3].clone()), ..state(&names[0], &names[1]) };
        let row = draw(&state, Some(&dirty(&names[2])), &Theme::default(), nerd_font, width).to_string();
        prop_assert!(!row.contains(char::is_control));
        prop_assert_eq!(text::width(&row), width.max(3), "{}", row);
    }
}
