//! The tools that need ffmpeg.

use super::*;

#[test]
#[ignore = "needs ffmpeg"]
fn a_video_is_probed_under_any_name_and_a_broken_one_is_explained() {
    let home = Home::new();
    clip(&home);
    home.write("-a:b %d.mp4", std::fs::read(home.file("clip.mp4")).unwrap());
    let report = home.call("media_probe", json!({ "path": "-a:b %d.mp4" }));
    for fact in ["duration: 6.0", "video: h264, 160x90, 10 fps", "audio: aac, 44100 Hz, 1 channel"] {
        assert!(report.contains(fact), "{report}");
    }
    home.write("broken.mp4", "not a video");
    let refusal = home.call("media_probe", json!({ "path": "broken.mp4" }));
    assert!(refusal.starts_with("ffprobe failed on broken.mp4: Invalid data"), "{refusal}");
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_playlist_cannot_lead_to_the_network() {
    let (home, site) = (Home::new(), Server::start());
    home.write(
        "list.m3u8",
        format!("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}/a.ts\n#EXT-X-ENDLIST\n", site.origin),
    );
    assert!(home.call("media_probe", json!({ "path": "list.m3u8" })).starts_with("ffprobe failed"));
    assert!(site.requests().is_empty());
}

#[test]
#[ignore = "needs ffmpeg"]
fn frames_come_from_cuts_times_or_steps() {
    let home = Home::new();
    clip(&home);
    let cuts = home.call("video_frames", json!({ "path": "clip.mp4", "sceneThreshold": 0.2, "maxWidth": 80 }));
    assert_eq!(
        cuts,
        "00:00 frames/clip-0000.000s.jpg\n00:02 frames/clip-0002.000s.jpg\n00:04 frames/clip-0004.000s.jpg"
    );
    let stills: Vec<RgbImage> = cuts.lines().map(|row| picture(&home, &row[6..])).collect();
    let colours: Vec<_> = stills.iter().map(|still| still[(9, 9)].0.map(|value| value > 128)).collect();
    assert_eq!(
        (stills[0].dimensions(), colours),
        ((80, 45), vec![[true, false, false], [false, false, true], [true; 3]])
    );

    let times = home.call("video_frames", json!({ "path": "clip.mp4", "timestamps": [0, 2.5, "1:30"] }));
    let expected = "00:00 frames/clip-0000.000s-2.jpg\n00:02.500 frames/clip-0002.500s.jpg\n\n[No frame at 01:30: clip.mp4 ends at 00:06";
    assert!(times.starts_with(expected), "{times}");

    // As a browser records it, with no duration stated.
    ffmpeg(&home, "-i clip.mp4 -an -c copy -live 1 live.mkv");
    let steps =
        home.call("video_frames", json!({ "path": "live.mkv", "everySeconds": 1, "maxFrames": 2, "outputDir": "out" }));
    let expected = "00:00 out/live-0000.000s.jpg\n00:03 out/live-0003.000s.jpg\n\n[Took 2 frames, evenly, of 6. Raise maxFrames for more.]";
    assert_eq!(steps, expected);
}

#[test]
#[ignore = "needs ffmpeg"]
fn other_image_formats_go_through_ffmpeg() {
    let home = Home::new();
    flag(&home, "flag.png");
    ffmpeg(&home, "-i flag.png flag.bmp");
    let result = home.call("image_crop", json!({ "path": "flag.bmp", "x": 100, "y": 0, "width": 4, "height": 4 }));
    assert_eq!((result.as_str(), picture(&home, "flag-crop.png")[(0, 0)]), ("Saved flag-crop.png (4x4).", BLUE));
}
