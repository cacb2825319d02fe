use super::*;
use crate::protocol::{Command, EntryKind, Event, Page, Reply};
use crate::tui::commands;
use crate::tui::rig::Rig;
use crate::view::script::*;

const DESIGN: &str =
    "---\ntitle: Cart\n---\n# Design\n\nThe **cart** adds up.\n\n```mermaid\ngraph LR\nCart --> Total\n```\n";

fn long() -> String {
    (1..=9).map(|part| format!("## Part {part}\n\n{}\nneedle {part}\n\n", "- filler\n".repeat(20))).collect()
}

async fn run(line: &str, shows: &str, files: &[(&str, &str)]) -> Rig {
    let mut rig = Rig::with_files(80, 24, files);
    commands::run(line, rig.cx());
    rig.wait_for(shows).await;
    rig
}

fn top(rig: &mut Rig) -> String {
    rig.screen().lines().nth(1).unwrap().trim_end_matches('▐').trim().to_owned()
}

fn viewed(path: &str, text: &str, bytes: usize) -> Arc<crate::protocol::Entry> {
    let data = serde_json::to_value(Viewed {
        action: "read".into(),
        path: path.into(),
        text: text.into(),
        bytes,
        misread: false,
    })
    .unwrap();
    entry("viewed", EntryKind::Custom { custom_type: "markdown-viewer".into(), data })
}

#[tokio::test]
async fn a_file_takes_the_whole_screen_until_it_is_closed_and_the_draft_stays() {
    for key in ["escape", "ctrl+c", "q"] {
        let mut rig = run("/mdview \"my design.md\"", "│ Cart", &[("shop/my design.md", DESIGN)]).await;
        rig.cx().set_draft("a draft");
        rig.resize(44, 18).settle().await.resize(110, 30).settle().await.snapshot("mdview");
        let screen = rig.type_text("xyz").press(key).screen();
        assert!(!screen.contains("adds up") && rig.cx().draft() == "a draft", "{screen}");
    }
}

#[tokio::test]
async fn keys_scroll_and_jump_between_headings() {
    let mut rig = run("/mdview long.md", "Part 1", &[("shop/long.md", &long())]).await;
    for (keys, expected) in
        [("] ]", "Part 3"), ("down j", "• filler"), ("[", "Part 3"), ("ctrl+up", "Part 2"), ("G g", "Part 1")]
    {
        assert_eq!(top(rig.press(keys)), expected, "{keys}");
    }
    assert!(rig.press("end").screen().contains("needle 9"));
}

#[tokio::test]
async fn search_runs_downward_from_the_screen_and_goes_round() {
    let mut rig = run("/mdview long.md", "Part 1", &[("shop/long.md", &long())]).await;
    rig.press("] ] ] ] ] ] ] /").type_text("needle");
    for (keys, number) in [("", 8), ("enter", 9), ("enter", 1), ("up", 9), ("up", 8)] {
        let screen = rig.press(keys).settle().await.screen();
        assert!(screen.contains(&format!("needle {number}")) && screen.contains(&format!("{number}/9")), "{screen}");
    }
    assert!(rig.press("escape").screen().contains("needle 8"));
}

#[tokio::test]
async fn an_entry_is_one_line_until_it_is_opened() {
    let mut rig = Rig::new(110, 30);
    rig.event(started()).event(Event::Stored { entry: viewed("docs/design.md", DESIGN, 300 << 10) });
    rig.snapshot("markdown-entry");
    rig.press("ctrl+o").settle().await.resize(44, 18).settle().await.snapshot("markdown-entry-open");
}

#[tokio::test]
async fn with_no_argument_both_take_the_last_file_even_from_an_earlier_page() {
    for (line, files, shows) in [
        ("/mdview", vec![("shop/design.md", "As it is now")], "As it is now"),
        ("/mdview", vec![], "adds up"),
        ("/mermaid", vec![], "│ Total"),
        ("/mermaid", vec![("shop/design.md", "Prose")], "design.md has no Mermaid diagram"),
    ] {
        let mut rig = Rig::with_files(80, 24, &files);
        rig.answer(|command| match command {
            Command::History { before: None, .. } => Some(Reply::from(page(5, [said("Later")]))),
            Command::History { .. } => {
                Some(Page { entries: vec![viewed("design.md", DESIGN, DESIGN.len())], has_earlier: false }.into())
            }
            _ => None,
        });
        commands::run(line, rig.cx());
        rig.wait_for(shows).await;
    }
}

#[tokio::test]
async fn mermaid_takes_a_diagram_file_any_other_file_or_code() {
    let files = [
        ("shop/a.MMD", "\u{feff}graph LR\r\nOne --> Two\r\n"),
        ("shop/design.md", DESIGN),
        ("shop/pasted.mmd", "```mermaid\ngraph LR\nPasted --> Whole\n```\n"),
        ("shop/pie.txt", "pie\n\"a\": 1"),
        ("shop/bare notes.txt", "graph LR\nBare --> Text"),
        (".pim/settings.json", r#"{"markdown": {"mermaid": "off"}}"#),
    ];
    for (argument, shows) in [
        ("a.MMD", "│ One"),
        ("pasted.mmd", "│ Pasted"),
        ("pie.txt", "cannot draw pie"),
        ("@design.md", "│ Cart"),
        ("bare notes.txt", "│ Bare"),
        ("graph LR; Typed[\"It's\"] --> Here", "│ Here"),
        ("```mermaid\ngraph LR\nFenced --> Too\n```", "│ Fenced"),
    ] {
        run(&format!("/mermaid {argument}"), shows, &files).await;
    }
}

#[tokio::test]
async fn what_cannot_be_shown_is_named_with_its_cause() {
    let files = [
        ("shop/data.md", "a\0b"),
        ("shop/docs/a.md", ""),
        ("shop/empty.mmd", ""),
        ("shop/prose.md", "# Only prose"),
        ("shop/a.png", "\0"),
    ];
    for (line, shows) in [
        ("/mdview", "Write it as /mdview"),
        ("/mermaid", "no Markdown file on this branch"),
        ("/mdview absent.md", "There is no file absent.md"),
        ("/mermaid absent.mmd", "There is no file absent.mmd"),
        ("/mermaid empty.mmd", "empty.mmd is empty"),
        ("/mermaid prose.md", "prose.md has no Mermaid diagram"),
        ("/mdview a.png", "a.png is an image"),
        ("/mdview absent.png", "There is no file absent.png"),
        ("/mdview docs", "not a regular file"),
        ("/mdview data.md", "not UTF-8 text"),
    ] {
        run(line, shows, &files).await;
    }
}

#[tokio::test]
async fn a_file_is_shown_as_what_its_name_says_it_is() {
    for (name, text, shows) in [
        ("a.py", "# note\n__init__ = a*b*c", "__init__ = a*b*c"),
        ("a.txt", "# note", "# note"),
        ("README", "Very **bold** words", "Very bold words"),
        ("rules.MDC", "Very **bold** words", "Very bold words"),
        ("a.mmd", "```mermaid\ngraph LR\nPasted --> Whole\n```\n", "│ Pasted"),
    ] {
        run(&format!("/mdview {name}"), shows, &[(&format!("shop/{name}"), text)]).await;
    }
}

#[tokio::test]
async fn only_a_file_that_lost_characters_is_said_not_to_be_utf8() {
    for (bytes, is_named) in [(&b"T\xeate"[..], true), ("T\u{fffd}te".as_bytes(), false)] {
        let mut rig = Rig::new(80, 24);
        std::fs::write(rig.cwd().join("a.md"), bytes).unwrap();
        commands::run("/mdview a.md", rig.cx());
        let screen = rig.wait_for("T\u{fffd}te").await.screen();
        assert_eq!(screen.contains("a.md has characters that are not UTF-8"), is_named, "{screen}");
    }
}

#[tokio::test]
async fn the_viewer_draws_at_any_size() {
    for (text, shows) in [("", "headings"), (DESIGN, "adds up")] {
        let mut rig = run("/mdview a.md", "headings", &[("shop/a.md", text)]).await;
        for (width, height) in [(1, 1), (1, 9), (9, 1), (3, 2), (12, 4), (200, 3)] {
            rig.resize(width, height).press("] / a enter escape [ G").settle().await.screen();
        }
        rig.resize(80, 24).press("g").wait_for(shows).await;
    }
}
