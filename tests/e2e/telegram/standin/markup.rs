//! The rules for a rich message's HTML.

const BLOCKS: [&str; 16] = [
    "p",
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
    "pre",
    "hr",
    "ul",
    "ol",
    "li",
    "blockquote",
    "table",
    "tr",
    "tg-math-block",
];
const INLINE: [&str; 10] = ["b", "i", "u", "s", "code", "a", "br", "tg-math", "th", "td"];
const ENTITIES: [(&str, &str); 5] = [("lt", "<"), ("gt", ">"), ("quot", "\""), ("#39", "'"), ("amp", "&")];

/// The text that `html` shows, or why it is refused.
pub fn text_of(html: &str) -> Result<String, String> {
    let (mut open, mut text, mut blocks, mut columns) = (Vec::new(), String::new(), 0, 0);
    let mut pieces = html.split('<');
    text += &unescaped(pieces.next().unwrap_or_default())?;
    for piece in pieces {
        let (tag, rest) = piece.split_once('>').ok_or("unclosed tag")?;
        let name = tag.trim_matches('/').split(' ').next().unwrap_or_default();
        let is_block = BLOCKS.contains(&name);
        if !is_block && !INLINE.contains(&name) {
            return Err(format!("unsupported tag {name}"));
        }
        if tag.starts_with('/') {
            open.pop().filter(|opened| *opened == name).ok_or(format!("unmatched end tag {name}"))?;
        } else {
            if is_block && open.iter().any(|outer| *outer == "p" || INLINE.contains(outer)) {
                return Err(format!("{name} inside text"));
            }
            let is_a_link = |scheme: &&str| tag.starts_with(&format!("a href=\"{scheme}:"));
            if name == "a" && !["http", "https", "mailto", "tg"].iter().any(is_a_link) {
                return Err(format!("unsupported link {tag}"));
            }
            open.extend(Some(name).filter(|name| !["br", "hr"].contains(name)));
            blocks += usize::from(is_block);
            columns = if name == "tr" { 0 } else { columns + usize::from(["td", "th"].contains(&name)) };
        }
        if open.len() > 16 || blocks > 500 || columns > 20 {
            return Err("too many levels, blocks or columns".into());
        }
        text.extend((name == "br" || is_block && tag.starts_with('/')).then_some('\n'));
        text += &unescaped(rest)?;
    }
    open.first().map_or(Ok(text.trim().into()), |name| Err(format!("no end tag for {name}")))
}

fn unescaped(html: &str) -> Result<String, String> {
    let mut pieces = html.split('&');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once(';').ok_or("bare ampersand")?;
        text += ENTITIES.iter().find(|(known, _)| *known == name).ok_or("unsupported entity")?.1;
        text += rest;
    }
    Ok(text)
}
