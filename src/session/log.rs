//! The bytes of a session: in memory until there is a reason to save them, then in an append-only file.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::os::files::{PRIVATE, Survives, create_private_dir, write_surviving};

#[derive(Clone)]
pub struct Log {
    path: Option<PathBuf>,
    /// The file as it was when opened or first saved.
    opened: Option<Metadata>,
    body: Body,
}

#[derive(Clone)]
enum Body {
    Memory(Vec<u8>),
    Disk(Arc<File>),
}

/// What another program did to the file.
pub enum Change {
    None,
    Grew,
    Replaced(PathBuf),
}

impl Log {
    pub fn unsaved(path: Option<PathBuf>, bytes: Vec<u8>) -> Self {
        Self { path, opened: None, body: Body::Memory(bytes) }
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        // Opening a FIFO would wait for ever.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::other("It is not a regular file."));
        }
        let file = File::open(path)?;
        Ok(Self { path: Some(path.to_owned()), opened: Some(file.metadata()?), body: Body::Disk(file.into()) })
    }

    /// A new file with what `fill` writes. It appears whole or not at all.
    pub fn create(path: &Path, fill: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>) -> anyhow::Result<Self> {
        let folder = path.parent().unwrap_or(Path::new("."));
        create_private_dir(folder)?;
        let mut draft = BufWriter::new(tempfile::Builder::new().prefix(".pim-").tempfile_in(folder)?);
        fill(&mut draft)?;
        draft.into_inner().map_err(io::IntoInnerError::into_error)?.persist(path)?;
        Ok(Self::open(path)?)
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Stands in for the file's content, and replaces it at the first append.
    pub fn stage(&mut self, bytes: Vec<u8>) {
        self.body = Body::Memory(bytes);
    }

    pub fn size(&self) -> io::Result<u64> {
        match &self.body {
            Body::Memory(bytes) => Ok(bytes.len() as u64),
            Body::Disk(file) => Ok(file.metadata()?.len()),
        }
    }

    pub fn reader(&self, from: u64) -> impl Read {
        Reader { body: &self.body, position: from }
    }

    pub fn read(&self, span: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (span.end - span.start) as usize];
        self.reader(span.start).read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// Adds all of `bytes` or none. A log with no file yet gets one only if `worth_a_file`.
    pub fn append(&mut self, bytes: &[u8], worth_a_file: bool) -> io::Result<()> {
        match (&mut self.body, &self.path) {
            (Body::Disk(_), Some(path)) => append_whole(path, bytes),
            (Body::Memory(earlier), Some(_)) if worth_a_file || self.opened.is_some() => {
                let whole = [earlier, bytes].concat();
                self.save_as_file(&whole)
            }
            (Body::Memory(earlier), _) => earlier.write_all(bytes),
            (Body::Disk(_), None) => Err(ErrorKind::NotFound.into()),
        }
    }

    /// Writes everything to a new file.
    fn save(&mut self) -> io::Result<()> {
        self.save_as_file(&self.read(0..self.size()?)?)
    }

    fn save_as_file(&mut self, bytes: &[u8]) -> io::Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        path.parent().map_or(Ok(()), create_private_dir)?;
        // The first prompt must not wait for the disk, but a rewrite puts the whole history at stake.
        let survives = if self.opened.is_some() { Survives::PowerCut } else { Survives::Crash };
        write_surviving(survives, path, bytes, PRIVATE)?;
        *self = Self::open(path)?;
        Ok(())
    }

    /// How the file differs from the `known` bytes. One that was deleted under us is written again.
    pub fn change(&mut self, known: u64) -> io::Result<Change> {
        let Some(path) = &self.path else { return Ok(Change::None) };
        let on_disk = matches!(self.body, Body::Disk(_));
        let now = match fs::metadata(path) {
            Ok(now) => now,
            Err(error) if on_disk && error.kind() == ErrorKind::NotFound => return self.save().map(|()| Change::Grew),
            Err(error) if on_disk => return Err(error),
            Err(_) => return Ok(Change::None),
        };
        let same_file = self.opened.as_ref().is_some_and(|opened| opened.ino() == now.ino());
        Ok(match now.len() {
            size if !on_disk && size == self.opened.as_ref().map_or(0, Metadata::len) => Change::None,
            size if on_disk && same_file && size == known => Change::None,
            size if on_disk && same_file && size > known => Change::Grew,
            _ => Change::Replaced(path.clone()),
        })
    }
}

fn append_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::options().append(true).open(path)?;
    let before = file.metadata()?.len();
    // Should the half line stay, the next entry still starts on a line of its own.
    file.write_all(bytes).inspect_err(|_| _ = file.set_len(before))
}

struct Reader<'a> {
    body: &'a Body,
    position: u64,
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match self.body {
            Body::Memory(bytes) => bytes.get(self.position as usize..).unwrap_or_default().read(buffer)?,
            Body::Disk(file) => file.read_at(buffer, self.position)?,
        };
        self.position += count as u64;
        Ok(count)
    }
}
