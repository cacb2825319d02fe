//! `image_crop` and `image_contact_sheet`. They see a picture as `read` shows it: upright, in its own pixels.

use std::io::{Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use image::codecs::jpeg::JpegEncoder;
use image::imageops::{self, FilterType};
use image::{DynamicImage, ImageFormat, Rgba, RgbaImage};
use serde::Deserialize;
use serde_json::Value;
use tokio::task::spawn_blocking;

use super::{PATHS, ffmpeg, input, inputs, outputs, paths_card, until_cancelled};
use crate::engine::ToolContext;
use crate::protocol::ToolOutput;
use crate::render::image::{MOST_SOURCE_BYTES, open, sniff};
use crate::tools::arguments::{Kind, PATH, Param, Signature};
use crate::tools::budget::with_notes;
use crate::tools::disk::Target;
use crate::tools::{CoreTool, Offer, Run};

pub const CROP: CoreTool = CoreTool {
    name: "image_crop",
    summary: "Save part of an image",
    description: "Save a rectangle of an image, in pixels from its top left.",
    signature: Signature::new(&[
        PATH,
        Param::required("x", Kind::AtLeast(0)),
        Param::required("y", Kind::AtLeast(0)),
        Param::required("width", Kind::AtLeast(1)).or(&["w"]),
        Param::required("height", Kind::AtLeast(1)).or(&["h"]),
        Param::optional("resizeWidth", Kind::AtLeast(1)),
        Param::optional("output", Kind::Text).about("Default <name>-crop.<ext>"),
    ]),
    offer: Offer::Deferred,
    run: Run::Waits(|arguments, context| until_cancelled(context, crop(arguments, context))),
    card: |call| call.path_card("Crop"),
};

pub const CONTACT_SHEET: CoreTool = CoreTool {
    name: "image_contact_sheet",
    summary: "Lay images out in one numbered grid",
    description: "Lay up to 64 images out in one grid, numbered from 1. Gives the file of each number.",
    signature: Signature::new(&[
        PATHS,
        Param::optional("output", Kind::Text).about("Default contact-sheet.jpg"),
        Param::optional("columns", Kind::AtLeast(1)).about("Default 5"),
        Param::optional("cellWidth", Kind::AtLeast(32)).about("Default 256"),
        Param::optional("cellHeight", Kind::AtLeast(32)).about("Default 256"),
    ]),
    offer: Offer::Deferred,
    run: Run::Waits(|arguments, context| until_cancelled(context, contact_sheet(arguments, context))),
    card: |call| paths_card(call, "Contact sheet"),
};

const MOST_CELLS: usize = 64;
const LONGEST_EDGE: u64 = 8192;
const GAP: u32 = 4;
const BACKGROUND: Rgba<u8> = Rgba([128, 128, 128, 255]);
/// Five rows of three dots each, an octal digit to a row, so that no font is needed.
const DIGITS: [u16; 10] = [0o75557, 0o26227, 0o71747, 0o71717, 0o55711, 0o74717, 0o74757, 0o71111, 0o75757, 0o75717];

/// The first frame. ffmpeg reads the formats that pim does not.
pub async fn load(file: &Target, context: &ToolContext) -> Result<DynamicImage> {
    let mut bytes = read(file, MOST_SOURCE_BYTES + 1).await?;
    if sniff(&bytes).is_none() {
        bytes =
            ffmpeg::run("ffmpeg", &[], file, &["-frames:v", "1", "-c:v", "png", "-f", "image2pipe", "pipe:1"], context)
                .await?;
    }
    spawn_blocking(move || open(&bytes)).await?.map_err(|error| anyhow!("{file}: {error}"))
}

/// The start of a file.
pub async fn read(file: &Target, most: usize) -> Result<Vec<u8>> {
    let (source, mut bytes) = (file.open()?.0, Vec::new());
    let outcome = spawn_blocking(move || source.take(most as u64).read_to_end(&mut bytes).map(|_| bytes)).await?;
    outcome.map_err(|error| file.explain(&error))
}

pub fn encode(picture: &DynamicImage, format: ImageFormat) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match format {
        ImageFormat::Jpeg => picture.to_rgb8().write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, 90))?,
        _ => picture.to_rgba8().write_to(&mut Cursor::new(&mut bytes), format)?,
    }
    Ok(bytes)
}

fn format_of(path: &Path) -> Option<ImageFormat> {
    ImageFormat::from_path(path).ok().filter(ImageFormat::writing_enabled)
}

/// Saves at `chosen`, or else under a free name like `usual`.
async fn save(picture: DynamicImage, chosen: Option<&str>, usual: &Path, context: &ToolContext) -> Result<String> {
    let chosen = chosen.map(|path| Target::file(path, context)).transpose()?;
    let format = format_of(chosen.as_ref().map_or(usual, |chosen| &chosen.path));
    let format = format.context("\"output\" must end in .png, .jpg, .webp or .gif.")?;
    let size = format!("{}x{}", picture.width(), picture.height());
    let bytes = spawn_blocking(move || encode(&picture, format)).await??;
    let path = match chosen {
        Some(target) => outputs::save_at(&target, &bytes)?,
        None => outputs::save_near(usual, &bytes, context)?,
    };
    Ok(format!("Saved {path} ({size})."))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Crop {
    path: String,
    x: u32,
    y: u32,
    width: u32,
    height: u32,
    resize_width: Option<u32>,
    output: Option<String>,
}

async fn crop(arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
    let Crop { path, x, y, width, height, resize_width, output } = serde_json::from_value(arguments)?;
    let file = input(&path, context)?;
    let whole = load(&file, context).await?;
    let size = format!("{file} is {}x{}", whole.width(), whole.height());
    ensure!(x < whole.width() && y < whole.height(), "{size}, so ({x}, {y}) is outside it. Give a corner inside.");
    let mut part = whole.crop_imm(x, y, width, height);
    let is_clipped = (part.width(), part.height()) != (width, height);
    if let Some(wide) = resize_width {
        let high = (u64::from(wide) * u64::from(part.height()) / u64::from(part.width())).max(1);
        ensure!(
            high.max(wide.into()) <= LONGEST_EDGE,
            "That is over {LONGEST_EDGE} pixels on a side. Lower resizeWidth."
        );
        part = spawn_blocking(move || part.resize_exact(wide, high as u32, FilterType::CatmullRom)).await?;
    }
    let extension = file.path.extension().filter(|_| format_of(&file.path).is_some()).unwrap_or("png".as_ref());
    let usual = file.path.with_file_name(format!("{}-crop.{}", outputs::stem_of(&file.path), extension.display()));
    let saved = save(part, output.as_deref(), &usual, context).await?;
    let note = is_clipped.then(|| format!("{size}, so the crop stops at its edge."));
    Ok(ToolOutput::text(with_notes(saved, note.as_slice())))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Sheet {
    paths: Vec<String>,
    output: Option<String>,
    columns: Option<u32>,
    cell_width: Option<u32>,
    cell_height: Option<u32>,
}

async fn contact_sheet(arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
    let Sheet { paths, output, columns, cell_width, cell_height } = serde_json::from_value(arguments)?;
    let files = inputs(&paths, MOST_CELLS, context)?;
    let (width, height) = (cell_width.unwrap_or(256), cell_height.unwrap_or(256));
    let columns = columns.unwrap_or(5).min(files.len() as u32);
    let rows = (files.len() as u32).div_ceil(columns);
    let [wide, high] = [(columns, width), (rows, height)]
        .map(|(cells, edge)| u64::from(cells) * (u64::from(edge) + u64::from(GAP)) - u64::from(GAP));
    ensure!(
        wide.max(high) <= LONGEST_EDGE,
        "The sheet would be {wide}x{high}, over {LONGEST_EDGE} on a side. Use smaller cells or other columns."
    );

    let mut sheet = RgbaImage::from_pixel(wide as u32, high as u32, BACKGROUND);
    let mut legend = String::new();
    for (index, file) in (0..).zip(&files) {
        let picture = load(file, context).await?;
        let (left, top) = (index % columns * (width + GAP), index / columns * (height + GAP));
        let place = move || {
            let small = picture.thumbnail(width, height).into_rgba8();
            let (x, y) = (left + (width - small.width()) / 2, top + (height - small.height()) / 2);
            imageops::overlay(&mut sheet, &small, x.into(), y.into());
            imageops::overlay(&mut sheet, &label(index + 1, (width.min(height) / 64).max(2)), left.into(), top.into());
            sheet
        };
        sheet = spawn_blocking(place).await?;
        legend += &format!("\n{}: {file}", index + 1);
    }
    let saved = save(sheet.into(), output.as_deref(), &context.resolve("contact-sheet.jpg"), context).await?;
    Ok(ToolOutput::text(saved + &legend))
}

/// `number` in white on black, with dots of `dot` pixels.
fn label(number: u32, dot: u32) -> RgbaImage {
    let glyphs: Vec<u16> = number.to_string().bytes().map(|digit| DIGITS[usize::from(digit - b'0')]).collect();
    RgbaImage::from_fn((glyphs.len() as u32 * 4 + 1) * dot, 7 * dot, |x, y| {
        let (glyph, column, row) = (x / dot / 4, x / dot % 4, y / dot);
        let is_lit =
            column > 0 && (1..=5).contains(&row) && glyphs[glyph as usize] >> ((5 - row) * 3 + 3 - column) & 1 == 1;
        if is_lit { Rgba([255; 4]) } else { Rgba([0, 0, 0, 255]) }
    })
}
