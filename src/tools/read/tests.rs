use std::io::{self, Read};
use std::sync::Arc;

use proptest::prelude::*;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::page::Page;
use crate::protocol::{CardBody, Content};
use crate::tools::budget::RESULT_BYTES;
use crate::tools::testing::{Project, seeded, utf16};

#[test]
fn every_way_of_saving_reads_the_same() {
    let project = Project::new();
    let text = "héllo\n\n世界\n";
    let saved = [
        text.into(),
        text.trim_end().into(),
        text.replace('\n', "\r\n").into_bytes(),
        format!("\u{FEFF}{text}").into_bytes(),
        utf16(&text.replace('\n', "\r\n")),
    ];
    for bytes in saved {
        project.write("file", bytes);
        assert_eq!(project.success("read", json!({ "path": "file" })), "1:héllo\n2:\n3:世界");
    }
    project.write("file", b"caf\xE9\n");
    assert!(project.success("read", json!({ "path": "file" })).contains("not valid UTF-8"));
    project.write("file", text.replace('\n', "\r"));
    assert!(project.success("read", json!({ "path": "file" })).contains("carriage returns"));
    project.write("file", b"\x7fELF\0\0");
    project.refuses("read", json!({ "path": "file" }), "binary");
}

#[test]
fn a_range_says_how_to_go_on() {
    let project = Project::with(&[("file", "a\nb: 2\nc\nd\n"), ("empty", "")]);
    let arguments = json!({ "path": "file", "offset": 2, "limit": 2 });
    let page = project.success("read", arguments.clone());
    assert_eq!(page, "2:b: 2\n3:c\n\n[Showing lines 2-3 of 4. Use offset=4 to continue.]");
    let card = project.card("read", arguments);
    assert_eq!(card.subject, "file:2-3");
    assert_eq!(card.body, CardBody::Source { path: "file".into(), first_line: 2, text: "b: 2\nc".into() });

    assert_eq!(project.success("read", json!({ "path": "file", "offset": 4 })), "4:d");
    project.refuses("read", json!({ "path": "file", "offset": 5 }), "only 4 lines");
    assert_eq!(project.success("read", json!({ "path": "empty" })), "[empty is empty.]");
}

#[test]
fn pages_fit_the_budget_and_together_give_every_line() {
    let lines: Vec<String> = (1..=6000).map(|number| format!("{number}:{}", "語".repeat(number % 17))).collect();
    let content: String = lines.iter().map(|line| format!("{}\n", line.split_once(':').unwrap().1)).collect();
    let project = Project::with(&[("file", &content)]);
    let mut seen: Vec<String> = Vec::new();
    while seen.len() < lines.len() {
        let text = project.success("read", json!({ "path": "file", "offset": seen.len() + 1 }));
        let page = text.split("\n\n[").next().unwrap();
        assert!(page.len() <= RESULT_BYTES);
        seen.extend(page.lines().map(String::from));
    }
    assert_eq!(seen, lines);
}

#[test]
fn a_long_line_is_cut_between_characters() {
    let project = Project::with(&[("file", &format!("{}\nnext\n", "é".repeat(100_000)))]);
    let expected = format!("1:{}… [line cut at 2000 characters]\n2:next", "é".repeat(2000));
    let note = "[For the whole of a cut line N, use a command such as sed -n Np.]";
    assert_eq!(project.success("read", json!({ "path": "file" })), format!("{expected}\n\n{note}"));
}

#[test]
fn a_file_of_gigabytes_gives_one_page() {
    let project = Project::new();
    let path = project.write("log", "a line\n".repeat(2000));
    std::fs::File::options().write(true).open(path).unwrap().set_len(5 << 30).unwrap();
    let page = project.success("read", json!({ "path": "log", "limit": 1 }));
    assert_eq!(page, "1:a line\n\n[Showing lines 1-1 of a 5.0 GiB file. Use offset=2 to continue.]");
}

#[test]
fn a_cancel_stops_the_search_for_a_far_line() {
    struct Endless(CancellationToken);
    impl Read for Endless {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.cancel();
            io::repeat(b'x').read(buffer)
        }
    }
    let cancel = CancellationToken::new();
    assert!(Page::read(Endless(cancel.clone()), 2, 1, &cancel).is_err());
}

#[test]
fn paths_are_found_as_people_write_them() {
    let project = Project::with(&[("~/notes", "x"), ("@types/a", "x"), ("b", "x"), ("Shot 9.41\u{202F}AM’s", "x")]);
    let url = format!("file://{}", project.path("b").display());
    for path in ["~/notes", "../notes", "@types/a", "@b", "./b", "Shot 9.41 AM's", &url] {
        assert_eq!(project.success("read", json!({ "path": path })), "1:x");
    }
}

#[test]
fn images_are_told_by_their_content() {
    let mut project = Project::with(&[("fake.png", "{\"error\":404}")]);
    image::RgbImage::new(9000, 9).save_with_format(project.path("wide.dat"), image::ImageFormat::Png).unwrap();
    project.write("cut.png", &std::fs::read(project.path("wide.dat")).unwrap()[..60]);

    let output = project.call("read", json!({ "path": "wide.dat" }));
    assert!(output.to_text().contains("Shrunk from 9000x9 to 2000x2"), "{}", output.to_text());
    assert!(matches!(&output.content[1], Content::Image(image) if image.mime_type == "image/png"));
    assert_eq!(project.call("read", json!({ "path": "fake.png" })).content, [Content::text("1:{\"error\":404}")]);
    project.refuses("read", json!({ "path": "cut.png" }), "damaged");

    project.context.model = Arc::default();
    let output = project.call("read", json!({ "path": "wide.dat" }));
    assert_eq!(output.content, [Content::text("[wide.dat is an image, and this model cannot see images.]")]);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn where_the_reads_fall_makes_no_difference(text in "[a語\r\n]{0,30}", cut in 0..90_usize, first in 1..4_usize) {
        let (head, tail) = text.as_bytes().split_at(cut.min(text.len()));
        let page = Page::read(head.chain(tail), first, 3, &CancellationToken::new()).unwrap();
        let lines = text.split_terminator('\n').map(|line| line.strip_suffix('\r').unwrap_or(line));
        let rows: Vec<String> = lines.zip(1..).map(|(line, number)| format!("{number}:{line}")).collect();
        prop_assert_eq!(page.total_lines, Some(rows.len()));
        prop_assert_eq!(page.text, rows.into_iter().skip(first - 1).take(3).collect::<Vec<_>>().join("\n"));
    }
}
