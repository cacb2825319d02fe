//! Running a program that must succeed.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio_util::sync::CancellationToken;

use super::{Ending, Observer, Options, Program, Stream, keep_end, run};

/// How much of a failed command's output is kept for the error.
const LAST_BYTES: usize = 2000;

/// Runs `program`, and gives the end of what it printed. Any other ending than success is an error.
pub async fn execute(
    program: &Program<'_>,
    patience: Duration,
    cancel: &CancellationToken,
    show: &mut (dyn FnMut(&[u8]) + Send),
) -> Result<String> {
    struct Tail<'a>(Vec<u8>, &'a mut (dyn FnMut(&[u8]) + Send));
    impl Observer for Tail<'_> {
        fn receive(&mut self, _: Stream, bytes: &[u8]) {
            self.1(bytes);
            keep_end(&mut self.0, bytes, LAST_BYTES);
        }

        fn report(&mut self) {}
    }
    let (mut tail, options) = (Tail(Vec::new(), show), Options { timeout: Some(patience), merge_streams: true });
    let name = program.path.file_name().unwrap_or_default().display().to_string();
    let finished = run(program, options, cancel, &mut tail).await.with_context(|| format!("Cannot run {name}"))?;
    let output = String::from_utf8_lossy(&tail.0).trim().to_owned();
    ensure!(finished.ending != Ending::TimedOut, "{name} took more than {} s", patience.as_secs());
    ensure!(finished.ending == Ending::Exited(0), "{name} failed\n{output}");
    Ok(output)
}
