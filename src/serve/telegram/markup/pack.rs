//! Fills messages from a tree. A cut falls between blocks if it can, then between lines, words and graphemes.

use unicode_segmentation::UnicodeSegmentation;

use super::tree::{Mark, Node};
use super::{LONGEST, Part, head, units};
use crate::render::html::escape;

/// Telegram takes 500.
const MOST_BLOCKS: usize = 450;
const BLOCK_TAGS: [&str; 9] = ["<p", "<h", "<li", "<ul", "<ol", "<blockquote", "<table", "<tr", "<tg-math-block"];

/// It stops at `most_parts`.
pub fn pack(nodes: &[Node], is_rich: bool, most_parts: usize) -> Vec<Part> {
    let mut packer = Packer { is_rich, most_parts, ..Packer::default() };
    nodes.iter().for_each(|node| packer.add(node));
    packer.cut();
    packer.parts.truncate(most_parts);
    packer.parts
}

/// `node` whole.
pub fn spelled(node: &Node) -> Mark {
    match node {
        Node::Text(text) => spell(text, false),
        Node::Verbatim(text) | Node::Diagram(text) => spell(text, true),
        Node::Atom(mark) => mark.clone(),
        Node::Group { open, close, children } => {
            let marks = children.iter().map(spelled).chain([close.clone()]);
            marks.fold(open.clone(), |all, next| Mark { html: all.html + &next.html, plain: all.plain + &next.plain })
        }
    }
}

fn spell(text: &str, is_verbatim: bool) -> Mark {
    let html = escape(text);
    Mark { html: if is_verbatim { html } else { html.replace('\n', "<br>") }, plain: text.into() }
}

#[derive(Clone, Copy, Default)]
struct Size {
    units: usize,
    blocks: usize,
}

impl Size {
    fn with(self, mark: &Mark) -> Self {
        let blocks: usize = BLOCK_TAGS.iter().map(|tag| mark.html.matches(tag).count()).sum();
        Self { units: self.units + units(&mark.plain), blocks: self.blocks + blocks }
    }

    fn fits(self) -> bool {
        self.units <= LONGEST && self.blocks <= MOST_BLOCKS
    }
}

#[derive(Default)]
struct Packer<'a> {
    is_rich: bool,
    most_parts: usize,
    parts: Vec<Part>,
    part: Mark,
    size: Size,
    /// The groups that we are in. Only the first `opened` have been written to this part, so that none is left empty.
    groups: Vec<(&'a Mark, &'a Mark)>,
    opened: usize,
}

impl<'a> Packer<'a> {
    fn add(&mut self, node: &'a Node) {
        match node {
            _ if self.parts.len() >= self.most_parts => {}
            Node::Text(text) => self.add_text(text, false),
            Node::Verbatim(text) => self.add_text(text, true),
            Node::Atom(mark) => {
                self.make_room(mark);
                self.write(mark);
            }
            Node::Diagram(source) => {
                self.cut();
                self.parts.push(Part::Diagram(source.clone()));
            }
            Node::Group { open, close, children } => {
                self.make_room(&spelled(node));
                self.groups.push((open, close));
                children.iter().for_each(|child| self.add(child));
                self.close_to(self.groups.len() - 1);
                self.groups.pop();
            }
        }
    }

    /// The size of a part that holds `start`, of which `opened` groups are open, once all are opened and closed.
    fn closed(&self, start: Size, opened: usize) -> Size {
        let openings = self.groups[opened..].iter().map(|(open, _)| *open);
        openings.chain(self.groups.iter().map(|(_, close)| *close)).fold(start, Size::with)
    }

    /// Starts a new part if `mark` would be whole there and not here, or if this one is all but full.
    fn make_room(&mut self, mark: &Mark) {
        let here = self.closed(self.size, self.opened);
        let is_full = here.blocks > MOST_BLOCKS || here.units > LONGEST * 7 / 8;
        if !here.with(mark).fits() && (is_full || self.closed(Size::default(), 0).with(mark).fits()) {
            self.cut();
        }
    }

    fn add_text(&mut self, mut text: &str, is_verbatim: bool) {
        while !text.is_empty() {
            let here = self.closed(self.size, self.opened);
            let fitting = head(text, if here.fits() { LONGEST - here.units } else { 0 });
            if fitting.len() == text.len() {
                return self.write(&spell(text, is_verbatim));
            }
            let space = || fitting.rfind(' ').filter(|_| !is_verbatim || self.opened == 0);
            let (end, next) = match fitting.rfind('\n').or_else(space) {
                Some(at) => (at, at + 1),
                None if self.size.units > 0 => (0, 0),
                None => {
                    let starts = text.grapheme_indices(true).map(|(at, _)| at).take_while(|at| *at <= fitting.len());
                    let end =
                        starts.last().filter(|at| *at > 0).unwrap_or(text.ceil_char_boundary(fitting.len().max(1)));
                    (end, end)
                }
            };
            if end > 0 {
                self.write(&spell(&text[..end], is_verbatim));
            }
            text = &text[next..];
            self.cut();
        }
    }

    fn write(&mut self, mark: &Mark) {
        while let Some(&(open, _)) = self.groups.get(self.opened) {
            self.opened += 1;
            self.append(open);
        }
        self.append(mark);
    }

    fn append(&mut self, mark: &Mark) {
        self.size = self.size.with(mark);
        self.part.html += &mark.html;
        self.part.plain += &mark.plain;
    }

    fn close_to(&mut self, depth: usize) {
        while self.opened > depth {
            self.opened -= 1;
            self.append(self.groups[self.opened].1);
        }
    }

    fn cut(&mut self) {
        self.close_to(0);
        self.size = Size::default();
        let Mark { html, plain } = std::mem::take(&mut self.part);
        if !plain.trim().is_empty() {
            let plain = plain.trim_start_matches('\n').trim_end().to_owned();
            self.parts.push(Part::Text { html: Some(html).filter(|_| self.is_rich), plain });
        }
    }
}
