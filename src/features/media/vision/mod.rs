//! `gemini_vision`: asks Gemini about images, video and sound, for a model that cannot take them in itself.

mod gemini;
mod parts;

use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{PATHS, inputs, paths_card, pictures, until_cancelled};
use crate::engine::ToolContext;
use crate::llm::wire::parse_model_json;
use crate::os::Locked;
use crate::protocol::{Object, ToolOutput};
use crate::render::amount::elapsed;
use crate::tools::arguments::{self, Kind, Param, Signature};
use crate::tools::budget::{fit, listed, with_notes};
use crate::tools::disk::Target;
use crate::tools::{CoreTool, Offer, Run};
use gemini::{Gemini, Outage};
use parts::Packer;

pub const TOOL: CoreTool = CoreTool {
    name: "gemini_vision",
    summary: "Ask Gemini about images, video or audio",
    description: "Ask Gemini a question about up to 32 local image, video, audio or PDF files.",
    signature: Signature {
        params: &[
            PATHS,
            Param::required("question", Kind::Text).or(&["prompt", "query"]),
            Param::optional("startSeconds", Kind::Positive)
                .about("With durationSeconds, the part of a video or audio to send"),
            Param::optional("durationSeconds", Kind::Positive),
            Param::optional("smartCrop", Kind::Flag).about("For one image: zoom in on the detail asked about"),
            Param::optional("maxFrames", Kind::AtLeast(1))
                .about("Stills sent for a video too large to send; default 12, at most 32"),
            Param::optional("structured", Kind::Flag).about("Give JSON: answer, candidates, confidence, evidence"),
        ],
        reshape: drop_zero_start,
    },
    offer: Offer::Deferred,
    run: Run::Asks(|arguments, context| until_cancelled(context, run(arguments, context))),
    card: |call| paths_card(call, "Vision"),
};

const MOST_FILES: usize = 32;
const MOST_OUTAGES: u32 = 2;
const SUSPENSION: Duration = Duration::from_secs(60);
const STRUCTURED: &str = "Reply with one JSON object with these keys: \"answer\" (a string), \"candidates\" (other \
                          plausible answers), \"confidence\" (0 to 1) and \"evidence\" (what you saw or heard).";
const MAY_ZOOM: &str = "If the detail that decides this is too small to make out, do not guess. Reply instead with \
                        only {\"box\": [y0, x0, y1, x1]} around it, on a scale of 0 to 1000, to be shown it enlarged.";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    paths: Vec<String>,
    question: String,
    #[serde(default)]
    start_seconds: f64,
    duration_seconds: Option<f64>,
    #[serde(default)]
    smart_crop: bool,
    max_frames: Option<usize>,
    #[serde(default)]
    structured: bool,
}

fn drop_zero_start(given: &mut Object) -> Result<(), String> {
    let start = arguments::take(given, &["startSeconds"]).filter(|start| arguments::number(start) != Some(0.0));
    given.extend(start.map(|start| ("startSeconds".into(), start)));
    Ok(())
}

/// The calls in a row that found the service down, and when the last ended. Each session has its own.
#[derive(Default)]
struct Breaker(Mutex<Option<(u32, Instant)>>);

impl Breaker {
    fn admit(&self, now: Instant) -> Result<()> {
        let outages = self.0.locked().filter(|(count, _)| *count >= MOST_OUTAGES);
        let left = outages.map(|(_, last)| (last + SUSPENSION).saturating_duration_since(now)).unwrap_or_default();
        ensure!(
            left.is_zero(),
            "gemini_vision is suspended for {} after {MOST_OUTAGES} failures in a row. Meanwhile use video_frames and read.",
            elapsed(left)
        );
        Ok(())
    }

    /// The caller's own mistakes count neither way.
    fn record<T>(&self, outcome: &Result<T>, now: Instant) {
        let mut outages = self.0.locked();
        match outcome {
            Ok(_) => *outages = None,
            Err(error) if error.is::<Outage>() => *outages = Some((outages.map_or(1, |(count, _)| count + 1), now)),
            Err(_) => {}
        }
    }
}

async fn run(arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
    let arguments: Arguments = serde_json::from_value(arguments)?;
    ensure!(!context.config.options.offline, "pim is offline (--offline or PI_OFFLINE). Use video_frames and read.");
    ensure!(!arguments.question.trim().is_empty(), "The question is empty. Say what to look for.");
    let files = inputs(&arguments.paths, MOST_FILES, context)?;
    let host = context.host.upgrade()?;
    let breaker = host.local::<Breaker>();
    breaker.admit(Instant::now())?;
    let mut gemini = Gemini::new(&context.config).await?;
    if let Some(address) = gemini.default_address() {
        host.permit_sending(&listed(&arguments.paths), "google", address).await?;
    }
    let deadline = gemini.deadline();
    let outcome = tokio::time::timeout(deadline, consult(&arguments, &files, &mut gemini, context)).await;
    let outcome = outcome.unwrap_or_else(|_| {
        let late =
            format!("There was no answer within {}. Ask about a shorter part, or use video_frames.", elapsed(deadline));
        Err(if gemini.was_asked { Outage(late).into() } else { anyhow!(late) })
    });
    breaker.record(&outcome, Instant::now());
    let (answer, notes) = outcome?;
    let text = with_notes(fit(&answer, &context.config.pim_dir, "vision", "md"), &notes);
    Ok(ToolOutput { usage: Some(gemini.usage), ..ToolOutput::text(text) })
}

/// The answer, and what was done to the files on the way.
async fn consult(
    arguments: &Arguments,
    files: &[Target],
    gemini: &mut Gemini,
    context: &ToolContext,
) -> Result<(String, Vec<String>)> {
    let mut packer = Packer::new(arguments, files, gemini.deadline() / 2, context)?;
    for file in files {
        packer.add(file).await?;
    }
    let may_zoom = arguments.smart_crop;
    ensure!(!may_zoom || files.len() == 1 && packer.has_only_images, "smartCrop takes one image. Leave it out.");
    let Packer { mut parts, mut notes, has_only_images, .. } = packer;
    let question = |may_zoom: bool| {
        let asides =
            [(!has_only_images, "Give any times as MM:SS."), (arguments.structured, STRUCTURED), (may_zoom, MAY_ZOOM)];
        let asides = asides.into_iter().filter_map(|(applies, aside)| applies.then_some(aside));
        json!({ "text": asides.fold(arguments.question.clone(), |text, aside| text + "\n\n" + aside) })
    };
    let mut answer = gemini.ask(&parts, question(may_zoom), arguments.structured).await?;
    if let Some(edges) = box_in(&answer).filter(|_| may_zoom) {
        let picture = pictures::load(&files[0], context).await?;
        let [x, y, width, height] = rectangle(edges, picture.width(), picture.height());
        let (detail, _) = parts::still(picture.crop_imm(x, y, width, height), parts::DETAIL_BYTES).await?;
        parts.extend([json!({ "text": "The detail that matters, enlarged:" }), detail]);
        notes.push(format!("Zoomed in on {width}x{height} at ({x}, {y})."));
        answer = gemini.ask(&parts, question(false), arguments.structured).await?;
    }
    if arguments.structured {
        match json_in(&answer).filter(|object| object.get("answer").is_some()) {
            Some(object) => answer = object.to_string(),
            None => notes.push("Gemini did not keep to the JSON form.".into()),
        }
    }
    Ok((answer, notes))
}

/// The JSON that an answer consists of, in a fence or not.
fn json_in(answer: &str) -> Option<Value> {
    parse_model_json(answer.trim().trim_matches('`').trim_start_matches("json").trim()).ok()
}

/// `box_2d` is the name that Gemini was trained on, and falls back into.
fn box_in(answer: &str) -> Option<[f64; 4]> {
    let reply = json_in(answer)?;
    [&reply["box"], &reply["box_2d"], &reply[0]["box_2d"]]
        .into_iter()
        .find_map(|edges| Deserialize::deserialize(edges).ok())
}

/// A box in thousandths as `[x, y, width, height]` in pixels: inside the picture, and never empty.
fn rectangle([y0, x0, y1, x1]: [f64; 4], width: u32, height: u32) -> [u32; 4] {
    let span = |a: f64, b: f64, size: u32| {
        let pixel = |edge: f64| edge.clamp(0.0, 1000.0) * f64::from(size) / 1000.0;
        let start = (pixel(a.min(b)) as u32).min(size - 1);
        (start, (pixel(a.max(b)).ceil() as u32).saturating_sub(start).max(1))
    };
    let ((x, width), (y, height)) = (span(x0, x1, width), span(y0, y1, height));
    [x, y, width, height]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_outages_in_a_row_suspend_it_for_a_minute() {
        let (breaker, now) = (Breaker::default(), Instant::now());
        let outage = || Err::<(), _>(Outage(String::new()).into());
        for outcome in [outage(), Ok(()), outage(), Err(anyhow!("no such file"))] {
            breaker.record(&outcome, now);
            assert!(breaker.admit(now).is_ok());
        }
        breaker.record(&outage(), now);
        assert_eq!([59, 60].map(|later| breaker.admit(now + Duration::from_secs(later)).is_ok()), [false, true]);
    }

    #[test]
    fn any_box_becomes_a_rectangle_inside_the_picture() {
        for (answer, expected) in [
            (r#"{"box": [100, 250, 600, 750]}"#, Some([50, 10, 100, 50])),
            ("```json\n[{\"box_2d\": [600, 750, 100, 250]}]\n```", Some([50, 10, 100, 50])),
            (r#"{"box": [-5, 1000, 9000, 1000]}"#, Some([199, 0, 1, 100])),
            ("[1, 2, 3, 4]", None),
            ("A red box.", None),
        ] {
            assert_eq!(box_in(answer).map(|edges| rectangle(edges, 200, 100)), expected, "{answer}");
        }
    }
}
