//! Which providers and local servers can be used. No key command is run, and no provider is contacted.

use super::{Finding, Verdict};
use crate::config::Settings;
use crate::llm::models::{Account, Models, Server};
use crate::protocol::Model;
use crate::render::amount::{count, tokens};

pub async fn examine(models: &Models, settings: &Settings) -> Vec<Finding> {
    let available = models.list().await;
    let servers = models.servers();
    let files = models.warnings();
    let mut findings = vec![match models.starting_model(None, &settings.enabled_models).await {
        Ok(choice) => Verdict::Good.says(format!("New sessions use {}", choice.model.key())),
        Err(error) => Verdict::Broken.says(format!("{error:#}")),
    }];
    findings.extend(models.warnings().into_iter().skip(files.len()).map(|note| Verdict::Weak.says(note)));
    for (key, patterns) in [("enabledModels", &settings.enabled_models), ("fallbackModels", &settings.fallback_models)]
    {
        findings.extend(models.scope(patterns).1.iter().map(|problem| Verdict::Weak.says(format!("{key}: {problem}"))));
    }
    for Account { id, name, source, problem, refusal, .. } in models.accounts() {
        let usable = available.iter().filter(|model| model.provider == id).count();
        let is_served = servers.iter().any(|server| server.kind.id() == id);
        findings.extend(match (problem, source) {
            (Some(problem), _) if files.contains(&problem) => Some(Verdict::Weak.says(format!("{name}: see above"))),
            (Some(problem), _) => Some(Verdict::Weak.says(problem)),
            _ if is_served => None,
            (None, Some(_)) if usable == 0 => refusal.map(|refusal| Verdict::Absent.says(refusal)),
            (None, _) if usable == 0 => None,
            (None, source) => {
                let key = source.map_or("no key".to_owned(), |source| format!("key in {source}"));
                Some(Verdict::Good.says(format!("{name}: {}, {key}", count(usable, "model"))))
            }
        });
    }
    findings.extend(servers.iter().flat_map(examine_server));
    findings
}

fn examine_server(server: &Server) -> Vec<Finding> {
    if let Some(problem) = &server.problem {
        return vec![if server.expected { Verdict::Weak } else { Verdict::Absent }.says(problem)];
    }
    let (name, served) = (server.kind.name(), count(server.models.len(), "model"));
    let remedy = server.kind.how_to_widen_window();
    let measured = server.models.iter().filter(|model| !server.unmeasured.contains(&model.id));
    let cramped = measured.filter(|model| model.context_window < Model::LEAST_USEFUL_WINDOW).map(|model| {
        Verdict::Weak.advises(format!("{} has a context of only {}", model.key(), tokens(model.context_window)), remedy)
    });
    [Verdict::Good.says(format!("{name} at {}: {served}", server.address))].into_iter().chain(cramped).collect()
}
