//! Where an entry goes in a note. Every byte that was there stays.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag};

/// Further lines are indented, so that they belong to the item and cannot end the section.
pub fn item(time: &str, entry: &str) -> String {
    let indented = |line: &str| if line.trim().is_empty() { String::new() } else { format!("  {line}") };
    let mut lines = entry.lines();
    let first = format!("- {time} — {}", lines.next().unwrap_or_default());
    [first].into_iter().chain(lines.map(indented)).collect::<Vec<_>>().join("\n")
}

/// A part of a note, known by its heading's whole line.
pub struct Section(String);

impl Section {
    /// A bare title is a heading of the second level.
    pub fn new(written: &str) -> Self {
        let written = written.trim();
        Self(if headings(written).next().is_some() { written.to_owned() } else { format!("## {written}") })
    }

    /// `note` with `item` at the end of this section, which is added if it is missing.
    pub fn add(&self, item: &str, note: &str) -> String {
        let (mark, text) = note.split_at(note.len() - note.trim_start_matches('\u{feff}').len());
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let mut later = headings(text).skip_while(|(_, start)| line_at(text, *start).trim() != self.0);
        let (end, heading) = match later.next() {
            Some((own, _)) => (later.find(|(level, _)| *level <= own).map_or(text.len(), |(_, start)| start), None),
            None => (text.len(), Some(format!("{}\n\n", self.0))),
        };
        // Blank lines before the next heading stay before it.
        let filled = text[..end].trim_end();
        let (before, after) = text.split_at(filled.len() + line_at(text, filled.len()).len());
        let last_line = filled.lines().next_back().unwrap_or_default();
        let continues_list = heading.is_none() && ["- ", "* ", "  ", "\t"].iter().any(|it| last_line.starts_with(it));
        let ending = if before.is_empty() || before.ends_with('\n') { "" } else { "\n" };
        let gap = if continues_list || filled.is_empty() { "" } else { "\n" };
        let added = format!("{ending}{gap}{}{item}\n", heading.unwrap_or_default());
        [mark, before, &added.replace('\n', newline), after].concat()
    }
}

/// From `start` to the end of its line, with the line break.
fn line_at(text: &str, start: usize) -> &str {
    text[start..].split_inclusive('\n').next().unwrap_or_default()
}

/// The level and start of each heading that is not inside code, front matter, a list or a quote.
fn headings(text: &str) -> impl Iterator<Item = (HeadingLevel, usize)> {
    let mut depth = 0;
    let events = Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter();
    events.filter_map(move |(event, range)| {
        depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
        match event {
            Event::Start(Tag::Heading { level, .. }) if depth == 1 => Some((level, range.start)),
            _ => None,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_goes_at_the_end_of_its_section() {
        let cases = [
            ("", "## Log\n\n- new\n"),
            ("# Day", "# Day\n\n## Log\n\n- new\n"),
            ("## Log\n", "## Log\n\n- new\n"),
            ("## Log  \n- old", "## Log  \n- old\n- new\n"),
            ("## Log\n- old\n\n\n## Next\n", "## Log\n- old\n- new\n\n\n## Next\n"),
            ("## Log\n- old\n# Top\n", "## Log\n- old\n- new\n# Top\n"),
            ("## Log\n- old\n\nNext\n----\n", "## Log\n- old\n- new\n\nNext\n----\n"),
            ("## Log\n### Sub\nwords\n## Next\n", "## Log\n### Sub\nwords\n\n- new\n## Next\n"),
            ("## Logbook\n### Log\nsee ## Log\n", "## Logbook\n### Log\nsee ## Log\n\n## Log\n\n- new\n"),
            ("## Log\n```\n# comment\n```\n", "## Log\n```\n# comment\n```\n\n- new\n"),
            ("```\n## Log\n```\n", "```\n## Log\n```\n\n## Log\n\n- new\n"),
            ("---\na: 1\n## Log\n---\n", "---\na: 1\n## Log\n---\n\n## Log\n\n- new\n"),
            ("## Log\n- old\n  ## Inner\n  ```\n## Next\n", "## Log\n- old\n  ## Inner\n  ```\n- new\n## Next\n"),
            ("\u{feff}## Log\r\n- old\r\n\r\n## Next\r\n", "\u{feff}## Log\r\n- old\r\n- new\r\n\r\n## Next\r\n"),
        ];
        for (note, expected) in cases {
            assert_eq!(Section::new("## Log").add("- new", note), expected, "{note:?}");
        }
    }

    #[test]
    fn a_section_may_have_any_level_or_none() {
        assert_eq!(Section::new(" Log ").add("- new", "## Log\n- old\n"), "## Log\n- old\n- new\n");
        assert_eq!(Section::new("# Log").add("- new", "# Log\n## Sub\n- old\n"), "# Log\n## Sub\n- old\n- new\n");
    }

    #[test]
    fn further_lines_stay_inside_the_item() {
        assert_eq!(item("noon", "one\r\n\r\n## two"), "- noon — one\n\n  ## two");
    }
}
