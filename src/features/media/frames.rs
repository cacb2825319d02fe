//! `video_frames`: stills from a video, at given times, at its cuts or at even steps.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::ffmpeg::{self, clock};
use super::probe::Probe;
use super::{input, outputs, until_cancelled};
use crate::engine::ToolContext;
use crate::protocol::{Object, ToolOutput};
use crate::render::amount::count;
use crate::tools::arguments::{self, Kind, PATH, Param, Signature};
use crate::tools::budget::with_notes;
use crate::tools::disk::Target;
use crate::tools::{CoreTool, Offer, Run};

pub const TOOL: CoreTool = CoreTool {
    name: "video_frames",
    summary: "Save stills from a video",
    description: "Save JPEG stills from a video: at timestamps, else at scene changes, else every few seconds, else \
                  spread over all of it. Gives their paths and times.",
    signature: Signature {
        params: &[
            PATH,
            Param::optional("timestamps", Kind::Texts).about("Seconds or MM:SS"),
            Param::optional("sceneThreshold", Kind::Positive).about("0.05 to 1; 0.3 finds most cuts"),
            Param::optional("everySeconds", Kind::Positive),
            Param::optional("maxFrames", Kind::AtLeast(1)).about("Default 40, at most 200"),
            Param::optional("maxWidth", Kind::AtLeast(16)).about("Default 1280"),
            Param::optional("outputDir", Kind::Text).about("Default frames/ beside the video"),
        ],
        reshape: times_as_text,
    },
    offer: Offer::Deferred,
    run: Run::Waits(|arguments, context| until_cancelled(context, run(arguments, context))),
    card: |call| call.path_card("Frames"),
};

const USUAL_FRAMES: usize = 40;
const MOST_FRAMES: usize = 200;
const USUAL_WIDTH: u64 = 1280;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    path: String,
    #[serde(default)]
    timestamps: Vec<String>,
    scene_threshold: Option<f64>,
    every_seconds: Option<f64>,
    max_frames: Option<usize>,
    max_width: Option<u64>,
    output_dir: Option<String>,
}

fn times_as_text(given: &mut Object) -> Result<(), String> {
    if let Some(times) = arguments::take(given, &["timestamps", "times"]).filter(|times| times != "") {
        let as_text = |time: Value| if time.is_number() { time.to_string().into() } else { time };
        given.insert(
            "timestamps".into(),
            arguments::into_list(arguments::unwrap_json(times)).into_iter().map(as_text).collect(),
        );
    }
    Ok(())
}

async fn run(arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
    let arguments: Arguments = serde_json::from_value(arguments)?;
    let file = input(&arguments.path, context)?;
    let probe = Probe::of(&file, context).await?;
    ensure!(probe.video().is_some(), "{file} has no video. For sound, use gemini_vision.");
    let length = probe.length(&file, context).await?;
    let most = arguments.max_frames.unwrap_or(USUAL_FRAMES).min(MOST_FRAMES);
    let (times, wanted) = choose_times(&arguments, &file, length, most, context).await?;
    let stem = outputs::stem_of(&file.path);
    let folder =
        arguments.output_dir.map_or_else(|| file.path.with_file_name("frames"), |folder| context.resolve(&folder));

    let (mut rows, mut missing) = (String::new(), Vec::new());
    for time in &times {
        let width = arguments.max_width.unwrap_or(USUAL_WIDTH);
        match if *time < length { ffmpeg::frame(&file, *time, width, context).await? } else { None } {
            Some(jpeg) => {
                let path = outputs::save_near(&folder.join(format!("{stem}-{time:08.3}s.jpg")), &jpeg, context)?;
                rows += &format!("{} {path}\n", clock(*time));
                (context.progress)(ToolOutput::text(rows.clone()));
            }
            None => missing.push(clock(*time)),
        }
    }
    let too_late = format!("No frame at {}: {file} ends at {}.", missing.join(", "), clock(length));
    ensure!(!rows.is_empty(), "{too_late} Give earlier times.");
    let mut notes = Vec::from_iter((!missing.is_empty()).then_some(too_late));
    if times.len() < wanted {
        notes.push(format!("Took {}, evenly, of {wanted}. Raise maxFrames for more.", count(times.len(), "frame")));
    }
    Ok(ToolOutput::text(with_notes(rows.trim_end().into(), &notes)))
}

/// At most `most` times, and how many were asked for.
async fn choose_times(
    arguments: &Arguments,
    file: &Target,
    length: f64,
    most: usize,
    context: &ToolContext,
) -> Result<(Vec<f64>, usize)> {
    let all = if !arguments.timestamps.is_empty() {
        let read = |time: &String| {
            ffmpeg::seconds(time).with_context(|| format!("{time:?} is not a time. Give seconds or MM:SS."))
        };
        arguments.timestamps.iter().map(read).collect::<Result<_>>()?
    } else if let Some(threshold) = arguments.scene_threshold {
        ensure!((0.05..=1.0).contains(&threshold), "\"sceneThreshold\" must be from 0.05 to 1.");
        scenes(file, threshold, context).await?
    } else {
        let step = arguments.every_seconds.unwrap_or((length / most as f64).max(1.0)).max(0.001);
        let steps = ((length / step - 1e-6).ceil() as usize).max(1);
        return Ok((spread(steps, most).map(|index| index as f64 * step).collect(), steps));
    };
    Ok((spread(all.len(), most).map(|index| all[index]).collect(), all.len()))
}

fn spread(among: usize, most: usize) -> impl Iterator<Item = usize> {
    let taken = among.min(most);
    (0..taken).map(move |index| index.saturating_mul(among) / taken)
}

/// When each scene starts.
async fn scenes(file: &Target, threshold: f64, context: &ToolContext) -> Result<Vec<f64>> {
    let filter = format!("scale=320:180,select='gt(scene,{threshold})',metadata=print:file=-");
    let printed = ffmpeg::run("ffmpeg", &[], file, &["-an", "-vf", &filter, "-f", "null", "-"], context).await?;
    let printed = String::from_utf8_lossy(&printed);
    let cuts = printed.lines().filter_map(|line| ffmpeg::seconds(line.split_once("pts_time:")?.1));
    // Rounded down, since seeking gives the first frame that is not before the time.
    Ok([0.0].into_iter().chain(cuts.map(|time| (time * 1000.0).floor() / 1000.0)).collect())
}
