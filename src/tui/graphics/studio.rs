//! The slow work on a figure, and how many cells the result takes.

use std::sync::Arc;

use anyhow::Result;
use image::imageops::{self, FilterType};
use image::{DynamicImage, RgbaImage};
use ratatui::layout::Size;

use super::bitmap::MOST_ROWS;
use super::{Bitmap, Support};
use crate::config::ImageProtocol as Protocol;
use crate::render::Themes;
use crate::render::diagram::{self, NoFont, Palette, Vector};

/// For a terminal that does not say how many pixels a cell has.
const USUAL_CELL: Size = Size::new(10, 20);
const LARGEST_CELL: Size = Size::new(48, 96);
/// A diagram shrinks to this many cells, but only until its labels are [`READABLE`] times the terminal's text.
const DIAGRAM: Size = Size::new(80, 40);
const READABLE: f32 = 0.8;
const WIDEST_DIAGRAM: usize = 200;

/// All that the look of a figure depends on.
#[derive(Clone)]
pub struct Studio {
    pub support: Support,
    pub palette: Palette,
    pub themes: Themes,
    /// In pixels.
    pub cell: Option<Size>,
}

#[derive(Clone)]
pub enum Drawing {
    Text(Arc<[String]>),
    Vector(Arc<Vector>),
}

impl Studio {
    fn cell(&self) -> Size {
        match self.cell.filter(|cell| cell.width <= LARGEST_CELL.width && cell.height <= LARGEST_CELL.height) {
            _ if self.support.protocol == Protocol::Blocks => Size::new(1, 2),
            cell => cell.unwrap_or(USUAL_CELL),
        }
    }

    /// The largest scale at which `pixels` fits `cells`.
    fn fitting(&self, (width, height): (f32, f32), cells: Size) -> f32 {
        let (most_width, most_height) = self.pixels(cells);
        (most_width as f32 / width).min(most_height as f32 / height)
    }

    fn pixels(&self, cells: Size) -> (u32, u32) {
        let cell = self.cell();
        (u32::from(cells.width) * u32::from(cell.width), u32::from(cells.height) * u32::from(cell.height))
    }

    fn cells(&self, size: (f32, f32), scale: f32, most: Size) -> Size {
        let (scale, cell) = (scale.min(self.fitting(size, most)), self.cell());
        let count =
            |pixels: f32, each: u16, most: u16| ((pixels * scale / f32::from(each)).ceil() as u16).clamp(1, most);
        Size::new(count(size.0, cell.width, most.width), count(size.1, cell.height, most.height))
    }

    /// A picture is never enlarged, and is about as tall as `columns` is wide at most.
    pub fn picture_size(&self, (width, height): (u32, u32), columns: u16) -> Size {
        let most = Size::new(columns.max(1), columns.div_ceil(2).clamp(1, MOST_ROWS));
        self.cells((width as f32, height as f32), 1.0, most)
    }

    pub fn diagram_size(&self, vector: &Vector, room: usize) -> Size {
        let like_text = f32::from(self.cell().height) / Vector::LINE_HEIGHT;
        let scale = self.fitting(vector.size(), DIAGRAM).clamp(like_text * READABLE, like_text);
        self.cells(vector.size(), scale, Size::new(room.clamp(1, WIDEST_DIAGRAM) as u16, MOST_ROWS))
    }

    pub fn lay_out(&self, source: &str, room: usize) -> Result<Drawing> {
        let vector = self.support.has_pixels().then(|| Vector::new(source, self.palette));
        Ok(match vector.filter(|vector| !vector.as_ref().is_err_and(anyhow::Error::is::<NoFont>)) {
            Some(vector) => Drawing::Vector(vector?.into()),
            None => Drawing::Text(diagram::text(source, room)?.into()),
        })
    }

    pub fn diagram(&self, vector: &Vector, size: Size) -> Result<Bitmap> {
        let (width, height) = self.pixels(size);
        self.encode(vector.draw(width, height)?, size)
    }

    pub fn picture(&self, picture: DynamicImage, size: Size) -> Result<Bitmap> {
        let (width, height) = self.pixels(size);
        let is_larger = picture.width() > width || picture.height() > height;
        let picture = if is_larger { picture.resize(width, height, FilterType::Triangle) } else { picture };
        let mut pixels = RgbaImage::new(width, height);
        imageops::replace(&mut pixels, &picture.into_rgba8(), 0, 0);
        self.encode(pixels, size)
    }

    /// About how much memory a bitmap of `size` takes, here or in the terminal.
    pub fn weight(&self, size: Size) -> usize {
        let (width, height) = self.pixels(size);
        (4 * width as usize * height as usize).max(size.area() as usize * size_of::<ratatui::buffer::Cell>())
    }

    fn encode(&self, pixels: RgbaImage, size: Size) -> Result<Bitmap> {
        Bitmap::new(pixels, size, &self.support, self.palette.ground, &self.themes)
    }
}
