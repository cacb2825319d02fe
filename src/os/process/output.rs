//! Running a program for what it prints.

use std::io;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{Ending, Observer, Options, Program, Stream, keep_end, run};

const KEPT_ERROR_BYTES: usize = 4096;

pub struct Printed {
    pub ending: Ending,
    /// As much of its start as was asked for.
    pub stdout: Vec<u8>,
    /// Its end.
    pub stderr: String,
}

/// Runs `program` to its end, and keeps up to `most_bytes` of its output. Dropping the future kills it.
pub async fn output(program: &Program<'_>, timeout: Duration, most_bytes: usize) -> io::Result<Printed> {
    let mut kept = Kept { most_bytes, stdout: Vec::new(), stderr: Vec::new() };
    let options = Options { timeout: Some(timeout), merge_streams: false };
    let ending = run(program, options, &CancellationToken::new(), &mut kept).await?.ending;
    Ok(Printed { ending, stdout: kept.stdout, stderr: String::from_utf8_lossy(&kept.stderr).trim().to_owned() })
}

struct Kept {
    most_bytes: usize,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Observer for Kept {
    fn receive(&mut self, stream: Stream, bytes: &[u8]) {
        match stream {
            Stream::Out => self.stdout.extend(&bytes[..bytes.len().min(self.most_bytes - self.stdout.len())]),
            Stream::Err => keep_end(&mut self.stderr, bytes, KEPT_ERROR_BYTES),
        }
    }

    fn report(&mut self) {}
}
