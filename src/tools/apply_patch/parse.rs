//! Reads a patch in the V4A format. Errors open as Codex's do, since the models that use this format know those.

use anyhow::{Error, Result, anyhow, bail};

use crate::tools::budget::clip_line;

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const ADD: &str = "*** Add File:";
const DELETE: &str = "*** Delete File:";
const UPDATE: &str = "*** Update File:";
const MOVE: &str = "*** Move to:";
const END_OF_FILE: &str = "*** End of File";

#[derive(Debug, PartialEq, Eq)]
pub enum Operation<'a> {
    Add { path: &'a str, lines: Vec<&'a str> },
    Delete { path: &'a str },
    Update { path: &'a str, move_to: Option<&'a str>, chunks: Vec<Chunk<'a>> },
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Chunk<'a> {
    /// Lines above the change, outermost first.
    pub anchors: Vec<&'a str>,
    pub lines: Vec<(Role, &'a str)>,
    pub ends_file: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Context,
    Removed,
    Added,
}

pub fn parse(patch: &str) -> Result<Vec<Operation<'_>>> {
    let lines: Vec<&str> = patch.trim_end().lines().collect();
    let first = lines.iter().take_while(|line| line.trim().is_empty()).count();
    if lines.get(first).map(|line| line.trim()) != Some(BEGIN) {
        bail!("Invalid patch: The first line of the patch must be '{BEGIN}', with no code fence or prose before it.");
    }
    let Some((_, body)) = lines.split_last().filter(|(last, _)| last.trim() == END) else {
        bail!("Invalid patch: The last line of the patch must be '{END}', with no code fence or prose after it.");
    };
    let mut parser = Parser { lines: body, next: first + 1 };
    let mut operations = Vec::new();
    while let Some(line) = parser.peek() {
        if line.trim().is_empty() {
            parser.next += 1;
        } else {
            operations.push(parser.operation(line)?);
        }
    }
    if operations.is_empty() {
        bail!("Invalid patch: It has no operations. Add one, such as '{UPDATE} {{path}}'.");
    }
    Ok(operations)
}

/// The files that a patch has an operation on, even a broken or unfinished one.
pub fn subjects(patch: &str) -> impl Iterator<Item = &str> {
    paths_after(&[ADD, DELETE, UPDATE], patch)
}

/// Its [`subjects`], and where it moves them to.
pub fn paths(patch: &str) -> impl Iterator<Item = &str> {
    paths_after(&[ADD, DELETE, UPDATE, MOVE], patch)
}

fn paths_after<'a>(markers: &'static [&str], patch: &'a str) -> impl Iterator<Item = &'a str> {
    patch.lines().filter_map(move |line| markers.iter().find_map(|marker| path_after(marker, line)))
}

fn path_after<'a>(marker: &str, line: &'a str) -> Option<&'a str> {
    let path = line.strip_prefix(marker)?.trim();
    let unquoted = ['"', '\'', '`'].iter().find_map(|quote| path.strip_prefix(*quote)?.strip_suffix(*quote));
    Some(unquoted.unwrap_or(path))
}

struct Parser<'a, 'b> {
    lines: &'b [&'a str],
    next: usize,
}

impl<'a> Parser<'a, '_> {
    fn peek(&self) -> Option<&'a str> {
        self.lines.get(self.next).copied()
    }

    /// Moves past the next line if `read` makes something of it.
    fn take<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        read(self.peek()?).inspect(|_| self.next += 1)
    }

    /// The next line, unless it starts another operation.
    fn peek_body(&self) -> Option<&'a str> {
        self.peek().filter(|line| !line.starts_with("*** "))
    }

    fn error(&self, problem: &str) -> Error {
        anyhow!("Invalid patch hunk on line {}: {problem}", self.next + 1)
    }

    fn operation(&mut self, header: &str) -> Result<Operation<'a>> {
        if let Some(path) = self.take(|line| path_after(ADD, line)) {
            Ok(Operation::Add { path, lines: self.added_lines()? })
        } else if let Some(path) = self.take(|line| path_after(DELETE, line)) {
            Ok(Operation::Delete { path })
        } else if let Some(path) = self.take(|line| path_after(UPDATE, line)) {
            let move_to = self.take(|line| path_after(MOVE, line));
            let chunks = self.chunks()?;
            if chunks.is_empty() && move_to.is_none() {
                return Err(
                    self.error(&format!("Update file hunk for path '{path}' is empty. Add a chunk, or drop it."))
                );
            }
            Ok(Operation::Update { path, move_to, chunks })
        } else {
            Err(self.error(&format!(
                "'{}' is not a valid hunk header. Valid hunk headers: '{ADD} {{path}}', '{DELETE} {{path}}', \
                 '{UPDATE} {{path}}'",
                clip_line(header)
            )))
        }
    }

    fn added_lines(&mut self) -> Result<Vec<&'a str>> {
        let mut lines = Vec::new();
        while let Some(line) = self.take(|line| line.strip_prefix('+')) {
            lines.push(line);
        }
        let stray = self.next;
        while self.take(|line| (line.trim().is_empty() || line.trim_end() == END_OF_FILE).then_some(())).is_some() {}
        if self.peek_body().is_some() {
            self.next = stray;
            return Err(self.error("Every line of an added file must start with '+', an empty one too."));
        }
        Ok(lines)
    }

    fn chunks(&mut self) -> Result<Vec<Chunk<'a>>> {
        let mut chunks = Vec::new();
        while let Some(line) = self.peek_body() {
            let after_chunk = self.lines[self.next..].iter().find(|line| !line.is_empty());
            if line.is_empty() && after_chunk.is_none_or(|next| next.starts_with("@@") || next.starts_with("*** ")) {
                self.next += 1;
            } else if line.starts_with("--- ") && self.lines.get(self.next + 1).is_some_and(|l| l.starts_with("+++ ")) {
                return Err(self.error("'---' and '+++' headers belong to unified diffs. Leave them out."));
            } else {
                chunks.push(self.chunk()?);
            }
        }
        Ok(chunks)
    }

    fn chunk(&mut self) -> Result<Chunk<'a>> {
        let mut chunk = Chunk::default();
        while let Some(anchor) = self.peek().and_then(|line| line.strip_prefix("@@")) {
            if anchor.strip_prefix(" -").is_some_and(|rest| rest.starts_with(char::is_numeric) && rest.contains(" +")) {
                return Err(
                    self.error("'@@' takes no line numbers. Give it alone, or with a line from above the change.")
                );
            }
            let anchor = anchor.strip_prefix(' ').unwrap_or(anchor);
            chunk.anchors.extend(Some(anchor.strip_suffix("@@").unwrap_or(anchor)).filter(|it| !it.trim().is_empty()));
            self.next += 1;
        }
        while let Some(line) = self.peek_body().filter(|line| !line.starts_with("@@")) {
            chunk.lines.push(match line.split_at_checked(1) {
                Some((" ", text)) => (Role::Context, text),
                Some(("-", text)) => (Role::Removed, text),
                Some(("+", text)) => (Role::Added, text),
                None if line.is_empty() => (Role::Context, line),
                _ => {
                    return Err(self.error(&format!(
                        "Unexpected line found in update hunk: '{}'. Every line should start with ' ' (context line), \
                         '+' (added line), or '-' (removed line)",
                        clip_line(line)
                    )));
                }
            });
            self.next += 1;
        }
        if chunk.lines.is_empty() {
            return Err(self.error("Update hunk does not contain any lines"));
        }
        // Empty lines with no marker, after nothing but added ones, are a gap before the next chunk and not context.
        let gap = self.lines[..self.next].iter().rev().take_while(|line| line.is_empty()).count();
        let before_gap = chunk.lines.len().saturating_sub(gap);
        if before_gap > 0 && chunk.lines[..before_gap].iter().all(|(role, _)| *role == Role::Added) {
            chunk.lines.truncate(before_gap);
        }
        chunk.ends_file = self.take(|line| (line.trim_end() == END_OF_FILE).then_some(())).is_some();
        Ok(chunk)
    }
}
