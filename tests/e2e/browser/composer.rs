//! The draft, and what stands around it.

use super::rig::{Device, Page, Served};
use crate::support::*;

#[test]
#[ignore = "needs Chromium"]
fn undo_gives_the_prompt_back_and_it_makes_way_for_a_command() {
    let home = Home::new();
    home.server.script([Reply::call("write", json!({ "path": "a.txt", "content": "a" })), Reply::text("Written.")]);
    let served = Served::start(&home, &[]);
    let mut page = Page::open(&home, Device::Desktop, &served.link());
    page.send("Write it");
    page.see(".run-end");
    page.send("/undo");
    page.click("#question button:text-is('Files and conversation')");
    page.see_draft("Write it");
    page.call("#draft", "pressSequentially", json!(["/modle"]));
    page.click("#send");
    page.see("#toast:has-text('Did you mean /model?')");
    page.see_draft("/modle");
}

#[test]
#[ignore = "needs Chromium"]
fn a_narrow_phone_shows_that_the_gate_is_off_and_has_room_for_send() {
    let (home, gate) = (Home::new(), Gate::default());
    home.use_model("openai-completions", json!({ "reasoning": true }));
    home.server.then(Reply::text("Working.").held_by(&gate));
    let served = Served::start(&home, &["--safety", "off"]);
    let mut page = Page::open(&home, Device::Phone, &served.link());
    page.call("page", "setViewportSize", json!([{ "width": 320, "height": 568 }]));
    page.send("Work");
    page.see("#statuses .safety-off:text-is('safety off')");
    page.see("#stop");
    page.fill("#draft", "And then");
    page.see_no("#percent");
    assert_eq!(page.evaluate("send.getBoundingClientRect().right < composer.getBoundingClientRect().right"), true);
}
