//! Takes deliveries into the inbox, the shared cache and the generated skills, and nowhere else.

use std::path::{Component, Path};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::{Identity, Remote, holds_secret};
use crate::config::{Config, json};
use crate::features::memory::skills::SKILL_FILE;
use crate::features::memory::{Store, blocking, store};
use crate::protocol::surrogates;

const MOST_DELIVERIES: usize = 20;
const MOST_FILES: usize = 200;
const MOST_NAME_CHARS: usize = 100;
const CACHE: &str = "shared-cache/memory";

#[derive(Deserialize)]
struct Delivery {
    id: Option<String>,
    shared_unit_id: Option<String>,
    unit_type: String,
    content: String,
    files: Option<Vec<File>>,
}

#[derive(Deserialize)]
struct File {
    path: String,
    content: String,
}

pub async fn pull(store: &Store, config: &Config) -> Result<String> {
    let (remote, me) = (Remote::of(config)?, Identity::of(store)?);
    let request = remote.client.get(remote.url(&["agents", &me.agent, "evolution-deliveries"]));
    let reply = remote.send(request.query(&[("limit", MOST_DELIVERIES)])).await?;
    let reply: Value =
        surrogates::parse(&String::from_utf8_lossy(&reply)).context("The sync server's answer is not JSON")?;
    blocking(store, move |_| {
        let deliveries = reply.as_array().or(reply["deliveries"].as_array()).into_iter().flatten();
        let outcomes: Vec<_> = deliveries.take(MOST_DELIVERIES).map(|delivery| receive(&me.root, delivery)).collect();
        let refused: String =
            outcomes.iter().filter_map(|it| Some(format!("\n- Refused one: {:#}", it.as_ref().err()?))).collect();
        Ok(format!("Deliveries received: {}.{refused}", outcomes.iter().flatten().count()))
    })
    .await
}

pub fn file_name(id: &str) -> String {
    let plain = |letter: char| if letter.is_ascii_alphanumeric() || "_.-".contains(letter) { letter } else { '-' };
    String::from_iter(id.chars().take(MOST_NAME_CHARS).map(plain)).trim_matches(['.', '-']).to_owned()
}

fn receive(root: &Path, raw: &Value) -> Result<()> {
    let delivery = Delivery::deserialize(raw)?;
    let name = file_name(&delivery.shared_unit_id.or(delivery.id).unwrap_or_default());
    ensure!(!name.is_empty(), "it has no usable id");
    ensure!(!holds_secret(raw), "{name} seems to hold a secret");
    match delivery.unit_type.as_str() {
        "memory" => ["inbox/memory", CACHE]
            .iter()
            .try_for_each(|folder| store::write(&root.join(format!("{folder}/{name}.json")), format!("{raw:#}\n"))),
        "skill" => {
            let mut files = delivery.files.unwrap_or_default();
            let stays_inside = |path: &str| {
                !path.is_empty() && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
            };
            ensure!(files.iter().all(|file| stays_inside(&file.path)), "{name} has a file outside its own folder");
            ensure!(files.len() <= MOST_FILES, "{name} has more than {MOST_FILES} files");
            files.push(File { path: SKILL_FILE.into(), content: delivery.content });
            let [inbox, generated] = ["inbox/skills", "skills/generated"].map(|folder| root.join(folder).join(&name));
            for folder in [&inbox, &generated] {
                files.iter().try_for_each(|file| store::write(&folder.join(&file.path), &file.content))?;
            }
            store::write(&inbox.join("delivery.json"), format!("{raw:#}\n"))
        }
        _ => bail!("{name} is neither a memory nor a skill"),
    }
}

/// The name and text of each shared memory that has been pulled.
pub fn shared(store: &Store) -> Vec<(String, String)> {
    let Some(agent) = &store.agent else { return Vec::new() };
    let read = |name: String| {
        let delivery: Delivery = json::read(&agent.root.join(CACHE).join(&name)).ok()??;
        Some((format!("shared/{}", name.strip_suffix(".json")?), delivery.content))
    };
    store::names_in(&agent.root.join(CACHE)).into_iter().filter_map(read).collect()
}
