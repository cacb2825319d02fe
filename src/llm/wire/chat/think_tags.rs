//! Separates a leading `<think>` block from the answer, for servers that leave reasoning in the text.

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

#[derive(Default)]
pub struct ThinkTags {
    place: Place,
    /// Text that may yet turn out to be a tag.
    held: String,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Start,
    Inside,
    JustAfter,
    Answer,
}

/// What a piece of the stream turned out to hold.
#[derive(Default)]
pub struct Split {
    pub thinking: String,
    pub answer: String,
}

impl ThinkTags {
    pub fn push(&mut self, text: &str) -> Split {
        let mut split = Split::default();
        self.held.push_str(text);
        if self.place == Place::Start {
            let start = self.held.trim_start();
            if let Some(inside) = start.strip_prefix(OPEN) {
                (self.held, self.place) = (inside.to_owned(), Place::Inside);
            } else if !OPEN.starts_with(start) || self.held.len() > 256 {
                self.place = Place::Answer;
            }
        }
        if self.place == Place::Inside {
            if let Some((thinking, after)) = self.held.split_once(CLOSE) {
                split.thinking = thinking.to_owned();
                (self.held, self.place) = (after.to_owned(), Place::JustAfter);
            } else {
                let begun = (1..CLOSE.len()).find(|length| self.held.ends_with(&CLOSE[..*length]));
                split.thinking = self.held.drain(..self.held.len() - begun.unwrap_or(0)).collect();
            }
        }
        if self.place == Place::JustAfter {
            self.held = self.held.trim_start().to_owned();
            if !self.held.is_empty() {
                self.place = Place::Answer;
            }
        }
        if self.place == Place::Answer {
            split.answer = std::mem::take(&mut self.held);
        }
        split
    }

    pub fn finish(&mut self) -> Split {
        let held = std::mem::take(&mut self.held);
        match self.place {
            Place::Inside => Split { thinking: held, ..Split::default() },
            _ => Split { answer: held, ..Split::default() },
        }
    }
}
