//! The prompts that the command line brings: its words, its `@file`s and what is piped in.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read};

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::config::Config;
use crate::headless::report;
use crate::os::input;
use crate::protocol::{Image, Input, Level};
use crate::render::{image, text};

const TITLE_WIDTH: usize = 80;

pub fn piped() -> Result<Option<String>> {
    if io::stdin().is_terminal() {
        return Ok(None);
    }
    let text = read_bounded(io::stdin())
        .and_then(|bytes| decode(&bytes, "The piped input"))
        .context("Cannot use the piped input")?;
    Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
}

/// What was piped in, the files and the first message make the first prompt. Each further message is its own.
pub fn gather(words: &[String], piped: Option<String>, config: &Config) -> Result<Vec<Input>> {
    let mut first = Input { text: piped.map(|text| text + "\n\n").unwrap_or_default(), images: Vec::new() };
    for name in words.iter().filter_map(|word| word.strip_prefix('@')) {
        attach(name, config, &mut first).with_context(|| format!("Cannot attach @{name}"))?;
    }
    let mut messages = words.iter().filter(|word| !word.starts_with('@'));
    match messages.next() {
        Some(message) => first.text.push_str(message),
        None => first.text.truncate(first.text.trim_end().len()),
    }
    let all = [first].into_iter().chain(messages.map(|message| Input::from(message.as_str())));
    Ok(all.filter(|input| !input.text.trim().is_empty()).collect())
}

/// A name for a session that piped input would give its title to.
pub fn title(words: &[String]) -> Option<String> {
    let message = words.iter().find(|word| !word.starts_with('@'))?;
    Some(text::clip(&text::one_line(message), TITLE_WIDTH).into_owned()).filter(|title| !title.trim().is_empty())
}

fn attach(name: &str, config: &Config, prompt: &mut Input) -> Result<()> {
    let path = config.resolve(name);
    ensure!(
        path.exists(),
        "there is no file {}. Check the name, or quote it with the rest of the prompt.",
        path.display()
    );
    let bytes = read_bounded(File::open(&path)?)?;
    let body = match image::sniff(&bytes) {
        _ if bytes.is_empty() => return Ok(()),
        Some(mime_type) => {
            prompt.images.push(Image { data: BASE64_STANDARD.encode(&bytes), mime_type: mime_type.to_owned() });
            String::new()
        }
        None => format!("\n{}\n", decode(&bytes, name)?),
    };
    prompt.text += &format!("<file name=\"{}\">{body}</file>\n", path.display());
    Ok(())
}

fn read_bounded(source: impl Read) -> Result<Vec<u8>> {
    input::read(source, input::MOST_PROMPT_BYTES).map_err(|error| match error.kind() {
        ErrorKind::FileTooLarge => {
            anyhow!("{error}. Name the file in the prompt, and pim will read the parts it needs.")
        }
        _ => error.into(),
    })
}

/// A diff with one line in Latin-1 is still worth sending, so the user and the model are told instead.
fn decode(bytes: &[u8], name: &str) -> Result<String> {
    let text =
        input::decode(bytes).map_err(|error| anyhow!("{error}. An image goes as @file, in PNG, JPEG, GIF or WebP."))?;
    if !input::is_lossy(bytes) {
        return Ok(text);
    }
    let note = format!("{name} is not valid UTF-8; \u{FFFD} stands for the bytes that are not.");
    report(Level::Warning, &format!("{note} Convert it with iconv."));
    Ok(format!("{}\n\n[{note}]", text.trim_end()))
}
