//! Which tools the command line and `defaultTools` allow.

use anyhow::{Result, bail};
use globset::GlobBuilder;
use serde::{Deserialize, Serialize};

use super::{Parts, Tool, Toolbox};
use crate::config::Settings;
use crate::os::spelling::did_you_mean;

const EXCLUDING: &str = "--exclude-tools";

/// The command line's say in which tools the model gets.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ToolChoice {
    /// Patterns that replace the default selection, or `+name` and `-name` that change it.
    pub listed: Option<Vec<String>>,
    /// Patterns that are taken out last.
    pub excluded: Vec<String>,
    /// Starts from no tools rather than from the default ones.
    pub none: bool,
    /// With `none`, extensions' tools stay.
    pub keeps_extensions: bool,
}

impl ToolChoice {
    pub fn check(&self) -> Result<()> {
        let listed = self.listed.as_deref().unwrap_or_default();
        let changes = listed.iter().filter(|entry| is_change(entry));
        if ![0, listed.len()].contains(&changes.clone().count()) {
            bail!("--tools takes either plain names, or +name and -name, but not both.");
        }
        if let Some(entry) = changes.clone().find(|entry| entry.contains('*')) {
            bail!("--tools {entry}: +name and -name take exact names. To drop tools by pattern, use --exclude-tools.");
        }
        Ok(())
    }

    /// A tool, or a pattern for tools that arrive later, that this rules out and `other` does not.
    pub fn withholds_from(&self, other: &Self, tools: &Toolbox, settings: &Settings) -> Option<String> {
        let permits = |choice: &Self, tool: &dyn Tool| choice.is_silent_on(tool) || choice.allows(tool, settings);
        let known = tools.iter().find(|tool| !permits(self, tool.as_ref()) && permits(other, tool.as_ref()));
        let unknown = self.dropped().find(|pattern| {
            let is_settled = !pattern.contains('*') && tools.iter().any(|tool| tool.name() == *pattern);
            !is_settled && other.may_admit(pattern)
        });
        let listed = other.listed.iter().flatten().map(|entry| entry.trim_start_matches('+'));
        let unlisted = listed
            .filter(|entry| !entry.starts_with('-'))
            .find(|entry| !tools.iter().any(|tool| tool.name() == *entry) && !self.may_admit(entry));
        known.map(|tool| tool.name()).or(unknown).or(unlisted).map(str::to_owned)
    }

    fn dropped(&self) -> impl Iterator<Item = &str> {
        let changes = self.listed.iter().flatten().filter_map(|entry| entry.strip_prefix('-'));
        self.excluded.iter().map(String::as_str).chain(changes)
    }

    /// Judged by the words alone, for tools that are not known yet.
    fn may_admit(&self, pattern: &str) -> bool {
        let listed = self.listed.as_deref().unwrap_or_default();
        let is_open = !self.none && self.listed.as_ref().is_none_or(|list| list.iter().any(|entry| is_change(entry)));
        let mut names = listed.iter().map(|entry| entry.trim_start_matches('+'));
        (is_open || names.any(|name| matches(name, pattern) || matches(pattern, name)))
            && !self.dropped().any(|dropped| matches(dropped, pattern))
    }

    fn empties(&self, tool: &dyn Tool) -> bool {
        self.none && (tool.is_built_in() || !self.keeps_extensions)
    }

    /// Whether the command line leaves `tool` to the user's switch in `/pim`.
    pub(super) fn is_silent_on(&self, tool: &dyn Tool) -> bool {
        let listed = self.listed.as_deref().is_none_or(|list| selects(list, tool, true));
        !self.empties(tool) && listed && !self.excluded.iter().any(|pattern| covers(pattern, tool))
    }

    /// A deferred tool that the user asks for by its own name is wanted from the start.
    pub(super) fn names(&self, tool: &dyn Tool, settings: &Settings) -> bool {
        let mut entries = self.listed.iter().chain(&settings.default_tools).flatten();
        entries.any(|entry| entry.trim_start_matches('+') == tool.name())
    }

    pub(super) fn allows(&self, tool: &dyn Tool, settings: &Settings) -> bool {
        let mentions =
            |list: &[String]| list.iter().any(|entry| matches(entry.trim_start_matches(['+', '-']), tool.name()));
        let applies = |list: &&[String]| if tool.is_built_in() { !spares(list, tool) } else { mentions(list) };
        let configured = settings.default_tools.as_deref().filter(applies);
        let by_default = !self.empties(tool)
            && configured.map_or(tool.on_by_default(), |list| selects(list, tool, tool.on_by_default()));
        let finds_it = |list: &[String]| list.iter().any(|entry| entry == "tool_search") && spares(list, tool);
        let selected =
            self.listed.as_deref().map_or(by_default, |list| finds_it(list) || selects(list, tool, by_default));
        selected && !self.excluded.iter().any(|pattern| covers(pattern, tool))
    }
}

fn is_from_mcp(name: &str) -> bool {
    name.starts_with("mcp__") || name.contains("_mcp_resource")
}

/// As in Pi, a list of tools leaves those of MCP servers alone unless it speaks of them.
fn spares(list: &[String], tool: &dyn Tool) -> bool {
    is_from_mcp(tool.name()) && !list.iter().any(|entry| is_from_mcp(entry.trim_start_matches(['+', '-'])))
}

fn is_change(entry: &str) -> bool {
    entry.starts_with(['+', '-'])
}

pub(super) fn matches(pattern: &str, name: &str) -> bool {
    let glob = || GlobBuilder::new(pattern).case_insensitive(true).build();
    pattern == name || pattern.contains('*') && glob().is_ok_and(|glob| glob.compile_matcher().is_match(name))
}

/// Taking a tool away takes its variants too, or a script that forbids editing would still allow it.
fn covers(pattern: &str, tool: &dyn Tool) -> bool {
    matches(pattern, tool.name()) || tool.variant_of().is_some_and(|name| matches(pattern, name))
}

/// Plain entries replace `inherited`; then `+name` and `-name` apply in order.
fn selects(list: &[String], tool: &dyn Tool, inherited: bool) -> bool {
    let only_changes = !list.is_empty() && list.iter().all(|entry| is_change(entry));
    let start = if only_changes { inherited } else { list.iter().any(|entry| matches(entry, tool.name())) };
    list.iter().fold(start, |selected, entry| match entry.split_at_checked(1) {
        Some(("+", name)) => selected || name == tool.name(),
        Some(("-", name)) => selected && !covers(name, tool),
        _ => selected,
    })
}

pub(super) fn unknown_names(parts: &Parts, choice: &ToolChoice, settings: &Settings) -> Vec<String> {
    let tools = parts.every_tool();
    let known: Vec<&str> = tools.iter().map(|tool| tool.name()).collect();
    let lists = [
        ("--tools", choice.listed.as_deref().unwrap_or_default()),
        ("defaultTools", settings.default_tools.as_deref().unwrap_or_default()),
        (EXCLUDING, &choice.excluded[..]),
    ];
    let warn = |source: &str, entry: &str| {
        let name = entry.trim_start_matches(['+', '-']);
        let hint = did_you_mean(name, &known);
        // Taking out a tool that only Pi has does no harm, unless it is a slip for one of ours.
        let harmless = (source == EXCLUDING || entry.starts_with('-')) && hint.is_empty();
        // A server's tools are known only once it has connected.
        (!harmless && !is_from_mcp(name) && !known.iter().any(|known| matches(name, known)))
            .then(|| format!("{source}: pim has no tool \"{name}\".{hint}"))
    };
    lists.into_iter().flat_map(|(source, list)| list.iter().filter_map(move |entry| warn(source, entry))).collect()
}
