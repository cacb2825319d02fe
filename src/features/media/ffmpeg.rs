//! Runs `ffmpeg` and `ffprobe` on one local file.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::engine::ToolContext;
use crate::os::process::{self, Ending, Program};
use crate::render::amount::elapsed;
use crate::render::text::{clip, one_line};
use crate::tools::disk::Target;

/// Enough to look through a film for its scenes.
const LONGEST_RUN: Duration = Duration::from_secs(300);
const MOST_OUTPUT_BYTES: usize = 64 << 20;

/// What `program` prints. `before` are options for the input, and `after` the rest.
pub async fn run(
    program: &str,
    before: &[&str],
    file: &Target,
    after: &[&str],
    context: &ToolContext,
) -> Result<Vec<u8>> {
    let path = context.env.which(program).with_context(|| {
        format!("{program} was not found. Ask the user to install ffmpeg (apt install ffmpeg, brew install ffmpeg).")
    })?;
    // A name is never taken for a URL, and a playlist cannot lead to the network.
    let source = format!("file:{}", file.path.display());
    let args = [&["-v", "error", "-protocol_whitelist", "file"], before, &["-i", &source], after].concat();
    let command = Program { path: &path, args: &args, cwd: &context.config.cwd, env: &context.env };
    let printed = process::output(&command, LONGEST_RUN, MOST_OUTPUT_BYTES).await?;
    match printed.ending {
        Ending::Exited(0) => {
            ensure!(
                printed.stdout.len() < MOST_OUTPUT_BYTES,
                "{file} gives too much at once. Use a smaller part of it."
            );
            Ok(printed.stdout)
        }
        Ending::TimedOut => {
            bail!("{program} was stopped after {} on {file}. Use a shorter part.", elapsed(LONGEST_RUN))
        }
        _ => {
            let last = printed.stderr.lines().last().unwrap_or("it crashed").replace(&format!("{source}: "), "");
            bail!("{program} failed on {file}: {}. Check that it is a whole media file.", clip(&one_line(&last), 300))
        }
    }
}

/// The frame at `seconds` as a JPEG, or nothing if the video has ended by then.
pub async fn frame(file: &Target, seconds: f64, most_width: u64, context: &ToolContext) -> Result<Option<Vec<u8>>> {
    // Some video has pixels that are not square.
    let scale = format!("scale=w='min({most_width},iw*sar)':h='max(1,ow/dar)'");
    let after = ["-frames:v", "1", "-vf", &scale, "-c:v", "mjpeg", "-q:v", "3", "-f", "image2pipe", "pipe:1"];
    let jpeg = run("ffmpeg", &["-ss", &format!("{seconds:.3}")], file, &after, context).await?;
    Ok(Some(jpeg).filter(|jpeg| !jpeg.is_empty()))
}

/// `MM:SS`, with thousandths where there are any.
pub fn clock(seconds: f64) -> String {
    let millis = (seconds * 1000.0).round() as u64;
    let whole = format!("{:02}:{:02}", millis / 60_000, millis / 1000 % 60);
    if millis.is_multiple_of(1000) { whole } else { format!("{whole}.{:03}", millis % 1000) }
}

/// Reads `90`, `1:30` or `0:01:30.5`.
pub fn seconds(written: &str) -> Option<f64> {
    let part = |part: &str| part.parse::<f64>().ok().filter(|part| part.is_finite() && part.is_sign_positive());
    written.trim().trim_end_matches('s').split(':').try_fold(0.0, |sum, next| Some(sum * 60.0 + part(next)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_and_written() {
        assert_eq!(["90", "1:30", "0:01:30.5", "2s"].map(seconds), [90.0, 90.0, 90.5, 2.0].map(Some));
        assert_eq!(["", "-1", "-0:30", "nan", "soon"].map(seconds), [None; 5]);
        assert_eq!([0.0, 59.9996, 3723.25].map(clock), ["00:00", "01:00", "62:03.250"]);
    }
}
