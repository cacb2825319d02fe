//! What programs read: Pi's records on standard output, and messages for people on standard error.

use std::io::{self, BufWriter, Stdout, Write};

use serde::Serialize;
use serde_json::json;

use crate::protocol::{EntryKind, Event, Level};
use crate::render::text::inert;

/// JSON lines. They go out on [`Self::flush`], so that a burst of events costs one write.
pub struct Records(BufWriter<Stdout>);

impl Records {
    pub fn new() -> Self {
        Self(BufWriter::with_capacity(1 << 16, io::stdout()))
    }

    pub fn write(&mut self, record: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.0, record)?;
        self.0.write_all(b"\n")
    }

    /// Writes `event` if Pi has one like it.
    pub fn write_event(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::Stored { entry }
                if matches!(entry.kind, EntryKind::Custom { .. } | EntryKind::ContextEdit { .. }) =>
            {
                self.write(&json!({ "type": "entry_appended", "entry": entry }))
            }
            Event::Stored { .. }
            | Event::BranchChanged { .. }
            | Event::StateChanged { .. }
            | Event::BashExecutionStart { .. }
            | Event::HandedOver { .. }
            | Event::FilesChanged { .. }
            | Event::Extension { .. }
            | Event::Notice { .. } => Ok(()),
            shared => self.write(shared),
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Tells whoever is watching standard error.
pub fn report(level: Level, text: &str) {
    let label = match level {
        Level::Info => "",
        Level::Warning => "Warning: ",
        Level::Error => "Error: ",
    };
    _ = writeln!(io::stderr(), "{label}{}", inert(text));
}
