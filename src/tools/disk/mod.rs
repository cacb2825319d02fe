//! How tools reach files: finding and opening them, and the one path by which they are changed.

mod commit;
mod rewrite;
mod text;

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Error, Result, anyhow, bail};
use encoding_rs::Encoding;

use super::budget::size;
use super::typography;
use crate::engine::ToolContext;
use crate::os::files::LONGEST_PATH;
use crate::os::sandbox::Confinement;
use crate::os::{input, names, spelling};
use crate::protocol::ToolCall;
pub use commit::{Step, change};
pub use rewrite::{Form, require_nothing_lost};
pub use text::{Splice, TextFile};

/// A NUL within this many bytes makes a file binary.
pub const SNIFFED_BYTES: usize = 8 * 1024;
/// The largest file that is held in memory to be edited or compared.
pub const MOST_EDITED_BYTES: u64 = 8 << 20;
/// Names in a folder that are searched for a likeness.
const MOST_SIBLINGS: usize = 10_000;

/// A path that a model gave. It displays as messages should name it.
#[derive(Clone, Debug)]
pub struct Target {
    pub path: PathBuf,
    shown: String,
    confinement: Option<Confinement>,
}

impl Target {
    pub fn new(written: &str, context: &ToolContext) -> Result<Self> {
        if written.trim().is_empty() {
            bail!("The path is empty. Name a file.");
        }
        if written.len() > LONGEST_PATH {
            bail!("The path is longer than {LONGEST_PATH} bytes. Give only the file's name and folders.");
        }
        let mut path = context.resolve(written.strip_prefix("file://").unwrap_or(written));
        // Models copy the `@` of a mention, but `@types` is a real name too.
        if let Some(mentioned) = written.strip_prefix('@').map(|rest| context.resolve(rest))
            && !path.exists()
            && mentioned.exists()
        {
            path = mentioned;
        }
        let confinement = context.config.confinement();
        confinement.iter().try_for_each(|confinement| confinement.require_readable(&path))?;
        let inside = path.strip_prefix(&context.config.cwd).unwrap_or(&path);
        let shown = names::shown(if inside.as_os_str().is_empty() { Path::new(".") } else { inside });
        Ok(Self { shown, path, confinement })
    }

    /// A path that must be a file's. Resolving it would drop the `/` that says it is not.
    pub fn file(written: &str, context: &ToolContext) -> Result<Self> {
        if written.ends_with('/') {
            bail!("{written} names a directory. Name a file in it.");
        }
        Self::new(written, context)
    }

    /// This, or if it is missing, the file whose name differs only in typography, as a macOS screenshot's does.
    pub fn or_lookalike(self) -> Self {
        if self.path.exists() {
            return self;
        }
        let plain = typography::to_plain(&name_of(&self.path));
        match siblings(&self.path).find(|sibling| typography::to_plain(sibling) == plain) {
            Some(name) => Self { path: self.path.with_file_name(name), ..self },
            None => self,
        }
    }

    pub fn metadata(&self) -> Result<Metadata> {
        fs::metadata(&self.path).map_err(|error| self.explain(&error))
    }

    /// Opens a regular file. Anything else could block for ever, or never end.
    pub fn open(&self) -> Result<(File, Metadata)> {
        let metadata = self.metadata()?;
        self.require_regular(&metadata)?;
        Ok((input::open(&self.path).map_err(|error| self.explain(&error))?, metadata))
    }

    /// The whole of a file that is to be changed.
    pub fn load(&self) -> Result<Vec<u8>> {
        self.load_or_advise("sed")
    }

    /// `command` does the job on a file that is too large.
    pub fn load_or_advise(&self, command: &str) -> Result<Vec<u8>> {
        let (file, metadata) = self.open()?;
        if metadata.len() > MOST_EDITED_BYTES {
            let (actual, most) = (size(metadata.len()), size(MOST_EDITED_BYTES));
            bail!("{self} is {actual}, and files over {most} cannot be edited. Use a command such as {command}.");
        }
        input::read(file, MOST_EDITED_BYTES as usize).map_err(|error| self.explain(&error))
    }

    /// Fails if the sandbox forbids a change to the file, or to the link that leads to it.
    pub fn require_writable(&self) -> Result<()> {
        let Some(confinement) = &self.confinement else { return Ok(()) };
        confinement.require_writable(&self.path)?;
        self.path
            .parent()
            .filter(|_| self.path.is_symlink())
            .map_or(Ok(()), |folder| confinement.require_writable(folder))
    }

    pub fn require_regular(&self, metadata: &Metadata) -> Result<()> {
        match metadata.file_type() {
            kind if kind.is_file() => Ok(()),
            kind if kind.is_dir() => bail!("{self} is a directory. Name a file in it."),
            kind if kind.is_fifo() => bail!("{self} is a named pipe, not a file. Use a command with a timeout."),
            _ => bail!("{self} is a device or a socket, not a file. Use a command with a timeout."),
        }
    }

    pub fn explain(&self, error: &io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::NotFound if self.path.is_symlink() => anyhow!("{self} is a link to a missing file."),
            io::ErrorKind::NotFound => anyhow!("{self} does not exist. {}", self.similar_names()),
            io::ErrorKind::PermissionDenied => anyhow!("{self}: permission denied. Check its owner and mode."),
            io::ErrorKind::NotADirectory => anyhow!("{self}: a folder in that path is a file. Check the path."),
            io::ErrorKind::ReadOnlyFilesystem => anyhow!("{self} is on a read-only file system. Write elsewhere."),
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                anyhow!("{self}: the disk is full. Ask the user to free some space.")
            }
            _ => anyhow!("{self}: {error}."),
        }
    }

    /// Names like that of the first part of the path that is missing.
    fn similar_names(&self) -> String {
        let missing = self.path.ancestors().take_while(|path| !path.exists()).count().saturating_sub(1);
        let first_missing = self.path.ancestors().nth(missing).unwrap_or(&self.path);
        let shown = Path::new(&self.shown).ancestors().nth(missing).unwrap_or(first_missing);
        let similar = spelling::nearest(&name_of(first_missing), siblings(first_missing), 3);
        let similar: Vec<String> =
            similar.iter().map(|name| shown.with_file_name(name).display().to_string()).collect();
        if similar.is_empty() { "Check the path.".into() } else { format!("Similar: {}", similar.join(", ")) }
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.shown)
    }
}

/// The files that a call to one of the tools that edit names, as it writes them.
pub fn written_paths(call: &ToolCall) -> Vec<&str> {
    match call.name.as_str() {
        "write" | "edit" => call.arguments["path"].as_str().into_iter().collect(),
        "apply_patch" => super::apply_patch::paths(call.arguments["input"].as_str().unwrap_or_default()).collect(),
        _ => Vec::new(),
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn siblings(path: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = path.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    entries.take(MOST_SIBLINGS).filter_map(|entry| entry.file_name().into_string().ok())
}

/// Whether a file that starts with `head` is binary. UTF-16 is full of NULs, and is still text.
pub fn is_binary(head: &[u8]) -> bool {
    let head = &head[..head.len().min(SNIFFED_BYTES)];
    match Encoding::for_bom(head) {
        Some((encoding, _)) => encoding.decode(head).0.contains('\0'),
        None => memchr::memchr(0, head).is_some(),
    }
}

pub fn require_text(head: &[u8], target: &Target) -> Result<()> {
    if is_binary(head) {
        bail!(
            "{target} holds NUL bytes: it is binary, or text in UTF-32 or in UTF-16 without a byte order mark. \
             Use a command such as file, xxd or iconv."
        );
    }
    Ok(())
}
