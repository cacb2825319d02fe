//! A tool call on the exported page: one row that opens to its output or diff.

use crate::protocol::{CardBody, FileChange, ToolCard};
use crate::render::diff::{Diff, Side};
use crate::render::html::escape;
use crate::render::output;
use crate::render::text::one_line;

/// A diff of at most this many lines is shown unasked.
const SHORT_DIFF: usize = 40;

/// `attachments` is HTML that follows the body.
pub fn card(card: &ToolCard, failed: bool, attachments: &str) -> String {
    let (body, is_short_diff) = match &card.body {
        CardBody::Empty => (String::new(), false),
        CardBody::Output { text } => (preformatted(text), false),
        CardBody::Source { first_line, text, .. } => {
            let rows = (*first_line..).zip(text.lines()).map(|(number, line)| row("", &number.to_string(), line));
            (format!("<div class=\"lines\">{}</div>", rows.collect::<String>()), false)
        }
        CardBody::Changes { files } => {
            let lines: usize = files.iter().map(|file| file.hunks.lines().count()).sum();
            (files.iter().map(|file| diff(file, files.len() > 1)).collect(), lines <= SHORT_DIFF)
        }
    };
    let subject = card.subject.trim();
    // The row has one line; a script is shown whole inside.
    let whole_subject = if subject.contains('\n') { preformatted(subject) } else { String::new() };
    let span = |class: &str, text: &str| format!("<span class=\"{class}\">{}</span>", escape(&one_line(text)));
    let spans = [("label", &*card.label), ("subject", subject), ("note", &card.note), ("outcome", &card.outcome)];
    format!(
        "<details class=\"card{}\"{}><summary>{}</summary>{whole_subject}{body}{attachments}</details>\n",
        if failed { " failed" } else { "" },
        if failed || is_short_diff { " open" } else { "" },
        spans.into_iter().map(|(class, text)| span(class, text)).collect::<String>(),
    )
}

fn preformatted(text: &str) -> String {
    if text.trim().is_empty() {
        String::new()
    } else {
        format!("<pre>{}</pre>", escape(output::lines(text).collect::<Vec<_>>().join("\n").trim_end()))
    }
}

fn row(class: &str, gutter: &str, text: &str) -> String {
    format!("<div class=\"{class}\"><i>{gutter}</i><span>{}</span></div>", escape(text))
}

fn diff(file: &FileChange, needs_name: bool) -> String {
    let mut rows = String::new();
    if needs_name || file.hunks.is_empty() {
        rows += &row("file", "", &format!("{} +{} -{}", file.path, file.added, file.removed));
    }
    let mut hunk = None;
    for line in Diff::new(&file.path, &file.hunks).lines() {
        if hunk.replace(line.hunk).is_some_and(|before| before != line.hunk) {
            rows += &row("", "⋯", "");
        }
        let (class, sign) = match line.side {
            Side::Both => ("", ' '),
            Side::Old => ("removed", '-'),
            Side::New => ("added", '+'),
        };
        rows += &row(class, &line.number.to_string(), &format!("{sign}{}", line.text));
    }
    format!("<div class=\"lines\">{rows}</div>")
}
