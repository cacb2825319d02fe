//! Which tools and features a session uses.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use globset::GlobBuilder;
use serde::{Deserialize, Serialize};

use super::{Availability, Feature, Parts, Tool, Toolbox, compaction, prompt};
use crate::config::{Config, Settings};
use crate::os::spelling::did_you_mean;
use crate::protocol::{FeatureInfo, Model, SessionHeader, ToolSpec};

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
    fn is_silent_on(&self, tool: &dyn Tool) -> bool {
        let listed = self.listed.as_deref().is_none_or(|list| selects(list, tool, true));
        !self.empties(tool) && listed && !self.excluded.iter().any(|pattern| covers(pattern, tool))
    }

    /// A deferred tool that the user asks for by its own name is wanted from the start.
    fn names(&self, tool: &dyn Tool, settings: &Settings) -> bool {
        let mut entries = self.listed.iter().chain(&settings.default_tools).flatten();
        entries.any(|entry| entry.trim_start_matches('+') == tool.name())
    }

    fn allows(&self, tool: &dyn Tool, settings: &Settings) -> bool {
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

fn matches(pattern: &str, name: &str) -> bool {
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

/// The tools and features in use, and the prompt that goes with them.
#[derive(Default)]
pub struct Kit {
    pub features: Arc<[Arc<dyn Feature>]>,
    /// What a call by name may reach: the declared tools, their variants that are allowed too, and deferred tools.
    pub reachable: Arc<[Arc<dyn Tool>]>,
    pub declared: Vec<Arc<dyn Tool>>,
    pub listed: Vec<FeatureInfo>,
    pub warnings: Vec<String>,
    briefing: OnceLock<Briefing>,
}

/// What every request starts with.
pub struct Briefing {
    pub system: Arc<str>,
    pub tools: Vec<Arc<ToolSpec>>,
    pub tokens: u64,
}

impl Kit {
    pub fn assemble(
        parts: &Parts,
        config: &Config,
        choice: &ToolChoice,
        model: Option<&Model>,
        loaded: &[String],
    ) -> Self {
        let settings = &config.settings;
        let toggle = |name: &str| settings.extensions.toggles.get(name).copied();
        let mut listed = Vec::new();
        let mut list = |name: String, summary: &str, enabled| {
            listed.push(FeatureInfo { name, description: summary.to_owned(), enabled })
        };

        let (mut reachable, mut spare) = (Vec::new(), Vec::new());
        for tool in parts.tools.iter() {
            let name = tool.name().replace('_', "-");
            let toggled = toggle(&name);
            let switched_on = toggled == Some(true) && choice.is_silent_on(tool.as_ref());
            let enabled = toggled != Some(false) && (switched_on || choice.allows(tool.as_ref(), settings));
            list(name, tool.summary(), enabled);
            reachable.extend(enabled.then(|| tool.clone()));
            spare.extend((!enabled && toggled.is_none()).then(|| tool.clone()));
        }
        let mut features = Vec::new();
        for feature in parts.features.iter().filter(|feature| !config.options.profile.omits(feature.name())) {
            let availability = feature.availability(config);
            let enabled = availability == Availability::Always
                || toggle(feature.name()).unwrap_or(availability == Availability::On);
            if availability != Availability::Always {
                list(feature.name().to_owned(), feature.summary(), enabled);
            }
            if enabled {
                for tool in feature.tools() {
                    if choice.allows(tool.as_ref(), settings) { reachable.push(tool) } else { spare.push(tool) }
                }
                feature
                    .switches(config)
                    .into_iter()
                    .for_each(|switch| list(switch.name, &switch.description, switch.enabled));
                features.push(feature.clone());
            }
        }

        let asked = |tool: &Arc<dyn Tool>, answer| {
            features.iter().any(|feature| feature.wants_tool(tool.as_ref()) == Some(answer))
        };
        let may_add = |tool: &Arc<dyn Tool>| choice.is_silent_on(tool.as_ref());
        reachable.extend(spare.into_iter().filter(|tool| asked(tool, true) && may_add(tool)));
        // A replacement must not bring back what the user has switched off.
        reachable.retain(|tool| {
            !asked(tool, false) && (tool.is_built_in() || toggle(&tool.name().replace('_', "-")) != Some(false))
        });
        drop_replaced(&mut reachable);

        let has_loader = reachable.iter().any(|tool| tool.is_loader());
        let (waiting, mut declared): (Vec<_>, Vec<_>) = reachable
            .iter()
            .cloned()
            .partition(|tool| has_loader && tool.is_deferred() && !choice.names(tool.as_ref(), settings));
        declared.retain(|tool| is_declared(tool.as_ref(), &reachable, model, settings));
        // Last and in the order loaded, so that the tools before them keep their place in a provider's cache.
        declared.extend(loaded.iter().filter_map(|name| waiting.iter().find(|tool| tool.name() == name)).cloned());
        let mut warnings = unknown_names(parts, choice, settings);
        // An extension may yet bring such a tool.
        warnings.retain(|_| !config.resources().extensions.iter().any(|extension| extension.is_on(config)));
        Self { features: features.into(), reachable: reachable.into(), declared, listed, warnings, ..Self::default() }
    }

    pub fn declares(&self, name: &str) -> bool {
        self.declared.iter().any(|tool| tool.name() == name)
    }

    pub fn briefing(&self, config: &Config, model: &Model, header: &SessionHeader) -> &Briefing {
        self.briefing.get_or_init(|| {
            let system = prompt::system(config, model, header, &self.declared, &self.features);
            let tools: Vec<_> = self.declared.iter().map(|tool| Arc::new(tool.spec())).collect();
            Briefing { tokens: compaction::overhead(&system, &tools), system: system.into(), tools }
        })
    }
}

/// Takes out each built-in tool whose name another has.
pub fn drop_replaced(tools: &mut Vec<Arc<dyn Tool>>) {
    let added: Vec<_> = tools.iter().filter(|tool| !tool.is_built_in()).cloned().collect();
    tools.retain(|tool| !tool.is_built_in() || !added.iter().any(|other| other.name() == tool.name()));
}

/// Of a tool and its variant, a model is told of one.
fn is_declared(tool: &dyn Tool, reachable: &[Arc<dyn Tool>], model: Option<&Model>, settings: &Settings) -> bool {
    let wins = |variant: &dyn Tool| {
        model.is_some_and(|model| {
            let mut overrides = settings.edit_tool.iter();
            let chosen = overrides.find(|(pattern, _)| matches(pattern, &model.key()) || matches(pattern, &model.id));
            chosen.map_or_else(
                || variant.is_preferred_by(model),
                |(_, chosen)| serde_json::json!(chosen) == variant.name(),
            )
        })
    };
    match tool.variant_of() {
        Some(base) => wins(tool) || !reachable.iter().any(|other| other.name() == base),
        None => !reachable.iter().any(|other| other.variant_of() == Some(tool.name()) && wins(other.as_ref())),
    }
}

fn unknown_names(parts: &Parts, choice: &ToolChoice, settings: &Settings) -> Vec<String> {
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
