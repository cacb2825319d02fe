use ratatui::style::{Color, Style};

use super::*;

/// The theme and warning for `setting`, with `files` in the user's folder.
fn choose(files: &[(&str, &[u8])], env: &[(&str, &str)], setting: &str, appearance: Appearance) -> (Theme, String) {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    let themes = Themes::new(folder.path().into(), Vec::new, &env.iter().copied().collect());
    let (theme, warning) = themes.choose(Some(setting), appearance);
    (theme, warning.unwrap_or_default().replace(&format!("{}/", folder.path().display()), ""))
}

fn own(file: &str, content: impl AsRef<[u8]>) -> (Theme, String) {
    choose(&[(file, content.as_ref())], &[("COLORTERM", "truecolor")], "mine", Appearance::Dark)
}

#[test]
fn the_setting_and_the_background_pick_the_theme() {
    for (setting, on_dark, on_light) in [
        ("", "pim-dark", "pim-light"),
        ("system", "pim-dark", "pim-light"),
        ("dark", "pim-dark", "pim-dark"),
        ("light/dark", "pim-dark", "pim-light"),
        ("pim-paper/pim-dusk", "pim-dusk", "pim-paper"),
    ] {
        for (appearance, expected) in [(Appearance::Dark, on_dark), (Appearance::Light, on_light)] {
            let (theme, warning) = choose(&[], &[], setting, appearance);
            assert_eq!((theme.styles, warning), (choose(&[], &[], expected, appearance).0.styles, String::new()));
        }
    }
    assert_eq!(Appearance::of_background(250, 245, 230), Appearance::Light);
    assert_eq!(Appearance::of_env(&[("COLORFGBG", "0;default;15")].into_iter().collect()), Appearance::Light);
    assert_eq!(Appearance::of_env(&[("COLORFGBG", "15;0")].into_iter().collect()), Appearance::Dark);
}

#[test]
fn the_default_themes_write_text_in_the_terminals_own_colours() {
    for name in ["pim-dark", "pim-light"] {
        let (theme, _) = choose(&[], &[("COLORTERM", "truecolor")], name, Appearance::Dark);
        assert!(!theme.styles.values().any(|style| matches!(style.fg, Some(Color::Rgb(..) | Color::Indexed(_)))));
    }
}

#[test]
fn the_light_theme_writes_no_footer_segment_in_black_on_a_colour() {
    let (theme, _) = choose(&[], &[], "pim-light", Appearance::Light);
    let filled = theme.styles.iter().filter(|(scope, style)| scope.starts_with("footer") && style.bg.is_some());
    assert_eq!(Vec::from_iter(filled.map(|(scope, _)| scope.as_str())), [""; 0]);
    assert_eq!(theme.style("footer.safety.off"), Style::new().red().reversed());
}

#[test]
fn no_color_wins_and_leaves_the_selection_visible() {
    let (theme, _) = choose(&[], &[("NO_COLOR", "1")], "pim-dusk", Appearance::Dark);
    assert!(!theme.has_color() && theme.styles.values().all(|style| style.fg.or(style.bg).is_none()));
    assert_eq!(theme.style("selection"), Style::new().reversed());
}

#[test]
fn true_colour_is_approximated_where_the_terminal_lacks_it() {
    for env in [&[("TERM", "xterm-256color")][..], &[("COLORTERM", "truecolor"), ("PI_TRUE_COLOR", "0")]] {
        assert_eq!(choose(&[], env, "dark", Appearance::Dark).0.style("prompt").bg, Some(Color::Indexed(237)));
    }
}

#[test]
fn a_theme_inherits_styles_and_swaps_the_palette() {
    let text =
        "inherits = 'light'\n[palette]\nerror = '#f00'\n[styles]\n'tool.done' = { fg = 'bright-blue', bold = true }";
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [text.into(), format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(), utf16] {
        let (theme, warning) = own("mine.toml", saved);
        assert_eq!(warning, "");
        assert_eq!(theme.style("tool.failed.anything").fg, Some(Color::Rgb(255, 0, 0)));
        assert_eq!(theme.style("tool.done"), Style::new().light_blue().bold());
        assert_eq!(theme.style("accent").fg, Some(Color::Blue));
    }
}

#[test]
fn a_file_may_replace_the_built_in_theme_it_builds_on() {
    let file: &[u8] = b"inherits = 'pim-dark'\npalette.accent = 5";
    let (theme, _) = choose(&[("pim-dark.toml", file)], &[], "system", Appearance::Dark);
    assert_eq!((theme.style("match").fg, theme.style("error").fg), (Some(Color::Magenta), Some(Color::Red)));
}

#[test]
fn a_pi_theme_goes_by_its_name_and_colours_our_scopes() {
    let (theme, warning) = own(
        "other.json",
        r##"{"name": "mine", "vars": {"text": "ink", "ink": "#123", "accent": 39},
            "colors": {"text": "accent", "accent": "text", "userMessageBg": "#eeeeee", "toolTitle": ""}}"##,
    );
    assert_eq!(warning, "");
    assert_eq!(theme.style("accent").fg, Some(Color::Rgb(17, 34, 51)));
    assert_eq!(theme.style("text").fg, Some(Color::Indexed(39)));
    assert_eq!(theme.style("tool.label"), Style::new().fg(Color::Reset).bold());
    assert_eq!(theme.style("markdown.heading").fg, Some(Color::Blue), "the rest comes from pim-light");
}

#[test]
fn a_broken_theme_is_named_with_its_line_and_the_default_is_used() {
    for (file, content, expected) in [
        ("mine.toml", "\n[styles\n", "mine.toml:2: "),
        ("mine.toml", "\n\n[pallete]", "mine.toml:3: unknown field `pallete`"),
        ("mine.toml", "[styles]\nhint = 'mutd'", "mine.toml:2: \"mutd\" is not a colour"),
        ("mine.toml", "[styles]\n\ntool.done = 'red'", "mine.toml:3: a style has fg, bg"),
        ("mine.toml", "[palette]\nunused = 256", "mine.toml:2: \"256\" is not a colour"),
        ("mine.toml", "[palette]\ntext = 'text'", "mine.toml:2: the colour \"text\" is defined by itself"),
        ("mine.toml", "\ninherits = 'mine'", "mine.toml:2: The theme \"mine\" inherits from itself"),
        (
            "mine.toml",
            "inherits = 'pim-dusc'",
            "mine.toml:1: There is no theme \"pim-dusc\". Did you mean \"pim-dusk\"?",
        ),
        ("mine.json", "{\n\"name\": \"mine\",\n}", "mine.json:3: trailing comma."),
        (
            "mine.json",
            "{\"name\": \"mine\", \"colors\": {\"text\": \"dim\",\n\"dim\": 1}}",
            "mine.json:1: \"dim\" is not",
        ),
        ("mine.json", "{\"name\": \"mine\", \"colors\": {\n\"mdCode\": \"#12\"}}", "mine.json:2: \"#12\" is not"),
        ("mien.toml", "", "There is no theme \"mine\". Did you mean \"mien\"?"),
    ] {
        let (theme, warning) = own(file, content);
        assert!(warning.starts_with(expected) && warning.ends_with("Using pim-dark for now."), "{warning}");
        assert_eq!(theme, Theme::default());
    }
}

/// The expected values are what Pi 1.11 makes of the same colours.
#[test]
fn perceptual_colours_come_out_as_in_pi() {
    for (written, expected) in [
        ("okhsl(295 50% 67%)", "#a798d7"),
        ("okhsl(83 88% 67%)", "#cd9a22"),
        ("okhsl(233 41% 24%)", "#213b49"),
        ("okhsl(20 99% 63%)", "#fe5462"),
        ("okhsl(0 0% 50%)", "#777777"),
        ("oklch(62% 0.1 200)", "#1c989e"),
        ("oklch(0.7 0.4 140)", "#3abd00"),
    ] {
        assert_eq!(color::parse(written).unwrap().to_string().to_lowercase(), expected, "{written}");
    }
}
