//! `config.json`: the token, and who may use the bot.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::config::{Config, json, read_text};

pub const TOKEN_VARIABLE: &str = "PIM_TELEGRAM_BOT_TOKEN";
const ALLOW_VARIABLE: &str = "PIM_TELEGRAM_ALLOW";

/// The command line's choices. They outrank the variables, which outrank the file.
#[derive(Clone, Default)]
pub struct Flags {
    pub token: Option<String>,
    /// Ids, separated by commas.
    pub allow: Option<String>,
    pub cwd: Option<PathBuf>,
    pub model: Option<String>,
    pub config_dir: Option<PathBuf>,
}

impl Flags {
    /// The folder of everything that the bot keeps.
    pub fn folder(&self, config: &Config) -> PathBuf {
        self.config_dir.as_ref().map_or_else(|| config.pim_dir.join("telegram"), |folder| config.resolve(folder))
    }

    pub fn file(&self, config: &Config) -> PathBuf {
        self.folder(config).join("config.json")
    }

    fn allow<'a>(&'a self, config: &'a Config) -> Option<&'a str> {
        self.allow.as_deref().or(config.env.get(ALLOW_VARIABLE))
    }
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct Written {
    token: Option<String>,
    allow: Vec<Value>,
    open_groups: Vec<Value>,
    cwd: Option<PathBuf>,
    model: Option<String>,
    api_url: Option<String>,
}

#[derive(Clone)]
pub struct Settings {
    pub token: Option<String>,
    pub allow: Vec<i64>,
    /// Groups in `allow` whose members need not be.
    open_groups: Vec<i64>,
    pub cwd: PathBuf,
    pub model: Option<String>,
    pub api_url: String,
}

impl Settings {
    pub fn read(config: &Config, flags: &Flags) -> Result<Self> {
        let file = flags.file(config);
        let written: Written = json::read(&file)?.unwrap_or_default();
        let listed = |values: &[Value], key: &str| {
            ids(values.iter().map(|value| value.as_str().map_or_else(|| value.to_string(), Into::into)))
                .with_context(|| format!("{key} in {}", file.display()))
        };
        let allow = match flags.allow(config) {
            Some(list) => {
                ids(list.split(',').map(Into::into)).with_context(|| format!("--allow or {ALLOW_VARIABLE}"))?
            }
            None => listed(&written.allow, "allow")?,
        };
        let token = flags.token.as_deref().or(config.env.get(TOKEN_VARIABLE)).or(written.token.as_deref());
        Ok(Self {
            token: token.map(str::trim).filter(|token| !token.is_empty()).map(Into::into),
            allow,
            open_groups: listed(&written.open_groups, "openGroups")?,
            cwd: flags.cwd.clone().or(written.cwd).map_or_else(|| config.cwd.clone(), |cwd| config.resolve(cwd)),
            model: flags.model.clone().or(written.model),
            api_url: written.api_url.unwrap_or_else(|| "https://api.telegram.org".into()),
        })
    }

    /// These settings while their file is broken. The edit that broke it may have been meant to shut someone out.
    pub fn narrowed(&self, config: &Config, flags: &Flags) -> Self {
        let text = read_text(&flags.file(config)).ok().flatten().unwrap_or_default();
        // Comments match too, so that no number inside one does.
        let pieces = Regex::new(r"://|//.*|/\*(?s:.*?)\*/|-?[0-9]+").expect("the pattern is valid");
        let named = Vec::<i64>::from_iter(pieces.find_iter(&text).filter_map(|piece| piece.as_str().parse().ok()));
        let allow = self.allow.iter().copied().filter(|id| flags.allow(config).is_some() || named.contains(id));
        Self { allow: allow.collect(), open_groups: Vec::new(), ..self.clone() }
    }

    /// A direct chat has its user's id, so one list serves for both.
    pub fn admits(&self, chat: i64, sender: Option<i64>) -> bool {
        self.allow.contains(&chat)
            && (self.open_groups.contains(&chat) || sender.is_some_and(|id| self.allow.contains(&id)))
    }
}

fn ids(written: impl Iterator<Item = String>) -> Result<Vec<i64>> {
    let id = |text: String| {
        text.trim().parse().ok().with_context(|| format!("\"{text}\" is not an id. /chatid shows a chat's."))
    };
    written.filter(|text| !text.trim().is_empty()).map(id).collect()
}

/// The token becomes part of an address, so nothing else may be in it.
pub fn check_token(token: &str) -> Result<()> {
    let is_plain = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let is_one = token.split_once(':').is_some_and(|(id, secret)| is_plain(id) && is_plain(secret));
    ensure!(
        is_one,
        "That is not a bot token, which looks like 123456:ABC-def. Get one from @BotFather and run: pim telegram setup"
    );
    Ok(())
}
