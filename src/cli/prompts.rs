//! The prompts that the command line brings: its words, its `@file`s and what is piped in.

use std::fs::File;
use std::io::{self, IsTerminal, Read};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::config::Config;
use crate::protocol::{Image, Input};
use crate::render::image;

/// Several times what the largest context window holds.
const LARGEST_INPUT: u64 = 32 << 20;

pub fn piped() -> Result<Option<String>> {
    if io::stdin().is_terminal() {
        return Ok(None);
    }
    let text = read_bounded(io::stdin()).and_then(|bytes| decode(&bytes)).context("Cannot use the piped input")?;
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
        None => format!("\n{}\n", decode(&bytes)?),
    };
    prompt.text += &format!("<file name=\"{}\">{body}</file>\n", path.display());
    Ok(())
}

fn read_bounded(source: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(LARGEST_INPUT + 1).read_to_end(&mut bytes)?;
    let limit = LARGEST_INPUT >> 20;
    ensure!(
        bytes.len() as u64 <= LARGEST_INPUT,
        "it is over {limit} MiB. Name the file in the prompt, and pim will read the parts it needs."
    );
    Ok(bytes)
}

fn decode(bytes: &[u8]) -> Result<String> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    ensure!(!text.contains('\0'), "it is binary. Give text, or a PNG, JPEG, GIF or WebP image as @file.");
    Ok(text.into_owned())
}
