//! Files, and what goes into them.

use std::io::Cursor;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::Value;

/// The permission bits, such as `0o600`.
#[track_caller]
pub fn mode_of(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

/// A PNG of noise, which takes three bytes for each pixel.
pub fn png(width: u32, height: u32) -> Vec<u8> {
    let (mut pixels, mut file) = (image::RgbImage::new(width, height), Cursor::new(Vec::new()));
    fastrand::Rng::with_seed(width.into()).fill(&mut pixels);
    pixels.write_to(&mut file, image::ImageFormat::Png).unwrap();
    file.into_inner()
}

pub fn parse_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error} in {line}"))).collect()
}

/// The object `base` with the fields of `more` over its own.
pub fn merged(mut base: Value, more: &Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}
