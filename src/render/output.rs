//! What programs print, made fit to show.

use std::borrow::Cow;
use std::sync::Arc;

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};

use super::{Document, Margin, Passage, Shape, Styled, Theme, text};

const TAB_STOP: usize = 8;

/// The lines of `output` as a terminal would have left them: progress bars at their last state, and no escapes.
/// Blank lines at either end are left out.
pub fn lines(output: &str) -> impl DoubleEndedIterator<Item = Cow<'_, str>> {
    output.trim_start_matches(['\n', '\r']).trim_end().lines().map(|line| {
        if !line.contains(char::is_control) {
            return line.into();
        }
        // Each line is parsed alone, so that an unfinished escape cannot swallow the next.
        let (mut parser, mut printed) = (Parser::<DefaultCharAccumulator>::new(), Printed::default());
        line.bytes().for_each(|byte| parser.advance(&mut printed, byte));
        printed.text.into()
    })
}

#[derive(Default)]
struct Printed {
    text: String,
    /// Whether the cursor went back to the start, so that what comes next replaces the line.
    returned: bool,
    /// Where the text after the last tab starts.
    stop: usize,
}

impl Perform for Printed {
    fn print(&mut self, c: char) {
        if std::mem::take(&mut self.returned) {
            *self = Self::default();
        }
        self.text.push(c);
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\r' => self.returned = true,
            b'\x08' => _ = self.text.pop(),
            b'\t' => {
                let used = text::width(self.text.get(self.stop..).unwrap_or_default());
                (0..TAB_STOP - used % TAB_STOP).for_each(|_| self.print(' '));
                self.stop = self.text.len();
            }
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, parameters: &Params, _: &[u8], _: bool, action: u8) {
        match (action, parameters.iter().flatten().next().copied().unwrap_or(0)) {
            (b'G', 0 | 1) | (b'K', 2) => self.returned = true,
            _ => {}
        }
    }
}

/// Which of `lines` to show of a failure, at most `limit`: those that name the error, else the last ones.
pub fn evidence(lines: &[impl AsRef<str>], limit: usize) -> Vec<usize> {
    let line = |index: usize| lines[index].as_ref().trim();
    let filled: Vec<usize> = (0..lines.len()).filter(|index| !line(*index).is_empty()).collect();
    if filled.len() <= limit {
        return filled;
    }
    for names_it in [names_an_error, names_a_failure] {
        let mut chosen: Vec<usize> = Vec::new();
        for (position, &index) in filled.iter().enumerate() {
            if chosen.len() >= limit {
                break;
            }
            let follows = position > 0 && chosen.last() == Some(&filled[position - 1]);
            let goes_on = follows && (line(filled[position - 1]).ends_with(':') || is_detail(line(index)));
            if goes_on || (names_it(line(index)) && !chosen.iter().any(|seen| line(index).ends_with(gist(line(*seen)))))
            {
                chosen.push(index);
            }
        }
        if !chosen.is_empty() {
            return chosen;
        }
    }
    filled[filled.len() - limit..].to_vec()
}

/// A line without the `E` that pytest puts before it.
fn gist(line: &str) -> &str {
    line.strip_prefix("E ").unwrap_or(line).trim_start()
}

fn names_an_error(line: &str) -> bool {
    const STARTS: [&str; 5] = ["E  ", "panic:", "fatal", "FATAL", "ERROR"];
    const PARTS: [&str; 10] = [
        "error:",
        "error[",
        "error TS",
        "Error:",
        "Error [",
        "Exception:",
        "panicked at",
        "command not found",
        "No such file",
        "Permission denied",
    ];
    STARTS.iter().any(|start| line.starts_with(start)) || PARTS.iter().any(|part| line.contains(part))
}

fn names_a_failure(line: &str) -> bool {
    ["FAIL", "--- FAIL", "not ok", "✗", "✕", "×"].iter().any(|start| line.starts_with(start))
}

/// Whether `line` says more of the error on the line before it.
fn is_detail(line: &str) -> bool {
    ["--> ", "left:", "right:", "Expected", "Received"].iter().any(|start| line.starts_with(start))
        || line.contains("_test.go:")
}

impl Document {
    /// Adds lines that a program printed.
    pub fn push_output(&mut self, lines: impl IntoIterator<Item = impl AsRef<str>>, shape: &Shape, theme: &Theme) {
        let margin = Arc::new(Margin::gutter(theme));
        for line in lines {
            self.push(
                Passage::new(margin.clone(), Styled::plain(line.as_ref()), shape.clone()).on(theme.style("tool")),
            );
        }
    }

    /// Adds part of the file at `path`, numbered and highlighted.
    pub fn push_source(&mut self, path: &str, first_line: usize, text: &str, theme: &Theme) {
        let digits = first_line.saturating_add(text.lines().count().saturating_sub(1)).to_string().len();
        let listing = self.start_listing(path);
        for (index, line) in text.lines().enumerate() {
            let number = Styled::new(&format!("{:>digits$} ", first_line.saturating_add(index)), theme.style("muted"));
            let margin = Margin::gutter(theme).around(&Margin::hanging(number));
            self.push_listed(listing, Passage::new(margin, Styled::plain(line), Shape::Code).on(theme.style("syntax")));
        }
    }
}

impl Margin {
    /// The line down the left of a tool's body.
    pub fn gutter(theme: &Theme) -> Self {
        Self::bar("│ ", theme.style("gutter"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_reads_as_a_terminal_would_have_left_it() {
        for (output, expected) in [
            ("10%\r50%\r100%\r\ndone\r\n", "100%\ndone"),
            ("\n\x1b[1;31mred\x1b[0m é\n\n", "red é"),
            ("old\x1b[2K\x1b[1Gnew", "new"),
            ("wait |\x08/\x08-", "wait -"),
            ("ok\tpkg/é\t0.1s", "ok      pkg/é   0.1s"),
            ("a\x1b]52;c;aGk=\x07b\x1b]0;title\x1b\\c\x1b[2J\x07", "abc"),
            ("a\x1b]0;never ends\nb", "a\nb"),
        ] {
            assert_eq!(lines(output).collect::<Vec<_>>().join("\n"), expected);
        }
    }

    #[test]
    fn a_failure_shows_the_lines_that_name_it() {
        for (output, expected) in [
            (
                "== test session starts ==\nF\n== FAILURES ==\n>  assert total() == 180\nE   assert -1800 == 180\n\
                 FAILED t.py::test - assert -1800 == 180\n== 1 failed ==",
                "E   assert -1800 == 180",
            ),
            (
                "F\nFAIL: test_it\nTraceback (most recent call last):\n  File \"t.py\"\nAssertionError: 1 != 2\nRan 1",
                "AssertionError: 1 != 2",
            ),
            (
                "Compiling a\nerror[E0308]: mismatched types\n --> src/a.rs:1:2\n  |\n1 | x\n  |",
                "error[E0308]: mismatched types\n --> src/a.rs:1:2",
            ),
            (
                "running 1 test\nthread 't' panicked at a.rs:3:5:\nassertion failed\n  left: 1\n right: 2\nnote: run",
                "thread 't' panicked at a.rs:3:5:\nassertion failed\n  left: 1\n right: 2",
            ),
            ("a\nb\nc\n--- FAIL: TestA\n  a_test.go:7: got 1\nexit", "--- FAIL: TestA\n  a_test.go:7: got 1"),
            ("one\ntwo\nthree\n\nfour\nfive", "two\nthree\nfour\nfive"),
            ("short\nerror: all of it", "short\nerror: all of it"),
        ] {
            let all: Vec<_> = lines(output).collect();
            let shown: Vec<&str> = evidence(&all, 4).into_iter().map(|index| &*all[index]).collect();
            assert_eq!(shown.join("\n"), expected);
        }
    }
}
