//! Reads X11's clipboard with patience. What is large comes in pieces, and arboard takes a pause of 10 ms between two
//! for an empty clipboard.

use std::time::Duration;

use anyhow::{Result, bail};
use x11_clipboard::Clipboard;
use x11_clipboard::error::Error;

const PATIENCE: Duration = Duration::from_secs(20);

/// `None` if there is no X server, or its clipboard has nothing of this `kind`. Blocks.
pub fn read(kind: &str) -> Result<Option<Vec<u8>>> {
    let load = |clipboard: Clipboard| {
        let atoms = &clipboard.getter.atoms;
        clipboard.load(atoms.clipboard, clipboard.getter.get_atom(kind)?, atoms.property, PATIENCE)
    };
    match Clipboard::new().and_then(load) {
        Err(Error::Timeout) => {
            bail!("The program that holds the clipboard did not hand it over in time. Copy it again.")
        }
        loaded => Ok(loaded.ok().filter(|bytes| !bytes.is_empty())),
    }
}
