//! Prints to the ordinary screen, or as plain text into a pipe.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use image::DynamicImage;
use ratatui::layout::{Rect, Size};
use ratatui::style::Color;
use ratatui::text::{Line, Span};

use super::{Bitmap, Drawing, Studio, Support};
use crate::config::{Config, ImageProtocol as Protocol};
use crate::render::diagram::Palette;
use crate::render::figure::{Figure, Shown};
use crate::render::highlight::Highlighter;
use crate::render::markdown::{Look, Markdown};
use crate::render::{Appearance, Document, Theme, text};
use crate::tui::tty::{cell_size, to_ansi};
use crate::tui::{Canvas, context};

const PIPED_WIDTH: u16 = 100;

pub struct Printer {
    pub warnings: Vec<String>,
    studio: Studio,
    theme: Theme,
    width: u16,
    is_terminal: bool,
}

impl Printer {
    pub fn new(config: &Arc<Config>) -> Self {
        let (is_terminal, appearance) = (io::stdout().is_terminal(), Appearance::of_env(&config.env));
        let themes = context::themes(config);
        let (theme, warning) = themes.choose(config.settings.theme.as_deref(), appearance);
        let support = if is_terminal { Support::find(config) } else { Support::plain(Protocol::None) };
        let warnings = warning.filter(|_| is_terminal).into_iter().chain(support.warning.map(str::to_owned)).collect();
        let columns = rustix::termios::tcgetwinsize(io::stdout()).ok().map(|size| size.ws_col);
        let width = columns.or_else(|| config.env.get("COLUMNS")?.parse().ok()).filter(|columns| *columns > 0);
        let studio = Studio { support, palette: Palette::new(&theme, appearance), themes, cell: cell_size() };
        Self { warnings, studio, theme, width: width.unwrap_or(PIPED_WIDTH), is_terminal }
    }

    pub fn image(&self, picture: DynamicImage, path: &Path) -> Result<()> {
        let (support, (width, height)) = (&self.studio.support, (picture.width(), picture.height()));
        let size = self.studio.picture_size((width, height), self.width);
        match support.protocol {
            Protocol::None => {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                writeln!(io::stdout(), "{}: an image of {width}x{height} pixels", text::one_line(&name))?;
            }
            // viuer has no sixel here, cannot reach kitty through tmux, and would ask the terminal again.
            Protocol::Kitty | Protocol::Sixel => {
                let bitmap = self.studio.picture(picture, size)?;
                (0..size.height).try_for_each(|row| self.row(Line::default(), Some((&bitmap, size, row))))?;
            }
            Protocol::Iterm2 | Protocol::Blocks => {
                let (use_iterm, width) = (support.protocol == Protocol::Iterm2, Some(size.width.into()));
                let truecolor = matches!(self.studio.themes.adapt(Color::Rgb(0, 0, 0)), Color::Rgb(..));
                let options = viuer::Config {
                    absolute_offset: false,
                    transparent: true,
                    use_kitty: false,
                    use_iterm,
                    width,
                    truecolor,
                    ..viuer::Config::default()
                };
                viuer::print(&picture, &options)?;
            }
        }
        Ok(())
    }

    /// Whether every diagram could be drawn.
    pub fn markdown(&self, text: &str) -> Result<bool> {
        let mut markdown = Markdown::after(Document::default(), Look::new(&self.theme));
        markdown.push(text);
        let (mut document, mut highlighter) = (markdown.document, Highlighter::blocking());
        let (mut last, mut all_drawn) = (None::<(Figure, Shown, Option<Bitmap>)>, true);
        for index in 0..document.passages.len() {
            let show = |figure: &Figure, room| {
                last.take_if(|(known, ..)| known != figure);
                let (_, shown, _) = last.get_or_insert_with(|| {
                    let (shown, bitmap) = self.draw(figure, room).unwrap_or_else(|error| {
                        all_drawn = false;
                        (Shown::Refused(format!("{error:#}")), None)
                    });
                    (figure.clone(), shown, bitmap)
                });
                shown.clone()
            };
            for row in document.rows_with_figures(index, self.width.into(), &self.theme, &mut highlighter, show) {
                let bitmap = last.as_ref().and_then(|(.., bitmap)| bitmap.as_ref());
                self.row(row.to_line(), bitmap.zip(row.slice).map(|(bitmap, slice)| (bitmap, slice.size, slice.row)))?;
            }
        }
        Ok(all_drawn)
    }

    fn draw(&self, figure: &Figure, room: usize) -> Result<(Shown, Option<Bitmap>)> {
        let Figure::Diagram(diagram) = figure else { return Ok((Shown::Source, None)) };
        // Whatever reads the pipe can scroll sideways.
        Ok(match self.studio.lay_out(&diagram.source, if self.is_terminal { room } else { usize::MAX })? {
            Drawing::Text(lines) => (Shown::Text(lines), None),
            Drawing::Vector(vector) => {
                let size = self.studio.diagram_size(&vector, room);
                (Shown::Cells(size), Some(self.studio.diagram(&vector, size)?))
            }
        })
    }

    /// Prints `line`, and after it one row of a bitmap.
    fn row(&self, mut line: Line, pixels: Option<(&Bitmap, Size, u16)>) -> io::Result<()> {
        let mut output = io::stdout();
        if !self.is_terminal {
            return writeln!(output, "{}", line.to_string().trim_end());
        }
        let Some((bitmap, size, row)) = pixels else { return output.write_all(to_ansi(&[line]).as_bytes()) };
        let mut canvas = Canvas::new(Size::new(size.width, 1));
        bitmap.put(row, Rect::new(0, 0, size.width, 1), &mut canvas);
        if let Some((_, strip)) = canvas.strips.first() {
            // The row is made first, so that a strip on the last line does not scroll the screen as it is drawn.
            let (column, line) = (line.width() + 1, to_ansi(&[line]));
            return write!(output, "{line}\x1b7\x1b[A\x1b[{column}G{strip}\x1b8");
        }
        let upload = canvas.uploads.first().filter(|_| row == 0).map_or("", |upload| &upload.send);
        line.extend(canvas.buffer.content.iter().map(|cell| Span::styled(cell.symbol().to_owned(), cell.fg)));
        write!(output, "{upload}{}", to_ansi(&[line]))
    }
}
