//! Markdown as a tree in which every node has two spellings: Telegram's rich HTML, and plain text.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, OffsetIter, Options, Parser, Tag};
use regex::{Captures, Regex};

use super::units;
use crate::render::html::escape;
use crate::render::markdown::{EXTENSIONS, is_line_break, language};
use crate::render::{link, text};

/// Telegram takes 16 levels, and a table or a block of code adds up to three at once.
const DEEPEST: usize = 12;
const MOST_COLUMNS: usize = 20;
/// What is repeated in every part, such as a table's head or a link's address, must leave room for the rest.
const LONGEST_REPEATED: usize = 1000;

#[derive(Clone, Debug, Default)]
pub struct Mark {
    pub html: String,
    pub plain: String,
}

impl Mark {
    fn new(html: impl Into<String>, plain: impl Into<String>) -> Self {
        Self { html: html.into(), plain: plain.into() }
    }
}

#[derive(Debug)]
pub enum Node {
    Text(String),
    /// Text whose line ends need no tag.
    Verbatim(String),
    Atom(Mark),
    /// Is closed at the end of a part, and opened again in the next.
    Group {
        open: Mark,
        close: Mark,
        children: Vec<Node>,
    },
    Diagram(String),
}

pub fn parse(source: &str, draws: bool) -> Vec<Node> {
    let source = with_dollars(&text::inert(source));
    let events = Parser::new_ext(&source, EXTENSIONS | Options::ENABLE_MATH).into_offset_iter();
    Reader { source: &source, events, draws }.children(Place::default())
}

/// Many models write `\(x\)` and `\[x\]`, which Markdown takes for escaped brackets.
fn with_dollars(source: &str) -> String {
    static BRACKETS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)\\\(([^`\n]+?)\\\)|^([ \t]*)\\\[([^`]+?)\\\][ \t]*$").expect("the pattern is valid")
    });
    let is_code = |event: &Event| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
    let events = Parser::new_ext(source, EXTENSIONS).into_offset_iter();
    let code: Vec<Range<usize>> = events.filter(|(event, _)| is_code(event)).map(|(_, range)| range).collect();
    let is_in_code =
        |at: usize| code.get(code.partition_point(|range| range.end <= at)).is_some_and(|range| range.contains(&at));
    let rewrite = |found: &Captures| match found.get(1) {
        _ if is_in_code(found.get_match().end() - 1) => found[0].to_owned(),
        Some(inline) => format!("${}$", inline.as_str().trim()),
        None => format!("{}$${}$$", &found[2], text::one_line(&found[3])),
    };
    BRACKETS.replace_all(source, rewrite).into_owned()
}

#[derive(Clone, Copy, Default)]
struct Place {
    depth: usize,
    lists: usize,
    /// Only text may stand here.
    is_inline: bool,
    is_linked: bool,
}

struct Reader<'a> {
    source: &'a str,
    events: OffsetIter<'a>,
    draws: bool,
}

impl Reader<'_> {
    /// Everything up to the end of the open tag.
    fn children(&mut self, place: Place) -> Vec<Node> {
        let mut nodes = Vec::new();
        while let Some((event, range)) = self.events.next() {
            match event {
                Event::End(_) => break,
                Event::Start(_) if place.depth >= DEEPEST => nodes.push(Node::Text(self.text() + "\n")),
                Event::Start(tag) => nodes.extend(self.element(tag, range, Place { depth: place.depth + 1, ..place })),
                Event::InlineHtml(tag) if is_line_break(&tag) => nodes.push(Node::Text("\n".into())),
                Event::Code(code) => nodes.push(group("code", "", ("`", "`"), vec![Node::Text(code.into_string())])),
                // As in `$5-$10` and `$HOME/$USER`.
                Event::InlineMath(_) if self.source[range.end..].starts_with(is_in_a_word) => {
                    nodes.push(Node::Text(self.source[range].into()))
                }
                Event::DisplayMath(formula) if !place.is_inline => nodes.push(block_math(&formula)),
                Event::InlineMath(formula) | Event::DisplayMath(formula) => {
                    nodes.push(group("tg-math", "", ("$", "$"), vec![Node::Verbatim(formula.into_string())]))
                }
                Event::Rule => nodes.push(Node::Atom(Mark::new("<hr/>", "———\n\n"))),
                Event::TaskListMarker(true) => nodes.push(Node::Text("☑ ".into())),
                Event::TaskListMarker(false) => nodes.push(Node::Text("☐ ".into())),
                other => nodes.push(Node::Text(text_of(&other).into())),
            }
        }
        nodes
    }

    /// The same, without its markup.
    fn text(&mut self) -> String {
        let (mut text, mut depth) = (String::new(), 0);
        for (event, _) in &mut self.events {
            match event {
                Event::Start(_) => depth += 1,
                Event::End(_) if depth == 0 => break,
                Event::End(_) => depth -= 1,
                other => text += text_of(&other),
            }
        }
        text
    }

    fn element(&mut self, tag: Tag, range: Range<usize>, place: Place) -> Vec<Node> {
        let inline = Place { is_inline: true, ..place };
        vec![match tag {
            Tag::Paragraph => return paragraphs(self.children(place)),
            Tag::Heading { level, .. } => group(&level.to_string(), "", ("", "\n\n"), self.children(inline)),
            Tag::BlockQuote(_) => group("blockquote", "", ("> ", ""), self.children(place)),
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => match language(&info) {
                "math" => block_math(&self.text()),
                name if self.draws && name.eq_ignore_ascii_case("mermaid") => Node::Diagram(self.text()),
                name => listing(name, &self.text()),
            },
            Tag::CodeBlock(_) | Tag::HtmlBlock => listing("", &self.text()),
            Tag::List(first) => self.list(first, place),
            Tag::Table(columns) => self.table(&columns, range, place),
            Tag::Emphasis => group("i", "", ("", ""), self.children(inline)),
            Tag::Strong => group("b", "", ("", ""), self.children(inline)),
            Tag::Strikethrough if self.source[range].starts_with("~~") => {
                group("s", "", ("~~", "~~"), self.children(inline))
            }
            Tag::Strikethrough => {
                let tilde = || Node::Text("~".into());
                return [tilde()].into_iter().chain(self.children(inline)).chain([tilde()]).collect();
            }
            Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. } => {
                let address = format!("{}{dest_url}", if link_type == LinkType::Email { "mailto:" } else { "" });
                let target = if address.starts_with("tg://") { Some(address.into()) } else { link::target(&address) };
                let mut children = self.children(Place { is_linked: true, ..inline });
                let Some(target) = target.filter(|target| !place.is_linked && target.len() <= LONGEST_REPEATED) else {
                    return children;
                };
                if children.is_empty() {
                    children.push(Node::Text(target.to_string()));
                }
                let is_bare = matches!(link_type, LinkType::Autolink | LinkType::Email);
                let after = if is_bare { String::new() } else { format!(" ({target})") };
                group("a", &format!(" href=\"{}\"", escape(&target)), ("", &after), children)
            }
            _ => return self.children(place),
        }]
    }

    /// Each item has its number, so that a list counts on in the next part.
    fn list(&mut self, first: Option<u64>, place: Place) -> Node {
        let (mut items, indent) = (Vec::new(), "  ".repeat(place.lists));
        while let Some((Event::Start(_), _)) = self.events.next() {
            let (value, bullet) = match first.map(|first| first + items.len() as u64) {
                Some(number) => (format!(" value=\"{number}\""), format!("\n{indent}{number}. ")),
                None => (String::new(), format!("\n{indent}• ")),
            };
            let children = self.children(Place { depth: place.depth + 1, lists: place.lists + 1, ..place });
            items.push(group("li", &value, (&bullet, ""), children));
        }
        group(if first.is_some() { "ol" } else { "ul" }, "", ("", if place.lists == 0 { "\n\n" } else { "" }), items)
    }

    /// The head is part of the opening, so that each part of a long table has it.
    fn table(&mut self, columns: &[Alignment], range: Range<usize>, place: Place) -> Node {
        let mut rows = Vec::new();
        while let Some((Event::Start(row), _)) = self.events.next() {
            let (name, mut cells) = (if row == Tag::TableHead { "th" } else { "td" }, Vec::new());
            while let Some((Event::Start(_), _)) = self.events.next() {
                let align = match columns.get(cells.len()) {
                    Some(Alignment::Right) => " align=\"right\"",
                    Some(Alignment::Center) => " align=\"center\"",
                    _ => "",
                };
                let mut content = self.children(Place { depth: place.depth + 2, is_inline: true, ..place });
                // An empty cell must keep its place.
                content.push(Node::Atom(Mark::default()));
                cells.push(group(name, align, (if cells.is_empty() { "" } else { " | " }, ""), content));
            }
            rows.push(group("tr", "", ("", "\n"), cells));
        }
        let head = rows.first().map(super::pack::spelled).unwrap_or_default();
        if columns.len() > MOST_COLUMNS || units(&head.plain) > LONGEST_REPEATED {
            return listing("", &self.source[range]);
        }
        let children = rows.into_iter().skip(1).chain([Node::Atom(Mark::default())]).collect();
        let open = Mark::new(format!("<table bordered>{}", head.html), head.plain);
        Node::Group { open, close: Mark::new("</table>", "\n"), children }
    }
}

fn is_in_a_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '{'
}

fn text_of<'a>(event: &'a Event) -> &'a str {
    match event {
        Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => text,
        Event::InlineMath(formula) | Event::DisplayMath(formula) => formula,
        _ => "\n",
    }
}

fn group(name: &str, attributes: &str, (before, after): (&str, &str), children: Vec<Node>) -> Node {
    let (open, close) = (Mark::new(format!("<{name}{attributes}>"), before), Mark::new(format!("</{name}>"), after));
    Node::Group { open, close, children }
}

const MATH_BLOCK: &str = "tg-math-block";

fn block_math(formula: &str) -> Node {
    group(MATH_BLOCK, "", ("$$", "$$\n\n"), vec![Node::Verbatim(formula.trim().into())])
}

fn listing(language: &str, code: &str) -> Node {
    let class = if language.is_empty() { String::new() } else { format!(" class=\"language-{}\"", escape(language)) };
    let (open, close) = (Mark::new(format!("<pre><code{class}>"), ""), Mark::new("</code></pre>", "\n\n"));
    Node::Group { open, close, children: vec![Node::Verbatim(code.trim_end().into())] }
}

/// A formula on its own is a block, so it ends the paragraph that it was written in.
fn paragraphs(nodes: Vec<Node>) -> Vec<Node> {
    let (mut blocks, mut run) = (Vec::new(), Vec::new());
    let end = |run: &mut Vec<Node>| {
        let is_blank = run.iter().all(|node| matches!(node, Node::Text(text) if text.trim().is_empty()));
        Some(group("p", "", ("", "\n\n"), std::mem::take(run))).filter(|_| !is_blank)
    };
    for node in nodes {
        match &node {
            Node::Group { close, .. } if close.html.contains(MATH_BLOCK) => {
                blocks.extend(end(&mut run).into_iter().chain([node]))
            }
            _ => run.push(node),
        }
    }
    blocks.extend(end(&mut run));
    blocks
}
