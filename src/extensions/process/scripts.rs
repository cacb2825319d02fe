//! The host's JavaScript, which lives in the binary and is written out on first use.

use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::os::files;

macro_rules! scripts {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../js/", $name)))),*]
    };
}

const SCRIPTS: &[(&str, &str)] = scripts![
    "actions.mjs",
    "agent.mjs",
    "built-ins.mjs",
    "children.mjs",
    "current.mjs",
    "environment.mjs",
    "events.mjs",
    "faults.mjs",
    "guard.mjs",
    "hooks.mjs",
    "loadout.mjs",
    "logins.mjs",
    "main.mjs",
    "mirror.mjs",
    "moves.mjs",
    "pi-command.mjs",
    "pi.mjs",
    "prompt.mjs",
    "providers.mjs",
    "registry.mjs",
    "rpc.mjs",
    "screen.mjs",
    "screen-editor.mjs",
    "screen-renderers.mjs",
    "screen-stage.mjs",
    "screen-terminal.mjs",
    "screen-ui.mjs",
    "session.mjs",
    "tools.mjs",
    "ui.mjs",
];

/// First on the host's `PATH`, so that an extension that starts `pi` gets pim.
const SHIM: &str = "#!/bin/sh\nexec \"$PIM_BINARY\" \"$@\"\n";

/// Gives the folder. It is named for its content, so two versions of pim can run at once.
pub fn unpack(pim_dir: &Path, pi: &Path) -> io::Result<PathBuf> {
    let hash = SCRIPTS
        .iter()
        .fold(Sha256::new_with_prefix(SHIM).chain_update(pi.as_os_str().as_encoded_bytes()), |hash, (_, text)| {
            hash.chain_update(text)
        });
    let folder = pim_dir.join("host").join(&format!("{:x}", hash.finalize())[..16]);
    // Written last, so it marks a folder that is complete.
    let shim = folder.join("bin/pi");
    if !shim.exists() {
        files::create_private_dir(&folder.join("bin"))?;
        for (name, text) in SCRIPTS {
            files::write_atomic(&folder.join(name), text.as_bytes(), files::PRIVATE)?;
        }
        // Extensions look for Pi's package from the script that is running.
        let link = folder.join("node_modules").join(super::library::PACKAGE);
        link.parent().map_or(Ok(()), files::create_private_dir)?;
        std::os::unix::fs::symlink(pi, &link).or_else(|error| if link.is_symlink() { Ok(()) } else { Err(error) })?;
        files::write_atomic(&shim, SHIM.as_bytes(), 0o700)?;
    }
    Ok(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_script_that_is_imported_is_embedded() {
        let imports = regex::Regex::new(r#""\./(\w[\w/-]*\.mjs)""#).unwrap();
        let imported: Vec<_> = SCRIPTS.iter().flat_map(|(_, text)| imports.captures_iter(text)).collect();
        assert!(imported.len() > SCRIPTS.len());
        for found in imported {
            assert!(SCRIPTS.iter().any(|(name, _)| *name == &found[1]), "{} is not in SCRIPTS", &found[1]);
        }
    }
}
