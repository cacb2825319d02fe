//! Turns files into the inline parts of one request, and makes them smaller until they fit it.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use image::{DynamicImage, ImageFormat};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::Arguments;
use crate::engine::ToolContext;
use crate::features::media::ffmpeg::{self, clock};
use crate::features::media::pictures;
use crate::features::media::probe::Probe;
use crate::render::image::{Limits, prepare, sniff};
use crate::tools::budget::size;
use crate::tools::disk::Target;

/// As base64, this and a detail keep a request under 20 MB.
const BUDGET: usize = 13 << 20;
pub const DETAIL_BYTES: usize = 1 << 20;
const USUAL_FRAMES: usize = 12;
const MOST_FRAMES: usize = 32;
const LONGEST_EDGE: u32 = 3072;
const SMALL_VIDEO: &str = "-vf fps=5,scale=w='min(640,iw)':h='min(640,ih)':force_original_aspect_ratio=decrease:force_divisible_by=2 \
                           -c:v libx264 -preset veryfast -crf 32 -pix_fmt yuv420p -c:a aac -b:a 48k -ac 1 -sn -f mp4";
const SMALL_SOUND: &str = "-vn -c:a aac -b:a 48k -ac 1 -f adts";
/// The least that a second of each comes to. What cannot fit even so is not worth the wait.
const VIDEO_BYTES_A_SECOND: f64 = 8000.0;
const SOUND_BYTES_A_SECOND: f64 = 6000.0;

pub struct Packer<'a> {
    pub parts: Vec<Value>,
    pub notes: Vec<String>,
    pub has_only_images: bool,
    arguments: &'a Arguments,
    context: &'a ToolContext,
    /// The most bytes for a file that is converted.
    share: usize,
    /// The same for one that is not. Files that fit together go as they are.
    most_verbatim: usize,
    /// Leaves time for stills and for the answer.
    encode_until: Instant,
}

impl<'a> Packer<'a> {
    pub fn new(arguments: &'a Arguments, files: &[Target], time: Duration, context: &'a ToolContext) -> Result<Self> {
        let total = files.iter().map(|file| Ok(file.metadata()?.len())).sum::<Result<u64>>()?;
        let share = BUDGET / files.len();
        let (parts, notes, encode_until) = (Vec::new(), Vec::new(), Instant::now() + time);
        let most_verbatim = if total <= BUDGET as u64 { BUDGET } else { share };
        Ok(Self { parts, notes, has_only_images: true, arguments, context, share, most_verbatim, encode_until })
    }

    pub async fn add(&mut self, file: &Target) -> Result<()> {
        let bytes = pictures::read(file, self.most_verbatim + 1).await?;
        let fits = bytes.len() <= self.most_verbatim;
        self.say(format!("File {}:", file.path.file_name().unwrap_or_default().display()));
        if bytes.starts_with(b"%PDF-") {
            ensure!(fits, "{file} is over {}. Send fewer files or fewer pages.", size(self.most_verbatim as u64));
            self.parts.push(inline("application/pdf", &bytes));
            return Ok(());
        }
        match sniff(&bytes) {
            Some(kind) if fits && kind != "image/gif" && !self.arguments.smart_crop => {
                self.parts.push(inline(kind, &bytes))
            }
            Some(_) => self.add_still(file).await?,
            None => match Probe::of(file, self.context).await? {
                probe if probe.is_still() => self.add_still(file).await?,
                probe => self.add_recording(file, &probe, fits.then_some(bytes)).await?,
            },
        }
        Ok(())
    }

    fn say(&mut self, text: String) {
        self.parts.push(json!({ "text": text }));
    }

    async fn add_still(&mut self, file: &Target) -> Result<()> {
        let (part, was_shrunk) = still(pictures::load(file, self.context).await?, self.share).await?;
        self.parts.push(part);
        self.notes.extend(was_shrunk.then(|| format!("{file} was shrunk to fit.")));
        Ok(())
    }

    async fn add_recording(&mut self, file: &Target, probe: &Probe, whole: Option<Vec<u8>>) -> Result<()> {
        self.has_only_images = false;
        let is_video = probe.video().is_some();
        ensure!(is_video || probe.has_sound(), "{file} has neither pictures nor sound. For text, use read.");
        let (start, is_part) = (
            self.arguments.start_seconds,
            self.arguments.start_seconds > 0.0 || self.arguments.duration_seconds.is_some(),
        );
        if let Some((bytes, kind)) = whole.zip(native_type(file, is_video)).filter(|_| !is_part) {
            self.parts.push(inline(&kind, &bytes));
            return Ok(());
        }
        let end = probe.length(file, self.context).await?;
        ensure!(start < end, "{file} ends at {}. Give an earlier startSeconds.", clock(end));
        let length = self.arguments.duration_seconds.unwrap_or(end).min(end - start);
        let (kind, options, rate) = match is_video {
            true => ("video/mp4", SMALL_VIDEO, VIDEO_BYTES_A_SECOND),
            false => ("audio/aac", SMALL_SOUND, SOUND_BYTES_A_SECOND),
        };
        let small = match length * rate <= self.share as f64 {
            true => timeout_at(self.encode_until, self.shrink(file, start, length, options)).await.ok(),
            false => None,
        };
        match small {
            Some(Ok(bytes)) if bytes.len() <= self.share => {
                if start > 0.0 {
                    self.say(format!(
                        "This part starts at {0} of the file. Add {0} to any time that you give.",
                        clock(start)
                    ));
                }
                self.parts.push(inline(kind, &bytes));
                self.notes.push(format!(
                    "{file} was sent at lower quality, from {} to {}.",
                    clock(start),
                    clock(start + length)
                ));
                Ok(())
            }
            _ if is_video => self.add_frames(file, start, length).await,
            Some(Err(error)) => Err(error),
            _ => {
                let most = (self.share as f64 / rate * 0.9).floor();
                bail!(
                    "{file} is too long to send. Ask about parts of up to {most} seconds, with startSeconds and durationSeconds."
                )
            }
        }
    }

    async fn shrink(&self, file: &Target, start: f64, length: f64, options: &str) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir()?;
        let output = folder.path().join("small").display().to_string();
        let [start, length] = [start, length].map(|seconds| format!("{seconds:.3}"));
        // It may stop once it is too large anyway.
        let most = (self.share + 1).to_string();
        let after: Vec<&str> = options.split(' ').chain(["-fs", &most, &output]).collect();
        ffmpeg::run("ffmpeg", &["-ss", &start, "-t", &length], file, &after, self.context).await?;
        Ok(tokio::fs::read(output).await?)
    }

    async fn add_frames(&mut self, file: &Target, start: f64, length: f64) -> Result<()> {
        let wanted = self.arguments.max_frames.unwrap_or(USUAL_FRAMES).min(MOST_FRAMES);
        let mut sent = 0;
        for time in (0..wanted).map(|index| start + length * (index as f64 + 0.5) / wanted as f64) {
            let Some(jpeg) = ffmpeg::frame(file, time, 1024, self.context).await? else { continue };
            self.say(format!("Frame at {}:", clock(time.floor())));
            self.parts.push(fitted(jpeg, self.share / wanted).await?.0);
            sent += 1;
        }
        ensure!(sent > 0, "{file} has no frames there. Check it with media_probe.");
        self.notes.push(format!(
            "Only {sent} stills of {file} were sent, without sound. For more, ask about a shorter part with \
             startSeconds and durationSeconds."
        ));
        Ok(())
    }
}

/// The type under which Gemini takes this file as it is.
fn native_type(file: &Target, is_video: bool) -> Option<String> {
    let extension = file.path.extension()?.to_str()?.to_lowercase();
    let (family, known): (_, &[&str]) = match is_video {
        true => ("video", &["mp4", "mov", "webm", "mpeg", "mpg", "avi", "wmv"]),
        false => ("audio", &["mp3", "wav", "aac", "ogg", "flac", "aiff"]),
    };
    known.contains(&extension.as_str()).then(|| format!("{family}/{extension}"))
}

fn inline(kind: &str, bytes: &[u8]) -> Value {
    json!({ "inline_data": { "mime_type": kind, "data": BASE64_STANDARD.encode(bytes) } })
}

/// A picture within `most_bytes`, and whether it had to shrink.
pub async fn still(picture: DynamicImage, most_bytes: usize) -> Result<(Value, bool)> {
    let format = if picture.has_alpha() { ImageFormat::Png } else { ImageFormat::Jpeg };
    fitted(tokio::task::spawn_blocking(move || pictures::encode(&picture, format)).await??, most_bytes).await
}

async fn fitted(bytes: Vec<u8>, most_bytes: usize) -> Result<(Value, bool)> {
    let limits = Limits::deserialize(
        json!({ "maxWidth": LONGEST_EDGE, "maxHeight": LONGEST_EDGE, "maxBytes": most_bytes / 3 * 4 }),
    )?;
    let prepared = tokio::task::spawn_blocking(move || prepare(&bytes, limits)).await??;
    let part = json!({ "inline_data": { "mime_type": prepared.image.mime_type, "data": prepared.image.data } });
    Ok((part, prepared.note.is_some()))
}
