//! What is under a call's title: its output, part of a file, or a diff.

use super::{Painter, escape};
use crate::protocol::{CardBody, FileChange};
use crate::render::diff::{Diff, Side};
use crate::render::output;

/// A diff of at most this many lines is shown unasked.
const SHORT_DIFF: usize = 40;

pub fn whole(body: &CardBody) -> String {
    painted(body, Painter::new)
}

/// [`whole`] without highlighting.
pub fn plain(body: &CardBody) -> String {
    painted(body, |_| Painter::new(""))
}

fn painted(body: &CardBody, painter: fn(&str) -> Painter) -> String {
    match body {
        CardBody::Empty => String::new(),
        CardBody::Output { text } => printed(text),
        CardBody::Source { path, first_line, text } => {
            let mut painter = painter(path);
            let row = |(number, line): (usize, &str)| row("", &number.to_string(), &painter.line(line, &[]));
            format!("<div class=\"lines\">{}</div>", (*first_line..).zip(text.lines()).map(row).collect::<String>())
        }
        CardBody::Markdown { text } => format!("<div class=\"prose\">{}</div>", super::plain_markdown(text)),
        CardBody::Changes { files } => files.iter().map(|file| painted_diff(file, files.len() > 1, painter)).collect(),
    }
}

pub fn is_short_diff(body: &CardBody) -> bool {
    let CardBody::Changes { files } = body else { return false };
    files.iter().map(|file| file.hunks.lines().count()).sum::<usize>() <= SHORT_DIFF
}

/// What a program printed, as a terminal would have left it.
pub fn printed(text: &str) -> String {
    if text.trim().is_empty() {
        String::new()
    } else {
        format!("<pre>{}</pre>", escape(output::lines(text).collect::<Vec<_>>().join("\n").trim_end()))
    }
}

pub fn diff(file: &FileChange, needs_name: bool) -> String {
    painted_diff(file, needs_name, Painter::new)
}

fn painted_diff(file: &FileChange, needs_name: bool, painter: fn(&str) -> Painter) -> String {
    let mut rows = String::new();
    if needs_name || file.hunks.is_empty() {
        rows += &row("file", "", &escape(&format!("{} +{} -{}", file.path, file.added, file.removed)));
    }
    let diff = Diff::new(&file.path, &file.hunks);
    let painters = || [painter(&file.path), painter(&file.path)];
    let (mut hunk, [mut old, mut new]) = (None, painters());
    for (index, line) in diff.lines().iter().enumerate() {
        if hunk.replace(line.hunk).is_some_and(|before| before != line.hunk) {
            rows += &row("", "⋯", "");
            [old, new] = painters();
        }
        let (text, changed) = diff.changed_words(index);
        let (class, sign, html) = match line.side {
            Side::Old => ("removed", '-', old.line(&text, &changed)),
            Side::New => ("added", '+', new.line(&text, &changed)),
            Side::Both => {
                old.line(&text, &[]);
                ("", ' ', new.line(&text, &[]))
            }
        };
        rows += &row(class, &line.number.to_string(), &format!("{sign}{html}"));
    }
    format!("<div class=\"lines\">{rows}</div>")
}

fn row(class: &str, gutter: &str, html: &str) -> String {
    format!("<div class=\"{class}\"><i>{gutter}</i><span>{html}</span></div>")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changed_words_are_marked_inside_the_highlighting() {
        let hunks = "@@ -1 +1 @@\n-print(\"a <b\")\n+print(\"a <c\")\n".to_owned();
        let html = diff(&FileChange { path: "a.py".into(), hunks, ..FileChange::default() }, false);
        assert!(html.contains("&lt;</span><mark><span class=\"syntax-string\">c</span></mark>"), "{html}");
    }
}
