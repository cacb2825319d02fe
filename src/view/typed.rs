//! What a typed line is, other than a prompt.

use crate::protocol::{BashExecution, SlashCommand, SlashSource};

/// These change only the shell that runs them.
const OF_THE_SHELL: &[&str] = &["cd", "pushd", "popd", "export", "unset", "alias", "source", "."];
const FULL_SCREEN: &[&str] =
    &["vi", "vim", "nvim", "nano", "pico", "emacs", "hx", "micro", "top", "htop", "tig", "lazygit"];

/// The command in a draft that starts with `!`, and whether the model is kept from seeing it.
pub fn shell_command(text: &str) -> Option<(&str, bool)> {
    let rest = text.strip_prefix('!')?;
    Some(rest.strip_prefix('!').map_or((rest.trim(), false), |command| (command.trim(), true)))
}

/// Why a `!` command did not do what it does in a shell.
#[derive(Debug, PartialEq, Eq)]
pub enum Letdown<'a> {
    DoesNotLast(&'a str),
    NeedsTerminal(&'a str),
}

pub fn letdown(ran: &BashExecution) -> Option<Letdown<'_>> {
    let program = ran.command.split_whitespace().next()?;
    match ran.exit_code {
        Some(0) if OF_THE_SHELL.contains(&program) && !ran.command.contains([';', '&', '|', '\n']) => {
            Some(Letdown::DoesNotLast(program))
        }
        // It worked, or is not installed.
        Some(0 | 127) => None,
        _ => FULL_SCREEN.contains(&program).then_some(Letdown::NeedsTerminal(program)),
    }
}

/// The name and the arguments, if `text` has the form of a slash command. A path such as `/etc/hosts` has not.
pub fn slash_command(text: &str) -> Option<(&str, &str)> {
    let rest = text.trim().strip_prefix('/')?;
    let (name, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c));
    is_name.then(|| (name, arguments.trim_start()))
}

/// Whether a list for `typed` has `command`. A feature's `memory` stands for its `memory-review` until the dash is typed.
pub fn is_listed(command: &SlashCommand, known: &[SlashCommand], typed: &str) -> bool {
    let is_own = |command: &SlashCommand| command.source == SlashSource::Feature;
    let Some((family, _)) = command.name.split_once('-').filter(|_| is_own(command)) else { return true };
    typed.starts_with(&command.name[..=family.len()]) || !known.iter().any(|head| head.name == family && is_own(head))
}
