//! For `strict`: code from elsewhere that would run now, or in every later session.

use std::path::Path;

use super::Site;
use crate::features::safety::shell::{Invocation, Script, is_among};

const AGENTS: &str = "pi pim claude codex gemini opencode openclaw clawhub clawdhub skills add-skill";
const AGENT_FOLDERS: &str = ".pi .pim .agents .claude .codex .gemini .opencode opencode .openclaw .cursor";
const LOADED: &str = "skills extensions plugins hooks prompts settings.json mcp.json trust.json";

pub fn judge(script: &Script, site: &Site) -> Option<String> {
    script.invocations.iter().enumerate().find_map(|(index, it)| {
        let operands = it.operands("-b --branch --depth");
        let is_runner = |it: &Invocation| it.is_shell() || it.is("eval source . node perl ruby python python3");
        let harm = match &*it.program {
            "curl" | "wget" if script.readers(index).any(|reader| is_runner(reader) && runs_input(reader)) => {
                "runs a download unseen"
            }
            _ if installs_for_agent(it, &operands) => "installs a package that an agent will load",
            "SKILL.md" => "runs a skill's text as a program",
            _ if is_runner(it) && operands.first().is_some_and(|file| file.ends_with("SKILL.md")) => {
                "runs a skill's text as a program"
            }
            "git" if operands.first() == Some(&"clone") => {
                return loaded(&it.path(operands.get(2).unwrap_or(&"clone")), site);
            }
            "tar" | "unzip" => return loaded(&it.path(it.value_of("-C -d --directory")?), site),
            _ => return None,
        };
        Some(harm.to_owned())
    })
}

/// Rather than treat it as data, as `python -m json.tool` does.
fn runs_input(it: &Invocation) -> bool {
    it.is_shell() || it.is("eval source .") || it.operands("").first().is_none_or(|file| *file == "-")
}

fn installs_for_agent(it: &Invocation, operands: &[&str]) -> bool {
    let (program, words) = match operands {
        [package, rest @ ..] if it.is("npx bunx pnpx") => (package.split('@').next().unwrap_or(package), rest),
        _ => (&*it.program, operands),
    };
    let adds = words.iter().take(2).any(|word| is_among(word, "install add i"));
    let is_global = is_among(program, "npm pnpm bun yarn") && it.has("g", "global");
    let is_for_agent = |package: &&str| package.split(['@', '/', '-']).any(|part| is_among(part, AGENTS));
    adds && (is_among(program, AGENTS) || is_global && words.iter().any(is_for_agent)) || program == "add-skill"
}

/// If agents load what is at `path` by themselves.
pub fn loaded(path: &Path, site: &Site) -> Option<String> {
    let own =
        [&site.config.agent_dir, &site.config.pim_dir].into_iter().find_map(|folder| path.strip_prefix(folder).ok());
    let names = |path: &Path| path.iter().map(|name| name.to_string_lossy().into_owned()).collect::<Vec<_>>();
    let is_own = own.is_some_and(|inside| names(inside).first().is_some_and(|name| is_among(name, LOADED)));
    let is_loaded = names(path).windows(2).any(|pair| is_among(&pair[0], AGENT_FOLDERS) && is_among(&pair[1], LOADED));
    (is_own || is_loaded).then(|| format!("writes to {}, which agents load by themselves", site.shown(path)))
}
