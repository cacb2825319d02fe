//! `grep`: searches the content of files.

use std::cell::LazyCell;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use anyhow::Result;
use grep_matcher::{LineTerminator, Matcher};
use grep_regex::RegexMatcher;
use grep_searcher::{Encoding, Searcher, SearcherBuilder, Sink, SinkContext, SinkContextKind, SinkMatch};
use serde::Deserialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::folder::Folder;
use super::pattern::Pattern;
use super::ranking::{Ranking, recency};
use super::scope::{Options, Scope};
use super::{EXCLUDE, INCLUDE_DOTFILES, INCLUDE_IGNORED, LIMIT, PATH, PATH_FORMAT};
use crate::config::misread;
use crate::engine::ToolContext;
use crate::protocol::{Object, ToolCard, ToolOutput};
use crate::tools::arguments::{self, Kind, Param, Signature};
use crate::tools::budget::{LINE_CHARS, RESULT_BYTES, clip_line};
use crate::tools::disk::{self, SNIFFED_BYTES};
use crate::tools::{Call, CoreTool, Offer, Run};

pub const GREP: CoreTool = CoreTool {
    name: "grep",
    summary: "Search the content of files",
    description: "Search file contents with a regex (no lookaround or backreferences). Skips binaries, dotfiles and \
                  what git ignores.",
    signature: Signature {
        params: &[
            Param::required("pattern", Kind::Text).or(&["query", "regex"]),
            PATH.about("Directory or file"),
            Param::optional("glob", Kind::Text).about("Such as *.ts").or(&["include"]),
            Param::optional("outputMode", Kind::OneOf(&["files_with_matches", "content", "count"]))
                .about("Default files_with_matches; content gives path:line:text")
                .or(&["mode"]),
            Param::optional("context", Kind::AtLeast(0)).about("Lines around each match").or(&["-C"]),
            Param::optional("ignoreCase", Kind::Flag).or(&["caseInsensitive", "-i"]),
            Param::optional("literal", Kind::Flag).or(&["fixedStrings", "-F"]),
            Param::optional("multiline", Kind::Flag).about("Match across lines").or(&["matchAcrossLines"]),
            EXCLUDE,
            INCLUDE_DOTFILES,
            INCLUDE_IGNORED,
            LIMIT,
            PATH_FORMAT,
        ],
        reshape,
    },
    offer: Offer::ByDefault,
    run: Run::Reads(run),
    card,
};

const MOST_CONTEXT_LINES: usize = 20;
/// The longest line, or with `multiline` the largest file, that one thread holds.
const MOST_HELD_BYTES: usize = 16 << 20;
/// How much of a long line is shown before its match.
const LEAD_BYTES: usize = 200;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    glob: Option<String>,
    output_mode: Option<Mode>,
    #[serde(default)]
    context: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    FilesWithMatches,
    Content,
    Count,
}

/// Takes ripgrep's flags as other agents pass them. Line numbers are always given, and context is on both sides.
fn reshape(given: &mut Object) -> Result<(), String> {
    arguments::take(given, &["-n"]);
    let sides = ["-A", "-B", "-C", "context"].map(|side| arguments::take(given, &[side]));
    let width = |side: &Value| arguments::number(side).unwrap_or(f64::INFINITY);
    given.extend(
        sides.into_iter().flatten().max_by(|a, b| width(a).total_cmp(&width(b))).map(|it| ("context".into(), it)),
    );
    Ok(())
}

fn run(arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
    let Arguments { glob, output_mode, context: context_lines } = Arguments::deserialize(&arguments)?;
    let pattern = Pattern::deserialize(&arguments)?;
    let matcher = pattern.compile()?;
    let scope = Scope::new(Options::deserialize(&arguments)?, glob.as_deref(), context)?;
    let is_one_file = !scope.base.path.is_dir();
    if is_one_file {
        let mut head = Vec::new();
        scope.base.open()?.0.take(SNIFFED_BYTES as u64).read_to_end(&mut head)?;
        disk::require_text(&head, &scope.base)?;
    }
    // A list of files is no answer to someone who names the file or asks for context.
    let mode =
        output_mode.unwrap_or(if is_one_file || context_lines > 0 { Mode::Content } else { Mode::FilesWithMatches });
    let context_lines = if mode == Mode::Content { context_lines.min(MOST_CONTEXT_LINES) } else { 0 };
    let mut searcher = SearcherBuilder::new();
    searcher.line_terminator(LineTerminator::crlf()).line_number(mode == Mode::Content).multi_line(pattern.multiline);
    searcher.before_context(context_lines).after_context(context_lines).heap_limit(Some(MOST_HELD_BYTES));
    // Decoding takes time, and matters only where U+FFFD can match.
    searcher.encoding(pattern.has_wildcard().then(|| Encoding::new("utf-8")).transpose()?);

    let ranking = Ranking::new(scope.limit());
    scope.walk(|| {
        let mut worker = Worker {
            searcher: searcher.build(),
            matcher: matcher.clone(),
            folder: Folder::default(),
            mode,
            needs_utf8: !pattern.is_ascii(),
            cancel: &context.cancel,
        };
        let (scope, ranking) = (&scope, &ranking);
        move |entry: &ignore::DirEntry| {
            let is_file = is_one_file || entry.file_type().is_some_and(|kind| kind.is_file());
            if is_file && worker.search(entry.path(), scope, ranking).is_err() {
                scope.note_unreadable(entry.path());
            }
        }
    })?;
    let unit = if mode == Mode::Content { "matches" } else { "files" };
    Ok(ranking.finish(&scope, unit, if context_lines > 0 { "--\n" } else { "" }, pattern.doubt()))
}

/// What a call would look at and look for, with nothing searched.
pub struct Reach<'a> {
    pub scope: Scope<'a>,
    matcher: RegexMatcher,
}

impl<'a> Reach<'a> {
    pub fn of(arguments: &Value, context: &'a ToolContext) -> Result<Self> {
        let scope = Scope::new(Options::deserialize(arguments)?, arguments["glob"].as_str(), context)?;
        Ok(Self { scope, matcher: Pattern::deserialize(arguments)?.compile()? })
    }

    pub fn matches(&self, text: &str) -> bool {
        self.matcher.is_match(text.as_bytes()) == Ok(true)
    }
}

struct Worker<'a> {
    searcher: Searcher,
    matcher: RegexMatcher,
    folder: Folder,
    mode: Mode,
    needs_utf8: bool,
    cancel: &'a CancellationToken,
}

impl Worker<'_> {
    fn search(&mut self, path: &Path, scope: &Scope, ranking: &Ranking) -> io::Result<()> {
        let file = self.folder.open(path)?;
        let source = TextOnly {
            file: &file,
            position: 0,
            may_hold_nul: false,
            is_binary: false,
            is_utf8: self.needs_utf8.then_some(true),
            cancel: self.cancel,
        };
        // The searcher would spend a system call on three bytes, to look for a byte order mark.
        let mut source = BufReader::new(source);
        let score = LazyCell::new(|| rustix::fs::fstat(&file).map_or(0, |stat| recency(&stat)));
        let is_shown = LazyCell::new(|| self.mode == Mode::Content && ranking.has_place_for(*score));
        let mut hits = Hits {
            path,
            scope,
            matcher: &self.matcher,
            mode: self.mode,
            is_shown: &|| *is_shown,
            seen: Seen::default(),
        };
        self.searcher.search_reader(&self.matcher, &mut source, &mut hits)?;
        let Seen { count, rows, .. } = hits.seen;
        let TextOnly { is_binary, is_utf8, .. } = source.into_inner();
        if is_binary {
            scope.note_binary(path);
            return Ok(());
        }
        let doubtful_row = rows.iter().find(|row| row.contains(char::REPLACEMENT_CHARACTER));
        if is_utf8 == Some(false) || doubtful_row.is_some_and(|row| misread(path, row).is_some()) {
            scope.note_not_utf8(path);
        }
        if count == 0 {
            return Ok(());
        }
        let score = if self.mode == Mode::Count { count as i64 } else { *score };
        ranking.add(score, if self.mode == Mode::Content { count } else { 1 }, || {
            let path = scope.show(path);
            let rows = match self.mode {
                Mode::FilesWithMatches => vec![path.clone()],
                Mode::Content => rows,
                Mode::Count => vec![format!("{path}:{count}")],
            };
            (path, rows)
        });
        Ok(())
    }
}

/// A file that ends early if it turns out to be binary, or if the search is cancelled.
struct TextOnly<'a> {
    file: &'a File,
    position: usize,
    may_hold_nul: bool,
    is_binary: bool,
    /// So far, if that is of interest.
    is_utf8: Option<bool>,
    cancel: &'a CancellationToken,
}

impl Read for TextOnly<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_binary || self.position > SNIFFED_BYTES && self.cancel.is_cancelled() {
            return Ok(0);
        }
        let count = self.file.read(buffer)?;
        let head = &buffer[..count.min(SNIFFED_BYTES.saturating_sub(self.position))];
        // The searcher decodes UTF-16, which is full of NULs.
        self.may_hold_nul |= self.position == 0 && matches!(encoding_rs::Encoding::for_bom(head), Some((_, 2)));
        self.is_binary = match self.position {
            0 => disk::is_binary(head),
            _ => !self.may_hold_nul && memchr::memchr(0, head).is_some(),
        };
        if self.is_utf8 == Some(true) && !self.may_hold_nul {
            // A read may start and end inside a character.
            let cut = buffer[..count].iter().take(self.position.min(3)).take_while(|byte| *byte & 0xC0 == 0x80).count();
            self.is_utf8 =
                Some(str::from_utf8(&buffer[cut..count]).err().is_none_or(|error| error.error_len().is_none()));
        }
        self.position += count;
        Ok(if self.is_binary { 0 } else { count })
    }
}

/// Counts the matches in one file, and writes as many of them as could be shown.
struct Hits<'a> {
    path: &'a Path,
    scope: &'a Scope<'a>,
    matcher: &'a RegexMatcher,
    mode: Mode,
    /// Asked only once the file has a match.
    is_shown: &'a dyn Fn() -> bool,
    seen: Seen,
}

#[derive(Default)]
struct Seen {
    count: usize,
    /// One for each match, with its context.
    rows: Vec<String>,
    bytes: usize,
    /// The context that leads up to the next match.
    lead_in: String,
    shown_path: Option<String>,
}

impl Hits<'_> {
    fn has_room(&self) -> bool {
        (self.is_shown)() && self.seen.count <= self.scope.limit() && self.seen.bytes <= RESULT_BYTES
    }

    /// A long line is shown from just before its match.
    fn line(&mut self, marker: &str, number: u64, bytes: &[u8]) -> String {
        let hit = (bytes.len() > LINE_CHARS).then(|| self.matcher.find(bytes).ok()?).flatten();
        let start = hit.filter(|hit| hit.end() > LINE_CHARS).map_or(0, |hit| hit.start().saturating_sub(LEAD_BYTES));
        let text = String::from_utf8_lossy(&bytes[start..bytes.len().min(start + (LINE_CHARS + 2) * 4)]);
        let text = text.trim_end_matches(['\r', '\n']);
        let text =
            if start > 0 { &format!("…{}", text.trim_start_matches(char::REPLACEMENT_CHARACTER)) } else { text };
        let path = self.seen.shown_path.get_or_insert_with(|| self.scope.show(self.path));
        let line = format!("{marker}{path}:{number}:{}", clip_line(text));
        self.seen.bytes += line.len() + 1;
        line
    }
}

impl Sink for Hits<'_> {
    type Error = io::Error;

    fn matched(&mut self, searcher: &Searcher, hit: &SinkMatch) -> io::Result<bool> {
        self.seen.count += 1;
        if self.has_room() {
            let marker = if searcher.after_context() > 0 { "> " } else { "" };
            let mut row = std::mem::take(&mut self.seen.lead_in);
            for (number, bytes) in (hit.line_number().unwrap_or(1)..).zip(hit.lines()) {
                row.extend([&self.line(marker, number, bytes), "\n"]);
                if !self.has_room() {
                    break;
                }
            }
            row.pop();
            self.seen.rows.push(row);
        }
        Ok(self.mode != Mode::FilesWithMatches)
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext) -> io::Result<bool> {
        if self.has_room() {
            let line = self.line("  ", context.line_number().unwrap_or(1), context.bytes());
            match (context.kind(), self.seen.rows.last_mut()) {
                (SinkContextKind::After, Some(row)) => row.extend(["\n", &line]),
                _ => self.seen.lead_in.extend([&line, "\n"]),
            }
        }
        Ok(true)
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        if self.has_room() {
            self.seen.lead_in += "--\n";
        }
        Ok(true)
    }
}

fn card(call: &Call) -> ToolCard {
    let place = match (call.folder().as_str(), call.text("glob")) {
        (folder, "") => folder.to_owned(),
        (".", glob) => glob.to_owned(),
        (folder, glob) => format!("{}/{glob}", folder.trim_end_matches('/')),
    };
    super::card(call, "Grep", format!("/{}/ in {place}", call.text("pattern")), file_of_pi_row)
}

/// Pi writes a match as `path:12: text`, and context as `path-11- text`.
fn file_of_pi_row(row: &str) -> Option<&str> {
    let (path, number) = row.split_once(": ")?.0.rsplit_once(':')?;
    number.parse::<u64>().ok().map(|_| path)
}
