//! `--list-models`, in Pi's layout.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;

use super::survey;
use crate::cli::output::say;
use crate::config::Config;
use crate::extensions::providers::Providers;
use crate::headless::report;
use crate::llm::models::{Models, alphabetical};
use crate::protocol::{Level, Model};
use crate::render::text::{one_line, width};
use crate::repo::fuzzy::Fuzzy;

const HEADINGS: [&str; 6] = ["provider", "model", "context", "max-out", "thinking", "images"];

pub async fn list(search: Option<&str>, config: Arc<Config>) -> Result<ExitCode> {
    let providers = Arc::new(Providers::default());
    survey(&providers, &config).await;
    let models = Models::new(config.clone()).with_relay(Some(providers));
    let mut listed = models.list().await;
    let problems = models.servers().into_iter().filter(|server| server.expected).filter_map(|server| server.problem);
    let warnings = config.warnings.iter().cloned().chain(models.warnings()).chain(problems);
    warnings.for_each(|warning| report(Level::Warning, &warning));
    if listed.is_empty() {
        return say(&format!("No models available. {}", models.how_to_get_one()));
    }
    let search = search.unwrap_or_default();
    let mut fuzzy = Fuzzy::new(&search.to_lowercase().replace('/', " "));
    listed.retain(|model| fuzzy.rank(&format!("{} {}", model.provider, model.id)).is_some());
    listed.sort_by(|a, b| alphabetical(&a.provider, &b.provider).then_with(|| alphabetical(&a.id, &b.id)));
    say(&if listed.is_empty() { format!("No models matching \"{search}\"") } else { table(&listed) })
}

fn table(models: &[Arc<Model>]) -> String {
    let yes_or_no = |yes| if yes { "yes" } else { "no" }.to_owned();
    let row = |model: &Arc<Model>| {
        let (context, output) = (size(model.context_window), size(model.max_tokens));
        let (thinks, sees) = (yes_or_no(model.reasoning), yes_or_no(model.sees_images()));
        [one_line(&model.provider), one_line(&model.id), context, output, thinks, sees]
    };
    let rows: Vec<[String; 6]> = [HEADINGS.map(String::from)].into_iter().chain(models.iter().map(row)).collect();
    let widths: [usize; 6] = std::array::from_fn(|at| rows.iter().map(|row| width(&row[at])).max().unwrap_or(0));
    let padded = |(cell, room): (&String, usize)| format!("{cell}{}", " ".repeat(room - width(cell)));
    let line = |row: &[String; 6]| row.iter().zip(widths).map(padded).collect::<Vec<_>>().join("  ");
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// `200K` when that is exact, else `131.1K`.
fn size(tokens: u64) -> String {
    match [(1_000_000, 'M'), (1000, 'K')].into_iter().find(|(unit, _)| tokens >= *unit) {
        None => tokens.to_string(),
        Some((unit, letter)) if tokens.is_multiple_of(unit) => format!("{}{letter}", tokens / unit),
        Some((unit, letter)) => format!("{:.1}{letter}", tokens as f64 / unit as f64),
    }
}
