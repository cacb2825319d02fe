//! `pim doctor`: what works here, what does not, and what to do about it.

mod models;
mod programs;
mod terminal;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;

use crate::config::{Config, Trust};
use crate::extensions::providers::Providers;
use crate::llm::models::Models;
use crate::os::paths::with_tilde;
use crate::render::amount::count;
use crate::render::text::one_line;
use crate::render::{Appearance, Themes};
use crate::tui::Keymap;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Good,
    /// Optional, and not there.
    Absent,
    /// pim works, but not as well as it could.
    Weak,
    Broken,
}

struct Finding {
    verdict: Verdict,
    text: String,
    remedy: Option<String>,
}

impl Verdict {
    /// For a text that needs no remedy, or carries its own.
    fn says(self, text: impl Into<String>) -> Finding {
        Finding { verdict: self, text: text.into(), remedy: None }
    }

    fn advises(self, text: impl Into<String>, remedy: impl Into<String>) -> Finding {
        Finding { remedy: Some(remedy.into()), ..self.says(text) }
    }

    fn mark(self) -> &'static str {
        ["ok", "-", "warn", "FAIL"][self as usize]
    }
}

/// Fails if something keeps pim from working.
pub async fn run(config: Arc<Config>) -> ExitCode {
    let models = Providers::models(config.clone());
    let sections = [
        ("Configuration", configuration(&config, &models)),
        ("Models", models::examine(&models, &config.settings).await),
        ("Terminal", terminal::examine(&config.env)),
        ("tmux", terminal::examine_tmux(&config.env)),
        ("Clipboard", vec![terminal::examine_clipboard(&config.env)]),
        ("Programs", programs::examine(&config)),
    ];
    let mut report = format!("pim {}\n", env!("CARGO_PKG_VERSION"));
    for (title, findings) in &sections {
        report += &format!("\n{title}\n");
        for Finding { verdict, text, remedy } in findings {
            report += &format!("  {:<4}  {}\n", verdict.mark(), one_line(text));
            report.extend(remedy.iter().map(|remedy| format!("        {}\n", one_line(remedy))));
        }
    }
    let all = || sections.iter().flat_map(|(_, findings)| findings);
    let [weak, broken] = [Verdict::Weak, Verdict::Broken].map(|kind| all().filter(|it| it.verdict == kind).count());
    _ = writeln!(io::stdout(), "{report}\n{}, {}.", count(broken, "problem"), count(weak, "warning"));
    if broken == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn configuration(config: &Arc<Config>, models: &Models) -> Vec<Finding> {
    let [pi, own] = [&config.agent_dir, &config.pim_dir].map(|folder| with_tilde(folder, &config.env.home()));
    let mut findings = vec![Verdict::Good.says(format!("Pi's files are read from {pi}, and pim's from {own}"))];
    let theme_files = config.resources().theme_files.clone();
    let themes = Themes::new(config.pim_dir.join("themes"), move || theme_files.clone(), &config.env);
    let theme = themes.choose(config.settings.theme.as_deref(), Appearance::of_env(&config.env)).1;
    let keybindings = config.agent_dir.join("keybindings.json");
    let keymap = Keymap::load(&config.settings.keymap, &config.pim_dir.join("keymaps"), &keybindings).1;
    let warnings = config.warnings.iter().chain(&config.resources().warnings).cloned();
    findings.extend(warnings.chain(models.warnings()).chain(theme).chain(keymap).map(|text| Verdict::Weak.says(text)));
    findings.extend(config.require_restraints().err().map(|error| Verdict::Broken.says(error.to_string())));
    if config.trust != Trust::Trusted && config.cwd.join(".pi").is_dir() && config.cwd != config.env.home() {
        findings
            .push(Verdict::Absent.advises("This project's .pi folder is not in use", "Run /trust in pim to use it."));
    }
    findings
}
