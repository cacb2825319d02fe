//! The system prompt. Nothing in it moves with the clock, so a provider's cache holds across turns and resumes.

use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Feature, Tool};
use crate::config::Config;
use crate::protocol::{Model, SessionHeader};

const IDENTITY: &str = "You are pim, a coding agent working in the user's project from their terminal.";

/// Each line, and the tool that it is about.
const GUIDELINES: [(Option<&str>, &str); 6] = [
    (Some("read"), "Read code before you change it, and follow the style around it."),
    (Some("grep"), "Search with grep and glob rather than shell commands. Put independent calls in one reply."),
    (Some("bash"), "Check your changes by running the project's tests or build."),
    (Some("bash"), "Commands have no terminal and no input. Ask before anything that cannot be undone."),
    (None, "Do what was asked, no more. Say plainly what failed or was not checked."),
    (None, "Be brief. Replies are shown as Markdown; cite code as path:line."),
];

pub fn system(
    config: &Config,
    model: &Model,
    header: &SessionHeader,
    tools: &[Arc<dyn Tool>],
    features: &[Arc<dyn Feature>],
) -> String {
    let resources = config.resources();
    let has = |name: &str| tools.iter().any(|tool| tool.name() == name);
    let mut sections = vec![resources.system_prompt.clone().unwrap_or_else(|| preamble(config, has))];
    sections.extend(features.iter().filter_map(|feature| feature.prompt_section()));
    sections.push(environment(config, model, header));
    for file in &resources.context_files {
        sections.push(format!(
            "<instructions path=\"{}\">\n{}\n</instructions>",
            file.path.display(),
            file.content.trim()
        ));
    }
    // A skill is a file, so it is of no use to a model that cannot open one.
    sections.extend(resources.skills_prompt().filter(|_| has("read") || has("bash")));
    sections.extend(resources.appendix.clone());
    sections.retain(|section| !section.trim().is_empty());
    sections.join("\n\n")
}

fn preamble(config: &Config, has: impl Fn(&str) -> bool) -> String {
    let guidelines = GUIDELINES.into_iter().filter(|(tool, _)| tool.is_none_or(&has)).map(|(_, line)| line);
    let github = (has("bash") && config.env.which("gh").is_some()).then_some("Use gh for GitHub.");
    guidelines.chain(github).fold(IDENTITY.to_owned(), |text, line| text + "\n- " + line)
}

fn environment(config: &Config, model: &Model, header: &SessionHeader) -> String {
    let mut lines = vec![
        format!("Working directory: {}", config.cwd.display()),
        format!("System: {}", crate::os::system_name()),
        format!("Model: {}", model.key()),
    ];
    if let Ok(started) = header.timestamp.parse::<Timestamp>() {
        lines.push(
            started.to_zoned_datetime(TimeZone::system()).strftime("Session started: %A %F (UTC%:z)").to_string(),
        );
    }
    lines.join("\n")
}
