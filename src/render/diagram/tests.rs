use super::*;
use crate::render::markdown::fenced;
use crate::render::{Appearance, Theme};

const KINDS: [&str; 5] = [
    "flowchart TD\nApple --> Pear",
    "sequenceDiagram\nApple->>Pear: ripen",
    "stateDiagram-v2\nApple --> Pear",
    "classDiagram\nApple <|-- Pear",
    "erDiagram\nApple ||--o{ Pear : has",
];

fn vector(source: &str) -> Result<Vector> {
    Vector::new(source, Palette::new(&Theme::default(), Appearance::Dark))
}

#[test]
fn every_kind_is_drawn_as_text_with_its_labels() {
    for source in KINDS {
        let drawn = text(source, 60).unwrap().join("\n");
        assert!(drawn.contains("Apple") && drawn.contains("Pear") && drawn.contains('─'), "{drawn}");
    }
}

#[test]
#[ignore = "needs a font"]
fn every_kind_is_drawn_with_its_labels_in_the_colours_of_the_theme() {
    for source in KINDS {
        let pixels = vector(source).unwrap().draw(600, 600).unwrap();
        let lettering = pixels.pixels().filter(|pixel| pixel.0 == [0xd8, 0xdb, 0xe2, 255]).count();
        let relabelled = vector(&source.replace("Pear", "Paer")).unwrap().draw(600, 600).unwrap();
        assert!(pixels.pixels().any(|pixel| pixel.0 == [0x5c, 0xc0, 0xcc, 255]), "no accent in {source}");
        assert!(lettering > 50 && pixels != relabelled, "{source}: {lettering}");
    }
}

#[test]
fn a_wide_flow_is_turned_to_fit_and_else_says_what_it_needs() {
    let source = "flowchart LR\nA[First of all] --> B[Then the next] --> C[And the last]";
    assert!(text(source, 100).unwrap().iter().any(|line| line.contains("First") && line.contains("last")));
    let turned = text(source, 24).unwrap();
    assert!(turned.iter().all(|line| width(line) <= 24) && turned.concat().contains("And the last"));
    assert!(text(source, 5).unwrap_err().to_string().contains("columns and has 5"));
}

#[test]
fn what_cannot_be_drawn_gets_one_line_that_says_why() {
    let huge = format!("flowchart TD\n{}", "A --> B\n".repeat(3000));
    for (source, words) in [
        ("flowchart TD\nA --> B\nB --> [oops", "error in line 3: Unterminated node label"),
        ("sequenceDiagram\nA->>B hello\n", "error in line 2"),
        ("pie\n\"a\": 1", "cannot draw pie diagrams"),
        ("gantt\ntitle A", "cannot draw gantt diagrams"),
        ("hello", "does not start with its kind"),
        ("", "does not start with its kind"),
        ("flowchart TD", "is empty"),
        (&huge, "over 20 KB"),
    ] {
        let error = text(source, 80).unwrap_err().to_string();
        assert!(error.contains(words) && !error.contains('\n'), "{error}");
    }
}

#[test]
fn deep_nesting_is_refused_without_a_crash() {
    let opened: String = (0..1000).map(|depth| format!("subgraph s{depth}\n")).collect();
    let source = format!("flowchart TD\n{}A\n{}", opened, "end\n".repeat(1000));
    assert!(text(&source, 80).unwrap_err().to_string().contains("too intricate"));
}

#[test]
fn fences_are_found_at_any_depth_and_written_so_that_they_read_back() {
    let markdown = "```js\nno\n```\n\n- item\n\n  ~~~Mermaid\n  graph TD\n  ~~~\n\n> ```mermaid title\n> pie\n> ```\n";
    assert_eq!(fences(markdown), ["graph TD\n", "pie\n"]);
    assert_eq!(fences(&fenced("mermaid", "a\n````\nb\n")), ["a\n````\nb\n"]);
}
