//! Pixels, encoded for one of the ways that terminals draw them.
//!
//! Each can be put on the screen a row at a time, which is what lets a picture scroll, clip and be covered.

use std::io::Cursor;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::{ImageFormat, Pixel, Rgba, RgbaImage, imageops};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect, Size};
use ratatui::style::Color;
use ratatui::widgets::Widget;
use ratatui_image::protocol::halfblocks::Halfblocks;
use ratatui_image::protocol::sixel::Sixel;

use super::Support;
use crate::config::ImageProtocol as Protocol;
use crate::os::tmux;
use crate::render::Themes;
use crate::tui::Canvas;

const PLACEHOLDER: char = '\u{10EEEE}';
const CHUNK: usize = 4096;
/// The combining marks that stand for 0, 1, 2 and so on, from kitty's graphics protocol.
const MARKS: [u16; 100] = [
    0x305, 0x30D, 0x30E, 0x310, 0x312, 0x33D, 0x33E, 0x33F, 0x346, 0x34A, 0x34B, 0x34C, 0x350, 0x351, 0x352, 0x357,
    0x35B, 0x363, 0x364, 0x365, 0x366, 0x367, 0x368, 0x369, 0x36A, 0x36B, 0x36C, 0x36D, 0x36E, 0x36F, 0x483, 0x484,
    0x485, 0x486, 0x487, 0x592, 0x593, 0x594, 0x595, 0x597, 0x598, 0x599, 0x59C, 0x59D, 0x59E, 0x59F, 0x5A0, 0x5A1,
    0x5A8, 0x5A9, 0x5AB, 0x5AC, 0x5AF, 0x5C4, 0x610, 0x611, 0x612, 0x613, 0x614, 0x615, 0x616, 0x617, 0x657, 0x658,
    0x659, 0x65A, 0x65B, 0x65D, 0x65E, 0x6D6, 0x6D7, 0x6D8, 0x6D9, 0x6DA, 0x6DB, 0x6DC, 0x6DF, 0x6E0, 0x6E1, 0x6E2,
    0x6E4, 0x6E7, 0x6E8, 0x6EB, 0x6EC, 0x730, 0x732, 0x733, 0x735, 0x736, 0x73A, 0x73D, 0x73F, 0x740, 0x741, 0x743,
    0x745, 0x747, 0x749, 0x74A,
];
pub const MOST_ROWS: u16 = MARKS.len() as u16;

pub enum Bitmap {
    /// Sent once, and shown wherever text names it.
    Placeholders(Arc<Upload>),
    /// For each row, a sequence that draws it at the cursor.
    Strips(Vec<Arc<str>>),
    Blocks(Buffer),
}

/// An image for the terminal to keep.
#[derive(Debug)]
pub struct Upload {
    pub send: String,
    pub free: String,
    /// The lowest and the highest byte of its id. A 24-bit colour might be rounded by tmux on its way.
    color: u8,
    high: u8,
}

impl Bitmap {
    /// `pixels` fills `size` exactly. `ground` lies under it where the protocol knows no transparency.
    pub fn new(pixels: RgbaImage, size: Size, support: &Support, ground: u32, themes: &Themes) -> Result<Self> {
        let height = pixels.height() / u32::from(size.height);
        let strip = |row| imageops::crop_imm(&pixels, 0, u32::from(row) * height, pixels.width(), height).to_image();
        let strips = |encode: &dyn Fn(RgbaImage) -> Result<String>| {
            (0..size.height).map(|row| Ok(encode(strip(row))?.into())).collect::<Result<_>>().map(Self::Strips)
        };
        match support.protocol {
            Protocol::Kitty => Ok(Self::Placeholders(Upload::new(&png(&pixels)?, size, support).into())),
            Protocol::Iterm2 => strips(&|strip| {
                let (png, width) = (png(&strip)?, size.width);
                let keys = format!("inline=1;size={};width={width};height=1;preserveAspectRatio=0", png.len());
                Ok(format!("\x1b]1337;File={keys};doNotMoveCursor=1:{}\x07", STANDARD.encode(png)))
            }),
            Protocol::Sixel => {
                strips(&|strip| Ok(Sixel::new(flatten(strip, ground).into(), Size::new(size.width, 1), false)?.data))
            }
            Protocol::Blocks | Protocol::None => {
                let blocks = Halfblocks::new(flatten(pixels, ground).into(), size)?;
                let mut buffer = Buffer::empty(Rect::from((Position::ORIGIN, size)));
                ratatui_image::Image::new(&ratatui_image::protocol::Protocol::Halfblocks(blocks))
                    .render(buffer.area, &mut buffer);
                for cell in &mut buffer.content {
                    (cell.fg, cell.bg) = (themes.adapt(cell.fg), themes.adapt(cell.bg));
                }
                Ok(Self::Blocks(buffer))
            }
        }
    }

    /// Draws its row number `row` in `line`, which is on the canvas and as wide as the bitmap.
    pub fn put(&self, row: u16, line: Rect, canvas: &mut Canvas) {
        match self {
            Self::Placeholders(upload) => {
                // A cell with no marks continues the one to its left.
                let marks =
                    [row, 0, upload.high.into()].map(|number| char::from_u32(MARKS[usize::from(number)].into()));
                let first: String = [PLACEHOLDER].into_iter().chain(marks.into_iter().flatten()).collect();
                for position in line.positions() {
                    let symbol = if position.x == line.x { &first } else { &first[..PLACEHOLDER.len_utf8()] };
                    canvas.buffer.at(position).set_symbol(symbol).set_fg(Color::Indexed(upload.color));
                }
                canvas.uploads.push(upload.clone());
            }
            Self::Strips(strips) => canvas.strips.push((line, strips[usize::from(row)].clone())),
            Self::Blocks(buffer) => {
                line.positions()
                    .zip(0..)
                    .for_each(|(position, x)| *canvas.buffer.at(position) = buffer[(x, row)].clone());
            }
        }
    }
}

impl Upload {
    fn new(png: &[u8], size: Size, support: &Support) -> Self {
        // Other programs in the same terminal choose ids too, so ours start anywhere.
        static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| fastrand::u32(..).into());
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        let (color, high) = (16 + (number % 240) as u8, (number / 240 % u32::from(MOST_ROWS)) as u8);
        let id = u32::from_be_bytes([high, 0, 0, color]);
        let command = |body: String| match format!("\x1b_G{body}\x1b\\") {
            sequence if support.tmux_client.is_some() => tmux::pass_through(&sequence),
            sequence => sequence,
        };
        let data = STANDARD.encode(png);
        let mut keys = format!("a=T,U=1,f=100,i={id},c={},r={},", size.width, size.height);
        let chunk = |start: usize| {
            let end = (start + CHUNK).min(data.len());
            command(format!("{}q=2,m={};{}", std::mem::take(&mut keys), u8::from(end < data.len()), &data[start..end]))
        };
        let send = (0..data.len()).step_by(CHUNK).map(chunk).collect();
        Self { send, free: command(format!("a=d,d=I,i={id},q=2")), color, high }
    }
}

fn png(pixels: &RgbaImage) -> Result<Vec<u8>> {
    let mut encoded = Vec::new();
    pixels.write_to(&mut Cursor::new(&mut encoded), ImageFormat::Png)?;
    Ok(encoded)
}

fn flatten(mut pixels: RgbaImage, ground: u32) -> RgbaImage {
    let [_, red, green, blue] = ground.to_be_bytes();
    for pixel in pixels.pixels_mut() {
        let over = std::mem::replace(pixel, Rgba([red, green, blue, 255]));
        pixel.blend(&over);
    }
    pixels
}
