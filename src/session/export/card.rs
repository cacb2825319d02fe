//! A tool call on the exported page: one row that opens to its output or diff.

use crate::protocol::{CardBody, FileChange, ToolCard};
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
    let (mut old, mut new) = (0, 0);
    for (position, line) in file.hunks.lines().enumerate() {
        let (class, number) = match line.chars().next() {
            Some('@') => {
                let start = |sign: char| line.split(sign).nth(1)?.split([',', ' ']).next()?.parse::<usize>().ok();
                (old, new) = (start('-').unwrap_or(1), start('+').unwrap_or(1));
                rows += &if position > 0 { row("gap", "⋯", "") } else { String::new() };
                continue;
            }
            Some('\\') => continue,
            Some('+') => ("added", new),
            Some('-') => ("removed", old),
            _ => ("", new),
        };
        old = old.saturating_add(usize::from(class != "added"));
        new = new.saturating_add(usize::from(class != "removed"));
        rows += &row(class, &number.to_string(), line);
    }
    format!("<div class=\"lines\">{rows}</div>")
}
