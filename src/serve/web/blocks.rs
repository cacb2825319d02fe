//! A block of the transcript as HTML. The page fills each `data-word` in the user's language.

use std::time::Duration;

use super::{prompts, send_file};
use crate::protocol::{CardBody, Level};
use crate::render::figure::Picture;
use crate::render::html::{body, escape, file_link, live_markdown};
use crate::render::{amount, output, text};
use crate::view::{Block, CallRow, Ending, Kind, RunSummary, Status, Transcript};

/// A call that took less does not say how long.
const WORTH_TIMING: Duration = Duration::from_secs(2);

/// The text of a block that is streaming is left out.
pub fn html(block: &Block, transcript: &Transcript, is_unfolded: bool) -> String {
    match &block.kind {
        Kind::Prompt { text, images } => {
            let speaker = "<h2 class=\"unseen\" data-word=\"you\"></h2>";
            let (words, attached) = prompts::split_attached(text);
            let files: String = attached.into_iter().map(|(path, name)| file(path, name, "")).collect();
            format!("<div class=\"prompt\">{speaker}<p>{}</p>{}{files}</div>", escape(words.trim()), pictures(images))
        }
        Kind::Reply { streaming: true, .. } => format!("<div class=\"reply\">{}</div>", prose("")),
        Kind::Reply { text, .. } => {
            let copy =
                format!("<button class=\"copy\" data-word=\"copy\" data-markdown=\"{}\"></button>", escape(text));
            format!("<div class=\"reply\">{}{copy}</div>", prose(text))
        }
        Kind::Thinking { text, streaming } => {
            let (state, word, text) = if *streaming { (" open", "thinking", "") } else { ("", "thought", &**text) };
            format!(
                "<details class=\"thinking\"{state}><summary data-word=\"{word}\"></summary>{}</details>",
                prose(text)
            )
        }
        Kind::Call(it) => call(&transcript.row(it), is_unfolded),
        Kind::Summary { title, text } => aside(title, &prose(text), ""),
        Kind::Custom { label, text, .. } => aside(label, &prose(text), " open"),
        Kind::File(file) if is_unfolded => {
            let notes = file.cut_note().into_iter().chain(file.encoding_note()).map(|note| span("note", &note));
            aside(&file.path, &(prose(&file.markdown()) + &notes.collect::<String>()), "")
        }
        Kind::File(file) => aside(&file.path, "", ""),
        Kind::Notice { level: Level::Info, text } => format!("<div class=\"notice\">{}</div>", prose(text)),
        Kind::Notice { level, text } => {
            let part =
                |(index, part)| if index % 2 == 1 { format!("<code>{}</code>", escape(part)) } else { escape(part) };
            let class = if *level == Level::Error { "error" } else { "warning" };
            format!("<p class=\"notice {class}\">{}</p>", text.split('`').enumerate().map(part).collect::<String>())
        }
        Kind::RunEnd(summary) => run_end(summary),
    }
}

fn prose(markdown: &str) -> String {
    format!("<div class=\"prose\">{}</div>", live_markdown(markdown))
}

/// The space before it keeps it apart from its neighbour when it is copied or read aloud.
fn span(class: &str, text: &str) -> String {
    if text.is_empty() {
        String::new()
    } else {
        format!(" <span class=\"{class}\">{}</span>", escape(&text::one_line(text)))
    }
}

fn aside(title: &str, inside: &str, attributes: &str) -> String {
    format!("<details class=\"aside\"{attributes}><summary>{}</summary>{inside}</details>", span("label", title))
}

fn file(path: &str, name: &str, note: &str) -> String {
    format!("<p class=\"sent\">{}{}</a>{}</p>", file_link(path), escape(name), span("note", note))
}

fn counts(changes: impl Iterator<Item = (usize, usize)>) -> String {
    let (added, removed) = changes.fold((0, 0), |sum, change| (sum.0 + change.0, sum.1 + change.1));
    format!(" <span class=\"counts\"><ins>+{added}</ins> <del>−{removed}</del></span>")
}

/// With their sizes, so that nothing moves when they arrive.
fn pictures(pictures: &[Picture]) -> String {
    let image = |(index, picture): (usize, &Picture)| {
        let (width, height) = picture.size().unwrap_or_default();
        format!("<img data-picture=\"{index}\" width=\"{width}\" height=\"{height}\">")
    };
    pictures.iter().enumerate().map(image).collect()
}

/// A body that does not show unasked is sent only once it is unfolded.
fn call(row: &CallRow, is_unfolded: bool) -> String {
    let card = &row.card;
    if let Some((path, name)) = send_file::sent(card) {
        return file(path, name, &card.note);
    }
    let (status, took) = match row.status {
        Status::Waiting => ("waiting", None),
        Status::Running { .. } => ("running", None),
        Status::Done { took } => ("done", took.filter(|took| *took >= WORTH_TIMING).map(amount::elapsed)),
        Status::Failed => ("failed", None),
        Status::Unfinished => ("stopped", None),
    };
    let note = match &card.body {
        CardBody::Changes { files } => {
            let words =
                card.note.split(' ').filter(|word| word.parse::<isize>().is_err() || !word.starts_with(['+', '-']));
            span("note", &words.collect::<Vec<_>>().join(" ")) + &counts(files.iter().map(|it| (it.added, it.removed)))
        }
        _ => span("note", &card.note),
    };
    let outcome = span("outcome", took.as_deref().filter(|_| card.outcome.is_empty()).unwrap_or(&card.outcome));
    let title = format!(
        "<summary><i class=\"mark\" role=\"img\" data-label=\"{status}\"></i>{}{}{note}{outcome}</summary>",
        span("label", &card.label),
        span("subject", &card.subject),
    );
    let is_open = row.is_users || body::is_short_diff(&card.body);
    let (attributes, inside) = match (is_open, is_unfolded) {
        (true, _) => (" open", inside(row, is_unfolded)),
        (_, true) => ("", inside(row, true)),
        _ => ("", String::new()),
    };
    let (evidence, pictures) = (if is_open { String::new() } else { evidence(row) }, pictures(&row.pictures));
    let child = card.session.as_ref().map_or("", |_| "<button data-subagent data-word=\"openTranscript\"></button>");
    format!(
        "<div class=\"call {status}\"><details{attributes}>{title}{inside}</details>{evidence}{pictures}{child}</div>"
    )
}

fn inside(row: &CallRow, offers_file: bool) -> String {
    let card = &row.card;
    // The title has one line; a script is shown whole here.
    let script = if card.subject.trim().contains('\n') { body::printed(&card.subject) } else { String::new() };
    let path = match &card.body {
        CardBody::Source { path, .. } => Some(path),
        CardBody::Changes { files } if files.len() == 1 => Some(&files[0].path),
        _ => None,
    };
    let link = |path: &String| format!("<footer>{}<span data-word=\"download\"></span></a></footer>", file_link(path));
    let file = path.filter(|_| offers_file).map(link).unwrap_or_default();
    format!("<div class=\"body\">{script}{}{file}</div>", body::whole(&card.body))
}

/// A running command's latest line, or the lines that name a failure.
fn evidence(row: &CallRow) -> String {
    let CardBody::Output { text } = &row.card.body else { return String::new() };
    let shown = match row.status {
        Status::Running { .. } => output::lines(text).next_back().unwrap_or_default().into_owned(),
        Status::Failed => {
            let lines: Vec<_> = output::lines(text).collect();
            row.failure(&lines).into_iter().map(|index| &*lines[index]).collect::<Vec<_>>().join("\n")
        }
        _ => String::new(),
    };
    body::printed(&shown)
}

fn run_end(summary: &RunSummary) -> String {
    let word = match summary.ending {
        Ending::Done => "done",
        Ending::Stopped => "stopped",
        Ending::Failed => "failed",
    };
    let took = summary.took.map(|took| format!("· {}", amount::elapsed(took.max(Duration::from_secs(1)))));
    let files = match summary.files.len() {
        0 => String::new(),
        count => format!(
            " <button data-changes><span data-word=\"{}\" data-value=\"{count}\"></span>{}</button>",
            if count == 1 { "oneFile" } else { "files" },
            counts(summary.files.iter().map(|file| (file.added, file.removed)))
        ),
    };
    format!(
        "<p class=\"run-end\"><span data-word=\"{word}\"></span>{}{files}</p>",
        span("took", &took.unwrap_or_default())
    )
}
