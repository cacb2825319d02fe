//! Finds what a mistyped name was meant to be.

/// Up to `limit` candidates that look like `written`, the closest first.
pub fn nearest<S: AsRef<str>>(written: &str, candidates: impl IntoIterator<Item = S>, limit: usize) -> Vec<S> {
    let written = written.to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let contained = written.len() > 2 && candidate.contains(&written);
        strsim::normalized_damerau_levenshtein(&written, &candidate).max(if contained { 0.5 } else { 0.0 })
    };
    let mut near: Vec<(f64, S)> = candidates.into_iter().map(|name| (likeness(name.as_ref()), name)).collect();
    near.retain(|(score, _)| *score >= 0.5);
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    near.into_iter().take(limit).map(|(_, name)| name).collect()
}

/// ` Did you mean "x"?` to end a message with, or nothing.
pub fn did_you_mean<S: AsRef<str>>(written: &str, candidates: impl IntoIterator<Item = S>) -> String {
    let best = nearest(written, candidates, 1).pop();
    best.map(|name| format!(" Did you mean \"{}\"?", name.as_ref())).unwrap_or_default()
}
