//! A run, followed and steered from the page.

use super::rig::{Device, Page, Relay, Served, in_two_parts, picture};
use crate::support::*;

const FIRST: &str = "# Findings\n\nThe 割引 is 😀 wrong.\n\n```python\nprice = 1\nrate = 2";
const REST: &str = "0\n```\n\n- one\n- two\n\nThat is all.";

fn signs_in_sends_and_catches_up(device: Device) {
    let (home, gate, relay) = (Home::new(), Gate::default(), Relay::start());
    let plan = json!({ "ops": [{ "op": "init", "items": ["Find the cause", "Fix it"] }] });
    home.server.then(Reply::call("update_plan", plan)).then(in_two_parts(FIRST, &gate, REST));
    let served = Served::start(&home, &[]);
    relay.lead_to(&served);
    let mut page = Page::open(&home, device, &relay.link(&served));
    page.see("#welcome");
    assert_eq!(page.evaluate("location.search"), "");

    page.call("#files", "setInputFiles", json!([picture(&home, "shot.png")]));
    page.send("What is wrong here?");
    page.see("img[data-picture][src^='data:image/png']");
    assert!(home.server.request(0).text.contains("data:image/png;base64,"));
    page.see(".reply pre:has-text('rate = 2') .syntax-number");
    page.see("#activity:has-text('Writing')");
    page.see(if device == Device::Phone {
        "#plan-line:has-text('Find the cause')"
    } else {
        "#plan li:has-text('Fix it')"
    });

    // The connection breaks twice: the reply is first still open when it returns, and then over.
    page.evaluate("window.isSamePage = true");
    let so_far = page.texts(".blocks > *");
    relay.cut();
    page.see("#offline");
    page.send("And then?");
    page.see("#toast:has-text('cannot be reached')");
    page.see_draft("And then?");
    relay.lead_to(&served);
    page.see_no("#offline");
    assert_eq!(page.texts(".blocks > *"), so_far);

    relay.cut();
    page.see("#offline");
    gate.open();
    wait_until("the reply is stored", || json!(home.session()).to_string().contains("That is all."));
    relay.lead_to(&served);
    page.see(".run-end");
    assert_eq!(page.evaluate("window.isSamePage"), true);
    assert_eq!(page.call(".reply > .copy", "getAttribute", json!(["data-markdown"])), format!("{FIRST}{REST}"));
    let caught_up = page.texts(".blocks > *");
    page.call("page", "reload", json!([]));
    page.see(".run-end");
    assert_eq!(page.texts(".blocks > *"), caught_up);
    assert_eq!(page.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);
}

#[test]
#[ignore = "needs Chromium"]
fn a_phone_signs_in_sends_and_catches_up() {
    signs_in_sends_and_catches_up(Device::Phone);
}

#[test]
#[ignore = "needs Chromium"]
fn a_desktop_signs_in_sends_and_catches_up() {
    signs_in_sends_and_catches_up(Device::Desktop);
}

/// Starts a turn in a terminal, and steers it from the page at `link`.
fn steers_a_terminal(home: &Home, device: Device, link: impl FnOnce(&mut Pty) -> String) {
    let gate = Gate::default();
    home.server.then(in_two_parts("Using tabs ", &gate, "for now.")).then(Reply::text("Spaces it is."));
    let mut terminal = home.terminal(&[]);
    terminal.wait_for("Ask anything");
    terminal.submit("Format the code");
    terminal.wait_for("Using tabs");

    let mut page = Page::open(home, device, &link(&mut terminal));
    // The terminal's own link leads straight to its session.
    if device == Device::Phone {
        page.see("#welcome");
        page.click("#menu");
        page.click("#sessions a:has(.running):has-text('Format the code')");
    }
    page.see(".reply:has-text('Using tabs')");
    page.send("Use spaces");
    page.see("#queue:has-text('Use spaces')");
    terminal.wait_for("Use spaces");
    gate.open();
    page.see(".reply:has-text('Spaces it is.')");
    terminal.wait_for("Spaces it is.");
    assert_eq!(home.server.last_request().texts_of("user"), ["Format the code", "Use spaces"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_phone_steers_a_terminals_turn_through_pim_serve() {
    let home = Home::new();
    let served = Served::start(&home, &[]);
    steers_a_terminal(&home, Device::Phone, |_| served.link());
}

#[test]
#[ignore = "needs Chromium"]
fn a_desktop_steers_a_terminals_turn_through_its_own_link() {
    steers_a_terminal(&Home::new(), Device::Desktop, |terminal| {
        terminal.submit("/web 127.0.0.1:0");
        terminal.wait_for("Whoever has this link");
        let link = terminal.text().split_whitespace().find(|word| word.contains("?token=")).unwrap().to_owned();
        terminal.send(ESCAPE);
        terminal.wait_for_no("?token=");
        link
    });
}

#[test]
#[ignore = "needs Chromium"]
fn sessions_run_side_by_side_and_news_is_marked() {
    let (home, gate) = (Home::new(), Gate::default());
    home.write("~/other/notes.txt", "");
    home.server.then(Reply::text("Slow answer.").held_by(&gate)).then(Reply::text("Quick answer."));
    let served = Served::start(&home, &[]);
    let mut page = Page::open(&home, Device::Desktop, &served.link());
    page.send("Slow task");
    page.see("#sessions a:has-text('Slow task') .running");
    page.send("Never mind");
    page.click("#queue button");
    page.see_no("#queue");
    page.see_draft("Never mind");

    page.click("#new");
    page.fill("dialog input", "~/oth");
    page.click("dialog li:has-text('~/other/')");
    page.click("dialog li:has-text('Start here')");
    page.see("#place:has-text('~/other')");
    page.send("Quick task");
    page.see(".reply:has-text('Quick answer.')");
    gate.open();
    page.click("#sessions a:has(.dot.unread):has-text('Slow task')");
    page.see(".reply:has-text('Slow answer.')");
    page.see_no("#sessions a:has-text('Slow task') .dot");
    page.see_draft("Never mind");

    home.server.then(Reply::bash("echo started; sleep 600"));
    page.send("Wait");
    page.see(".call.running > pre:has-text('started')");
    page.press("Escape");
    page.see(".run-end:has-text('Stopped')");
}

#[test]
#[ignore = "needs Chromium"]
fn a_goal_waits_for_the_draft_and_the_page_follows_it_to_its_next_session() {
    let (home, gate) = (Home::new(), Gate::default());
    home.server.then(Reply::text("Full.").usage(175_000, 10).held_by(&gate));
    home.server.script([Reply::call("autogoal", json!({ "op": "drop" })), Reply::text("Ended afresh.")]);
    let served = Served::start(&home, &[]);
    let mut page = Page::open(&home, Device::Phone, &served.link());
    page.see("#welcome");
    page.send("/autogoal Think");
    page.see("#statuses:has-text('goal 0/12')");
    page.call("#draft", "fill", json!(["Wait"]));
    // Its answer comes after the server has heard of the draft.
    page.evaluate("import('./session.js').then((it) => it.askSession('context')).then(() => true)");
    gate.open();
    page.see("#statuses:has-text('goal waits for you')");
    page.call("#draft", "fill", json!([""]));
    page.see(".reply:has-text('Ended afresh.')");
}

#[test]
#[ignore = "needs Chromium"]
fn a_paste_too_long_for_a_message_goes_as_a_file() {
    let home = Home::new();
    home.server.always(Reply::text("Read."));
    let served = Served::start(&home, &[]);
    let mut page = Page::open(&home, Device::Desktop, &served.link());
    page.see("#welcome");
    let mut is_taken_over = |lines: usize| {
        page.evaluate(&format!(
            r#"{{
                const clipboardData = new DataTransfer();
                clipboardData.setData("text", "a log é\n".repeat({lines}));
                !document.getElementById("draft").dispatchEvent(new ClipboardEvent("paste", {{ clipboardData, cancelable: true }}));
            }}"#
        ))
    };
    assert_eq!([is_taken_over(100), is_taken_over(600_000)], [false, true]);
    page.see("#attached li:not([aria-busy]):has-text('pasted.txt')");
    page.send("What failed?");
    page.see(".reply:has-text('Read.')");
    let prompt = home.server.last_request().last_prompt();
    let stored = std::fs::read_to_string(prompt.strip_prefix("What failed?\n\nAttached: ").unwrap()).unwrap();
    assert!(stored == "a log é\n".repeat(600_000));
}

#[test]
#[ignore = "needs Chromium"]
fn what_was_queued_when_the_terminal_quits_returns_to_the_draft() {
    let (home, gate) = (Home::new(), Gate::default());
    home.server.then(in_two_parts("Using tabs", &gate, "."));
    let served = Served::start(&home, &[]);
    let mut terminal = home.terminal(&["Format the code"]);
    terminal.wait_for("Using tabs");
    let mut page = Page::open(&home, Device::Desktop, &served.link());
    page.click("#sessions a:has-text('Format the code')");
    page.see(".reply:has-text('Using tabs')");
    page.send("Use spaces");
    page.see("#queue:has-text('Use spaces')");
    terminal.quit();
    page.see_no("#queue");
    page.see_draft("Use spaces");
}
