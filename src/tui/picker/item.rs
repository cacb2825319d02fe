//! What a list holds.

/// A value, and how it reads. Its texts may be anything: they are made inert when drawn.
#[derive(Clone, Debug)]
pub struct Item<T> {
    pub value: T,
    pub label: Label,
}

/// One row: `▸ lead mark name  detail … note`.
#[derive(Clone, Debug, Default)]
pub struct Label {
    /// Faint lines that place the row in a tree.
    pub lead: String,
    pub mark: Mark,
    /// A word in front of the name, and its theme scope.
    pub tag: Option<(String, &'static str)>,
    pub name: String,
    pub detail: String,
    /// Stands at the right edge.
    pub note: String,
    /// The note is a value rather than an aside, so it is never faint.
    pub plain_note: bool,
    /// Searched, never shown.
    pub keywords: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mark {
    #[default]
    None,
    /// What is in use now.
    Current,
    On,
    Off,
}

impl<T> Item<T> {
    pub fn new(value: T, name: impl Into<String>) -> Self {
        Self { value, label: Label { name: name.into(), ..Label::default() } }
    }

    #[must_use]
    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.label.detail = detail.into();
        self
    }

    #[must_use]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.label.note = note.into();
        self
    }

    #[must_use]
    pub fn keywords(mut self, keywords: impl Into<String>) -> Self {
        self.label.keywords = keywords.into();
        self
    }

    #[must_use]
    pub fn current(mut self, is_current: bool) -> Self {
        self.label.mark = if is_current { Mark::Current } else { Mark::None };
        self
    }

    #[must_use]
    pub fn switch(mut self, is_on: bool) -> Self {
        self.label.mark = if is_on { Mark::On } else { Mark::Off };
        self
    }
}
