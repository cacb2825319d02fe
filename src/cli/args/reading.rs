//! Reads the command line, with the spellings that clap would not take: Pi's short flags, other names for `serve`,
//! and the options of extensions.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, Parser};

use super::{Args, EXAMPLES};
use crate::config::Config;
use crate::extensions::flags;
use crate::os::Env;

/// Pi's short flags of several letters, which clap would take for a row of single ones.
const LONG_SHORTS: [(&str, &str); 8] = [
    ("-xt", "--exclude-tools"),
    ("-nbt", "--no-builtin-tools"),
    ("-nt", "--no-tools"),
    ("-ne", "--no-extensions"),
    ("-ns", "--no-skills"),
    ("-np", "--no-prompt-templates"),
    ("-nc", "--no-context-files"),
    ("-na", "--no-approve"),
];

/// Put before a word so that clap does not read it as a flag. No real argument can hold it.
const NOT_A_FLAG: char = '\0';

impl Args {
    pub fn read(mut written: Vec<OsString>) -> Result<Self, clap::Error> {
        respell_serve(&mut written);
        respell_help(&mut written);
        if let [_, word] = &written[..]
            && let Some(word) = word.to_str()
            && let Some(meant) = meant_by(word)
        {
            let words = format!(
                "There is no command {word}. Did you mean `pim {meant}`? `pim -- {word}` sends it as a prompt.\n"
            );
            return Err(clap::Error::raw(ErrorKind::InvalidSubcommand, words));
        }
        // clap wants a subcommand first, so it moves ahead of the flags that every command takes.
        let mut at = 1;
        while let Some(word) = written.get(at).and_then(|word| word.to_str()) {
            match word {
                "--agent-dir" => at += 2,
                _ if word == "--offline" || word.starts_with("--agent-dir=") => at += 1,
                _ => {
                    if at > 1 && Self::command().find_subcommand(word).is_some() {
                        written[1..=at].rotate_right(1);
                    }
                    break;
                }
            }
        }
        let flags_end = written.iter().position(|word| word == "--").unwrap_or(written.len());
        for at in 1..flags_end {
            if let Some((_, long)) = LONG_SHORTS.iter().find(|(short, _)| written[at] == *short) {
                written[at] = long.into();
            } else if written[at].as_encoded_bytes().starts_with(b"---")
                && (written[at - 1] == "-p" || written[at - 1] == "--print")
            {
                // A prompt that opens with front matter.
                written[at] = format!("{NOT_A_FLAG}{}", written[at].to_string_lossy()).into();
            }
        }
        if matches!(&written[1..], [only] if only == "--help" || only == "-h") {
            let pim_dir = Config::load("/".into(), Env::of_process(), Default::default()).pim_dir;
            Self::command().after_help(flags::help(&pim_dir) + EXAMPLES).try_get_matches_from(&written)?;
        }
        let (mut unknown, mut refusal) = (Vec::new(), None);
        loop {
            match Self::try_parse_from(&written) {
                Ok(args) if args.subcommand.is_none() => return Ok(Self { unknown, refusal, ..args }),
                Ok(args) => return refusal.map_or(Ok(args), Err),
                Err(error) => {
                    let Some(flag) = take_unknown(&error, &mut written) else { return Err(refusal.unwrap_or(error)) };
                    unknown.push(flag);
                    refusal.get_or_insert(error);
                }
            }
        }
    }
}

/// `--mode daemon`, `--mode web` and `--mode telegram` stand for `serve`.
fn respell_serve(written: &mut Vec<OsString>) {
    let flags = written.iter().take_while(|word| *word != "--").map(|word| word.to_str().unwrap_or_default());
    let found = flags.enumerate().find_map(|(at, word)| match word.strip_prefix("--mode")? {
        "" => Some((at..at + 2, written.get(at + 1)?.to_str()?.to_owned())),
        rest => Some((at..at + 1, rest.strip_prefix('=')?.to_owned())),
    });
    if let Some((words, mode)) = found.filter(|(_, mode)| ["daemon", "web", "telegram"].contains(&&**mode)) {
        written.drain(words);
        let surface = (mode != "daemon").then(|| format!("--surfaces={mode}").into());
        written.splice(1..1, ["serve".into()].into_iter().chain(surface));
    }
}

/// `pim help` and `pim help serve`. With any other words, `help` starts a prompt.
fn respell_help(written: &mut [OsString]) {
    if let [_, words @ ..] = written
        && let [help, topic @ ..] = words
        && help == "help"
        && topic.first().is_none_or(|name| topic.len() == 1 && Args::command().find_subcommand(name).is_some())
    {
        *help = "--help".into();
        words.reverse();
    }
}

/// The command for a lone word that is one slip from a subcommand, or is one in other agents.
fn meant_by(word: &str) -> Option<String> {
    const GUESSES: [(&str, &str); 4] =
        [("login", "auth login"), ("logout", "auth logout"), ("resume", "--resume"), ("version", "--version")];
    if let Some((_, meant)) = GUESSES.iter().find(|(guess, _)| *guess == word) {
        return Some((*meant).to_owned());
    }
    if word.len() < 4 || !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return None;
    }
    let command = Args::command();
    let mut names = command.get_subcommands().map(clap::Command::get_name);
    let near = names.find(|name| strsim::damerau_levenshtein(name, word) == 1);
    near.filter(|_| command.find_subcommand(word).is_none()).map(str::to_owned)
}

/// Takes out the long option that `error` is about, with its value if, as Pi sees it, it has one.
fn take_unknown(error: &clap::Error, written: &mut Vec<OsString>) -> Option<(String, Option<String>)> {
    let flag = error.get(ContextKind::InvalidArg).filter(|_| error.kind() == ErrorKind::UnknownArgument)?.to_string();
    let name = flag.strip_prefix("--")?.to_owned();
    let at = written.iter().position(|word| word.to_str().and_then(|word| word.split('=').next()) == Some(&flag))?;
    let inline = written.remove(at).to_str()?.split_once('=').map(|(_, value)| value.to_owned());
    let follows =
        inline.is_none() && written.get(at).is_some_and(|next| !next.to_string_lossy().starts_with(['-', '@']));
    Some((name, if follows { written.remove(at).into_string().ok() } else { inline }))
}

pub fn word(written: &str) -> Result<String, std::convert::Infallible> {
    Ok(written.trim_start_matches(NOT_A_FLAG).to_owned())
}
