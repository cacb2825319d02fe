//! `media_probe`: what a file holds.

use anyhow::{Context, Result};
use serde_json::Value;

use super::{ffmpeg, input, until_cancelled};
use crate::engine::ToolContext;
use crate::protocol::ToolOutput;
use crate::tools::arguments::{PATH, Signature};
use crate::tools::budget::size;
use crate::tools::disk::Target;
use crate::tools::{CoreTool, Offer, Run};

pub const TOOL: CoreTool = CoreTool {
    name: "media_probe",
    summary: "Report a media file's duration, codecs and resolution",
    description: "Report a video, audio or image file's duration, size, codecs, resolution and frame rate.",
    signature: Signature::new(&[PATH]),
    offer: Offer::Deferred,
    run: Run::Asks(|arguments, context| until_cancelled(context, run(arguments, context))),
    card: |call| call.path_card("Probe"),
};

const MOST_STREAMS: usize = 32;

/// ffprobe's report.
pub struct Probe(Value);

impl Probe {
    pub async fn of(file: &Target, context: &ToolContext) -> Result<Self> {
        let printed =
            ffmpeg::run("ffprobe", &[], file, &["-show_format", "-show_streams", "-of", "json"], context).await?;
        let report = serde_json::from_str(&String::from_utf8_lossy(&printed));
        report.map(Self).ok().context("ffprobe's report is not JSON. Ask the user to reinstall ffmpeg.")
    }

    fn streams(&self) -> impl Iterator<Item = &Value> {
        self.0["streams"].as_array().into_iter().flatten()
    }

    /// Cover art is no video.
    pub fn video(&self) -> Option<&Value> {
        self.streams().find(|stream| stream["codec_type"] == "video" && stream["disposition"]["attached_pic"] != 1)
    }

    pub fn has_sound(&self) -> bool {
        self.streams().any(|stream| stream["codec_type"] == "audio")
    }

    pub fn is_still(&self) -> bool {
        self.0["format"]["format_name"].as_str().is_some_and(|name| name == "image2" || name.ends_with("_pipe"))
    }

    /// A browser's recording, for one, does not state it.
    pub fn duration(&self) -> Option<f64> {
        self.0["format"]["duration"]
            .as_str()
            .and_then(ffmpeg::seconds)
            .filter(|seconds| *seconds > 0.0 && !self.is_still())
    }

    /// The stated duration, or else the time of the last packet.
    pub async fn length(&self, file: &Target, context: &ToolContext) -> Result<f64> {
        if let Some(seconds) = self.duration() {
            return Ok(seconds);
        }
        let printed =
            ffmpeg::run("ffprobe", &[], file, &["-show_entries", "packet=pts_time", "-of", "csv=p=0"], context).await?;
        let times = String::from_utf8_lossy(&printed);
        let last = times.lines().filter_map(|time| ffmpeg::seconds(time.trim_end_matches(','))).fold(0.0, f64::max);
        anyhow::ensure!(last > 0.0, "{file} has no duration. If it is an image, use read.");
        Ok(last)
    }

    fn describe(&self, stream: &Value) -> String {
        let text = |name: &str| stream[name].as_str().unwrap_or("unknown");
        let rate = text("avg_frame_rate").split_once('/').and_then(|(frames, seconds)| {
            Some(frames.parse::<f64>().ok()? / seconds.parse::<f64>().ok()?).filter(|rate| rate.is_normal())
        });
        let turn = stream["side_data_list"].as_array().into_iter().flatten().find_map(|data| data["rotation"].as_i64());
        let facts = [
            Some(text("codec_name").to_owned()),
            stream["width"].as_u64().map(|width| format!("{width}x{}", stream["height"])),
            rate.filter(|_| !self.is_still()).map(|rate| format!("{} fps", (rate * 100.0).round() / 100.0)),
            turn.map(|degrees| format!("rotated {degrees}°")),
            stream["sample_rate"].as_str().map(|rate| format!("{rate} Hz")),
            stream["channels"].as_u64().map(|channels| crate::render::amount::count(channels as usize, "channel")),
        ];
        format!("{}: {}", text("codec_type"), facts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

async fn run(arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
    let file = input(arguments["path"].as_str().unwrap_or_default(), context)?;
    let probe = Probe::of(&file, context).await?;
    let mut lines = vec![format!("format: {}", probe.0["format"]["format_name"].as_str().unwrap_or("unknown"))];
    if let Ok(seconds) = probe.length(&file, context).await {
        lines.push(format!("duration: {seconds:.3} s ({})", ffmpeg::clock(seconds.floor())));
    }
    lines.push(format!("size: {}", size(file.metadata()?.len())));
    lines.extend(probe.streams().take(MOST_STREAMS).map(|stream| probe.describe(stream)));
    Ok(ToolOutput::text(lines.join("\n")))
}
