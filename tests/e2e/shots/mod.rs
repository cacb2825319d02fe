//! Screenshots, attachments and the image pruner.

mod history;
mod kitty;
mod real;
mod transfer;
#[cfg(target_os = "linux")]
mod x11;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::support::*;

/// The files in each of a request's user messages.
fn images(request: &Request) -> Vec<Vec<Vec<u8>>> {
    let file = |part: &Value| Some(STANDARD.decode(part["image_url"]["url"].as_str()?.split_once(',')?.1).unwrap());
    let files = |message: &Value| message["content"].as_array().into_iter().flatten().filter_map(file).collect();
    request.body["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "user").map(files).collect()
}

#[track_caller]
fn assert_sent(request: &Request, prompt: &str, file: &[u8]) {
    assert_eq!(request.last_prompt(), prompt);
    assert!(images(request).pop().unwrap() == [file], "another image was sent");
}
