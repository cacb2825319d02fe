use proptest::prelude::*;
use ratatui::style::{Color, Modifier};

use super::*;
use crate::render::highlight::Highlighter;
use crate::render::{Place, Styled};

fn parsed(parts: &[&str], look: Look) -> Markdown {
    let mut markdown = Markdown::after(Document::default(), look);
    parts.iter().for_each(|part| _ = markdown.push(part));
    markdown
}

fn look() -> Look {
    Look::new(&Theme::default())
}

fn drawn(source: &str, width: usize) -> String {
    let rows = lines(source, width, &Theme::default());
    rows.iter().map(|row| row.to_string().trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_table_whose_heading_has_no_width_draws_in_no_room() {
    for width in 0..4 {
        assert!(!lines("| \u{200d} | b |\n|---|---|\n| 1 | 2 |", width, &Theme::default()).is_empty());
    }
}

#[test]
fn unwrapping_joins_prose_and_leaves_meant_breaks() {
    assert_eq!(unwrapped("a \nb\n\n> - c\n>   \\*d\r\ne\n"), "a b\n\n> - c \\*d e\n");
    assert_eq!(unwrapped("if x\n    > 5\n\n> [a\n> ](b)\n"), "if x > 5\n\n> [a ](b)\n");
    assert_eq!(unwrapped("日本、\n語\n한국\n어"), "日本、語 한국 어");
    let meant = "a  \nb\\\nc\n\n- d\n- e\n\n```\nf\ng\n```\n\n| h |\n|---|\n| i |\n";
    assert_eq!(unwrapped(meant), meant);
}

#[test]
fn markup_is_drawn_and_not_shown() {
    for (source, expected) in [
        ("## Title\ntext **bold** `code`\nnext", "Title\n\ntext bold code\nnext"),
        ("```sh\nls\n\n\tpwd\n```\nafter", "  ls\n\n      pwd\n\nafter"),
        ("```\none two three four five six\n```", "  one two three four\n↪ five six"),
        ("- one two three four five\n  - inner\n- b", "• one two three four\n  five\n  ◦ inner\n• b"),
        ("9. a\n1. b\n\n1. c\n\n   d", "9. a\n10. b\n\n11. c\n\n    d"),
        ("- [x] done\n- [ ] open\n-", "✓ done\n☐ open\n•"),
        ("> a\n>\n> - b\n\n---", "▎ a\n▎\n▎ • b\n\n────────────────────"),
        ("1. run\n   ```\n   ls\n   ```", "1. run\n     ls"),
        ("<b>a</b> Vec<T>", "<b>a</b> Vec<T>"),
        ("[a][b]\n\n[b]: http://c", "a (http://c)"),
        ("&#27;[2J \x1b[H", "␛[2J ␛[H"),
    ] {
        assert_eq!(drawn(source, 20), expected, "{source:?}");
    }
}

#[test]
fn prose_stops_at_a_hundred_columns_and_code_does_not() {
    let words = "abcd ".repeat(30);
    let widths = |source: &str| drawn(source, 200).lines().map(str::len).collect::<Vec<_>>();
    assert_eq!(widths(&words), [99, 49]);
    assert_eq!(widths(&format!("```\n{words}\n```")), [151]);
}

#[test]
fn a_table_aligns_then_wraps_then_becomes_records() {
    let table = "| Name | Qty | Note |\n|:-:|--:|---|\n| a | 1 | some words that are long |\n| bb | 200 | x<br>y |";
    for (width, expected) in [
        (
            40,
            "Name  Qty  Note\n────  ───  ────────────────────────\n a      1  some words that are long\n bb   200  x\n           y",
        ),
        (
            26,
            "Name  Qty  Note\n────  ───  ───────────────\n a      1  some words that\n           are long\n bb   200  x\n           y",
        ),
        (22, "Name: a\nQty: 1\nNote: some words that\n      are long\n\nName: bb\nQty: 200\nNote: x\n      y"),
    ] {
        assert_eq!(drawn(table, width), expected);
    }
}

#[test]
fn styles_nest_and_code_takes_the_themes_colours() {
    let rows = lines("**a *b***\n\n```rust\nfn a() {}\n```", 40, &Theme::default());
    assert_eq!(rows[0].spans[1].style.add_modifier, Modifier::BOLD | Modifier::ITALIC);
    assert!(rows[2].iter().any(|span| span.content == "fn" && span.style.fg == Some(Color::Magenta)), "{rows:?}");
}

#[test]
fn a_link_never_hides_where_it_leads_behind_another_address() {
    for (source, shown, target) in [
        ("[docs](https://a.example)", "docs", Some("https://a.example")),
        ("https://a.example/x.", "https://a.example/x.", Some("https://a.example/x")),
        ("[https://a.example](https://b.example)", "https://a.example (https://b.example)", Some("https://b.example")),
        ("[run](javascript:x)", "run (javascript:x)", None),
        ("<a@b.example>", "a@b.example", Some("mailto:a@b.example")),
    ] {
        let mut document = parsed(&[source], Look { show_urls: false, ..look() }).document;
        let row = document.rows(0, 80, &Theme::default(), &mut Highlighter::blocking()).remove(0);
        assert_eq!((row.to_line().to_string().as_str(), row.link_at(0).map(|url| &**url)), (shown, target));
    }
}

#[test]
fn a_copy_keeps_list_markers_and_tabs_and_nothing_that_was_drawn_around_them() {
    let document = parsed(&["> q\n\n1. a\n   - [x] b\n   ```\n   \tc\n   ```\n\n|d|e|\n|-|-|"], look()).document;
    let all = Place::default()..Place { passage: usize::MAX, offset: 0 };
    assert_eq!(document.copy(all, true), "q\n\n1. a\n   - [x] b\n\tc\n\nd\te");
}

#[test]
fn only_the_last_lines_are_parsed_again() {
    for (opening, line) in
        [("", "words\n\n"), ("```rust\n", "let a = 1;\n"), ("|a|b|\n|-|-|\n", "|1|2|\n"), ("", "1. a\n")]
    {
        let mut markdown = parsed(&[opening], look());
        for _ in 0..200 {
            markdown.push(line);
            assert!(markdown.source.len() - markdown.settled.offset <= opening.len() + 3 * line.len(), "{line:?}");
        }
    }
}

#[test]
fn only_a_long_tail_that_stays_open_is_given_a_rest() {
    let start = Instant::now();
    for (line, count, rests) in [("words\n\n", 9000, false), ("words ", 2000, false), ("words ", 9000, true)] {
        let pace = parsed(&[&line.repeat(count)], look()).pace;
        assert_eq!(pace.is_resting(start), rests, "{count} of {line:?}");
        assert!(!pace.is_resting(Instant::now() + std::time::Duration::from_millis(50)));
    }
}

#[test]
fn a_line_of_bare_markup_waits_for_more() {
    for (text, shown) in [("a\n``", "a\n"), ("a\n- ", "a\n"), ("a\n- b", "a\n- b"), ("a **", "a **"), ("##", "")] {
        assert_eq!(showable(text), shown);
    }
}

fn source() -> impl Strategy<Value = String> {
    let starts = ["", "", "", "  ", "   ", "    ", "\t", "- ", "- ", "1. ", "7) ", "> ", "- [ ] ", "# "];
    let bodies = [
        "",
        "",
        "",
        "word",
        "two words 日本",
        "**a",
        "b** `c`",
        "```",
        "```",
        "```py",
        "~~~",
        "|a|b|",
        "|-|-:|",
        "a|b",
        "-|-",
        "---",
        "===",
        "-",
        "<div>",
        "</div>",
        "<!--",
        "-->",
        "[a]",
        "[a](http://b)",
        "\"\"\"x",
        "a\r",
        "[a]: http://c",
    ];
    let line = (prop::sample::select(starts.to_vec()), prop::sample::select(bodies.to_vec()), any::<bool>());
    let line = line.prop_map(|(start, body, plain)| format!("{}{body}\n", if plain { "" } else { start }));
    prop::collection::vec(line, 0..24).prop_map(|lines| lines.concat())
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(400))]

    #[test]
    fn streaming_gives_what_one_pass_gives(source in source(), step in 1_usize..12) {
        let look = Look { margin: Margin::hanging(Styled::plain("! ")), ..look() };
        let mut streamed = parsed(&[], look.clone());
        let mut sent = String::new();
        let mut before: Vec<Vec<crate::render::Row>> = Vec::new();
        let rows = |markdown: &mut Markdown| -> Vec<_> {
            let count = markdown.document.passages.len();
            (0..count).map(|index| markdown.document.rows(index, 30, &look.theme, &mut Highlighter::blocking())).collect()
        };
        for part in source.chars().collect::<Vec<_>>().chunks(step).map(String::from_iter) {
            let changed = streamed.push(&part);
            sent += &part;
            prop_assert_eq!(&streamed.document, &parsed(&[&sent], look.clone()).document, "after {:?}", sent);
            let now = rows(&mut streamed);
            prop_assert_eq!(&now[..changed], &before[..changed], "rows that were said to stand, after {:?}", sent);
            before = now;
        }
        prop_assert_eq!(before, rows(&mut parsed(&[&source], look.clone())));
    }
}
