//! The commands that the user runs, whose output is one stream of plain text.

use anyhow::Result;
use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::capture::{Capture, Tail};
use super::shell;
use crate::config::Config;
use crate::engine::Shell;
use crate::os::process::{Ending, Observer, Options, Stream};
use crate::protocol::{BashExecution, now_ms};
use crate::tools::budget::RESULT_BYTES;

/// The most that one report carries. Of a faster stream, only the latest is shown live.
const REPORT_BYTES: usize = 256 * 1024;

pub struct UserShell;

#[async_trait]
impl Shell for UserShell {
    async fn run(
        &self,
        command: &str,
        config: &Config,
        cancel: &CancellationToken,
        on_output: &mut (dyn for<'a> FnMut(&'a str) + Send),
    ) -> Result<BashExecution> {
        let capture = Capture::new(&config.pim_dir, "out", RESULT_BYTES);
        let mut output = Output { capture, unreported: Tail::new(REPORT_BYTES), plain: Plain::default(), on_output };
        let options = Options { timeout: None, merge_streams: true };
        let finished = shell::run(command, config, &config.env, options, cancel, &mut output).await?;
        output.report();
        let captured = output.capture.finish();
        Ok(BashExecution {
            command: command.to_owned(),
            output: Plain::default().text_of(captured.text.as_bytes()),
            exit_code: finished.ending.exit_code(),
            cancelled: finished.ending == Ending::Cancelled,
            truncated: captured.cut.is_some(),
            full_output_path: captured.log_path().map(Into::into),
            full_output_error: captured.cut.and_then(|cut| cut.log.err()),
            exclude_from_context: false,
            timestamp: now_ms(),
        })
    }
}

struct Output<'a> {
    capture: Capture,
    unreported: Tail,
    plain: Plain,
    on_output: &'a mut (dyn for<'b> FnMut(&'b str) + Send),
}

impl Observer for Output<'_> {
    fn receive(&mut self, _: Stream, bytes: &[u8]) {
        self.capture.push(bytes);
        self.unreported.push(bytes);
    }

    fn report(&mut self) {
        let text = self.plain.text_of(self.unreported.bytes());
        self.unreported.clear();
        if !text.is_empty() {
            (self.on_output)(&text);
        }
    }
}

/// Drops escape sequences and control characters, even where a chunk ends in the middle of one.
#[derive(Default)]
struct Plain(anstyle_parse::Parser);

impl Plain {
    fn text_of(&mut self, bytes: &[u8]) -> String {
        let mut printed = Printed(String::new());
        for byte in bytes {
            // An unfinished sequence, as in binary output, must not swallow the lines after it.
            if *byte == b'\n' {
                *self = Self::default();
            }
            self.0.advance(&mut printed, *byte);
        }
        printed.0
    }
}

struct Printed(String);

impl anstyle_parse::Perform for Printed {
    fn print(&mut self, character: char) {
        self.0.extend(Some(character).filter(|character| !character.is_control()));
    }

    fn execute(&mut self, byte: u8) {
        self.0.extend(matches!(byte, b'\n' | b'\t').then_some(char::from(byte)));
    }
}
