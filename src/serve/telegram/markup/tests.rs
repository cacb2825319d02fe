use proptest::prelude::*;

use super::*;

fn texts(source: &str) -> Vec<(String, String)> {
    let text = |part| match part {
        Part::Text { html, plain } => Some((html.unwrap(), plain)),
        Part::Diagram(_) => None,
    };
    markdown(source).into_iter().filter_map(text).collect()
}

/// Checks that tags pair up, and gives their depth.
fn depth(html: &str) -> usize {
    let (mut open, mut deepest) = (Vec::new(), 0);
    for tag in html.split('<').skip(1).map(|rest| rest.split(['>', ' ']).next().unwrap()) {
        match tag.strip_prefix('/') {
            Some(name) => assert_eq!(open.pop(), Some(name), "{html}"),
            None if ["br", "hr/"].contains(&tag) => {}
            None => open.push(tag),
        }
        deepest = deepest.max(open.len());
    }
    assert!(open.is_empty(), "{html}");
    deepest
}

#[test]
fn markdown_becomes_telegrams_html() {
    for (source, expected) in [
        ("# A\n**b** *c* `<d>`\ne", "<h1>A</h1><p><b>b</b> <i>c</i> <code>&lt;d&gt;</code><br>e</p>"),
        ("~~a~~ ~b~", "<p><s>a</s> ~b~</p>"),
        ("3. a\n4. b\n   - [x] c", "<ol><li value=\"3\">a</li><li value=\"4\">b<ul><li>☑ c</li></ul></li></ol>"),
        ("```rust\na < b\n```", "<pre><code class=\"language-rust\">a &lt; b</code></pre>"),
        (
            "a|b\n-|-:\n1|",
            "<table bordered><tr><th>a</th><th align=\"right\">b</th></tr><tr><td>1</td><td align=\"right\"></td></tr></table>",
        ),
        ("$a<b$ and \\( c \\)", "<p><tg-math>a&lt;b</tg-math> and <tg-math>c</tg-math></p>"),
        ("a $$b$$ c", "<p>a </p><tg-math-block>b</tg-math-block><p> c</p>"),
        ("```math\nb\n```\n\\[\nc\n\\]", "<tg-math-block>b</tg-math-block><tg-math-block>c</tg-math-block>"),
        ("$5-$10 in $HOME/$USER `\\(a\\)`", "<p>$5-$10 in $HOME/$USER <code>\\(a\\)</code></p>"),
        ("[a](javascript:x) [b](tg://user?id=1)", "<p>a <a href=\"tg://user?id=1\">b</a></p>"),
        ("![a](https://a.example/i)", "<p><a href=\"https://a.example/i\">a</a></p>"),
        ("a <tg-button>b", "<p>a &lt;tg-button&gt;b</p>"),
        (&literal("*a* \\(b\\) `c`\n# d"), "<p>*a* \\(b\\) `c`<br># d</p>"),
    ] {
        assert_eq!(texts(source)[0].0, expected);
    }
}

#[test]
fn long_code_is_cut_between_lines_and_keeps_its_language() {
    let lines: Vec<String> = (0..600).map(|number| format!("if a < {number} {{ 🦀 }}")).collect();
    let parts = texts(&format!("```rust\n{}\n```", lines.join("\n")));
    assert_eq!(parts.len(), 3);
    assert!(parts.iter().all(|(html, _)| html.starts_with("<pre><code class=\"language-rust\">if")));
    assert_eq!(parts.iter().flat_map(|(_, plain)| plain.lines()).collect::<Vec<_>>(), lines);
}

#[test]
fn tables_keep_their_head_and_to_the_limits() {
    let parts = texts(&format!("h\n-|\n{}", "a|\n".repeat(1000)).replacen('h', "h|", 1));
    assert_eq!(parts.iter().map(|(html, _)| html.matches("<td>").count()).sum::<usize>(), 1000);
    assert!(parts.iter().all(|(html, _)| html.contains("<th>h</th>") && html.matches("<tr>").count() < 500));
    assert!(texts(&format!("{}\n{}", "a|".repeat(21), "-|".repeat(21)))[0].0.starts_with("<pre>"));
    assert!(depth(&texts(&format!("{} a", ">".repeat(5000)))[0].0) <= 16);
}

#[test]
fn the_ending_of_a_long_text_keeps_its_fence_or_head() {
    let rows = "1|é\n".repeat(100);
    for (source, expected) in [
        ("short".to_owned(), "short"),
        (format!("Intro\n\na|b\n-|-\n{rows}2|z"), "…\n\na|b\n-|-\n1|é\n2|z"),
        (format!("```rust\n{rows}2|z"), "…\n\n```rust\n1|é\n2|z"),
        (format!("> ~~~\n{}> z", "> é\n".repeat(100)), "…\n\n> ~~~\n> é\n> z"),
        (format!("```\n{rows}```\nOne, two\nthree"), "…\n\nthree"),
        ("a|b\n-|-\n1|2\n".to_owned(), "…\n\na|b\n-|-\n1|2\n"),
        ("é".repeat(100), "…\n\nééééé"),
    ] {
        assert_eq!(ending(&source, 11), expected);
    }
}

#[test]
fn a_diagram_stands_between_the_text_around_it() {
    let parts = markdown("a\n```mermaid\ngraph TD\n```\nb");
    assert!(
        matches!(&parts[..], [Part::Text { .. }, Part::Diagram(source), Part::Text { .. }] if source == "graph TD\n")
    );
}

#[test]
fn joined_emoji_are_not_parted() {
    let parts = texts(&"👨‍👩‍👧".repeat(1000));
    assert!(parts.len() > 1 && parts.iter().all(|(_, plain)| plain.replace("👨‍👩‍👧", "").is_empty()));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn every_part_is_well_formed_and_no_letter_is_lost(
        pieces in prop::collection::vec((prop::sample::select(&[
            "é", "é ", "🦀", "\n", "\n\n", "> ", "\n- é", "\n1. ", "**é", "`", "\n```\n", "\n|a|b|\n|-|-|\n", "|é|\n",
            "<", "$", "[é](https://a.example)", "\n# ", "~~", "\n\né",
        ][..]), prop::sample::select(&[1, 1, 1, 2, 30, 900][..])), 1..25),
    ) {
        let source: String = pieces.iter().map(|(piece, times)| piece.repeat(*times)).collect();
        let parts = texts(&source);
        for (html, plain) in &parts {
            prop_assert!(units(plain) <= LONGEST && depth(html) <= 16);
        }
        prop_assert_eq!(first_parts(&source, 2), Vec::from_iter(markdown(&source).into_iter().take(2)));
        let whole: usize = tree::parse(&source, true).iter().map(|node| pack::spelled(node).plain.matches('é').count()).sum();
        prop_assert!(parts.iter().map(|(_, plain)| plain.matches('é').count()).sum::<usize>() >= whole);
    }
}
