//! `gemini_vision`, against a stand-in for Gemini.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

fn with_gemini() -> (Home, Server) {
    let (mut home, gemini) = (Home::new().with_env("GEMINI_API_KEY", "google-key"), Server::start());
    home.go_online(&gemini);
    flag(&home, "flag.png");
    (home, gemini)
}

fn says(text: &str) -> Raw {
    let parts = json!([{ "text": "Let me look.", "thought": true }, { "text": text }]);
    let usage = json!({ "promptTokenCount": 300, "candidatesTokenCount": 5, "thoughtsTokenCount": 20 });
    let body =
        json!({ "candidates": [{ "content": { "parts": parts }, "finishReason": "STOP" }], "usageMetadata": usage });
    Raw::json(200, &body)
}

fn about(path: &str) -> Value {
    json!({ "paths": [path], "question": "What colours?" })
}

/// The type and bytes of each file in the last request.
fn media(gemini: &Server) -> Vec<(String, Vec<u8>)> {
    let request = gemini.last_request();
    let files =
        request.body["contents"][0]["parts"].as_array().unwrap().iter().filter_map(|part| part.get("inline_data"));
    files
        .map(|file| {
            (
                file["mime_type"].as_str().unwrap().into(),
                BASE64_STANDARD.decode(file["data"].as_str().unwrap()).unwrap(),
            )
        })
        .collect()
}

#[test]
fn google_is_asked_by_default_and_its_key_never_goes_to_a_gateway() {
    let (home, gemini) = with_gemini();
    gemini.script([Raw::error(503, "Busy"), says("Red and blue."), says("Two.")]);
    assert_eq!(home.call("gemini_vision", about("flag.png")), "Red and blue.");
    let sent = gemini.last_request();
    assert_eq!(
        [&sent.path, &sent.headers["x-goog-api-key"]],
        ["/gemini/models/gemini-3.1-pro-preview:generateContent", "google-key"]
    );
    assert_eq!(media(&gemini), [("image/png".into(), std::fs::read(home.file("flag.png")).unwrap())]);
    let usage =
        home.session().into_iter().find(|entry| entry["message"]["role"] == "toolResult").unwrap()["message"]["usage"]
            .take();
    assert!(usage["totalTokens"] == 325 && usage["cost"]["total"].as_f64() > Some(0.0), "{usage}");

    let gateway = format!("{}/gateway", gemini.origin);
    home.write("~/.pi/agent/media-tools.json", json!({ "baseUrl": gateway }).to_string());
    assert!(home.call("gemini_vision", about("flag.png")).starts_with("gemini_vision has no key."));
    home.write(
        "~/.pi/agent/media-tools.json",
        json!({ "baseUrl": gateway, "apiKey": "own", "visionModel": "m" }).to_string(),
    );
    assert_eq!(home.call("gemini_vision", about("flag.png")), "Two.");
    let sent = gemini.last_request();
    assert_eq!(
        [&sent.path, &sent.headers["x-goog-api-key"]],
        ["/gateway/google/v1beta/models/m:generateContent", "own"]
    );
    assert!(home.with_env("PI_OFFLINE", "1").call("gemini_vision", about("flag.png")).starts_with("pim is offline"));
}

#[test]
fn an_outage_is_retried_once_and_two_in_a_row_suspend_the_tool() {
    let (home, gemini) = with_gemini();
    let blocked = Raw::new(200, "application/json", r#"{"promptFeedback":{"blockReason":"SAFETY"}}"#);
    gemini.script([Raw::error(400, "google-key is not valid"), blocked, Raw::new(200, "text/html", "<p>Hi")]);
    gemini.always(Raw::error(429, "Slow down"));
    home.server.script(vec![Reply::call("gemini_vision", about("flag.png")); 5]).then(Reply::text("Done."));
    home.run(&["-p", "go"]).success();
    let busy = "Gemini is unavailable: HTTP 429 Slow down.";
    let starts = [
        "Gemini refused the request: HTTP 400 [key] is not valid.",
        "Gemini gave no answer (SAFETY).",
        busy,
        busy,
        "gemini_vision is suspended",
    ];
    let results = home.server.last_request().tool_results();
    assert!(
        results.len() == 5 && results.iter().zip(starts).all(|(result, start)| result.starts_with(start)),
        "{results:#?}"
    );
    assert_eq!(gemini.requests().len(), 6);
}

#[test]
fn the_deadline_covers_the_service_and_ffmpeg() {
    let (mut home, gemini) = with_gemini();
    home.write("~/.pim/media-tools.json", r#"{ "deadlineMs": 1000 }"#);
    gemini.then(says("Late.").stalled_after(0));
    assert!(home.call("gemini_vision", about("flag.png")).starts_with("There was no answer within 1s."));

    home.stub("ffprobe", "exec sleep 600");
    home.write("clip.mp4", "video");
    assert!(home.call("gemini_vision", about("clip.mp4")).starts_with("There was no answer within 1s."));
}

#[test]
fn smart_crop_shows_the_box_again_and_a_structured_answer_is_json() {
    let (home, gemini) = with_gemini();
    gemini.script([
        says(r#"{"box": [0, 600, 500, 1000]}"#),
        says("```json\n{\"answer\": \"blue\", \"confidence\": 1}\n```"),
    ]);
    let arguments = json!({ "paths": "flag.png", "question": "Top right?", "smartCrop": true, "structured": true });
    assert_eq!(
        home.call("gemini_vision", arguments),
        "{\"answer\":\"blue\",\"confidence\":1}\n\n[Zoomed in on 80x50 at (120, 0).]"
    );
    let detail = image::load_from_memory(&media(&gemini)[1].1).unwrap().into_rgb8();
    assert!(detail.dimensions() == (80, 50) && detail[(0, 0)][2] > 250);
    assert_eq!(gemini.last_request().body["generationConfig"]["responseMimeType"], "application/json");
}

#[test]
fn images_keep_to_the_size_budget_too() {
    let (home, gemini) = with_gemini();
    let padded = [std::fs::read(home.file("flag.png")).unwrap(), vec![0; 14 << 20]].concat();
    home.write("heavy.png", padded);
    gemini.then(says("Red and blue."));
    assert_eq!(home.call("gemini_vision", about("heavy.png")), "Red and blue.");
    assert!(gemini.last_request().text.len() < 1 << 20);
    assert_eq!(image::load_from_memory(&media(&gemini)[0].1).unwrap().width(), 200);
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_recording_goes_whole_in_part_smaller_or_as_stills() {
    let (home, gemini) = with_gemini();
    gemini.always(says("Seen."));
    clip(&home);
    let types = || media(&gemini).into_iter().map(|(kind, _)| kind).collect::<Vec<_>>();
    let probe_sent = || {
        home.write("sent", &media(&gemini)[0].1);
        home.call("media_probe", json!({ "path": "sent" }))
    };
    assert_eq!(home.call("gemini_vision", about("clip.mp4")), "Seen.");
    assert_eq!(media(&gemini), [("video/mp4".into(), std::fs::read(home.file("clip.mp4")).unwrap())]);

    let part = json!({ "paths": ["clip.mp4"], "question": "What?", "startSeconds": 2, "durationSeconds": 2 });
    assert_eq!(home.call("gemini_vision", part), "Seen.\n\n[clip.mp4 was sent at lower quality, from 00:02 to 00:04.]");
    assert!(gemini.last_request().text.contains("This part starts at 00:02") && probe_sent().contains("duration: 2."));

    ffmpeg(&home, "-f lavfi -i color=red:s=1280x720:r=10:d=1.2 -c:v rawvideo -pix_fmt yuv420p big.avi");
    assert!(home.call("gemini_vision", about("big.avi")).contains("lower quality"));
    assert!(probe_sent().contains("video: h264, 640x360, 5 fps"));

    ffmpeg(&home, "-f lavfi -i sine=d=5:r=384000 -ac 2 -c:a pcm_s32le big.wav");
    assert!(home.call("gemini_vision", about("big.wav")).contains("lower quality"));
    assert!(types() == ["audio/aac"] && probe_sent().contains("1 channel"));

    ffmpeg(&home, "-f lavfi -i color=red:s=64x36:r=0.1:d=3600 -pix_fmt yuv420p hour.mkv");
    let result = home.call(
        "gemini_vision",
        json!({ "paths": ["hour.mkv"], "question": "What?", "maxFrames": 2, "startSeconds": 0 }),
    );
    assert!(result.contains("Only 2 stills of hour.mkv were sent, without sound"), "{result}");
    assert!(types() == ["image/jpeg"; 2] && gemini.last_request().text.contains("Frame at 45:00"));
}
