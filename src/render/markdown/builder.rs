//! Turns the parser's events into passages, and notes where parsing could start again.

use std::ops::Range;
use std::sync::Arc;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Tag, TagEnd};
use ratatui::style::Style;

use super::{Checkpoint, Inside, Look, is_line_break, language};
use crate::render::table::Columns;
use crate::render::{Document, Margin, Passage, Shape, Styled, link};

const BULLETS: [&str; 2] = ["• ", "◦ "];
/// Deeper quotes and lists are not indented further.
const DEEPEST: usize = 16;

pub(super) struct Builder<'a> {
    document: &'a mut Document,
    look: &'a Look,
    source: &'a str,
    /// What the checkpoint left open, until the event that opens it again.
    resumed: Inside,
    /// Where the tail starts in the source.
    start: usize,
    /// The last offset with two whole lines after it, which is enough to know what begins there.
    safe: Option<usize>,
    checkpoint: Option<Checkpoint>,

    /// The look's margin, then one for each quote and list item that is open.
    margins: Vec<Margin>,
    /// Whether the innermost container has nothing in it yet.
    fresh: bool,
    lists: Vec<List>,
    styles: Vec<Style>,
    links: Vec<Link>,
    line: Option<Styled>,
    fence: Option<Fence>,
    table: Option<Table>,
}

struct List {
    next_number: Option<u64>,
    has_items: bool,
}

struct Link {
    url: String,
    target: Option<Arc<str>>,
    label: String,
}

struct Fence {
    listing: usize,
    code: String,
    /// The opening line of a fence at the top level, and where the code that is being read starts.
    resumable: Option<(Range<usize>, usize)>,
}

struct Table {
    /// The header and the line under it.
    opening: Range<usize>,
    /// Whether the header is being read only to open the table again.
    replaying: bool,
    cells: usize,
}

impl<'a> Builder<'a> {
    pub fn new(document: &'a mut Document, look: &'a Look, source: &'a str, from: &Checkpoint) -> Self {
        let mut line_ends = memchr::memrchr_iter(b'\n', &source.as_bytes()[from.offset..]);
        let margin = if from.offset == 0 { look.margin.clone() } else { look.margin.continued() };
        Self {
            document,
            look,
            source,
            resumed: from.inside.clone(),
            start: from.offset,
            safe: line_ends.nth(2).map(|end| from.offset + end + 1),
            checkpoint: None,
            margins: vec![margin],
            fresh: true,
            lists: Vec::new(),
            styles: Vec::new(),
            links: Vec::new(),
            line: None,
            fence: None,
            table: None,
        }
    }

    pub fn finish(self) -> Option<Checkpoint> {
        self.checkpoint
    }

    /// `at` is where the event starts in the source.
    pub fn take(&mut self, event: Event, at: usize) {
        match event {
            Event::Start(tag) => self.open(tag, at),
            Event::End(tag) => self.close(tag),
            Event::Text(text) => match &mut self.fence {
                Some(fence) => fence.code.push_str(&text),
                None => self.write(&text, at),
            },
            Event::Code(text) => {
                self.enter("markdown.code", at);
                self.write(&text, at);
                self.styles.pop();
            }
            Event::InlineHtml(tag) if is_line_break(&tag) => self.write("\n", at),
            Event::Html(text) | Event::InlineHtml(text) => self.write(&text, at),
            Event::SoftBreak | Event::HardBreak => self.write("\n", at),
            Event::Rule => {
                self.begin_block(at);
                self.emit(Styled::plain("---"), Shape::Rule);
            }
            Event::TaskListMarker(done) => self.tick(done),
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {}
        }
    }

    fn open(&mut self, tag: Tag, at: usize) {
        match tag {
            Tag::Paragraph | Tag::HtmlBlock => self.begin_text(at),
            Tag::Heading { level, .. } => {
                self.begin_text(at);
                self.enter(&format!("markdown.heading.{}", level as usize), at);
            }
            Tag::BlockQuote(_) => {
                self.begin_block(at);
                self.nest(Margin::bar("▎ ", self.look.theme.style("gutter")));
                self.styles.push(self.style().patch(self.look.theme.style("markdown.quote")));
            }
            Tag::List(first_number) => {
                self.flush();
                let next_number = match std::mem::take(&mut self.resumed) {
                    Inside::List { next_number } => next_number,
                    _ => first_number,
                };
                self.lists.push(List { next_number, has_items: false });
            }
            Tag::Item => self.open_item(at),
            Tag::CodeBlock(kind) => self.open_fence(&kind, at),
            Tag::Table(alignments) => {
                let (opening, replaying) = match std::mem::take(&mut self.resumed) {
                    Inside::Table(opening, _) => (opening, true),
                    _ => {
                        self.begin_block(at);
                        self.document.tables.push(Columns::new(alignments, self.document.passages.len()));
                        (self.line_start(at)..self.next_line(self.next_line(self.line_start(at))), false)
                    }
                };
                self.table = Some(Table { opening, replaying, cells: 0 });
            }
            Tag::TableHead => {
                self.line = Some(Styled::default());
                self.enter("markdown.strong", at);
            }
            Tag::TableRow => {
                if let (Some(table), Some(columns)) = (&self.table, self.document.tables.last()) {
                    self.mark(self.line_start(at), Inside::Table(table.opening.clone(), columns.clone()));
                }
                self.line = Some(Styled::default());
            }
            Tag::TableCell => {
                if let (Some(table), Some(line)) = (&mut self.table, &mut self.line) {
                    line.push(if table.cells > 0 { "\t" } else { "" }, Style::new());
                    table.cells += 1;
                }
            }
            Tag::Emphasis => self.enter("markdown.emphasis", at),
            Tag::Strong => self.enter("markdown.strong", at),
            Tag::Strikethrough => self.enter("markdown.struck", at),
            Tag::Link { link_type, dest_url, .. } => self.open_link(link_type, &dest_url, at),
            Tag::Image { link_type, dest_url, .. } => {
                self.write("Image: ", at);
                self.open_link(link_type, &dest_url, at);
            }
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Paragraph | TagEnd::HtmlBlock => self.flush(),
            TagEnd::Heading(_) => {
                let before = self.document.passages.len();
                self.flush();
                self.document.passages.iter_mut().skip(before).for_each(|passage| passage.is_heading = true);
                self.styles.pop();
            }
            TagEnd::BlockQuote(_) => {
                self.unnest();
                self.styles.pop();
            }
            TagEnd::List(_) => _ = self.lists.pop(),
            TagEnd::Item => self.unnest(),
            TagEnd::CodeBlock => self.close_fence(),
            TagEnd::Table => self.table = None,
            TagEnd::TableHead => {
                self.styles.pop();
                self.close_row();
            }
            TagEnd::TableRow => self.close_row(),
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough => _ = self.styles.pop(),
            TagEnd::Link | TagEnd::Image => self.close_link(),
            _ => {}
        }
    }

    fn line_start(&self, at: usize) -> usize {
        // The parser sometimes counts the white space before a block as part of it.
        let bytes = self.source.as_bytes();
        let at = at + bytes[at..].iter().take_while(|byte| b" \t\n".contains(byte)).count();
        memchr::memrchr(b'\n', &bytes[..at]).map_or(0, |end| end + 1)
    }

    fn next_line(&self, at: usize) -> usize {
        self.source[at..].find('\n').map_or(self.source.len(), |end| at + end + 1)
    }

    fn mark(&mut self, offset: usize, inside: Inside) {
        let is_top = self.margins.len() == 1;
        if is_top && offset > self.start && self.safe.is_some_and(|safe| offset <= safe) && self.has_begun() {
            self.checkpoint = Some(Checkpoint::new(offset, self.document, inside));
        }
    }

    /// Whether the look's margin has shown its first row, as parsing from a checkpoint takes for granted.
    fn has_begun(&self) -> bool {
        self.margins[0].first == self.margins[0].rest
    }

    /// Blocks at the top level always stand apart. Nested ones and list items do if they did in the source.
    fn separate(&mut self, at: usize, always: bool) {
        self.flush();
        if std::mem::replace(&mut self.fresh, false) {
            return;
        }
        let is_blank = |line: &str| line.trim_matches([' ', '\t', '>']).is_empty();
        let apart = always || self.source[..self.line_start(at)].lines().next_back().is_some_and(is_blank);
        if apart && self.document.passages.last().is_some_and(|last| last.shape != Shape::Gap) {
            let margin = self.margin().continued();
            self.document.push(Passage::new(margin, Styled::default(), Shape::Gap));
        }
    }

    fn begin_block(&mut self, at: usize) {
        self.separate(at, self.margins.len() == 1);
        if self.margins.len() == 1 {
            self.mark(self.line_start(at), Inside::Nothing);
        }
    }

    fn begin_text(&mut self, at: usize) {
        self.begin_block(at);
        self.line = Some(Styled::default());
    }

    fn nest(&mut self, margin: Margin) {
        self.margins.push(margin);
        self.fresh = true;
    }

    fn unnest(&mut self) {
        self.flush();
        if self.margins.last().is_some_and(|margin| self.fresh || margin.first != margin.rest) {
            self.emit(Styled::default(), Shape::Prose);
        }
        self.margins.pop();
        self.fresh = false;
    }

    fn open_item(&mut self, at: usize) {
        let depth = self.lists.len().saturating_sub(1);
        let Some(list) = self.lists.last_mut() else { return };
        let (number, is_first) = (list.next_number, !list.has_items);
        *list = List { next_number: number.map(|number| number + 1), has_items: true };
        self.separate(at, is_first && self.margins.len() == 1);
        if self.margins.len() == 1 {
            self.mark(self.line_start(at), Inside::List { next_number: number });
        }
        let written = number.map(|number| format!("{number}. "));
        let marker = written.as_deref().unwrap_or(BULLETS[depth % BULLETS.len()]);
        let margin = Margin::hanging(Styled::new(marker, self.look.theme.style("markdown.bullet")));
        self.nest(Margin { copied: written.unwrap_or_else(|| "- ".into()), ..margin });
    }

    fn tick(&mut self, done: bool) {
        let (mark, scope, copied) =
            if done { ("✓ ", "success", "[x] ") } else { ("☐ ", "markdown.bullet", "[ ] ") };
        let is_numbered = self.lists.last().is_some_and(|list| list.next_number.is_some());
        if let Some(margin) = self.margins.last_mut() {
            let mut first = if is_numbered { margin.first.clone() } else { Styled::default() };
            first.push(mark, self.look.theme.style(scope));
            *margin = Margin { copied: format!("{}{copied}", margin.copied), ..Margin::hanging(first) };
        }
    }

    fn open_fence(&mut self, kind: &CodeBlockKind, at: usize) {
        let (listing, resumable) = match (std::mem::take(&mut self.resumed), kind) {
            (Inside::Fence(opening), _) => (self.document.listings.len() - 1, Some((opening, self.start))),
            (_, CodeBlockKind::Fenced(info)) => {
                self.begin_block(at);
                let opening = self.line_start(at)..self.next_line(self.line_start(at));
                (self.document.start_listing(language(info)), Some((opening.clone(), opening.end)))
            }
            (_, CodeBlockKind::Indented) => {
                self.begin_block(at);
                (self.document.start_listing(""), None)
            }
        };
        self.fresh = false;
        self.fence =
            Some(Fence { listing, code: String::new(), resumable: resumable.filter(|_| self.margins.len() == 1) });
    }

    fn close_fence(&mut self) {
        let Some(Fence { listing, code, mut resumable }) = self.fence.take() else { return };
        let mut indent = Margin::hanging(Styled::plain(&self.look.code_indent));
        if let Some(before) = indent.rest.text().strip_suffix("  ") {
            indent.rest = Styled::new(&format!("{before}↪ "), self.look.theme.style("gutter"));
        }
        let mut margin = Arc::default();
        for (number, line) in code.lines().enumerate() {
            if let Some((opening, offset)) = &mut resumable {
                self.mark(*offset, Inside::Fence(opening.clone()));
                *offset = self.next_line(*offset);
            }
            // Only the first line can carry a list's marker, so the others share a margin.
            if number < 2 {
                margin = Arc::new(Margin { copied: String::new(), ..self.take_margin().around(&indent) });
            }
            let passage = Passage::new(margin.clone(), Styled::plain(line), Shape::Code);
            self.document.push_listed(listing, passage.on(self.look.theme.style("syntax")));
        }
    }

    fn close_row(&mut self) {
        let (Some(table), Some(line)) = (&mut self.table, self.line.take()) else { return };
        table.cells = 0;
        self.fresh = false;
        if let (false, Some(columns)) = (std::mem::take(&mut table.replaying), self.document.tables.last_mut()) {
            let row = columns.length;
            columns.add(line.text());
            self.emit(line, Shape::Cells { table: self.document.tables.len() - 1, row });
        }
    }

    fn open_link(&mut self, kind: LinkType, url: &str, at: usize) {
        let target = link::target(&if kind == LinkType::Email { format!("mailto:{url}") } else { url.to_owned() });
        self.enter("markdown.link", at);
        self.links.push(Link { url: url.to_owned(), target, label: String::new() });
    }

    fn close_link(&mut self) {
        self.styles.pop();
        let Some(Link { url, target, label }) = self.links.pop() else { return };
        // Text that looks like another address must not hide where it leads.
        let is_needed = self.look.show_urls || target.is_none() || label.is_empty() || label.contains("://");
        let is_told = url == label || url.is_empty() || url.starts_with('#') || url.starts_with("data:");
        let (style, base) = (self.look.theme.style("markdown.url"), self.style());
        if let Some(line) = self.line.as_mut().filter(|_| is_needed && !is_told) {
            line.push(if label.is_empty() { "(" } else { " (" }, base);
            line.push_linked(&url.replace(['\t', '\n'], " "), style, target);
            line.push(")", base);
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn enter(&mut self, scope: &str, at: usize) {
        self.write("", at);
        self.styles.push(self.style().patch(self.look.theme.style(scope)));
    }

    fn write(&mut self, text: &str, at: usize) {
        // The items of a tight list hold text without a paragraph around it.
        if self.line.is_none() {
            self.begin_text(at);
        }
        let (style, target) = (self.style(), self.links.last().and_then(|link| link.target.clone()));
        if let Some(link) = self.links.last_mut() {
            link.label.push_str(text);
        }
        if self.table.is_some() {
            return self.line.get_or_insert_default().push_linked(&text.replace('\t', " "), style, target);
        }
        for (number, part) in text.split('\n').enumerate() {
            if number > 0 {
                let line = self.line.take().unwrap_or_default();
                self.emit(line, Shape::Prose);
            }
            self.line.get_or_insert_default().push_linked(part, style, target.clone());
        }
    }

    fn flush(&mut self) {
        if let Some(line) = self.line.take().filter(|line| !line.text().is_empty()) {
            self.emit(line, Shape::Prose);
        }
    }

    fn margin(&self) -> Margin {
        self.margins.iter().take(DEEPEST).fold(Margin::default(), Margin::around)
    }

    /// The margin for the next passage. It uses up the markers that have not been shown yet.
    fn take_margin(&mut self) -> Margin {
        let whole = self.margin();
        self.margins
            .iter_mut()
            .filter(|margin| margin.first != margin.rest)
            .for_each(|margin| *margin = margin.continued());
        whole
    }

    fn emit(&mut self, text: Styled, shape: Shape) {
        let passage = Passage::new(self.take_margin(), text, shape);
        self.document.push(passage.on(self.look.base));
    }
}
