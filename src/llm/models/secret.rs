//! A key or header value as the config files spell it: literal text, `$VARIABLES`, or a `!command`.
//!
//! Neither the spelling nor the value ever appears in an error, since either may be the key itself.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use serde::Deserialize;
use tokio::io::AsyncReadExt;

use crate::config::Config;
use crate::os::Env;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(10);
pub const LONGEST_SECRET: usize = 64 * 1024;

/// The session's environment, under the variables that were stored with a login.
#[derive(Clone, Copy)]
pub struct Variables<'a> {
    pub stored: Option<&'a IndexMap<String, String>>,
    pub env: &'a Env,
}

impl<'a> Variables<'a> {
    pub fn get(&self, name: &str) -> Option<&'a str> {
        let stored = self.stored.and_then(|stored| stored.get(name)).map(String::as_str);
        stored.filter(|value| !value.trim().is_empty()).or_else(|| self.env.get(name)).map(str::trim)
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(transparent)]
pub struct Secret(pub String);

impl Secret {
    pub fn is_command(&self) -> bool {
        self.0.starts_with('!')
    }

    /// Fails if there is no value to be had, as far as can be told without running anything.
    pub fn check(&self, variables: Variables) -> Result<()> {
        if self.is_command() { Ok(()) } else { expand(&self.0, variables).map(drop) }
    }

    pub async fn reveal(&self, variables: Variables<'_>, config: &Config) -> Result<String> {
        one_line(&self.reveal_lines(variables, config).await?)
    }

    /// For a value that no header has to carry, such as a certificate in a variable.
    pub async fn reveal_lines(&self, variables: Variables<'_>, config: &Config) -> Result<String> {
        match self.0.strip_prefix('!') {
            Some(command) => Ok(run(command, config).await?.trim().to_owned()),
            None => expand(&self.0, variables),
        }
    }
}

/// `value` without the space around it, if a header can carry it.
pub fn one_line(value: &str) -> Result<String> {
    let value = value.trim_start_matches('\u{feff}').trim();
    ensure!(!value.contains(char::is_control), "it has several lines or a control character. Keep only the value");
    Ok(value.to_owned())
}

pub(super) fn expand(template: &str, variables: Variables) -> Result<String> {
    let mut expanded = String::new();
    let mut rest = template;
    while let Some((literal, after)) = rest.split_once('$') {
        expanded.push_str(literal);
        let braced = after.strip_prefix('{').and_then(|inside| inside.split_once('}'));
        let (name, following) = braced.unwrap_or_else(|| after.split_at(name_length(after)));
        rest = if !name.is_empty() && name_length(name) == name.len() {
            expanded.push_str(
                variables
                    .get(name)
                    .with_context(|| unset(name, template.len() > name.len() + 1 && braced.is_none()))?,
            );
            following
        } else if after.starts_with(['$', '!']) {
            expanded.push_str(&after[..1]);
            &after[1..]
        } else {
            expanded.push('$');
            expanded.push_str(&after[..after.len() - following.len()]);
            following
        };
    }
    Ok(expanded + rest)
}

/// The length of the variable name that `text` starts with.
fn name_length(text: &str) -> usize {
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

/// What follows a `$` may be the rest of a literal key, so it is repeated only if it looks like a variable's name.
fn unset(name: &str, inside_text: bool) -> String {
    if inside_text && name.contains(|letter: char| letter.is_ascii_lowercase()) {
        "it has a $ that starts a variable which is not set. Write $$ for a literal $".to_owned()
    } else {
        format!("the variable {name} is not set. Set it and start pim again")
    }
}

async fn run(command: &str, config: &Config) -> Result<String> {
    let mut child = tokio::process::Command::new("/bin/sh")
        .args(["-c", command])
        .current_dir(&config.cwd)
        .env_clear()
        .envs(config.env.iter())
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .context("its command did not start")?;
    let mut stdout = child.stdout.take().context("its command has no output")?.take(LONGEST_SECRET as u64 + 1);
    let advice = "Run it in a shell to see why";
    let finish = async {
        let mut output = Vec::new();
        stdout.read_to_end(&mut output).await?;
        ensure!(output.len() <= LONGEST_SECRET, "its command printed over {} KB. {advice}", LONGEST_SECRET / 1024);
        let status = child.wait().await?;
        ensure!(status.success(), "its command failed ({status}). {advice}");
        ensure!(!output.trim_ascii().is_empty(), "its command printed nothing. {advice}");
        Ok(encoding_rs::UTF_8.decode(&output).0.into_owned())
    };
    match tokio::time::timeout(COMMAND_TIMEOUT, finish).await {
        Ok(output) => output,
        Err(_) => bail!("its command did not finish in {} s. {advice}", COMMAND_TIMEOUT.as_secs()),
    }
}
