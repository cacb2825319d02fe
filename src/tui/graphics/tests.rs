use std::io::Cursor;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::{ImageFormat, Rgb, RgbImage};
use ratatui::style::Color;
use serde_json::json;

use super::*;
use crate::config::Options;
use crate::protocol::{Content, Image, Message, SessionState, Snapshot, ToolOutput};
use crate::tui::rig::Rig;
use crate::view::script::*;

const FLOW: &str =
    "Before.\n\n```mermaid\nflowchart LR\nCart --> Total --> Pay[Pay the bill] --> Ship[Ship the parcel]\n```\n";
const RED: Color = Color::Rgb(255, 0, 0);
const BLUE: Color = Color::Rgb(0, 0, 255);

/// Red above blue.
fn png(width: u32, height: u32) -> Vec<u8> {
    let mut bytes = Vec::new();
    let pixels = RgbImage::from_fn(width, height, |_, y| Rgb(if y < height / 2 { [255, 0, 0] } else { [0, 0, 255] }));
    pixels.write_to(&mut Cursor::new(&mut bytes), ImageFormat::Png).unwrap();
    bytes
}

fn read(bytes: &[u8]) -> Vec<Message> {
    let content = vec![Content::Image(Image { data: STANDARD.encode(bytes), mime_type: "image/png".into() })];
    used("read", json!({"path": "flag.png"}), ToolOutput { content, ..ToolOutput::default() }).into()
}

async fn showing(settings: serde_json::Value, messages: Vec<Message>) -> Rig {
    let mut rig = Rig::with_files(80, 30, &[(".pim/settings.json", &settings.to_string())]);
    let state = SessionState::clone(&rig.cx().state);
    rig.show(Snapshot { state, recent: page(0, messages), ..Snapshot::default() }).settle().await;
    rig
}

fn with(protocol: &str) -> serde_json::Value {
    json!({"terminal": {"images": protocol, "trueColor": true}})
}

fn lines(count: usize) -> Message {
    said(&"- line\n".repeat(count))
}

#[test]
fn the_protocol_comes_from_the_settings_then_the_variable_then_the_terminal() {
    let home = tempfile::tempdir().unwrap();
    for (variables, protocol) in [
        (vec![("TERM", "xterm-kitty")], Protocol::Kitty),
        (vec![("TERM", "xterm-256color"), ("TERM_PROGRAM", "ghostty")], Protocol::Kitty),
        (vec![("LC_TERMINAL", "iTerm2")], Protocol::Iterm2),
        (vec![("TERM", "foot")], Protocol::Sixel),
        (vec![("TERM", "xterm-256color")], Protocol::Blocks),
        (vec![("TERM", "screen"), ("LC_TERMINAL", "iTerm2")], Protocol::Blocks),
        (vec![("TERM", "xterm-kitty"), ("ZELLIJ", "0")], Protocol::Blocks),
        (vec![("TERM", "xterm-kitty"), ("PI_IMAGE_PROTOCOL", "none")], Protocol::None),
        (vec![("TERM", "xterm-kitty"), ("PI_IMAGE_PROTOCOL", "auto")], Protocol::Kitty),
        (vec![("PI_IMAGE_PROTOCOL", "iterm2")], Protocol::Iterm2),
        (vec![("PI_IMAGE_PROTOCOL", "sixel"), ("TMUX", "inside")], Protocol::Blocks),
    ] {
        let env = variables.iter().copied().chain([("HOME", home.path().to_str().unwrap())]).collect();
        let mut config = Config::load(home.path().to_owned(), env, Options::default());
        assert_eq!(Support::find(&config).protocol, protocol, "{variables:?}");
        config.settings.terminal.images.0 = Some(Protocol::None);
        assert_eq!(Support::find(&config).protocol, Protocol::None);
    }
}

#[test]
fn tmux_says_what_is_outside_and_whether_pictures_reach_it() {
    for (answer, protocol, is_hidden, warns) in [
        ("kitty(0.41.1) xterm-kitty|7|1|on", Protocol::Kitty, false, false),
        ("kitty(0.41.1) xterm-256color|7|0|all", Protocol::Kitty, true, false),
        (" xterm-kitty|7|1|", Protocol::Kitty, false, false),
        ("kitty(0.41.1) xterm-kitty|7|1|off", Protocol::Blocks, false, true),
        ("kitty(0.41.1) xterm-kitty|7|1|0", Protocol::Blocks, false, true),
        ("iTerm2 3.5 xterm-256color|7|1|off", Protocol::Blocks, false, false),
        ("", Protocol::Blocks, false, false),
    ] {
        let found = Support::in_tmux(None, answer);
        assert_eq!(
            (found.protocol, found.is_hidden, found.warning.is_some()),
            (protocol, is_hidden, warns),
            "{answer}"
        );
    }
}

#[test]
fn the_cache_drops_what_is_idle_and_never_what_is_in_use() {
    let mut cache = Cache::new(2);
    for key in 0..5 {
        cache.get(&0);
        cache.insert(key, (), 1);
    }
    assert_eq!([0, 1, 2, 3, 4].map(|key| cache.get(&key).is_some()), [true, false, false, false, true]);
    cache.insert(5, (), 1);
    assert!([0, 4, 5].iter().all(|key| cache.get(key).is_some()));
}

#[tokio::test]
async fn half_blocks_keep_the_colours_and_the_shape_at_any_width() {
    let mut rig = showing(with("blocks"), read(&png(600, 200))).await;
    let count = |rig: &mut Rig, color| rig.canvas().buffer.content.iter().filter(|cell| cell.bg == color).count();
    assert!((240..=300).contains(&count(&mut rig, RED)) && (240..=300).contains(&count(&mut rig, BLUE)));
    rig.resize(28, 30).settle().await;
    assert!((24..=48).contains(&count(&mut rig, RED)));
}

#[tokio::test]
async fn placeholders_name_their_row_so_that_a_picture_clips_as_it_scrolls() {
    let mut rig = showing(with("kitty"), [read(&png(300, 200)), vec![lines(21)]].concat()).await;
    let marks = |rig: &mut Rig| -> Vec<char> {
        rig.screen().lines().filter_map(|line| line.split_once('\u{10EEEE}')?.1.chars().next()).collect()
    };
    let clipped = marks(&mut rig);
    let upload = rig.canvas().uploads[0].clone();
    assert!(upload.send.starts_with("\x1b_Ga=T,U=1,f=100,") && upload.send.contains("c=30,r=10,"));
    let whole = marks(rig.press("ctrl+home").settle().await);
    assert_eq!((whole.len(), whole[0]), (10, '\u{305}'));
    assert!((1..10).contains(&clipped.len()) && whole.ends_with(&clipped));
    assert!(Arc::ptr_eq(&upload, &rig.canvas().uploads[0]));
}

#[tokio::test]
async fn strips_clip_and_give_way_to_an_overlay() {
    for (protocol, start) in [("iterm2", "\x1b]1337;File=inline=1"), ("sixel", "\x1bP")] {
        let mut rig = showing(with(protocol), [vec![lines(30)], read(&png(100, 200))].concat()).await;
        let whole = rig.canvas().strips;
        assert!(whole.len() == 10 && whole.iter().all(|(area, strip)| area.width == 10 && strip.contains(start)));
        assert_eq!(rig.press("shift+up shift+up shift+up shift+up").canvas().strips.len(), 7);
        assert!(rig.press("?").canvas().strips.is_empty());
    }
}

#[tokio::test]
async fn a_picture_out_of_sight_costs_nothing() {
    let mut rig = showing(with("kitty"), [read(&png(300, 200)), vec![lines(80)]].concat()).await;
    assert!(rig.cx().graphics.0.borrow().support.is_none());
}

#[tokio::test]
async fn the_settings_size_pictures_and_turn_them_off() {
    for (terminal, cells) in [
        (json!({"images": "kitty"}), 60 * 10),
        (json!({"images": "kitty", "imageWidthCells": 30}), 30 * 5),
        (json!({"images": "kitty", "showImages": false}), 0),
        (json!({"images": false}), 0),
    ] {
        let mut rig = showing(json!({"terminal": terminal}), read(&png(900, 300))).await;
        assert_eq!(rig.screen().matches('\u{10EEEE}').count(), cells, "{terminal}");
        assert!(rig.cx().config.warnings.is_empty());
    }
}

#[tokio::test]
async fn a_damaged_picture_gets_a_line_in_its_place() {
    let whole = png(300, 200);
    for (bytes, words) in [(&whole[..whole.len() / 2], "! The image is damaged"), (b"{}", "! It is not a PNG")] {
        let screen = showing(with("kitty"), read(bytes)).await.screen();
        assert!(screen.contains(words) && !screen.contains('\u{10EEEE}'), "{screen}");
    }
}

#[tokio::test]
async fn a_diagram_is_text_without_graphics_and_is_copied_as_its_source() {
    let mut rig = showing(json!({}), vec![said(FLOW)]).await;
    rig.resize(44, 18).settle().await.resize(110, 30).settle().await.snapshot("diagram-text");
    rig.press("alt+c").settle().await;
    assert!(rig.copied().unwrap().starts_with("flowchart LR\nCart -->"));
}

#[tokio::test]
async fn a_diagram_with_a_letter_that_no_font_has_is_text() {
    let mut rig = showing(with("kitty"), vec![said(&FLOW.replace("bill", "\u{10ABCD}"))]).await;
    let screen = rig.screen();
    assert!(screen.contains("Cart") && !screen.contains("-->") && rig.canvas().uploads.is_empty(), "{screen}");
}

#[tokio::test]
async fn a_diagram_that_cannot_be_drawn_keeps_its_source_and_the_others_show() {
    let reply =
        "```mermaid\npie\n\"a\": 1\n```\n```mermaid\ngraph TD\nA --> [oops\n```\n```mermaid\ngraph LR\nA --> B\n```";
    let mut rig = showing(json!({}), vec![said(reply)]).await;
    rig.resize(44, 30).settle().await.resize(110, 30).settle().await.snapshot("diagram-refused");
}

#[tokio::test]
async fn the_setting_says_when_a_streaming_diagram_is_drawn() {
    for (mode, expected) in [("streaming", [false, true, true]), ("final", [false, false, true]), ("off", [false; 3])] {
        let mut rig = showing(json!({"markdown": {"mermaid": mode}}), Vec::new()).await;
        let mut drawn = Vec::new();
        for event in [
            wrote(FLOW.trim_end_matches(['`', '\n'])),
            wrote("\n```\n\nAfter."),
            stored(said(&format!("{FLOW}\nAfter."))),
        ] {
            let screen = rig.event(event).settle().await.screen();
            assert_ne!(screen.contains("│ Cart"), screen.contains("Cart -->"), "{screen}");
            drawn.push(screen.contains("│ Cart"));
        }
        assert_eq!(drawn, expected, "{mode}");
    }
}

#[tokio::test]
#[ignore = "needs a font"]
async fn a_diagram_is_a_picture_with_graphics_and_follows_the_theme() {
    let mut rig = showing(with("kitty"), vec![said(FLOW)]).await;
    let pixels = |rig: &mut Rig| rig.canvas().uploads[0].send.split_once(';').unwrap().1.to_owned();
    let before = pixels(&mut rig);
    let theme = rig.cx().themes().choose(Some("pim-paper"), crate::render::Appearance::Light).0;
    rig.cx().set_theme(theme.into());
    assert_ne!(pixels(rig.settle().await), before);
    assert!(!rig.screen().contains("Cart"));
}

#[tokio::test]
async fn figures_draw_at_any_size() {
    for protocol in ["kitty", "iterm2", "blocks"] {
        let mut rig =
            showing(with(protocol), [vec![said(FLOW)], read(&png(1, 900)), read(&png(900, 1))].concat()).await;
        for (width, height) in [(1, 1), (2, 9), (3, 40), (5, 5), (17, 60), (300, 2)] {
            rig.resize(width, height).settle().await.press("pageup").screen();
        }
        rig.resize(80, 30).press("ctrl+home").wait_for("Before.").await;
    }
}
