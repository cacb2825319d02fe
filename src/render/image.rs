//! Makes a picture fit to send. One that a provider refuses would fail every later request, so each is decoded, and
//! shrunk or turned away, before it enters a session.

use std::io::Cursor;

use anyhow::{Context, Result, bail};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::codecs::gif::GifDecoder;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;
use image::{AnimationDecoder, DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Rgb, RgbImage};
use serde::Deserialize;

use crate::protocol::{Image, Model};

/// The largest file that is taken.
pub const MOST_SOURCE_BYTES: usize = 25 << 20;
/// The longest edge that providers accept.
const LONGEST_EDGE: u32 = 8000;
/// As base64. A header is seldom longer.
const USUAL_HEADER: usize = 16 << 10;
/// Counting frames means decoding them, so it stops after this many pixels.
const MOST_COUNTED_PIXELS: usize = 200_000_000;

/// What a picture must fit, with the keys of a model's `inputLimits.images.resize`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Limits {
    max_width: u32,
    max_height: u32,
    /// As base64.
    max_bytes: usize,
    jpeg_quality: u8,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_width: 2000, max_height: 2000, max_bytes: 9 << 19, jpeg_quality: 80 }
    }
}

impl Limits {
    /// Without `auto_resize`, a picture is shrunk only where a provider would refuse it.
    pub fn new(model: Option<&Model>, auto_resize: bool) -> Self {
        if !auto_resize {
            return Self { max_width: LONGEST_EDGE, max_height: LONGEST_EDGE, ..Self::default() };
        }
        let own = model.and_then(|model| model.extra.get("inputLimits")?.pointer("/images/resize"));
        own.and_then(|own| Self::deserialize(own).ok()).unwrap_or_default()
    }

    fn holds(&self, bytes: &[u8]) -> bool {
        bytes.len().div_ceil(3) * 4 <= self.max_bytes
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prepared {
    pub image: Image,
    /// What the model should know of how it differs from the source.
    pub note: Option<String>,
}

/// The MIME type, if `head` is the start of a PNG, JPEG, GIF or WebP file.
pub fn sniff(head: &[u8]) -> Option<&'static str> {
    format_of(head).map(|format| format.to_mime_type())
}

/// Whether `path` has the extension of a format that can be read.
pub fn is_named_as_one(path: &std::path::Path) -> bool {
    ImageFormat::from_path(path).is_ok_and(|format| format.reading_enabled())
}

fn format_of(head: &[u8]) -> Option<ImageFormat> {
    image::guess_format(head).ok().filter(ImageFormat::reading_enabled)
}

/// Checks a picture and brings it within `limits`. One that fits keeps its bytes. This can take a second.
pub fn prepare(bytes: &[u8], limits: Limits) -> Result<Prepared> {
    let format = check(bytes)?;
    let (picture, was_turned) = decode(bytes, format).map_err(explain)?;
    let (width, height) = (picture.width(), picture.height());
    let most_frames = (MOST_COUNTED_PIXELS / (width as usize * height as usize).max(1)).max(2);
    let frames = count_frames(bytes, format, most_frames).unwrap_or(1);
    let fits = width <= limits.max_width && height <= limits.max_height && limits.holds(bytes);
    if fits && frames <= 1 && !was_turned {
        return Ok(Prepared { image: to_image(bytes, format), note: None });
    }

    let (image, shown) = shrink(picture, format, limits)?;
    let mut notes = Vec::new();
    if shown != (width, height) {
        let scale = f64::from(width.max(height)) / f64::from(shown.0.max(shown.1));
        notes.push(format!(
            "Shrunk from {width}x{height} to {}x{}; multiply coordinates by {scale:.2} for the original.",
            shown.0, shown.1
        ));
    }
    if frames > 1 {
        let or_more = if frames == most_frames { " or more" } else { "" };
        notes.push(format!("This is the first of {frames}{or_more} frames."));
    }
    Ok(Prepared { image, note: (!notes.is_empty()).then(|| notes.join(" ")) })
}

/// The first frame, upright.
pub fn open(bytes: &[u8]) -> Result<DynamicImage> {
    Ok(decode(bytes, check(bytes)?).map_err(explain)?.0)
}

pub(super) fn from_base64(data: &[u8]) -> Result<Vec<u8>> {
    STANDARD.decode(data).ok().context("The image is damaged: it is not base64.")
}

/// The size of what [`open`] would give. Only the header of `data`, which is base64, is read.
pub fn measure(data: &[u8]) -> Result<(u32, u32)> {
    let size = |data: &[u8]| {
        let bytes = from_base64(data)?;
        let mut decoder =
            ImageReader::with_format(Cursor::new(&bytes), check(&bytes)?).into_decoder().map_err(explain)?;
        let (width, height) = decoder.dimensions();
        use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
        let is_turned = matches!(decoder.orientation(), Ok(Rotate90 | Rotate90FlipH | Rotate270 | Rotate270FlipH));
        Ok(if is_turned { (height, width) } else { (width, height) })
    };
    size(&data[..data.len().min(USUAL_HEADER)]).or_else(|_: anyhow::Error| size(data))
}

fn check(bytes: &[u8]) -> Result<ImageFormat> {
    let format = format_of(bytes).context("It is not a PNG, JPEG, GIF or WebP image. Convert it to one of those.")?;
    if bytes.len() > MOST_SOURCE_BYTES {
        bail!("The image is over {} MiB. Shrink it first.", MOST_SOURCE_BYTES >> 20);
    }
    Ok(format)
}

fn explain(error: image::ImageError) -> anyhow::Error {
    match error {
        image::ImageError::Limits(_) => anyhow::anyhow!("The image has too many pixels to decode. Shrink it first."),
        error => anyhow::anyhow!("The image is damaged or incomplete ({error}). Save or export it again."),
    }
}

/// The first frame, upright, and whether it had to be turned.
fn decode(bytes: &[u8], format: ImageFormat) -> ImageResult<(DynamicImage, bool)> {
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok((picture, orientation != Orientation::NoTransforms))
}

fn count_frames(bytes: &[u8], format: ImageFormat, most: usize) -> ImageResult<usize> {
    let source = Cursor::new(bytes);
    let frames = match format {
        ImageFormat::Gif => GifDecoder::new(source)?.into_frames(),
        ImageFormat::WebP => WebPDecoder::new(source)?.into_frames(),
        ImageFormat::Png => PngDecoder::new(source)?.apng()?.into_frames(),
        _ => return Ok(1),
    };
    Ok(frames.take(most).take_while(Result::is_ok).count())
}

/// Prefers PNG, which keeps text sharp, then JPEG, then fewer pixels.
fn shrink(mut picture: DynamicImage, source: ImageFormat, limits: Limits) -> Result<(Image, (u32, u32))> {
    if picture.width() > limits.max_width || picture.height() > limits.max_height {
        picture = picture.thumbnail(limits.max_width, limits.max_height);
    }
    loop {
        let size = (picture.width(), picture.height());
        let mut encoded = Vec::new();
        if source != ImageFormat::Jpeg {
            picture.write_to(Cursor::new(&mut encoded), ImageFormat::Png)?;
            if limits.holds(&encoded) {
                return Ok((to_image(&encoded, ImageFormat::Png), size));
            }
            encoded.clear();
        }
        JpegEncoder::new_with_quality(&mut encoded, limits.jpeg_quality).encode_image(&on_white(&picture))?;
        if limits.holds(&encoded) {
            return Ok((to_image(&encoded, ImageFormat::Jpeg), size));
        }
        if size.0.max(size.1) <= 16 {
            bail!("The image cannot be made to fit {} bytes. Raise the model's maxBytes.", limits.max_bytes);
        }
        picture = picture.thumbnail((size.0 * 3 / 4).max(1), (size.1 * 3 / 4).max(1));
    }
}

/// JPEG has no transparency, and dark lines on a clear ground would vanish into black.
fn on_white(picture: &DynamicImage) -> RgbImage {
    let pixels = picture.to_rgba8();
    RgbImage::from_fn(pixels.width(), pixels.height(), |x, y| {
        let [red, green, blue, alpha] = pixels[(x, y)].0.map(u16::from);
        Rgb([red, green, blue].map(|value| (value * alpha / 255 + 255 - alpha) as u8))
    })
}

fn to_image(bytes: &[u8], format: ImageFormat) -> Image {
    Image { data: STANDARD.encode(bytes), mime_type: format.to_mime_type().to_owned() }
}

#[cfg(test)]
mod tests {
    use image::codecs::gif::GifEncoder;
    use image::{Frame, RgbaImage};
    use serde_json::json;

    use super::*;

    fn noise(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
        let mut random = fastrand::Rng::with_seed(1);
        let picture = RgbImage::from_fn(width, height, |_, _| Rgb([random.u8(..), random.u8(..), random.u8(..)]));
        let mut bytes = Vec::new();
        picture.write_to(&mut Cursor::new(&mut bytes), format).unwrap();
        bytes
    }

    fn size_of(image: &Image) -> (u32, u32) {
        let picture = image::load_from_memory(&STANDARD.decode(&image.data).unwrap()).unwrap();
        (picture.width(), picture.height())
    }

    #[test]
    fn a_picture_that_fits_keeps_its_bytes() {
        for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP] {
            let bytes = noise(12, 8, format);
            assert_eq!(sniff(&bytes), Some(format.to_mime_type()));
            let prepared = prepare(&bytes, Limits::default()).unwrap();
            assert_eq!(prepared, Prepared { image: to_image(&bytes, format), note: None });
        }
    }

    #[test]
    fn a_long_edge_is_shrunk_even_with_resizing_off() {
        let bytes = noise(9000, 9, ImageFormat::Png);
        let prepared = prepare(&bytes, Limits::default()).unwrap();
        assert_eq!(size_of(&prepared.image), (2000, 2));
        assert!(prepared.note.unwrap().contains("by 4.50"));
        assert_eq!(size_of(&prepare(&bytes, Limits::new(None, false)).unwrap().image), (8000, 8));
    }

    #[test]
    fn a_heavy_picture_is_brought_under_the_models_limit() {
        let model = json!({ "inputLimits": { "images": { "resize": { "maxBytes": 8000 } } } });
        let limits = Limits::new(Some(&serde_json::from_value(model).unwrap()), true);
        let prepared = prepare(&noise(200, 200, ImageFormat::Png), limits).unwrap();
        assert!(prepared.image.data.len() <= 8000);
        assert!(size_of(&prepared.image).0 < 200);
        assert!(Limits::default().max_bytes < 5_000_000);
    }

    #[test]
    fn an_animation_gives_its_first_frame() {
        let mut bytes = Vec::new();
        GifEncoder::new(&mut bytes).encode_frames((0..3).map(|_| Frame::new(RgbaImage::new(4, 4)))).unwrap();
        let prepared = prepare(&bytes, Limits::default()).unwrap();
        assert_eq!(prepared.image.mime_type, "image/png");
        assert_eq!(prepared.note.unwrap(), "This is the first of 3 frames.");
    }

    #[test]
    fn what_is_not_a_whole_picture_is_refused() {
        let png = noise(40, 40, ImageFormat::Png);
        let oversized = [png.clone(), vec![0; MOST_SOURCE_BYTES]].concat();
        let cases: [(&[u8], &str); 4] =
            [(b"{\"error\":404}", "not a PNG"), (b"", "not a PNG"), (&png[..200], "damaged"), (&oversized, "25 MiB")];
        for (bytes, cause) in cases {
            let error = prepare(bytes, Limits::default()).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
