//! What the text before the caret asks to have completed, and how a path is written back.

/// The part of the draft that a completion replaces runs from `start` to the caret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: Kind,
    pub start: usize,
    pub query: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `/name`
    Command,
    /// What follows `/name `.
    Argument(String),
    /// `@path`
    Mention,
    /// A word that Tab was pressed on.
    Path,
}

/// No path or command is longer, so a long draft costs nothing to look through.
const LONGEST: usize = 1024;

/// The last line of `before`, as far back as a token could reach, and where that starts.
fn tail(before: &str) -> (usize, &str) {
    let from = before.ceil_char_boundary(before.len().saturating_sub(LONGEST));
    let from = before[from..].rfind('\n').map_or(from, |newline| from + newline + 1);
    (from, &before[from..])
}

/// The word that ends `before`, or the quoted name that is still open there, if it starts with `sigil`.
fn last_word(before: &str, sigil: &str) -> Option<(usize, String)> {
    let (from, line) = tail(before);
    let starts_word = |place: usize| before[..from + place].chars().next_back().is_none_or(char::is_whitespace);
    let opening = format!("{sigil}\"");
    if let Some(place) = line.rfind(&opening).filter(|place| starts_word(*place))
        && let Ok(name) = serde_json::from_str(&format!("{}\"", &line[place + sigil.len()..]))
    {
        return Some((from + place, name));
    }
    let word = line.rsplit(char::is_whitespace).next()?;
    let place = line.len() - word.len();
    let name = word.strip_prefix(sigil).filter(|name| starts_word(place) && !name.contains('"'))?;
    Some((from + place, name.to_owned()))
}

impl Token {
    pub fn mention(before: &str) -> Option<Self> {
        last_word(before, "@").map(|(start, query)| Self { kind: Kind::Mention, start, query })
    }

    pub fn path(before: &str) -> Option<Self> {
        last_word(before, "").map(|(start, query)| Self { kind: Kind::Path, start, query })
    }

    pub fn command(before: &str) -> Option<Self> {
        let line = before.strip_prefix('/').filter(|_| tail(before).0 == 0)?;
        Some(match line.split_once(' ') {
            Some((name, rest)) => {
                let query = rest.trim_start().to_owned();
                Self { kind: Kind::Argument(name.to_owned()), start: before.len() - query.len(), query }
            }
            None if line.contains('/') => return None,
            None => Self { kind: Kind::Command, start: 0, query: line.to_owned() },
        })
    }

    /// Whether `later` is this token after more typing.
    pub fn is_continued_by(&self, later: &Self) -> bool {
        (&self.kind, self.start) == (&later.kind, later.start)
    }

    /// `path` as it goes into the draft. A folder's quote stays open, so that the search goes on inside it.
    pub fn spell(&self, path: &str) -> String {
        let sigil = match self.kind {
            Kind::Mention => "@",
            Kind::Path => "",
            Kind::Command | Kind::Argument(_) => return path.to_owned(),
        };
        if !path.contains(|c: char| c.is_whitespace() || c.is_control() || c == '"') {
            return format!("{sigil}{path}");
        }
        let mut quoted = serde_json::Value::from(path).to_string();
        quoted.truncate(quoted.len() - usize::from(path.ends_with('/')));
        format!("{sigil}{quoted}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mention_starts_a_word_and_may_be_quoted() {
        let cases = [
            ("@", Some((0, ""))),
            ("see\n@src/a", Some((4, "src/a"))),
            ("日本　@語", Some((9, "語"))),
            ("see @\"my notes/a b", Some((4, "my notes/a b"))),
            ("@\"a b\" and @c", Some((11, "c"))),
            ("@\"a b\"", None),
            ("@\"ab\"", None),
            ("me@example.com", None),
            ("@done ", None),
        ];
        for (before, expected) in cases {
            let token = Token::mention(before);
            assert_eq!(token.as_ref().map(|token| (token.start, token.query.as_str())), expected, "{before}");
        }
    }

    #[test]
    fn a_command_is_the_first_word_of_the_draft() {
        let read = |before| Token::command(before).map(|token| (token.kind, token.start, token.query));
        assert_eq!(read("/mo"), Some((Kind::Command, 0, "mo".into())));
        assert_eq!(read("/model  gpt 5"), Some((Kind::Argument("model".into()), 8, "gpt 5".into())));
        assert_eq!([read("/usr/bin"), read("a /mo"), read("/model\nx")], [None, None, None]);
    }

    #[test]
    fn a_folder_that_was_written_reads_back_the_same() {
        let token = Token::mention("@").unwrap();
        assert_eq!(token.spell("my notes/a.md"), "@\"my notes/a.md\"");
        assert_eq!(token.spell("日本.md"), "@日本.md");
        for folder in ["src/", "my notes/", "say \"hi\"/", "two\nlines/", "\x1b[31m/", "back\\slash/"] {
            assert_eq!(Token::mention(&token.spell(folder)).unwrap().query, folder);
        }
    }
}
