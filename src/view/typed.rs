//! What a typed line is, other than a prompt.

use crate::protocol::{SlashCommand, SlashSource};

/// The command in a draft that starts with `!`, and whether the model is kept from seeing it.
pub fn shell_command(text: &str) -> Option<(&str, bool)> {
    let rest = text.strip_prefix('!')?;
    Some(rest.strip_prefix('!').map_or((rest.trim(), false), |command| (command.trim(), true)))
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
