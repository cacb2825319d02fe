//! A diagram as shapes in the theme's colours, which can be drawn at any size.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use image::RgbaImage;
use merman::svg::SvgPipeline;
use merman::{MermaidEngine, Renderer, SourcePresentationConfig, SvgRequest};
use ratatui::style::Color;
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::fontdb::Database;
use resvg::usvg::{FontdbResolver, Group, ImageHrefResolver, Node, Options, Resolvers, Tree};
use serde_json::json;

use crate::render::theme::color::{ansi_index, fixed};
use crate::render::{Appearance, Theme};

/// Layout assumes letters about as wide as Arial's, so those come first.
const FAMILIES: [&str; 6] = ["Arial", "Helvetica", "Liberation Sans", "Arimo", "Noto Sans", "DejaVu Sans"];

/// The terminal's own 16 colours are not known, so these stand in for them.
const ON_DARK: [u32; 16] = [
    0x1b1d24, 0xe5707a, 0x8cc97f, 0xe3c078, 0x6fa8f0, 0xc490e4, 0x5cc0cc, 0xd8dbe2, 0x8a90a0, 0xf28b94, 0xa5dd99,
    0xf0d392, 0x93bfff, 0xd9abf2, 0x86d9e2, 0xffffff,
];
const ON_LIGHT: [u32; 16] = [
    0x22252c, 0xc0333f, 0x2f7d32, 0x94690a, 0x2560c4, 0x8c3bb0, 0x11798a, 0xd0d3d9, 0x6c7280, 0xd94a56, 0x3f9643,
    0xb07f14, 0x3b78e0, 0xa453c8, 0x1a92a5, 0xffffff,
];

struct Fonts {
    resolver: FontdbResolver,
    is_wide: bool,
}

/// Without a sans-serif family that exists, labels would be left out.
static FONTS: LazyLock<Option<Fonts>> = LazyLock::new(|| {
    let mut fonts = Database::new();
    fonts.load_system_fonts();
    let rank = |name: &&String| FAMILIES.iter().position(|known| known == name).unwrap_or(FAMILIES.len());
    let names = fonts.faces().filter_map(|face| face.families.first()).map(|(name, _)| name);
    let family = names.min_by_key(|name| (rank(name), !name.contains("Sans"), name.len()))?.clone();
    fonts.set_sans_serif_family(&family);
    // A family that is asked for and absent falls back to this one.
    fonts.set_serif_family(&family);
    Some(Fonts { resolver: FontdbResolver::new(move || fonts), is_wide: family == "DejaVu Sans" })
});

#[derive(Debug, thiserror::Error)]
#[error("No installed font has the letters of this diagram.")]
pub struct NoFont;

/// A font's first glyph is the empty box that stands for a letter it lacks.
fn lacks_letters(group: &Group) -> bool {
    group.children().iter().any(|node| match node {
        Node::Group(inner) => lacks_letters(inner),
        Node::Text(text) => {
            text.layouted().iter().flat_map(|span| &span.positioned_glyphs).any(|glyph| glyph.id.0 == 0)
        }
        _ => false,
    })
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Palette {
    appearance: Appearance,
    /// A guess at the terminal's background.
    pub ground: u32,
    text: u32,
    fill: u32,
    border: u32,
    line: u32,
    note: u32,
}

impl Palette {
    pub fn new(theme: &Theme, appearance: Appearance) -> Self {
        let (ansi, ground, ink) = match appearance {
            Appearance::Dark => (ON_DARK, 0x000000, ON_DARK[7]),
            Appearance::Light => (ON_LIGHT, 0xffffff, ON_LIGHT[0]),
        };
        let pack = |[red, green, blue]: [u8; 3]| u32::from_be_bytes([0, red, green, blue]);
        let rgb = |color: Option<Color>| match color? {
            Color::Rgb(red, green, blue) => Some(pack([red, green, blue])),
            Color::Indexed(index @ 0..16) => Some(ansi[usize::from(index)]),
            Color::Indexed(index) => Some(pack(fixed(index))),
            named => ansi_index(named).map(|index| ansi[usize::from(index)]),
        };
        let [text, border, line, note] =
            ["text", "accent", "muted", "warning"].map(|scope| rgb(theme.style(scope).fg).unwrap_or(ink));
        Self { appearance, ground, text, fill: rgb(theme.style("prompt").bg).unwrap_or(ground), border, line, note }
    }

    /// The web UI's colours.
    pub fn of_page(appearance: Appearance) -> Self {
        let [ground, text, fill, border, line, note] = match appearance {
            Appearance::Dark => [0x17181b, 0xe3e4e8, 0x212328, 0x6cc3b9, 0x9a9ea8, 0xe2b565],
            Appearance::Light => [0xfcfcfa, 0x22252a, 0xf3f3ef, 0x0f766e, 0x666b74, 0x93600a],
        };
        Self { appearance, ground, text, fill, border, line, note }
    }

    fn config(self) -> SourcePresentationConfig {
        let [text, fill, border, line, note] =
            [self.text, self.fill, self.border, self.line, self.note].map(|color| format!("#{color:06x}"));
        let colors = json!({
            "darkMode": self.appearance == Appearance::Dark, "fontFamily": "sans-serif", "background": fill,
            "primaryColor": fill, "secondaryColor": fill, "tertiaryColor": fill, "edgeLabelBackground": fill,
            "primaryTextColor": text, "secondaryTextColor": text, "tertiaryTextColor": text, "textColor": text,
            "primaryBorderColor": border, "activationBorderColor": border, "lineColor": line, "actorLineColor": line,
            "clusterBkg": "transparent", "clusterBorder": line, "labelBoxBorderColor": line, "sequenceNumberColor": fill,
            "noteBkgColor": fill, "noteTextColor": text, "noteBorderColor": note,
        });
        SourcePresentationConfig::from_value(json!({
            "theme": "base", "look": "classic", "layout": "dagre", "fontFamily": "sans-serif",
            "themeVariables": colors,
            // Rows are scarce in a terminal.
            "flowchart": { "rankSpacing": 40, "nodeSpacing": 32, "padding": 10 },
            "state": { "rankSpacing": 40 },
            "sequence": { "mirrorActors": false, "width": 120, "diagramMarginX": 8 },
        }))
    }
}

/// The diagram as an SVG file.
pub fn svg(source: &str, palette: Palette) -> Result<String> {
    let renderer = Renderer::new().with_presentation_engine(MermaidEngine::new().with_site_config(palette.config()));
    let source = &*super::ink::for_fills(source);
    let request = SvgRequest::default().with_pipeline(SvgPipeline::resvg_safe());
    Ok(super::attempt(source, |control| renderer.render_svg_with(source, request, control))?.svg().to_owned())
}

pub struct Vector(Tree);

impl Vector {
    /// The height in pixels of a line of its labels, at its own size.
    pub const LINE_HEIGHT: f32 = 20.0;

    pub fn new(source: &str, palette: Palette) -> Result<Self> {
        let fonts = FONTS.as_ref().ok_or(NoFont)?;
        let style_sheet = fonts.is_wide.then(|| "text { letter-spacing: -0.7px }".to_owned());
        // A diagram may name a file as a node's image, which is not for it to read.
        let image_href = ImageHrefResolver { resolve_string: Box::new(|_, _, _| None), ..ImageHrefResolver::default() };
        let resolvers = Resolvers { font: &fonts.resolver, image_href };
        let tree = Tree::from_str(&svg(source, palette)?, &Options { style_sheet, ..Options::default() }, &resolvers);
        let tree = tree.context("This diagram cannot be drawn")?;
        ensure!(!lacks_letters(tree.root()), NoFont);
        Ok(Self(tree))
    }

    pub fn size(&self) -> (f32, f32) {
        (self.0.size().width(), self.0.size().height())
    }

    /// As large as fits `width` by `height` pixels, on a clear ground.
    pub fn draw(&self, width: u32, height: u32) -> Result<RgbaImage> {
        let mut pixmap = Pixmap::new(width, height).context("There is no room for this diagram.")?;
        let scale = (width as f32 / self.size().0).min(height as f32 / self.size().1);
        resvg::render(&self.0, Transform::from_scale(scale, scale), &mut pixmap.as_mut());
        RgbaImage::from_raw(width, height, pixmap.take_demultiplied()).context("This diagram cannot be drawn.")
    }
}
