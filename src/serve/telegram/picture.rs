//! A Mermaid diagram as a PNG file that Telegram takes as a photo.

use anyhow::Result;
use image::{DynamicImage, ImageFormat, Rgba, RgbaImage, imageops};
use tempfile::NamedTempFile;
use tokio::sync::Mutex;

use crate::os::memory;
use crate::render::diagram::{Palette, Vector};
use crate::render::{Appearance, Theme};

/// Telegram shrinks a photo to this.
const LONGEST_SIDE: f32 = 2560.0;
const MARGIN: u32 = 32;

pub async fn draw(source: String) -> Result<NamedTempFile> {
    // Each takes tens of megabytes.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());
    let _turn = ONE_AT_A_TIME.lock().await;
    tokio::task::spawn_blocking(move || memory::returning(|| draw_now(&source))).await?
}

fn draw_now(source: &str) -> Result<NamedTempFile> {
    let vector = Vector::new(source, Palette::new(&Theme::default(), Appearance::Dark))?;
    let (width, height) = vector.size();
    let scale = ((LONGEST_SIDE - 2.0 * MARGIN as f32) / width.max(height)).min(2.0);
    let drawn = vector.draw((width * scale).ceil() as u32, (height * scale).ceil() as u32)?;
    // A photo has no clear pixels, and neither side may be 20 times the other.
    let shortest = drawn.width().max(drawn.height()) / 10;
    let [width, height] = [drawn.width(), drawn.height()].map(|side| side.max(shortest) + 2 * MARGIN);
    let mut photo = RgbaImage::from_pixel(width, height, Rgba([0x17, 0x19, 0x1f, 0xff]));
    imageops::overlay(&mut photo, &drawn, ((width - drawn.width()) / 2).into(), ((height - drawn.height()) / 2).into());
    let file = tempfile::Builder::new().prefix("diagram-").suffix(".png").tempfile()?;
    DynamicImage::from(photo).into_rgb8().save_with_format(file.path(), ImageFormat::Png)?;
    Ok(file)
}
