//! HTML in which nothing that a model or a tool wrote can run or load.

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Parser, Tag, TagEnd};

use super::highlight::Reader;
use super::markdown::EXTENSIONS;
use super::{link, text};

/// Later lines of a block of code are left plain.
const MOST_HIGHLIGHTED: usize = 1000;

/// `text` for use between tags or in a quoted attribute.
pub fn escape(text: &str) -> String {
    let text = text::inert(text).replace('&', "&amp;");
    text.replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;").replace('\'', "&#39;")
}

/// Raw HTML is shown as text, an image becomes a link to it, and only web and mail links lead anywhere.
/// Code gets classes after the theme's scopes, such as `syntax-keyword`.
pub fn markdown(source: &str) -> String {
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
                fence.take().map(|(language, text)| Event::Html(code(&text, &language).into()))?
            }
            Event::Start(Tag::HtmlBlock) => Event::Html("<pre>".into()),
            Event::End(TagEnd::HtmlBlock) => Event::Html("</pre>\n".into()),
            Event::InlineHtml(tag) if super::markdown::is_line_break(&tag) => Event::HardBreak,
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => Event::Html(escape(&text).into()),
            Event::SoftBreak => Event::HardBreak,
            Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) => {
                let scheme = if link_type == LinkType::Email { "mailto:" } else { "" };
                let target = link::target(&format!("{scheme}{dest_url}")).filter(|_| !closers.contains(&"</a>"));
                closers.push(if target.is_some() { "</a>" } else { "" });
                Event::Html(format!("<a href=\"{}\" rel=\"noopener noreferrer\">", escape(&target?)).into())
            }
            Event::End(TagEnd::Link | TagEnd::Image) => Event::Html(closers.pop()?.into()),
            other => other,
        })
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

/// A highlighted block. `language` is a fence's tag or a file's path.
pub fn code(text: &str, language: &str) -> String {
    let mut reader = if language.is_empty() { None } else { Reader::new(language) };
    let mut html = String::from("<pre><code>");
    for (number, line) in text.lines().enumerate() {
        let tokens = reader.as_mut().filter(|_| number < MOST_HIGHLIGHTED).map(|reader| reader.read(line));
        let mut written = 0;
        for (range, scope) in tokens.unwrap_or_default() {
            let (before, token) = (escape(&line[written..range.start]), escape(&line[range.clone()]));
            html += &format!("{before}<span class=\"{}\">{token}</span>", scope.replace('.', "-"));
            written = range.end;
        }
        html += &escape(&line[written..]);
        html.push('\n');
    }
    html + "</code></pre>\n"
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
    fn structure_and_highlighting_survive() {
        let html = markdown("# A\n\n| a |\n|--:|\n| **b** |\n\n```rust\nlet a = \"<\";\n```");
        for part in ["<h1>A</h1>", "<strong>b</strong></td>", "<span class=\"syntax-string\">&quot;&lt;&quot;</span>"] {
            assert!(html.contains(part), "{html}");
        }
    }
}
