//! Editing the draft in the user's own editor.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use tokio::process::Command;

use crate::config::{Config, read_text};
use crate::tui::Context;

pub fn edit(text: String, cx: &mut Context, then: impl FnOnce(&str, &mut Context) + 'static) {
    cx.outside(run(text, cx.config.clone()), |edited, cx| match edited {
        Ok(text) => then(text.trim_end_matches(['\r', '\n']), cx),
        Err(error) => cx.fail(&error),
    });
}

async fn run(draft: String, config: Arc<Config>) -> Result<String> {
    let env = &config.env;
    let chosen = config.settings.external_editor.as_deref().filter(|editor| !editor.trim().is_empty());
    let editor = (chosen.or(env.get("VISUAL")).or(env.get("EDITOR")))
        .or_else(|| ["nano", "vi"].into_iter().find(|editor| env.which(editor).is_some()))
        .context("There is no editor to open. Set EDITOR, or externalEditor in the settings.")?;
    let mut file = tempfile::Builder::new().prefix("pim-prompt-").suffix(".md").tempfile()?;
    file.write_all(draft.as_bytes())?;

    // As with git, the setting is a shell command, so that it can carry arguments.
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &format!("exec {editor} \"$1\""), editor]).arg(file.path());
    let status = command.current_dir(&config.cwd).env_clear().envs(env.iter()).kill_on_drop(true).status().await?;
    ensure!(
        status.code() != Some(127),
        "The editor `{editor}` was not found. Set EDITOR, or externalEditor in the settings."
    );
    ensure!(status.success(), "The editor `{editor}` ended with {status}. The draft is unchanged.");
    read_text(file.path())?.context("The editor deleted the file. The draft is unchanged.")
}
