//! Generated and damaged Markdown, streamed to the terminal and to a page.

use std::sync::LazyLock;

use proptest::collection::vec;
use proptest::prelude::*;
use regex::Regex;

use super::markdown::{self, Look, Markdown};
use super::{Document, Theme, html};
use crate::mutation::{cuts, mutated_text, one_of, text_from};

const CONTAINERS: &[&str] = &[" ", "  ", "    ", "\t", "- ", "* ", "-\t", "1. ", "999999999) ", "> ", ">", "- [x] "];
const LINES: &[&str] = &[
    "",
    "",
    "",
    "",
    "```",
    "```",
    "````",
    "~~~",
    "``` `",
    "#",
    "---",
    "===",
    "***",
    "-",
    "|a|b|\n|-|:-:|",
    "a|b\n-|-",
    "|1|2|3|",
    "|",
    "|-|",
    "<div>",
    "</div>",
    "<pre>",
    "</pre>",
    "<!--",
    "-->",
    "<?",
];
const INLINES: &[&str] = &[
    "word",
    "two words",
    " ",
    "  ",
    "日本",
    "👩‍💻",
    "e\u{301}",
    "\u{200d}",
    "\u{a0}",
    "*",
    "**",
    "_",
    "~~",
    "`",
    "``",
    "\\",
    "|",
    "# ",
    "[",
    "]",
    "[a]",
    "](http://b)",
    "![",
    "<http://c>",
    "http://d",
    "<br>",
    "<i onclick=x>",
    "](javascript:x)",
    "\"",
    "&amp;",
    "&#10;",
    "&#9;",
    "&#27;",
    "\r",
    "\t",
    "\x1b[H",
    "\x0c",
    "\u{202e}",
];
const PIECES: &[&str] = &["\n", "\n\n", "\r\n", "    ", "```", "|", "- ", "> ", "\0"];

fn source(lines: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    let line = prop_oneof![lines, text_from(INLINES, 5)];
    let line = (prop_oneof![Just(String::new()), text_from(CONTAINERS, 2)], line);
    let lines = vec(line.prop_map(|(containers, line)| format!("{containers}{line}\n")), 0..16);
    mutated_text(lines.prop_map(|lines| lines.concat()), PIECES)
}

fn with_definitions() -> impl Strategy<Value = String> {
    source(prop_oneof![30 => one_of(LINES), 1 => one_of(&["[a]: http://e", "[a]:", "[a]: <f>\n'title"])])
}

fn parsed<'a>(pieces: impl IntoIterator<Item = &'a str>) -> Document {
    static LOOK: LazyLock<Look> = LazyLock::new(|| Look::new(&Theme::default()));
    let mut markdown = Markdown::after(Document::default(), LOOK.clone());
    pieces.into_iter().for_each(|piece| _ = markdown.push(piece));
    markdown.document
}

#[test]
fn a_lone_carriage_return_does_not_split_a_paragraph_on_a_page() {
    let growth = html::Stream::default().grow("one\n\rtwo\nthree");
    assert_eq!(growth.settled + &growth.added, "<p>one<br />\ntwo<br />\nthree</p>\n");
}

proptest! {
    #[test]
    fn the_terminal_gets_the_same_however_the_text_is_cut(source in with_definitions(), cuts in cuts()) {
        prop_assert_eq!(parsed(cuts.of_text(&source)), parsed([&*source]));
    }

    #[test]
    fn rows_fit_and_hold_nothing_that_a_terminal_obeys(source in with_definitions(), width in 0..50_usize) {
        for line in markdown::lines(&source, width, &Theme::default()) {
            let text = line.to_string();
            prop_assert!(!text.contains(char::is_control), "{text:?}");
            // A row holds one character at least.
            prop_assert!(super::text::width(&text) <= width.max(4), "{text:?}");
        }
    }

    #[test]
    fn a_page_gets_the_same_however_the_text_is_cut(source in source(one_of(LINES)), cuts in cuts()) {
        static COLOURS: LazyLock<Regex> = LazyLock::new(|| Regex::new("</?span[^>]*>").unwrap());
        // Definitions and highlighting reach across blocks, and are right only once the text has ended.
        prop_assume!(!source.contains("]:"));
        let source = source + "\nend";
        let (mut stream, mut settled, mut tail, mut end) = (html::Stream::default(), String::new(), Vec::new(), 0);
        for piece in cuts.of_text(&source) {
            end += piece.len();
            let growth = stream.grow(&source[..end]);
            settled += &growth.settled;
            tail.truncate(growth.kept);
            tail.extend(growth.added.encode_utf16());
        }
        let plain = |page: String| COLOURS.replace_all(&page, "").into_owned();
        prop_assert_eq!(plain(settled + &String::from_utf16(&tail).unwrap()), plain(html::live_markdown(&source)));
    }

    #[test]
    fn a_page_gets_only_our_own_tags(source in with_definitions()) {
        static OURS: LazyLock<Regex> = LazyLock::new(|| {
            let plain = "p|h[1-6]|ul|ol|li|blockquote|pre|code|em|strong|del|table|thead|tbody|tr|th|td|a|span|br /|hr /";
            let link = r##"a href="(?i:https?://|mailto:)[^"<>]*" rel="noopener noreferrer"|a href="#" data-file="[^"<>]*""##;
            let dressed = r#"ol start="\d+"|t[hd] style="text-align: \w+"|span class="[\w-]+"|input disabled="" type="checkbox"( checked="")?/"#;
            Regex::new(&format!("</?({plain}|{link}|{dressed})>")).unwrap()
        });
        let page = html::live_markdown(&source);
        prop_assert!(!OURS.replace_all(&page, "").contains('<'), "{page}");
    }
}
