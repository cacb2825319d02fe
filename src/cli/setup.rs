//! `pim setup`: writes a provider's preset into pim's own files. It contacts nobody.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Value, json};

use super::output::say;
use crate::config::{Config, json};
use crate::os::{input, paths};
use crate::protocol::Object;

const MOST_KEY_BYTES: usize = 4096;

#[derive(clap::Args, Debug)]
#[command(after_help = "TEAM_BASE_URL, TEAM_MODEL and TEAM_API_KEY override the preset's values.")]
pub struct SetupArgs {
    /// deepseek, zhizengzeng or legacy; TEAM_PROFILE if left out
    preset: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Preset {
    names: Vec<String>,
    id: String,
    key_variable: Option<String>,
    /// For `gemini_vision`.
    vision_model: Option<String>,
    /// As in `models.json`. The first model is the default.
    provider: Value,
}

pub fn run(args: SetupArgs, config: &Config) -> Result<ExitCode> {
    let given = |name: &str| config.env.get(name).map(str::trim).filter(|value| !value.is_empty());
    let Preset { id, key_variable, vision_model, mut provider, .. } =
        choose(args.preset.as_deref().or(given("TEAM_PROFILE")))?;
    let base =
        given("TEAM_BASE_URL").or(provider["baseUrl"].as_str()).unwrap_or_default().trim_end_matches('/').to_owned();
    let url = Url::parse(&base).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let host = url.as_ref().and_then(Url::host_str).context("TEAM_BASE_URL must be an http or https address.")?;
    let mut models = provider["models"].as_array().cloned().unwrap_or_default();
    let model = given("TEAM_MODEL").map_or_else(|| models[0]["id"].clone(), Value::from);
    if !models.iter().any(|known| known["id"] == model) {
        models.insert(0, models[0].clone());
        models[0]["id"] = model.clone();
    }

    // So that a broken file is found before the key is typed, and nothing is half done.
    for name in ["models.json", "settings.json", "media-tools.json"] {
        json::read::<Object>(&config.pim_dir.join(name)).context("Nothing was saved")?;
    }
    let key = given("TEAM_API_KEY")
        .or_else(|| given(key_variable.as_deref()?))
        .map_or_else(|| ask_key(host), |key| Ok(key.to_owned()))?;
    let key = key.trim_start_matches('\u{feff}').trim();
    ensure!(!key.is_empty(), "No key was given, and nothing was saved. Type it, pipe it in, or set TEAM_API_KEY.");
    ensure!(
        key.len() <= MOST_KEY_BYTES && !key.contains(char::is_control),
        "A key is one line of at most {MOST_KEY_BYTES} bytes."
    );

    // In models.json, $ starts a variable and ! a command.
    let literal = format!("{}{}", if key.starts_with('!') { "$" } else { "" }, key.replace('$', "$$"));
    let mut written = vec![save(config, "models.json", |file| {
        let theirs = json::get(file, &["providers", &id, "models"]).and_then(Value::as_array).into_iter().flatten();
        let others =
            Vec::from_iter(theirs.filter(|theirs| !models.iter().any(|ours| ours["id"] == theirs["id"])).cloned());
        (provider["baseUrl"], provider["apiKey"], provider["models"]) =
            (json!(base), json!(literal), json!([models, others].concat()));
        json!({ "providers": { &id: provider } })
    })?];
    if let Some(vision_model) = vision_model {
        let media = json!({ "baseUrl": base.trim_end_matches("/v1"), "apiKey": key, "visionModel": vision_model });
        written.push(save(config, "media-tools.json", |_| media)?);
    }
    written.push(save(config, "settings.json", |_| json!({ "defaultProvider": id, "defaultModel": model }))?);
    let model = model.as_str().unwrap_or_default();
    say(&format!(
        "Wrote {}.\nThe default model is now {id}/{model}, so prompts and files go to {host}.",
        written.join(", ")
    ))
}

/// Each is someone else's gateway, so none is taken for granted.
fn choose(name: Option<&str>) -> Result<Preset> {
    let presets: Vec<Preset> = serde_json::from_str(include_str!("presets.json"))?;
    let row = |preset: &Preset| {
        format!("\n  {:<12} {}", preset.names[0], preset.provider["baseUrl"].as_str().unwrap_or_default())
    };
    let list: String = presets.iter().map(row).collect();
    let chosen = presets.into_iter().find(|preset| preset.names.iter().any(|known| Some(&**known) == name));
    chosen.with_context(|| {
        format!("Name one of these presets. Each sends your prompts to a third party's gateway.{list}")
    })
}

fn ask_key(host: &str) -> Result<String> {
    match io::stdin().is_terminal() {
        true => rpassword::prompt_password(format!("API key for {host}: ")).context("Nothing was saved"),
        false => input::read(io::stdin(), input::MOST_TEXT_BYTES)
            .and_then(|key| input::decode(&key))
            .context("Cannot read the key"),
    }
}

/// Merges what `addition` gives into one of pim's files, which only its owner may then read. Gives the file's name.
fn save(config: &Config, name: &str, addition: impl FnOnce(&Object) -> Value) -> Result<String> {
    let path = config.pim_dir.join(name);
    json::update_private(&path, |file| {
        if let Value::Object(addition) = addition(file) {
            json::merge(file, addition);
        }
    })?;
    Ok(paths::with_tilde(&path, &config.env.home()))
}
