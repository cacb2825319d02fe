//! HTML in which nothing that a model or a tool wrote can run or load.

pub mod body;
mod stream;

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Parser, Tag, TagEnd};

pub use self::stream::Stream;
use super::highlight::Reader;
use super::markdown::EXTENSIONS;
use super::{link, text};

/// Later lines of a block of code are left plain.
const MOST_HIGHLIGHTED: usize = 1000;

/// `text` for use between tags or in a quoted attribute.
pub fn escape(text: &str) -> String {
    let mut html = String::with_capacity(text.len());
    for character in text::inert(text).chars() {
        match character {
            '&' => html += "&amp;",
            '<' => html += "&lt;",
            '>' => html += "&gt;",
            '"' => html += "&quot;",
            '\'' => html += "&#39;",
            _ => html.push(character),
        }
    }
    html
}

/// Raw HTML is shown as text, an image becomes a link to it, and only web and mail links lead anywhere.
/// Code gets classes after the theme's scopes, such as `syntax-keyword`.
pub fn markdown(source: &str) -> String {
    render(source, false, &mut highlighted)
}

/// [`markdown`] without highlighting, which takes most of its time.
pub fn plain_markdown(source: &str) -> String {
    render(source, false, &mut |code, _| highlighted(code, ""))
}

/// [`markdown`] for the web UI, whose script draws each `data-diagram` and fetches each `data-file`.
pub fn live_markdown(source: &str) -> String {
    render(source, true, &mut highlighted)
}

fn render(source: &str, is_live: bool, highlight: &mut dyn FnMut(&str, &str) -> String) -> String {
    let source = text::inert(source);
    let mut fence: Option<(String, String)> = None;
    let mut closers = Vec::new();
    let events = Parser::new_ext(&source, EXTENSIONS).filter_map(|event| {
        Some(match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                let info = if let CodeBlockKind::Fenced(info) = &kind { info } else { "" };
                fence = Some((super::markdown::language(info).to_owned(), String::new()));
                return None;
            }
            Event::Text(text) if fence.is_some() => {
                fence.as_mut()?.1.push_str(&text);
                return None;
            }
            Event::End(TagEnd::CodeBlock) => {
                let (language, text) = fence.take()?;
                let mark = if is_live && super::diagram::is_mermaid(&language) { " data-diagram" } else { "" };
                Event::Html(format!("<pre{mark}><code>{}</code></pre>\n", highlight(&text, &language)).into())
            }
            Event::Start(Tag::HtmlBlock) => Event::Html("<pre>".into()),
            Event::End(TagEnd::HtmlBlock) => Event::Html("</pre>\n".into()),
            Event::InlineHtml(tag) if super::markdown::is_line_break(&tag) => Event::HardBreak,
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => Event::Html(escape(&text).into()),
            Event::SoftBreak => Event::HardBreak,
            Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) => {
                let scheme = if link_type == LinkType::Email { "mailto:" } else { "" };
                let opening = match link::target(&format!("{scheme}{dest_url}")) {
                    Some(target) => Some(format!("<a href=\"{}\" rel=\"noopener noreferrer\">", escape(&target))),
                    None => file_in(&dest_url).filter(|_| is_live).map(|path| file_link(&path)),
                };
                let opening = opening.filter(|_| !closers.contains(&"</a>"));
                closers.push(if opening.is_some() { "</a>" } else { "" });
                Event::Html(opening?.into())
            }
            Event::End(TagEnd::Link | TagEnd::Image) => Event::Html(closers.pop()?.into()),
            other => other,
        })
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

/// The path in a link's address, if it has no scheme or host.
fn file_in(address: &str) -> Option<String> {
    let path = address.strip_prefix("file://").unwrap_or(address).split('#').next()?;
    let is_path = !path.is_empty() && !path.contains(':') && !path.starts_with("//");
    is_path.then(|| percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned())
}

/// The opening tag of a link by which the web UI downloads `path`.
pub fn file_link(path: &str) -> String {
    format!("<a href=\"#\" data-file=\"{}\">", escape(path))
}

/// `language` is a fence's tag or a file's path.
fn highlighted(text: &str, language: &str) -> String {
    let mut painter = Painter::new(language);
    text.lines().map(|line| painter.line(line, &[]) + "\n").collect()
}

/// Highlights one line after another.
struct Painter {
    reader: Option<Reader>,
    lines: usize,
}

impl Painter {
    fn new(language: &str) -> Self {
        Self { reader: if language.is_empty() { None } else { Reader::new(language) }, lines: 0 }
    }

    fn line(&mut self, line: &str, marked: &[Range<usize>]) -> String {
        self.lines += 1;
        let reader = self.reader.as_mut().filter(|_| self.lines <= MOST_HIGHLIGHTED);
        let tokens = reader.map(|reader| reader.read(line)).unwrap_or_default();
        if tokens.is_empty() && marked.is_empty() {
            return escape(line);
        }
        let ranges = tokens.iter().map(|(range, _)| range).chain(marked);
        let mut cuts: Vec<usize> = ranges.flat_map(|range| [range.start, range.end]).chain([0, line.len()]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        let piece = |cut: &[usize]| {
            let mut html = escape(&line[cut[0]..cut[1]]);
            if let Some((_, scope)) = tokens.iter().find(|(range, _)| range.contains(&cut[0])) {
                html = format!("<span class=\"{}\">{html}</span>", scope.replace('.', "-"));
            }
            if marked.iter().any(|range| range.contains(&cut[0])) { format!("<mark>{html}</mark>") } else { html }
        };
        cuts.windows(2).map(piece).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_runs_or_loads() {
        for (source, expected) in [
            ("<script>alert(1)</script>", "<pre>&lt;script&gt;alert(1)&lt;/script&gt;</pre>"),
            ("a <img src=x onerror=y>", "<p>a &lt;img src=x onerror=y&gt;</p>"),
            ("[a](javascript:x) [b](JaVa&#115;cript:x) <data:text/html,x>", "<p>a b data:text/html,x</p>"),
            ("[a][b]\n\n[b]: vbscript:x", "<p>a</p>"),
            ("![a](https://a.example/i)", "<p><a href=\"https://a.example/i\" rel=\"noopener noreferrer\">a</a></p>"),
            ("![a](//a.example/i)", "<p>a</p>"),
            (
                "[a](http://a/\"onclick='x')",
                "<p><a href=\"http://a/&quot;onclick=&#39;x&#39;\" rel=\"noopener noreferrer\">a</a></p>",
            ),
            ("```\"><script>\n</code>&\x1b\n```", "<pre><code>&lt;/code&gt;&amp;␛\n</code></pre>"),
        ] {
            assert_eq!(markdown(source).trim_end(), expected);
        }
    }

    #[test]
    fn only_the_web_ui_gets_links_to_files() {
        let source = "[a](out/a%20b.pdf#2) ![b](//a.example/i) [c](javascript:x)";
        assert_eq!(live_markdown(source), "<p><a href=\"#\" data-file=\"out/a b.pdf\">a</a> b c</p>\n");
        assert_eq!(markdown(source), "<p>a b c</p>\n");
    }

    #[test]
    fn structure_and_highlighting_survive() {
        let html = markdown("# A\n\n| a |\n|--:|\n| **b** |\n\n```rust\nlet a = \"<\";\n```");
        for part in ["<h1>A</h1>", "<strong>b</strong></td>", "<span class=\"syntax-string\">&quot;&lt;&quot;</span>"] {
            assert!(html.contains(part), "{html}");
        }
    }
}
