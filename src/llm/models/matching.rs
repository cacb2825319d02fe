//! Matches what a person typed against a list of models.

use std::cmp::Ordering;
use std::sync::Arc;

use globset::GlobBuilder;

use crate::protocol::{Model, ThinkingLevel};

/// `pattern` without a `:high` at its end, and that level.
pub fn split_thinking(pattern: &str) -> Option<(&str, ThinkingLevel)> {
    let (base, level) = pattern.rsplit_once(':')?;
    Some((base, level.parse().ok()?))
}

/// The provider that `pattern` starts with, and the rest. An id may hold a slash itself, so the longest wins.
pub fn split_provider<'p, 't>(
    pattern: &'t str,
    providers: impl IntoIterator<Item = &'p str>,
) -> Option<(&'p str, &'t str)> {
    let split = |provider: &'p str| {
        let (start, rest) = pattern.split_at_checked(provider.len())?;
        let rest = rest.trim_start().strip_prefix('/')?.trim();
        (start.eq_ignore_ascii_case(provider) && !rest.is_empty()).then_some((provider, rest))
    };
    providers.into_iter().filter_map(split).max_by_key(|(provider, _)| provider.len())
}

pub struct Matcher<'a> {
    pub models: &'a [Arc<Model>],
    /// Whether a provider has a key. That only ever decides between equal matches.
    pub usable: &'a dyn Fn(&str) -> bool,
}

impl Matcher<'_> {
    /// The models that `pattern` means: one, none, or several that it does not tell apart.
    pub fn find(&self, pattern: &str) -> (Vec<Arc<Model>>, Option<ThinkingLevel>) {
        let mut found = self.named(pattern, true);
        if found.is_empty() {
            found = self.containing(pattern);
        }
        // An id may end in `:low` or `:free` itself, so the whole pattern has its turn first.
        match split_thinking(pattern) {
            Some((base, level)) if found.is_empty() => (self.find(base).0, Some(level)),
            _ => (found, None),
        }
    }

    /// The models whose `provider/id` or id fits a glob.
    pub fn glob(&self, pattern: &str) -> Vec<Arc<Model>> {
        // An id such as `model[1m]` is not a glob.
        let named = self.named(pattern, false);
        match GlobBuilder::new(pattern).case_insensitive(true).literal_separator(true).build() {
            Ok(glob) if named.is_empty() => {
                let glob = glob.compile_matcher();
                self.all(|model| glob.is_match(model.key()) || glob.is_match(&model.id))
            }
            _ => named,
        }
    }

    fn all(&self, fits: impl Fn(&Model) -> bool) -> Vec<Arc<Model>> {
        self.models.iter().filter(|model| fits(model)).cloned().collect()
    }

    /// By id or `provider/id`. `zai/glm-5` may be either, since gateways name their models so.
    fn named(&self, pattern: &str, in_part: bool) -> Vec<Arc<Model>> {
        let mut by_id = self.all(|model| model.id.eq_ignore_ascii_case(pattern));
        let providers = self.models.iter().map(|model| model.provider.as_str());
        let by_provider = split_provider(pattern, providers).and_then(|(provider, rest)| {
            let own = self.all(|model| model.provider == provider);
            let with_id = |id: &str| own.iter().find(|model| model.id.eq_ignore_ascii_case(id));
            let partial = || best(own.iter().filter(|model| in_part && contains(model, rest)));
            let exact = own.iter().find(|model| model.id == rest);
            exact.or_else(|| with_id(rest)).or_else(|| with_id(pattern)).or_else(partial).cloned()
        });
        by_id.dedup_by(|a, b| a.provider == b.provider);
        let with_key: Vec<_> = by_id.iter().filter(|model| (self.usable)(&model.provider)).cloned().collect();
        match by_provider {
            Some(model) if with_key.is_empty() || (self.usable)(&model.provider) => vec![model],
            _ if with_key.is_empty() => by_id,
            _ => with_key,
        }
    }

    fn containing(&self, pattern: &str) -> Vec<Arc<Model>> {
        let mut found = self.all(|model| contains(model, pattern));
        if found.iter().any(|model| (self.usable)(&model.provider)) {
            found.retain(|model| (self.usable)(&model.provider));
        }
        let id = best(found.iter()).map(|model| model.id.clone());
        found.retain(|model| Some(&model.id) == id.as_ref());
        found
    }
}

fn contains(model: &Model, part: &str) -> bool {
    let part = part.to_lowercase();
    model.id.to_lowercase().contains(&part) || model.name.to_lowercase().contains(&part)
}

/// An alias rather than a dated snapshot, then the id that sorts last, which is usually the newest.
fn best<'a>(models: impl Iterator<Item = &'a Arc<Model>>) -> Option<&'a Arc<Model>> {
    let is_alias = |id: &str| {
        !id.rsplit_once('-').is_some_and(|(_, end)| end.len() == 8 && end.bytes().all(|byte| byte.is_ascii_digit()))
    };
    models.max_by(|a, b| is_alias(&a.id).cmp(&is_alias(&b.id)).then_with(|| alphabetical(&a.id, &b.id)))
}

/// Whether `pattern`, as for `--model`, can mean `model`.
pub fn can_mean(pattern: &str, model: Arc<Model>) -> bool {
    !Matcher { models: &[model], usable: &|_| true }.find(pattern).0.is_empty()
}

/// Dictionary order: punctuation, then digits, then letters whatever their case.
pub fn alphabetical(a: &str, b: &str) -> Ordering {
    const PUNCTUATION: &str = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";
    let weight = |letter: char| (PUNCTUATION.find(letter).unwrap_or(usize::MAX), letter.to_ascii_lowercase());
    a.chars().map(weight).cmp(b.chars().map(weight)).then_with(|| b.cmp(a))
}
