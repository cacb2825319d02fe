//! `pim view`: prints Markdown, a diagram or an image without the full screen.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use ::image::DynamicImage;
use anyhow::{Context, Result};

use crate::config::Config;
use crate::features::markdown_viewer::Viewed;
use crate::headless::report;
use crate::os::input;
use crate::protocol::Level;
use crate::render::image;
use crate::tui::Printer;

#[derive(Debug, clap::Args)]
pub struct ViewArgs {
    /// A Markdown file, a Mermaid diagram (.mmd), or a PNG, JPEG, GIF or WebP image
    file: PathBuf,
}

pub fn run(args: ViewArgs, config: &Arc<Config>) -> Result<ExitCode> {
    let (path, printer) = (config.resolve(args.file), Printer::new(config));
    printer.warnings.iter().for_each(|warning| report(Level::Warning, warning));
    let failed = || format!("Cannot show {}", path.display());
    match read_image(&path).with_context(failed)? {
        Some(picture) => printer.image(picture, &path)?,
        None => {
            let file = Viewed::read(&path, &config.cwd, usize::MAX)?;
            file.encoding_note().iter().for_each(|note| report(Level::Warning, note));
            // A diagram that is the whole file and cannot be drawn is a failure that a script can see.
            if !printer.markdown(&file.markdown())? && file.is_diagram() {
                return Ok(ExitCode::FAILURE);
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// `None` if it is some other kind of file, or none.
fn read_image(path: &Path) -> Result<Option<DynamicImage>> {
    if !path.is_file() {
        return Ok(None);
    }
    let bytes = input::read_start(path, image::MOST_SOURCE_BYTES + 1)?;
    (image::sniff(&bytes).is_some() || image::is_named_as_one(path)).then(|| image::open(&bytes)).transpose()
}
