//! Saves what the media tools make, and never over a file that is there.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::engine::ToolContext;
use crate::os::paths;
use crate::tools::disk::Target;

/// Saves at a path that the model chose, and gives it as results name it.
pub fn save_at(target: &Target, bytes: &[u8]) -> Result<String> {
    match create(&target.path, bytes) {
        Ok(()) => Ok(target.to_string()),
        Err(_) if target.path.symlink_metadata().is_ok() => {
            bail!("{target} exists, and is not overwritten. Give another output.")
        }
        Err(error) => Err(target.explain(&error)),
    }
}

/// Saves at `usual`, or with `-2` and so on in its name if that is taken.
pub fn save_near(usual: &Path, bytes: &[u8], context: &ToolContext) -> Result<String> {
    let shown = |path: &Path| paths::relative(path, &context.config.cwd);
    let extension = usual.extension().unwrap_or_default().display();
    let others = (2..).map(|number| usual.with_file_name(format!("{}-{number}.{extension}", stem_of(usual))));
    let path =
        [usual.into()].into_iter().chain(others).find(|path| path.symlink_metadata().is_err()).unwrap_or_default();
    create(&path, bytes)
        .with_context(|| format!("Give another place for the output: {} cannot be written", shown(&path)))?;
    Ok(shown(&path))
}

fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(path)?.write_all(bytes).inspect_err(|_| _ = fs::remove_file(path))
}

pub fn stem_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
