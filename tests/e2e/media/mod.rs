//! The media tools, as a model calls them.

mod video;
mod vision;

use image::{Rgb, RgbImage};

use crate::support::*;

const RED: Rgb<u8> = Rgb([255, 0, 0]);
const BLUE: Rgb<u8> = Rgb([0, 0, 255]);

/// 200 by 100, red on the left and blue on the right.
fn flag(home: &Home, name: &str) {
    RgbImage::from_fn(200, 100, |x, _| if x < 100 { RED } else { BLUE }).save(home.file(name)).unwrap();
}

fn picture(home: &Home, name: &str) -> RgbImage {
    image::open(home.file(name)).unwrap().into_rgb8()
}

fn ffmpeg(home: &Home, arguments: &str) {
    let arguments: Vec<&str> = ["-v", "error"].into_iter().chain(arguments.split(' ')).collect();
    Finished::run(home.command("ffmpeg", &arguments), b"").success();
}

/// Two seconds each of red, blue and white, with a tone.
fn clip(home: &Home) {
    let scenes =
        ["red", "blue", "white"].map(|colour| format!("-f lavfi -i color={colour}:s=160x90:r=10:d=2")).join(" ");
    ffmpeg(home, &format!("{scenes} -f lavfi -i sine=d=6 -filter_complex concat=n=3 -pix_fmt yuv420p clip.mp4"));
}

#[test]
fn the_tools_are_not_declared_until_one_is_called() {
    let home = Home::new();
    flag(&home, "flag.png");
    home.call("image_contact_sheet", json!({ "paths": ["flag.png"] }));
    let is_media =
        |name: &String| ["gemini_", "image_", "video_", "media_"].iter().any(|start| name.starts_with(start));
    let declared = |index| home.server.request(index).tool_names().into_iter().filter(is_media).collect::<Vec<_>>();
    assert_eq!([declared(0), declared(1)], [vec![], vec!["image_contact_sheet"]]);
}

#[test]
fn a_crop_is_the_pixels_asked_for_and_overwrites_nothing() {
    let home = Home::new();
    flag(&home, "flag.png");
    let crop = |more: Value| {
        let arguments = json!({ "path": "flag.png", "x": 90, "y": 0, "width": 20, "height": 10 });
        home.call("image_crop", merged(arguments, &more))
    };
    for (more, expected) in [
        (json!({}), "Saved flag-crop.png (20x10)."),
        (json!({ "resizeWidth": 80 }), "Saved flag-crop-2.png (80x40)."),
        (
            json!({ "x": 195, "output": "new/edge.jpg" }),
            "Saved new/edge.jpg (5x10).\n\n[flag.png is 200x100, so the crop stops at its edge.]",
        ),
        (json!({ "output": "flag.png" }), "flag.png exists, and is not overwritten. Give another output."),
        (json!({ "output": "a.txt" }), "\"output\" must end in .png, .jpg, .webp or .gif."),
        (json!({ "y": 100 }), "flag.png is 200x100, so (90, 100) is outside it. Give a corner inside."),
        (json!({ "resizeWidth": 900_000 }), "That is over 8192 pixels on a side. Lower resizeWidth."),
        (json!({ "path": "flg.png" }), "flg.png does not exist. Similar: flag.png, flag-crop.png"),
    ] {
        assert_eq!(crop(more), expected);
    }
    let part = picture(&home, "flag-crop.png");
    assert_eq!((part[(9, 5)], part[(10, 5)], picture(&home, "flag.png").width()), (RED, BLUE, 200));
}

#[test]
fn a_contact_sheet_numbers_its_cells() {
    let home = Home::new();
    flag(&home, "a.png");
    RgbImage::from_pixel(50, 50, BLUE).save(home.file("b.png")).unwrap();
    let arguments = json!({ "paths": ["a.png", "b.png", "a.png"], "columns": 2, "cellWidth": 64, "cellHeight": 64, "output": "s.png" });
    assert_eq!(home.call("image_contact_sheet", arguments), "Saved s.png (132x132).\n1: a.png\n2: b.png\n3: a.png");
    let sheet = picture(&home, "s.png");
    assert_eq!([sheet[(16, 32)], sheet[(100, 60)], sheet[(48, 100)]], [RED, BLUE, BLUE]);
    let row =
        |y: u32| (1..4).map(|x| if sheet[(68 + x * 2, y * 2)].0 == [255; 3] { '#' } else { ' ' }).collect::<String>();
    assert_eq!([1, 2, 3, 4, 5].map(row), ["###", "  #", "###", "#  ", "###"]);
    assert_eq!(
        home.call("image_contact_sheet", json!({ "paths": vec!["a.png"; 65] })),
        "Give from 1 to 64 paths, not 65."
    );
}

#[test]
fn a_missing_ffmpeg_is_named() {
    let home = Home::new().with_env("PATH", "/nowhere");
    home.write("clip.mp4", "video");
    let result = home.call("video_frames", json!({ "path": "clip.mp4" }));
    assert!(result.starts_with("ffprobe was not found. Ask the user to install ffmpeg"), "{result}");
}
