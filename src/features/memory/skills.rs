//! Skill drafts, and skills that sync has delivered. No model hears of one until the user turns it on.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::entry::Entry;
use super::{Store, history, learning, store};
use crate::config::Document;
use crate::protocol::now_iso;
use crate::render::text;

pub const SKILL_FILE: &str = "SKILL.md";
/// Marks a folder as a copy that may be removed again.
const MARKER: &str = ".pi-skill-enabled.json";
const MOST_NAME_WORDS: usize = 8;
const MOST_NAME_CHARS: usize = 48;

struct Skill {
    origin: &'static str,
    /// Its folder's.
    name: String,
    description: String,
    folder: PathBuf,
}

fn slug(text: &str) -> String {
    let words = Vec::from_iter(learning::words(text).into_iter().take(MOST_NAME_WORDS)).join("-");
    let slug = String::from_iter(words.chars().take(MOST_NAME_CHARS));
    if slug.is_empty() { "skill".into() } else { slug.trim_end_matches('-').to_owned() }
}

/// Where a draft of `candidate` would go, and the body of its proposal.
pub fn proposal(store: &Store, candidate: &Entry, method: &str) -> (String, String) {
    let signature = candidate.fields("Signature").next().unwrap_or(method);
    let (name, description) = (slug(signature), json!(signature));
    let evidence: String = candidate.fields("Evidence").map(|evidence| format!("- {evidence}\n")).collect();
    let draft = format!("---\nname: {name}\ndescription: {description}\n---\n\n{method}\n\nSeen in:\n\n{evidence}");
    let body = format!("Title: {name}\nDescription: {signature}\n\nDraft content:\n```md\n{draft}```");
    (store.drafts.join(name).join(SKILL_FILE).display().to_string(), body)
}

/// Only the last folder of the proposal's path counts, so that a proposal cannot write outside the drafts.
pub fn draft_folder(store: &Store, proposal: &Entry) -> PathBuf {
    let folder = Path::new(proposal.get("promotes_to")).parent().and_then(Path::file_name).unwrap_or_default();
    store.drafts.join(folder.to_str().filter(|name| !name.is_empty()).unwrap_or("skill"))
}

pub fn write_draft(store: &Store, proposal: &Entry) -> Result<String> {
    let fenced = proposal.body().split_once("```md").and_then(|(_, rest)| rest.rsplit_once("```"));
    let draft = format!("{}\n", fenced.context("The proposal holds no draft in a ```md block.")?.0.trim());
    let folder = draft_folder(store, proposal);
    let (file, name) = (folder.join(SKILL_FILE), folder.file_name().unwrap_or_default().display());
    let before = store::read(&file)?;
    ensure!(before.is_empty() || before == draft, "{} holds another draft. Move it first.", file.display());
    store::write(&file, draft)?;
    Ok(format!("Wrote the draft `{}`. It is off until: `/memory-skill enable {name}`", store.shown(&file)))
}

fn found_in(parent: &Path, origin: &'static str) -> Vec<Skill> {
    let read = |name: String| {
        let folder = parent.join(&name);
        let description = Document::read(&folder.join(SKILL_FILE), &mut Vec::new()).ok()?.field("description")?;
        Some(Skill { origin, name, description: text::one_line(&description), folder })
    };
    store::names_in(parent).into_iter().filter_map(read).collect()
}

fn available(store: &Store) -> Vec<Skill> {
    let generated = store.agent.iter().flat_map(|agent| found_in(&agent.root.join("skills/generated"), "generated"));
    found_in(&store.drafts, "draft").into_iter().chain(generated).collect()
}

/// An agent's own skills. Without an agent root, a skill is enabled into a folder that pim reads anyway.
pub fn for_prompt(store: &Store) -> String {
    let line = |it: Skill| format!("- {} ({}): {}\n", it.name, it.folder.join(SKILL_FILE).display(), it.description);
    store.agent.iter().flat_map(|_| found_in(&store.enabled, "enabled")).map(line).collect()
}

pub fn command(store: &Store, arguments: &str) -> Result<String> {
    let is_on = |name: &str| store.enabled.join(name).join(MARKER).is_file();
    let skills = available(store);
    let (action, wanted) = match Vec::from_iter(arguments.split_whitespace())[..] {
        [] | ["list"] if skills.is_empty() => return Ok("There are no skill drafts.".into()),
        [] | ["list"] => {
            let state = |it: &Skill| if is_on(&it.name) { "on" } else { "off" };
            let line = |it: &Skill| format!("- `{}` ({}, {}): {}", it.name, it.origin, state(it), it.description);
            return Ok(Vec::from_iter(skills.iter().map(line)).join("\n"));
        }
        [action @ ("enable" | "disable"), wanted] => (action, wanted),
        _ => bail!("Give list; or enable or disable, and a name."),
    };
    let (origin, name) = wanted.split_once(':').unwrap_or(("", wanted));
    let copy = store.enabled.join(name);
    store.change(&format!("Skill: {action} {name}"), || {
        if action == "enable" {
            let skill = skills.iter().find(|it| it.name == name && it.origin.starts_with(origin));
            let skill = skill.with_context(|| format!("There is no draft {wanted}. /memory-skill lists them."))?;
            ensure!(!copy.exists(), "{} is there already. Disable it, or move it, first.", copy.display());
            history::mirror(&skill.folder, &copy)?;
            let marker = json!({ "name": name, "source": format!("{}:{name}", skill.origin), "enabledAt": now_iso() });
            store::write(&copy.join(MARKER), format!("{marker:#}\n"))?;
        } else {
            ensure!(
                store::names_in(&store.enabled).iter().any(|it| it == name) && is_on(name),
                "{name} is not an enabled draft."
            );
            let mut files = history::files_in(&copy)?;
            files.remove(Path::new(MARKER));
            // The copy may have been edited since, and then it is the only one.
            if !skills.iter().any(|it| history::files_in(&it.folder).is_ok_and(|original| original == files)) {
                let mut free =
                    (2..u32::MAX).map(|number| store.drafts.join(format!("{name}-{number}"))).filter(|it| !it.exists());
                history::mirror(&copy, &free.next().context("No name is left for another draft.")?)?;
            }
            fs::remove_dir_all(&copy)?;
        }
        let record =
            json!({ "timestamp": now_iso(), "action": action, "name": name, "targetPath": copy.join(SKILL_FILE) });
        store::append_line(&store.memory.join("audit/skill-lifecycle.jsonl"), &record)?;
        let when = if store.agent.is_some() { "" } else { " after /reload" };
        Ok(format!("`{name}` is {}{when}.", if action == "enable" { "on" } else { "off" }))
    })
}
