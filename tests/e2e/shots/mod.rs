//! Screenshots, attachments, the image pruner and the daily log.

mod daily_log;
mod history;
pub mod kitty;
mod real;
mod transfer;

use std::io::Cursor;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::support::*;

const CTRL_V: &str = "\x16";

/// A PNG of noise, which takes three bytes for each pixel.
fn png(width: u32, height: u32) -> Vec<u8> {
    let (mut pixels, mut file) = (image::RgbImage::new(width, height), Cursor::new(Vec::new()));
    fastrand::Rng::with_seed(width.into()).fill(&mut pixels);
    pixels.write_to(&mut file, image::ImageFormat::Png).unwrap();
    file.into_inner()
}

/// The files in each of a request's user messages.
fn images(request: &Request) -> Vec<Vec<Vec<u8>>> {
    let file = |part: &Value| Some(STANDARD.decode(part["image_url"]["url"].as_str()?.split_once(',')?.1).unwrap());
    let files = |message: &Value| message["content"].as_array().into_iter().flatten().filter_map(file).collect();
    request.body["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "user").map(files).collect()
}

#[track_caller]
fn assert_sent(request: &Request, prompt: &str, file: &[u8]) {
    assert_eq!(request.texts_of("user").pop().unwrap(), prompt);
    assert!(images(request).pop().unwrap() == [file], "another image was sent");
}

fn open(home: &Home) -> Pty {
    let mut pty = home.terminal(&[]);
    pty.wait_for("mock-model");
    pty
}

/// The caret's row.
fn draft(pty: &Pty) -> String {
    pty.screen().rows(0, u16::MAX).nth(pty.screen().cursor_position().0.into()).unwrap().trim().to_owned()
}

#[track_caller]
fn wait_for_draft(pty: &mut Pty, text: &str) {
    pty.wait_until(&format!("the draft is {text:?}"), |pty| draft(pty) == text);
}
