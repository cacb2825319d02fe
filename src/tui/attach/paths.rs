//! Image files as people name them: typed after `/ss`, pasted, or dragged onto the terminal.

use std::path::{Path, PathBuf};

use crate::config::Config;
use crate::render::image;

/// A longer paste is not a list of files.
const LONGEST_PASTE: usize = 16 * 1024;
const MOST_SPACES_IN_NAME: usize = 32;

fn has_image_extension(name: &str) -> bool {
    image::is_named_as_one(Path::new(name))
}

/// `name` may be a `file://` URL.
pub fn resolve(name: &str, config: &Config) -> PathBuf {
    let url = reqwest::Url::parse(name).ok().filter(|url| url.scheme() == "file");
    url.and_then(|url| url.to_file_path().ok()).unwrap_or_else(|| config.resolve(name))
}

/// The file that the arguments of `/ss` start with, if any, and the prompt.
pub fn split_arguments(arguments: &str) -> (Option<String>, &str) {
    let written = arguments.strip_prefix('@').unwrap_or(arguments);
    let ends = written.match_indices(char::is_whitespace).map(|(at, _)| at).chain([written.len()]);
    let first = written.split(char::is_whitespace).next().unwrap_or_default();
    // Elsewhere a quote is an apostrophe.
    let is_quoted = first.starts_with(['"', '\'']) || first.contains(['\\', '"']);
    let unquoted = |end: usize| Some((shlex::split(&written[..end])?.into_iter().next()?, end));
    let word = ends.take(MOST_SPACES_IN_NAME).filter(|_| is_quoted).find_map(unquoted);
    let (name, end) = word.unwrap_or_else(|| (first.to_owned(), first.len()));
    match name.starts_with(['/', '~', '.']) || has_image_extension(&name) {
        true => (Some(name), written[end..].trim_start()),
        false => (None, arguments),
    }
}

/// Each way to read `pasted` as nothing but the names of images: a name to a line, or names quoted for a shell.
pub fn readings(pasted: &str) -> impl Iterator<Item = Vec<String>> {
    let pasted = if pasted.len() > LONGEST_PASTE { "" } else { pasted.trim() };
    let lines = pasted.split(['\r', '\n']).filter(|line| !line.is_empty()).map(str::to_owned).collect();
    let all = [Some(lines), shlex::split(pasted)].into_iter().flatten();
    all.filter(|names: &Vec<String>| !names.is_empty() && names.iter().all(|name| has_image_extension(name)))
}
