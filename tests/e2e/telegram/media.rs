//! Files in and out.

use super::rig::{ME, Rig};
use super::standin::{Fault, TOKEN};
use crate::support::*;

#[test]
fn an_album_or_a_text_that_telegram_split_is_one_prompt() {
    let rig = Rig::started();
    let photo = || {
        json!([
            rig.file("small", json!({ "width": 1, "height": 1 })),
            rig.file(png(8, 8), json!({ "width": 8, "height": 8 }))
        ])
    };
    let album = [
        json!({ "photo": photo(), "media_group_id": "a", "caption": "Compare" }),
        json!({ "photo": photo(), "media_group_id": "a" }),
    ];
    rig.deliver(album.map(|fields| rig.message(ME, ME, fields)));
    assert_eq!(rig.expect("re: Compare").text.matches("photo.jpg").count(), 2);
    assert_eq!(rig.home.server.last_request().text.matches("data:image/png").count(), 2);

    rig.home.server.then(Reply::text("Read it."));
    rig.deliver(
        ["a".repeat(4096), "the rest".into(), "apart".into()]
            .map(|text| rig.message(ME, ME, json!({ "text": text, "date": 1 }))),
    );
    rig.expect("re: apart");
    assert_eq!(rig.prompts()[1..], [format!("{}\nthe rest", "a".repeat(4096)), "apart".into()]);
}

#[test]
fn files_are_saved_under_safe_names_and_one_too_large_is_refused() {
    let rig = Rig::started();
    rig.fail("download", [Fault::Lost]);
    for (kind, fields, name) in [
        ("document", json!({ "file_name": "../../a $(b).txt" }), "1-.._.._a___b_.txt"),
        ("video", json!({ "width": 1, "height": 1, "duration": 1 }), "video.mp4"),
        ("audio", json!({ "duration": 1, "file_name": "Lied für dich.flac" }), "Lied_für_dich.flac"),
        ("voice", json!({ "duration": 1 }), "voice.ogg"),
    ] {
        rig.send(ME, ME, json!({ kind: rig.file(kind, fields) }));
        rig.expect("Attached file");
        let prompt = rig.prompts().pop().unwrap();
        let path = prompt.trim_start_matches("[Attached file: ").trim_end_matches(']');
        assert!(
            path.ends_with(name) && std::path::Path::new(path).parent().unwrap().ends_with("attachments/7"),
            "{path}"
        );
        assert_eq!(std::fs::read_to_string(path).unwrap(), kind);
    }
    rig.send(ME, ME, json!({ "document": rig.file(vec![0; 21 << 20], json!({ "file_name": "big.iso" })) }));
    rig.expect("big.iso is over the 20 MB");
    assert_eq!(rig.prompts().len(), 4);
}

#[test]
fn send_file_delivers_the_file_as_it_was() {
    let rig = Rig::started();
    rig.fail("sendDocument", [Fault::Flood(1)]);
    rig.home.write("report.csv", "a,b\r\n");
    std::fs::File::create(rig.home.file("huge")).unwrap().set_len(51 << 20).unwrap();
    let calls = Reply::call("send_file", json!({ "path": "report.csv", "caption": "The report" }))
        .and_call("write", json!({ "path": "report.csv", "content": "changed" }))
        .and_call("send_file", json!({ "path": "huge" }))
        .and_call("send_file", json!({ "path": "missing" }));
    rig.home.server.then(calls);
    rig.ask("go", "re: go");
    assert_eq!(rig.expect("The report").file, Some(("report.csv".into(), b"a,b\r\n".into())));
    let results = rig.home.server.last_request().tool_results();
    assert!(results[2].contains("50 MB") && results[3].contains("Cannot send"), "{results:?}");
    assert_eq!(std::fs::read_dir(rig.home.file("~/.pim/telegram/outgoing")).unwrap().count(), 0);
}

#[test]
fn a_server_in_local_mode_hands_over_large_files_by_their_paths() {
    let rig = Rig::started();
    let folder = rig.home.file(&format!("~/server/{TOKEN}"));
    rig.state().local_folder = Some(folder.clone());
    rig.send(ME, ME, json!({ "document": rig.file("elsewhere", json!({})) }));
    assert!(!rig.expect("able to read the Bot API server's folder").text.contains("SECRET"));
    std::fs::create_dir_all(folder).unwrap();
    rig.send(ME, ME, json!({ "document": rig.file(vec![7; 21 << 20], json!({ "file_name": "big.iso" })) }));
    rig.expect("Attached file");
    let [prompt] = &rig.prompts()[..] else { panic!("{:?}", rig.prompts()) };
    let path = prompt.trim_start_matches("[Attached file: ").trim_end_matches(']');
    assert!(!path.contains("SECRET") && std::fs::read(path).unwrap() == vec![7; 21 << 20]);
}

#[test]
fn a_file_that_a_proxy_turns_away_does_not_block_the_chat() {
    let rig = Rig::started();
    rig.fail("sendDocument", std::iter::repeat_with(|| Fault::Page));
    rig.home.write("report.csv", "a,b");
    rig.home.server.then(Reply::call("send_file", json!({ "path": "report.csv" })));
    rig.ask("go", "re: go");
    assert!(!rig.expect("report.csv was not sent").text.contains("SECRET"));
}

#[test]
fn an_album_is_waited_for_and_its_parts_may_come_in_separate_polls() {
    let (rig, gate) = (Rig::started(), Gate::default());
    let send_part = |album: &str| {
        rig.send(ME, ME, json!({ "document": rig.file("a", json!({})), "media_group_id": album }));
        rig.taken();
    };
    rig.ask("hello", "re: hello");
    rig.home.server.then(Reply::text("Busy.").held_by(&gate));
    let sent = std::time::Instant::now();
    send_part("a");
    assert!((rig.home.server.request(1).arrived - sent).as_secs() >= 1);

    // The chat is busy, so these two need not come within the wait.
    send_part("b");
    send_part("b");
    gate.open();
    assert_eq!(rig.home.server.request(2).last_prompt().matches("Attached file").count(), 2);
}

#[test]
fn an_answer_or_a_download_past_its_limit_is_given_up_and_the_bot_goes_on() {
    let rig = Rig::new();
    rig.fail("getUpdates", [Fault::Bulk((64 << 20) + 1)]);
    let rig = rig.start();
    rig.ask("one", "re: one");
    assert!(rig.log().contains("answer is over 64 MiB"), "{}", rig.log());

    rig.fail("download", [Fault::Bulk((20 << 20) + 1), Fault::Bulk(20 << 20)]);
    for (name, answer) in [("over.bin", "over.bin is over the 20 MB"), ("exact.bin", "Attached file")] {
        rig.send(ME, ME, json!({ "document": rig.file("small", json!({ "file_name": name })) }));
        rig.expect(answer);
    }
    let saved = std::fs::read_dir(rig.home.file("~/.pim/telegram/attachments/7")).unwrap();
    assert_eq!(Vec::from_iter(saved.map(|file| file.unwrap().metadata().unwrap().len())), [20 << 20]);
}
