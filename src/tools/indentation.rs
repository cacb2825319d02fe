//! When a model's copy of some lines is indented otherwise than the file, its new lines are too. This works out the
//! difference from the lines that matched, so that the new ones can be put right.

/// Turns the model's indentation into the file's.
pub enum Reindent<'a> {
    /// One prefix gives way to another. Either may be empty.
    Shift { given: &'a str, actual: &'a str },
    /// Each unit becomes another, as four spaces become a tab.
    Scale { given: &'a str, actual: &'a str },
    /// No rule fits, so only the indentations that were seen are known.
    Table(Vec<(&'a str, &'a str)>),
}

impl<'a> Reindent<'a> {
    /// From pairs of a line as given and as it is in the file.
    pub fn learn(lines: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let with_text =
            lines.into_iter().filter(|(given, actual)| !given.trim().is_empty() && !actual.trim().is_empty());
        let mut pairs: Vec<_> = with_text.map(|(given, actual)| (indent_of(given), indent_of(actual))).collect();
        pairs.sort_unstable_by_key(|pair| (pair.0.len(), *pair));
        pairs.dedup();

        let (given, actual) = pairs.first().copied().unwrap_or_default();
        let shift = match (actual.strip_suffix(given), given.strip_suffix(actual)) {
            (Some(added), _) => Some(Self::Shift { given: "", actual: added }),
            (_, Some(removed)) => Some(Self::Shift { given: removed, actual: "" }),
            _ => None,
        };
        let scale =
            pairs.iter().find(|(given, actual)| !given.is_empty() && !actual.is_empty()).map(|(given, actual)| {
                let units = greatest_common_divisor(given.len(), actual.len());
                Self::Scale { given: &given[..given.len() / units], actual: &actual[..actual.len() / units] }
            });
        let explains_all =
            |rule: &Self| pairs.iter().all(|(given, actual)| rule.convert(given).as_deref() == Some(actual));
        [shift, scale].into_iter().flatten().find(explains_all).unwrap_or(Self::Table(pairs))
    }

    /// `line` as the file would indent it, unless that would be a guess.
    pub fn apply(&self, line: &str) -> Option<String> {
        if line.trim().is_empty() {
            return Some(line.to_owned());
        }
        let indent = indent_of(line);
        Some(self.convert(indent)? + &line[indent.len()..])
    }

    fn convert(&self, indent: &str) -> Option<String> {
        match self {
            Self::Shift { given, actual } => {
                let rest = indent.strip_prefix(given)?;
                // Spaces after tabs would be the model's own habit, not the file's.
                (!actual.contains('\t') || !rest.contains(' ')).then(|| format!("{actual}{rest}"))
            }
            Self::Scale { given, actual } => {
                let units = indent.len() / given.len();
                (given.repeat(units) == indent).then(|| actual.repeat(units))
            }
            Self::Table(pairs) => {
                let mut seen = pairs.iter().filter(|(given, _)| *given == indent);
                seen.next().filter(|_| seen.next().is_none()).map(|(_, actual)| (*actual).to_owned())
            }
        }
    }
}

pub fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
