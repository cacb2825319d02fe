//! A tool call on the exported page: one row that opens to its output or diff.

use crate::protocol::ToolCard;
use crate::render::html::{body, escape};
use crate::render::text::one_line;

/// `attachments` is HTML that follows the body.
pub fn card(card: &ToolCard, failed: bool, attachments: &str, highlights: bool) -> String {
    let body = if highlights { body::whole(&card.body) } else { body::plain(&card.body) };
    let subject = card.subject.trim();
    // The row has one line; a script is shown whole inside.
    let whole_subject = if subject.contains('\n') { body::printed(subject) } else { String::new() };
    let span = |class: &str, text: &str| format!("<span class=\"{class}\">{}</span>", escape(&one_line(text)));
    let spans = [("label", &*card.label), ("subject", subject), ("note", &card.note), ("outcome", &card.outcome)];
    format!(
        "<details class=\"card{}\"{}><summary>{}</summary>{whole_subject}{body}{attachments}</details>\n",
        if failed { " failed" } else { "" },
        if failed || body::is_short_diff(&card.body) { " open" } else { "" },
        spans.into_iter().map(|(class, text)| span(class, text)).collect::<String>(),
    )
}
