//! The entries of a memory file: parted by a `§` line, and perhaps headed by `[key:value …]`.

use jiff::civil::Date;

use super::places::short_hash;

pub const SEPARATOR: &str = "\n§\n";

/// It keeps its text as written, so that what pim does not understand survives.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entry(pub String);

pub fn parse(text: &str) -> Vec<Entry> {
    let lines: Vec<&str> = text.lines().collect();
    let entries = lines.split(|line| line.trim() == "§").map(|lines| Entry(lines.join("\n").trim().to_owned()));
    entries.filter(|entry| !entry.0.is_empty()).collect()
}

pub fn join(entries: &[Entry]) -> String {
    Vec::from_iter(entries.iter().map(|entry| entry.0.as_str()).filter(|text| !text.is_empty())).join(SEPARATOR)
}

/// `text` with no line that would end an entry.
pub fn escape(text: &str) -> String {
    Vec::from_iter(text.trim().lines().map(|line| if line.trim() == "§" { r"\§" } else { line })).join("\n")
}

/// `text` as a block of code, so that it is shown as it is.
pub fn verbatim(text: &str) -> String {
    Vec::from_iter(text.lines().map(|line| format!("    {line}"))).join("\n")
}

/// The comment that a plain append starts with.
pub fn is_stamp(line: &str) -> bool {
    line.starts_with("<!-- ") && line.trim_end().ends_with("] -->")
}

/// `text` cut before each stamp.
pub fn stamped_parts(text: &str) -> Vec<&str> {
    let mut starts: Vec<usize> = text.match_indices("\n<!-- ").map(|(at, _)| at + 1).collect();
    starts.retain(|&at| text[at..].lines().next().is_some_and(is_stamp));
    let bounds = [vec![0], starts, vec![text.len()]].concat();
    bounds.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
}

impl Entry {
    pub fn new(head: &[(&str, &str)], body: &str) -> Self {
        let mut entry = Self(escape(body));
        head.iter().for_each(|(key, value)| entry.set(key, value));
        entry
    }

    /// What is between the brackets of the first line, unless that is only a link or a checkbox.
    fn head(&self) -> Option<&str> {
        let inside = self.0.lines().next()?.trim().strip_prefix('[')?.strip_suffix(']')?.trim();
        let (key, value) = inside.split_whitespace().next()?.split_once(':')?;
        (key.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '_') && !value.is_empty()).then_some(inside)
    }

    pub fn has_head(&self) -> bool {
        self.head().is_some()
    }

    pub fn body(&self) -> &str {
        if self.has_head() { self.0.split_once('\n').unwrap_or_default().1.trim() } else { &self.0 }
    }

    /// A value from the head, or nothing.
    pub fn get(&self, key: &str) -> &str {
        let mut words = self.head().unwrap_or_default().split_whitespace();
        words.find_map(|word| word.strip_prefix(key)?.strip_prefix(':')).unwrap_or_default()
    }

    pub fn date(&self, key: &str) -> Option<Date> {
        self.get(key).get(..10)?.parse().ok()
    }

    pub fn set(&mut self, key: &str, value: &str) {
        let new =
            format!("{key}:{}", value.trim().replace(|letter: char| letter.is_whitespace() || letter == ']', "-"));
        let mut words: Vec<&str> = self.head().unwrap_or_default().split_whitespace().collect();
        match words.iter().position(|word| word.split(':').next() == Some(key)) {
            Some(at) => words[at] = &new,
            None => words.push(&new),
        }
        self.0 = format!("[{}]\n{}", words.join(" "), self.body()).trim().to_owned();
    }

    pub fn set_body(&mut self, body: &str) {
        self.0 = self.head().map(|head| format!("[{head}]\n")).unwrap_or_default() + &escape(body);
    }

    /// The rest of each line of the body that starts with `name: `.
    pub fn fields(&self, name: &str) -> impl Iterator<Item = &str> {
        self.body().lines().filter_map(move |line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
    }

    pub fn id(&self) -> String {
        match self.get("id") {
            "" => format!("note_{}", short_hash(self.body())),
            id => id.to_owned(),
        }
    }
}
