//! Which tools and features a session uses.

use std::sync::{Arc, OnceLock};

use super::tool_choice::{matches, unknown_names};
use super::{Availability, Feature, Parts, Tool, ToolChoice, compaction, prompt};
use crate::config::{Config, Settings};
use crate::protocol::{FeatureInfo, Model, SessionHeader, ToolSpec};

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
