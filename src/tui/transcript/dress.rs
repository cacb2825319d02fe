//! How each kind of block looks, as a document.

use std::sync::Arc;
use std::time::Instant;

use ratatui::style::Style;

use super::call;
use crate::config::Mermaid;
use crate::features::markdown_viewer::Viewed;
use crate::protocol::{FileChange, Level};
use crate::render::diff::{Diff, Part};
use crate::render::figure::Picture;
use crate::render::markdown::{Look, Markdown, showable};
use crate::render::{Cut, Document, Margin, Passage, Shape, Styled, Theme, Title, amount, diff, text};
use crate::tools::bash::jobs;
use crate::tui::graphics::Graphics;
use crate::tui::surfaces::Drawings;
use crate::tui::{Action, Context, widgets};
use crate::view::{Kind, RunSummary, Transcript};

/// How much of a long prompt or error shows until it is opened.
const FOLDED_LINES: usize = 10;
const FOLDED_BYTES: usize = 2000;
const FOLDED_FILES: usize = 8;
/// The same for a plan, or a message from a feature.
pub const MARKDOWN_LINES: usize = 20;
/// How much of the thinking is looked at for its one row.
const EXCERPT_BYTES: usize = 400;

/// What the theme, the keymap and the settings say of the look.
pub struct Dress {
    pub theme: Theme,
    look: Look,
    expand_key: String,
    hides_thinking: bool,
    pub graphics: Graphics,
    pub drawings: Drawings,
    pub mermaid: Mermaid,
}

pub enum Body {
    Fixed(Document),
    /// Markdown that can grow, and how much of the block's text it has had.
    Growing(Box<Markdown>, usize),
}

impl Body {
    pub fn document(&mut self) -> &mut Document {
        match self {
            Self::Fixed(document) => document,
            Self::Growing(markdown, _) => &mut markdown.document,
        }
    }

    /// Catches up with a streaming text, and gives the first passage that changed.
    pub fn grow(&mut self, kind: &Kind) -> Option<usize> {
        let (Self::Growing(markdown, had), Kind::Reply { text, streaming } | Kind::Thinking { text, streaming }) =
            (self, kind)
        else {
            return None;
        };
        let new = if *streaming { showable(text) } else { text }.get(*had..).filter(|new| !new.is_empty())?;
        if *streaming && markdown.pace.is_resting(Instant::now()) {
            return None;
        }
        *had += new.len();
        Some(markdown.push(new))
    }
}

impl Dress {
    pub fn new(cx: &Context) -> Self {
        let (settings, env) = (&cx.config.settings, &cx.config.env);
        let terminals = ["KITTY_WINDOW_ID", "GHOSTTY_BIN_DIR", "WEZTERM_PANE", "ITERM_SESSION_ID", "VTE_VERSION"];
        let is_known = env.get("TMUX").is_none() && terminals.iter().any(|name| env.get(name).is_some());
        let has_links = settings.terminal.hyperlinks.0.or(env.forced("PI_HYPERLINKS"));
        let show_urls = settings.markdown.show_link_urls || !has_links.unwrap_or(is_known);
        cx.graphics.configure(cx);
        Self {
            graphics: cx.graphics.clone(),
            drawings: cx.drawings.clone(),
            mermaid: settings.markdown.mermaid,
            theme: Theme::clone(&cx.theme),
            look: Look {
                code_indent: settings.markdown.code_block_indent.replace('\n', ""),
                show_urls,
                ..Look::new(&cx.theme)
            },
            expand_key: cx.keymap.hint(Action::ExpandTools),
            hides_thinking: settings.hide_thinking_block,
        }
    }

    pub fn body(&self, kind: &Kind, open: bool, transcript: &Transcript) -> Body {
        let mut document = Document::default();
        let gutter = Margin::gutter(&self.theme);
        match kind {
            Kind::Prompt { text, images } => self.prompt(text, images, open, &mut document),
            Kind::Reply { .. } => return self.growing(document, self.look.clone(), kind),
            Kind::Thinking { text, streaming } => {
                document.push(self.thinking(text, *streaming, open));
                if open {
                    let look = Look { margin: gutter, base: self.theme.style("thinking"), ..self.look.clone() };
                    return self.growing(document, look, kind);
                }
            }
            Kind::Call(call) => call::dress(&transcript.row(call), open, self, &mut document),
            Kind::Summary { title, text } => self.aside(title, text, open, &mut document),
            Kind::Custom { label, text, .. } if label == jobs::TOOL_NAME => {
                let (headline, rest) = text.split_once('\n').unwrap_or((text, ""));
                self.aside(headline, rest, open, &mut document);
            }
            Kind::Custom { label, text, .. } => {
                document.push(self.heading(label, Title::default()));
                self.markdown_start(&mut document, text, if open { usize::MAX } else { MARKDOWN_LINES });
            }
            Kind::File(file) => document = self.file(file, open),
            Kind::Notice { level: Level::Info, text } => {
                let has_own_marker = ["- ", "#", "```"].iter().any(|start| text.starts_with(start));
                let margin =
                    if has_own_marker { Margin::default() } else { Margin::hanging(self.styled("· ", "accent")) };
                self.report(&mut document, margin, text);
            }
            Kind::Notice { level, text } => {
                let marker =
                    if *level == Level::Error { self.styled("✗ ", "error") } else { self.styled("! ", "warning") };
                self.plain(text, Margin::hanging(marker), "text", open, &mut document);
                document.passages.iter_mut().for_each(|passage| self.style_backticks(&mut passage.text));
            }
            Kind::RunEnd(summary) => self.run_end(summary, open, &mut document),
        }
        Body::Fixed(document)
    }

    pub fn styled(&self, text: &str, scope: &str) -> Styled {
        Styled::new(text, self.theme.style(scope))
    }

    /// `… 16 more lines · ctrl+o`, which a click opens and a copy leaves out.
    pub fn more(&self, what: &str, margin: Margin) -> Passage {
        let note = self.styled(&widgets::more(what, &self.expand_key), "hint");
        Passage::new(margin, Styled::default(), Shape::Title(Title { note, ..Title::default() }.into()))
    }

    /// ` +9 -3`, from the lines that each file gained and lost.
    pub fn counts(&self, files: &[FileChange]) -> Styled {
        diff::counts(files).map(|(count, scope)| (format!(" {count}"), self.theme.style(scope))).collect()
    }

    /// A prompt in one row, to stand above its turn.
    pub fn pinned(&self, prompt: &str) -> Document {
        let text = Styled::plain(&text::one_line(&prompt[..prompt.floor_char_boundary(FOLDED_BYTES)]));
        let mut document = Document::default();
        document.push(
            Passage::new(self.prompt_margin(), text, Shape::Title(Box::default())).on(self.theme.style("prompt")),
        );
        document
    }

    fn growing(&self, document: Document, look: Look, kind: &Kind) -> Body {
        let mut body = Body::Growing(Markdown::after(document, look).into(), 0);
        body.grow(kind);
        body
    }

    fn markdown(&self, document: &mut Document, margin: Margin, text: &str) {
        document.push_markdown(text, Look { margin, ..self.look.clone() });
    }

    /// The first `most` lines of Markdown that have text, behind the gutter.
    pub fn markdown_start(&self, document: &mut Document, markdown: &str, most: usize) {
        let has_text = |line: &str| !line.trim().is_empty() && !line.trim_start().starts_with("```");
        let lines = Vec::from_iter(markdown.split_inclusive('\n'));
        let mut hidden = (0..lines.len()).filter(|at| has_text(lines[*at])).skip(most).peekable();
        let end = hidden.peek().copied().unwrap_or(lines.len());
        self.markdown(document, Margin::gutter(&self.theme), &lines[..end].concat());
        if end < lines.len() {
            document.push(self.more(&amount::count(hidden.count(), "more line"), Margin::gutter(&self.theme)));
        }
    }

    /// A command's answer. The changes to files in it look like those of an edit.
    fn report(&self, document: &mut Document, mut margin: Margin, markdown: &str) {
        for part in diff::parts(markdown) {
            match part {
                Part::Markdown(text) => {
                    if !document.passages.is_empty() {
                        document.push(Passage::new(Margin::default(), Styled::default(), Shape::Gap));
                    }
                    self.markdown(document, margin.clone(), text);
                    margin = margin.continued();
                }
                Part::Hunks { name, hunks } => Diff::new(&name, &hunks).push_all(document, &self.theme),
            }
        }
    }

    /// One row, which opens to `markdown`.
    fn aside(&self, title: &str, markdown: &str, open: bool, document: &mut Document) {
        let outcome = self.styled(if open || markdown.is_empty() { "" } else { &self.expand_key }, "hint");
        let cut = if open { Cut::Never } else { Cut::End };
        document.push(self.heading(title, Title { outcome, cut, ..Title::default() }));
        if open {
            self.markdown(document, Margin::gutter(&self.theme), markdown);
        }
    }

    fn heading(&self, text: &str, title: Title) -> Passage {
        let margin = Margin::hanging(self.styled("◆ ", "accent"));
        Passage::new(margin, self.styled(text, "label"), Shape::Title(title.into()))
    }

    fn file(&self, file: &Viewed, open: bool) -> Document {
        let (mut document, gutter) = (Document::default(), Margin::gutter(&self.theme));
        let mut label = self.styled("◆ ", "accent");
        label.push("Preview: ", self.theme.style("tool.label"));
        let state = match &*file.action {
            "read" => " (as read)",
            "write" => " (as written)",
            _ => " (as edited)",
        };
        let note = self.styled(state, "tool.note");
        let outcome = self.styled(if open { "" } else { &self.expand_key }, "hint");
        let title = Shape::Title(Title { note, outcome, cut: Cut::Start }.into());
        document.push(Passage::new(Margin::hanging(label), self.styled(&file.path, "text"), title));
        if open {
            self.markdown(&mut document, gutter.clone(), &file.markdown());
            if let Some(note) = file.cut_note() {
                document.push(Passage::new(
                    gutter,
                    self.styled(&format!("… {note} /mdview shows more."), "hint"),
                    Shape::Prose,
                ));
            }
        }
        document
    }

    fn prompt_margin(&self) -> Margin {
        Margin { copied: "> ".into(), ..Margin::hanging(self.styled("> ", "prompt.marker")) }
    }

    fn prompt(&self, text: &str, images: &[Picture], open: bool, document: &mut Document) {
        let margin = Margin { copied: String::new(), ..self.prompt_margin() };
        let attached =
            if images.is_empty() { String::new() } else { format!("\n[{}]", amount::count(images.len(), "image")) };
        self.plain(&format!("{}{attached}", text.trim_end()), margin.clone(), "prompt", open, document);
        document.push_pictures(images, &margin.continued(), self.theme.style("prompt"));
        let style = |word: &str| {
            if word.len() > 2 && word.starts_with('@') { self.theme.style("prompt.path") } else { Style::new() }
        };
        for passage in document.passages.iter_mut().filter(|passage| passage.text.text().contains('@')) {
            passage.text = passage.text.text().split_inclusive(' ').map(|word| (word, style(word))).collect();
        }
    }

    /// Text that is not Markdown. Only its start shows until it is opened.
    fn plain(&self, text: &str, margin: Margin, scope: &str, open: bool, document: &mut Document) {
        let text = text.trim_start_matches(['\n', '\r']).trim_end();
        let last_line = text.match_indices('\n').nth(FOLDED_LINES - 1).map_or(text.len(), |(end, _)| end);
        let (shown, hidden) =
            text.split_at(if open { text.len() } else { text.floor_char_boundary(last_line.min(FOLDED_BYTES)) });
        let (rest, base) = (Arc::new(margin.continued()), self.theme.style(scope));
        let mut margin = Arc::new(margin);
        for line in shown.split('\n') {
            let margin = std::mem::replace(&mut margin, rest.clone());
            document.push(Passage::new(margin, Styled::plain(line), Shape::Prose).on(base));
        }
        if !hidden.is_empty() {
            let what = amount::count(hidden.matches('\n').count().max(1), "more line");
            document.push(self.more(&what, margin.continued()).on(base));
        }
    }

    /// The only markup in a warning or an error, since the rest would eat the underscores and stars of paths.
    fn style_backticks(&self, line: &mut Styled) {
        let parts: Vec<&str> = line.text().split('`').collect();
        if parts.len() % 2 == 1 {
            *line =
                parts.into_iter().zip([Style::new(), self.theme.style("markdown.code")].into_iter().cycle()).collect();
        }
    }

    /// Folded, it shows the latest words while they come, and then the first.
    fn thinking(&self, text: &str, streaming: bool, open: bool) -> Passage {
        let text = text.trim();
        let (excerpt, cut) = match streaming {
            _ if open || self.hides_thinking => (None, Cut::End),
            true => {
                (text[text.ceil_char_boundary(text.len().saturating_sub(EXCERPT_BYTES))..].lines().last(), Cut::Start)
            }
            false => (text[..text.floor_char_boundary(EXCERPT_BYTES)].lines().next(), Cut::End),
        };
        let name = self.drawings.thinking_label().filter(|_| self.hides_thinking && !open);
        let label =
            &format!("∴ {}{}", name.as_deref().unwrap_or("Thinking"), if excerpt.is_some() { ": " } else { "" });
        let excerpt = Styled::plain(excerpt.unwrap_or_default().trim_matches(['*', '#', ' ']));
        let shape = Shape::Title(Title { cut, ..Title::default() }.into());
        Passage::new(Margin::hanging(self.styled(label, "thinking")), excerpt, shape).on(self.theme.style("thinking"))
    }

    fn run_end(&self, summary: &RunSummary, open: bool, document: &mut Document) {
        let files = &summary.files;
        let mut headline = self.styled(&summary.headline(), if files.is_empty() { "muted" } else { "text" });
        if !files.is_empty() {
            headline.push(" · ", self.theme.style("muted"));
            let what =
                if let [only] = &files[..] { text::one_line(&only.path) } else { amount::count(files.len(), "file") };
            headline.push(&what, self.theme.style("text"));
            headline.append(&self.counts(files));
        }
        if summary.has_diff {
            headline.push(" · /diff", self.theme.style("muted"));
        }
        document.push(Passage::new(Margin::default(), headline, Shape::Prose));
        if files.len() == 1 {
            return;
        }
        let shown = if open { files.len() } else { files.len().min(FOLDED_FILES) };
        for file in &files[..shown] {
            let title = Title { note: self.counts(std::slice::from_ref(file)), cut: Cut::Start, ..Title::default() };
            document.push(Passage::new(
                Margin::gutter(&self.theme),
                self.styled(&file.path, "text"),
                Shape::Title(title.into()),
            ));
        }
        if shown < files.len() {
            document.push(self.more(&amount::count(files.len() - shown, "more file"), Margin::gutter(&self.theme)));
        }
    }
}

/// Whether `passage` is one that [`Dress::more`] made.
pub fn is_more(passage: &Passage) -> bool {
    matches!(&passage.shape, Shape::Title(title) if title.note.text().starts_with('…'))
}
