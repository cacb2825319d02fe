//! Slash commands: the table of those that need a screen, and [`run`], which decides what a line is.
//!
//! A feature's commands run in the session, and templates and skills are prompts. Each list has its own file.

mod argument;
mod context;
mod features;
mod help;
pub mod history;
mod models;
mod resume;
mod scope;
mod sessions;
mod settings;
mod table;
#[cfg(test)]
mod tests;
mod themes;
mod tree;
pub mod web;

use serde_json::Value;

pub use self::argument::{Argument, argument_of};
pub use self::resume::{branch_and_age, title as session_title};
pub use self::sessions::go;
pub use self::table::BUILT_IN;
use self::table::{BuiltIn, ONLY_IN_PI};
use super::Context;
use crate::config::Trust;
use crate::os::spelling::nearest;
use crate::protocol::{Command, Delivery, Level, SlashCommand, SlashSource};
use crate::view::typed::slash_command;

/// What a line turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// No command, so it is for the model.
    Prompt,
    Done,
    /// It was refused, and the user has been told why.
    KeepDraft,
}

pub fn built_in(name: &str) -> Option<&'static BuiltIn> {
    BUILT_IN.iter().find(|command| command.name == name)
}

/// Whether the terminal, ours or Pi's, has a command of this name.
pub fn is_reserved(name: &str) -> bool {
    built_in(name).is_some() || ONLY_IN_PI.iter().any(|(absent, _)| *absent == name)
}

pub fn run(line: &str, cx: &mut Context) -> Outcome {
    let Some((name, arguments)) = slash_command(line) else { return Outcome::Prompt };
    if let Some(command) = built_in(name) {
        let usage = match command.hint.chars().next() {
            _ if !command.is_on(cx) => format!("/{name} is off. Turn on `{}` in /pim.", command.feature),
            None if !arguments.is_empty() => format!("/{name} takes nothing after it."),
            Some('<') if arguments.is_empty() => format!("Write it as /{name} {}.", command.hint),
            _ => {
                (command.run)(arguments, cx);
                return Outcome::Done;
            }
        };
        cx.notice(Level::Warning, usage);
        return Outcome::KeepDraft;
    }
    if cx.config.resources().slash_commands().iter().any(|command| command.name == name) {
        return Outcome::Prompt;
    }
    run_in_session(line.to_owned(), name.to_owned(), arguments.to_owned(), cx);
    Outcome::Done
}

/// Only the session knows its features' commands, so a line that proves to be none is given back afterwards.
fn run_in_session(line: String, name: String, arguments: String, cx: &mut Context) {
    cx.attempt(cx.session.ask(Command::SlashCommands), move |known: Vec<SlashCommand>, cx| {
        let source = known.iter().find(|command| command.name == name).map(|command| command.source);
        if let Some(SlashSource::Feature | SlashSource::Extension) = source {
            return run_feature_command(name, arguments, cx);
        }
        if source.is_some() || std::path::Path::new("/").join(&name).exists() {
            return cx.send(line, Delivery::Steer);
        }
        cx.notice(Level::Warning, why_unknown(&name, &known, cx.config.trust));
        cx.draft.give_back(line.as_str().into());
    });
}

/// Shows what the command answers.
pub fn run_feature_command(name: String, arguments: String, cx: &mut Context) {
    cx.attempt(cx.session.ask(Command::Slash { name, arguments }), |answer: Option<String>, cx| {
        answer.into_iter().for_each(|markdown| cx.notice(Level::Info, markdown));
    });
}

fn why_unknown(name: &str, known: &[SlashCommand], trust: Trust) -> String {
    if let Some((_, instead)) = ONLY_IN_PI.iter().find(|(absent, _)| *absent == name) {
        return format!("pim does not have Pi's /{name}. {instead}");
    }
    let names = BUILT_IN.iter().map(|command| command.name).chain(known.iter().map(|command| command.name.as_str()));
    let advice = match nearest(name, names, 1).first() {
        Some(near) => format!("Did you mean /{near}?"),
        None => "Type / to list them, or put a word first to send it.".to_owned(),
    };
    let withheld = match trust {
        Trust::Undecided | Trust::Refused => "\n\nThis folder's own skills and commands load only after /trust.",
        Trust::Trusted | Trust::NotNeeded => "",
    };
    format!("There is no command /{name}. {advice}{withheld}")
}

/// Saves settings in pim's own file and applies them at once; `None` removes one. It fails if one is overruled.
fn save(changes: &[(&[&str], Option<Value>)], cx: &mut Context) -> anyhow::Result<()> {
    changes.iter().try_for_each(|(keys, value)| cx.config.save_setting(keys, value.clone()))?;
    cx.reload();
    settings::refresh(cx);
    let is_overruled = |(keys, value): &&(&[&str], Option<Value>)| {
        value.as_ref().is_some_and(|value| cx.config.setting(keys) != *value)
    };
    match changes.iter().find(is_overruled) {
        Some((keys, _)) => anyhow::bail!(
            "Saved, but here the project's .pi/settings.json or the command line decides {}.",
            keys.join(".")
        ),
        None => Ok(()),
    }
}

/// [`save`], and a few words or the error for the user.
fn save_and_say(changes: &[(&[&str], Option<Value>)], words: impl Into<String>, cx: &mut Context) {
    match save(changes, cx) {
        Ok(()) => cx.flash(words),
        Err(error) => cx.fail(&error),
    }
}
