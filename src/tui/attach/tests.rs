use std::io::Cursor;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::*;
use crate::os::clipboard::kitty::{Packet, Status};
use crate::protocol::{Command, Input, Model, Withdrawn};
use crate::tui::app::Effect;
use crate::tui::rig::Rig;
use crate::tui::tty::Received;
use crate::tui::{MouseButton, MouseKind};

/// Has `a.png`, `b c.png` and `d.jpg`, which differ, and `broken.png`.
fn with_images() -> Rig {
    let rig = Rig::with_files(80, 24, &[("shop/broken.png", "{}")]);
    for (name, width) in [("a.png", 16), ("b c.png", 32), ("d.jpg", 48)] {
        ::image::RgbImage::new(width, 9).save(rig.cwd().join(name)).unwrap();
    }
    rig
}

async fn drop_in<'a>(rig: &'a mut Rig, pasted: &str) -> &'a mut Rig {
    rig.paste(pasted).settle().await
}

fn attached(rig: &mut Rig) -> Vec<String> {
    let name = |row: &str| Some(row.strip_prefix(" ▣ ")?.split("  ").next()?.to_owned());
    rig.screen().lines().filter_map(name).collect()
}

/// The text, the widths of the images and the delivery of each prompt.
fn prompts(rig: &mut Rig) -> Vec<(String, Vec<u32>, Delivery)> {
    let width = |image: &Image| {
        let reader = ::image::ImageReader::new(Cursor::new(STANDARD.decode(&image.data).unwrap()));
        reader.with_guessed_format().unwrap().into_dimensions().unwrap().0
    };
    let prompt = |command: &Command| match command {
        Command::Prompt { input, when_busy } => {
            Some((input.text.clone(), input.images.iter().map(width).collect(), when_busy.unwrap()))
        }
        _ => None,
    };
    rig.sent().iter().filter_map(prompt).collect()
}

#[test]
fn the_first_word_after_ss_may_be_a_path() {
    let cases = [
        ("", None, ""),
        ("why is this off", None, "why is this off"),
        ("what's that's for", None, "what's that's for"),
        ("\"so wide\" why", None, "\"so wide\" why"),
        ("\"unclosed why", None, "\"unclosed why"),
        ("shot.PNG", Some("shot.PNG"), ""),
        ("bob's.webp what's this", Some("bob's.webp"), "what's this"),
        ("/tmp/shot  why\nso", Some("/tmp/shot"), "why\nso"),
        ("~/x why", Some("~/x"), "why"),
        ("./x why", Some("./x"), "why"),
        ("'my shots/a b.jpeg' it's off", Some("my shots/a b.jpeg"), "it's off"),
        ("\"a b.gif\" \"why\"", Some("a b.gif"), "\"why\""),
        ("~/\"a b.png\" why", Some("~/a b.png"), "why"),
        ("a\\ b.jpg why", Some("a b.jpg"), "why"),
        ("@\"a b.png\" why", Some("a b.png"), "why"),
        ("@src/a.rs fix it", None, "@src/a.rs fix it"),
    ];
    for (arguments, name, prompt) in cases {
        assert_eq!(paths::split_arguments(arguments), (name.map(String::from), prompt), "{arguments}");
    }
}

#[tokio::test]
async fn a_dragged_path_is_attached_in_every_form_that_terminals_write() {
    let mut rig = with_images();
    let folder = rig.cwd().display().to_string();
    let forms = ["DIR/b c.png", "'DIR/b c.png' ", "DIR/b\\ c.png ", "file://DIR/b%20c.png\r\n", "~/shop/b c.png"];
    for form in forms {
        assert_eq!(attached(drop_in(&mut rig, &form.replace("DIR", &folder)).await), ["b c.png"], "{form}");
        assert_eq!(rig.press("backspace").cx().draft(), "");
    }
    for several in ["a.png 'b c.png'", "a.png\rb c.png"] {
        assert_eq!(attached(drop_in(&mut rig, several).await), ["a.png", "b c.png"]);
        rig.press("backspace backspace");
    }
}

#[tokio::test]
async fn a_path_stays_text_where_it_is_wanted_as_text_or_is_no_image() {
    let cases = [("!file ", "a.png"), ("see `", "a.png"), ("", "gone.png"), ("", "see a.png"), ("", "broken.png")];
    for (typed, pasted) in cases {
        let mut rig = with_images();
        assert_eq!(drop_in(rig.type_text(typed), pasted).await.cx().draft(), format!("{typed}{pasted}"));
        assert_eq!(rig.screen().contains("Cannot attach"), pasted == "broken.png");
        assert!(attached(&mut rig).is_empty());
    }
}

#[tokio::test]
async fn attachments_show_can_be_removed_and_come_back_on_undo() {
    let mut rig = with_images();
    drop_in(&mut rig, "a.png 'b c.png' d.jpg a.png").await.advance(std::time::Duration::from_secs(9));
    rig.type_text("Which is best?").press("ctrl+a").snapshot("attachments");
    assert_eq!(attached(rig.press("backspace")), ["a.png", "b c.png"]);

    let screen = rig.screen();
    let (y, row) = screen.lines().enumerate().find(|(_, row)| row.contains("a.png")).unwrap();
    let click = |rig: &mut Rig, x: usize| attached(rig.mouse(MouseKind::Down(MouseButton::Left), x as u16, y as u16));
    assert_eq!(click(&mut rig, 4).len(), 2);
    assert_eq!(click(&mut rig, row.chars().count() - 1), ["b c.png"]);
    assert!(attached(rig.press("ctrl+c")).is_empty());
    assert_eq!(attached(rig.press("ctrl+-")), ["b c.png"]);
    rig.press("ctrl+- ctrl+- enter");
    assert_eq!(prompts(&mut rig), [("Which is best?".into(), vec![16, 32, 48], Delivery::Steer)]);
    assert!(attached(&mut rig).is_empty());
}

#[tokio::test]
async fn attachments_outlast_commands_a_refusal_and_the_queue() {
    let mut rig = with_images();
    rig.refuse("No key.", |command| matches!(command, Command::Prompt { .. }));
    drop_in(&mut rig, "a.png").await;
    for line in ["!ls", "/reload", "/nonesuch", "why"] {
        rig.press("ctrl+u").type_text(line).press("enter").settle().await;
        assert_eq!(attached(&mut rig), ["a.png"], "after {line}");
    }
    let queued: Input = rig.cx().draft.take();
    let withdrawn = Withdrawn { steering: Vec::new(), follow_up: vec![queued] };
    rig.answer(move |command| matches!(command, Command::ClearQueue).then(|| withdrawn.clone().into()));
    assert_eq!(attached(rig.press("alt+up").settle().await), ["a.png"]);
}

#[tokio::test]
async fn ss_sends_a_file_as_a_follow_up_with_what_is_attached() {
    let mut rig = with_images();
    rig.type_text("/ss a.png").press("enter").settle().await;
    drop_in(&mut rig, "d.jpg").await.type_text("/ss 'b c.png' compare").press("enter").settle().await;
    let expected = [(DEFAULT_PROMPT, vec![16]), ("compare", vec![48, 32])];
    assert_eq!(prompts(&mut rig), expected.map(|(text, widths)| (text.to_owned(), widths, Delivery::FollowUp)));
}

#[tokio::test]
async fn a_file_that_cannot_be_sent_says_why_and_keeps_the_line() {
    let cases =
        [("gone.png", "no such file"), ("broken.png", "not a PNG"), ("./", "not a regular"), ("big.png", "25 MiB")];
    for (name, cause) in cases {
        let (mut rig, line) = (with_images(), format!("/ss {name} why"));
        std::fs::File::create(rig.cwd().join("big.png")).unwrap().set_len(1 << 32).unwrap();
        rig.resize(200, 24).type_text(&line).press("enter").settle().await;
        assert!(rig.screen().contains(cause), "{}", rig.screen());
        assert_eq!((rig.cx().draft(), prompts(&mut rig).len()), (line, 0));
    }
}

#[tokio::test]
async fn enter_waits_for_the_image_and_is_dropped_if_none_comes() {
    let mut rig = with_images();
    rig.paste("a.png").type_text("why").paste("d.jpg").press("enter").type_text("next").settle().await;
    assert_eq!(prompts(&mut rig), [("why".into(), vec![16, 48], Delivery::Steer)]);
    rig.type_text(" ").paste("broken.png").press("enter").type_text("!").settle().await;
    assert_eq!((prompts(&mut rig).len(), rig.cx().draft().as_str()), (1, "next broken.png!"));
}

#[tokio::test]
async fn a_model_that_takes_only_text_is_named_and_nothing_is_lost() {
    let mut rig = with_images();
    drop_in(rig.resize(200, 24), "a.png").await;
    let model = Model { id: "plain".into(), input: vec!["text".into()], ..Model::default() };
    rig.change_state(|state| state.model = Some(model.into()));
    for (count, line) in (1..).zip(["why", "/ss why"]) {
        rig.press("ctrl+u").type_text(line).press("enter").settle().await;
        assert_eq!((rig.cx().draft().as_str(), attached(&mut rig).len()), (line, 1));
        assert!((1..=count).contains(&rig.screen().matches("plain takes only text").count()), "{}", rig.screen());
    }
    assert_eq!(drop_in(rig.press("ctrl+u"), "d.jpg").await.cx().draft(), "d.jpg");
    assert!(prompts(&mut rig).is_empty());
}

#[tokio::test]
async fn the_feature_can_be_turned_off() {
    let mut rig = with_images();
    rig.change_state(|state| state.features.retain(|feature| feature.name != SCREENSHOT));
    assert_eq!(drop_in(&mut rig, "a.png").await.cx().draft(), "a.png");
    rig.press("ctrl+u").type_text("/ss a.png").press("enter").settle().await;
    assert!(rig.screen().contains("/ss is off") && prompts(&mut rig).is_empty());
}

#[tokio::test]
async fn a_transfer_shows_how_far_it_is() {
    let answer = |rig: &mut Rig, statuses: Vec<Status>| {
        let Some(Effect::Query(query)) = rig.app.effects.pop_back() else { panic!("nothing was asked") };
        statuses
            .into_iter()
            .for_each(|status| _ = rig.receive(Received::Clipboard(Packet { id: query.id.clone(), status })));
    };
    let mut rig = Rig::new(80, 24);
    rig.type_text("Why is this").press("ctrl+v").wait_for("Asking the terminal").await;
    answer(&mut rig, vec![Status::Begun, Status::Data(b"text/html image/png\n".into()), Status::Done]);
    rig.wait_for("Allow it").await;
    answer(&mut rig, vec![Status::Begun, Status::Data(vec![0; 1_200_000])]);
    rig.type_text(" so wide?").settle().await.snapshot("clipboard_transfer");
}
