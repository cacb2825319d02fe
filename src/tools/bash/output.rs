//! What a command of the model's has printed. A job's is read while it still runs.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use super::capture::{Capture, Captured, Tail};
use crate::engine::ToolContext;
use crate::os::Locked;
use crate::os::process::{Observer, Stream};
use crate::protocol::ToolOutput;
use crate::tools::budget::{RESULT_BYTES, with_notes};

/// How much of the latest output a running command shows.
const PROGRESS_BYTES: usize = 4096;
pub const STDOUT_LABEL: &str = "stdout:\n";
pub const STDERR_LABEL: &str = "stderr:\n";

#[derive(Clone)]
pub struct Output(Arc<Mutex<Streams>>);

struct Streams {
    pim_dir: Box<Path>,
    unread: [Capture; 2],
    latest: Tail,
    progress: Option<Arc<dyn Fn(ToolOutput) + Send + Sync>>,
}

pub struct Printed {
    pub out: Captured,
    pub err: Captured,
}

fn captures(pim_dir: &Path) -> [Capture; 2] {
    ["out", "err"].map(|extension| Capture::new(pim_dir, extension, RESULT_BYTES / 2))
}

impl Output {
    pub fn new(context: &ToolContext) -> Self {
        let (pim_dir, progress) = (context.config.pim_dir.as_path(), Some(context.progress.clone()));
        let (unread, latest) = (captures(pim_dir), Tail::new(PROGRESS_BYTES));
        Self(Arc::new(Mutex::new(Streams { pim_dir: pim_dir.into(), unread, latest, progress })))
    }

    fn lock(&self) -> MutexGuard<'_, Streams> {
        self.0.locked()
    }

    /// What has come since this was last called.
    pub fn take(&self) -> Printed {
        let streams = &mut *self.lock();
        let [out, err] = std::mem::replace(&mut streams.unread, captures(&streams.pim_dir)).map(Capture::finish);
        Printed { out, err }
    }

    pub fn latest(&self) -> String {
        String::from_utf8_lossy(self.lock().latest.bytes()).into_owned()
    }

    pub fn stop_reporting(&self) {
        self.lock().progress = None;
    }
}

impl Observer for Output {
    fn receive(&mut self, stream: Stream, bytes: &[u8]) {
        let mut streams = self.lock();
        streams.latest.push(bytes);
        streams.unread[usize::from(stream == Stream::Err)].push(bytes);
    }

    fn report(&mut self) {
        let progress = self.lock().progress.clone();
        progress.inspect(|progress| progress(ToolOutput::text(self.latest())));
    }
}

impl Printed {
    /// `status`, then each stream under its name.
    pub fn labelled(&self, mut status: String, notes: &[&str]) -> ToolOutput {
        for (label, captured) in [(STDOUT_LABEL, &self.out), (STDERR_LABEL, &self.err)] {
            if !captured.text.is_empty() {
                status.extend(["\n", label, captured.text.strip_suffix('\n').unwrap_or(&captured.text)]);
            }
        }
        self.told_as(status, notes)
    }

    /// `text`, with where to find what was cut.
    pub fn told_as(&self, text: String, notes: &[&str]) -> ToolOutput {
        let cuts = [self.out.note("stdout"), self.err.note("stderr")].into_iter().flatten();
        let notes: Vec<String> = cuts.chain(notes.iter().map(|note| (*note).to_owned())).collect();
        let mut output = ToolOutput::text(with_notes(text, &notes));
        if let Some(path) = self.out.log_path().or(self.err.log_path()) {
            output.details["fullOutputPath"] = path.into();
        }
        output
    }
}
