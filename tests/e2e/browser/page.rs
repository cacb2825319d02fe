//! The page against hostile text, on plain HTTP, in a long session, with dialogs, and through an update.

use super::rig::{Device, OLDEST, Page, Relay, Served, home_for_long_work, in_two_parts, write_session};
use crate::support::*;

#[test]
#[ignore = "needs Chromium"]
fn nothing_that_a_model_or_a_file_says_runs_or_loads() {
    let (home, stranger) = (Home::new(), Server::start());
    let (origin, name) = (&stranger.origin, "<img src=x onerror=window.ran=1>.txt");
    let hostile = format!(
        "<script>window.ran = 1</script>\n\n<img src={origin}/a onerror=window.ran=1> ![b]({origin}/b) \
         [c](javascript:window.ran=1) \x1b]52;c;aGk=\x07\n\n\
         ```mermaid\nflowchart LR\nA[\"<img src='{origin}/c'>\"] --> B\nclick B \"javascript:window.ran=1\"\n```"
    );
    let calls =
        Reply::call("write", json!({ "path": name, "content": hostile })).and_call("read", json!({ "path": name }));
    home.server.then(calls.thinking(&hostile)).then(Reply::text(&hostile).chunked(9));
    let served = Served::start(&home, &[]);
    let mut page = Page::open(&home, Device::Desktop, &served.link());
    page.send(&hostile);
    page.see(".run-end");
    page.see("figure img");
    page.click(".call summary:has-text('Read')");
    page.see(".call:has-text('Read') .body:has-text('<script>')");
    page.fill("#draft", "@img");
    page.see("#offers li:has-text('onerror')");
    page.see("#sessions a:has-text('<script>')");

    assert!(page.texts(".reply")[0].contains("<script>window.ran = 1</script>"));
    let live = "document.querySelectorAll('body script, [onerror], [href^=javascript], img[src^=http]').length";
    assert_eq!(page.evaluate(&format!("[window.ran ?? 0, {live}]")), json!([0, 0]));
    assert!(stranger.requests().is_empty());
}

#[test]
#[ignore = "needs Chromium"]
fn plain_http_under_a_name_sends_and_copies_and_an_input_methods_enter_does_not_send() {
    let (home, relay) = (Home::new(), Relay::start());
    home.server.then(Reply::text("Run:\n\n```sh\nls -l\n```"));
    let origin = format!("http://desk.test:{}", relay.port);
    // The name is listed second, since the first is the one announced.
    let port = free_port();
    let origins = format!("http://127.0.0.1:{port},{origin}");
    let served = Served::start(&home, &["--port", &port.to_string(), "--origin", &origins]);
    relay.lead_to(&served);

    let mut page = Page::open(&home, Device::Desktop, &origin);
    page.fill("input", "wrong");
    page.press("Enter");
    page.see("[role=alert]:has-text('not the current one')");
    page.fill("input", &served.link());
    page.press("Enter");
    page.see("#draft[placeholder]:focus");
    assert_eq!(page.evaluate("isSecureContext"), false);

    let composing = json!({ "text": "にほん", "selectionStart": 3, "selectionEnd": 3 });
    page.call("devtools", "send", json!(["Input.imeSetComposition", composing]));
    page.call(
        "devtools",
        "send",
        json!(["Input.dispatchKeyEvent", { "type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13 }]),
    );
    page.call("devtools", "send", json!(["Input.insertText", { "text": "日本" }]));
    // Safari ends the composition first.
    page.call("#draft", "dispatchEvent", json!(["keydown", { "key": "Enter", "keyCode": 229 }]));
    page.call("keyboard", "insertText", json!(["語"]));
    page.press("Enter");
    page.see(".run-end");
    assert_eq!(home.server.request(0).texts_of("user"), ["日本語"]);

    page.click(".listing .copy");
    page.click("#draft");
    page.press("Control+v");
    page.see_draft("ls -l");

    home.run(&["serve", "--rotate-token"]).success();
    page.see(".sign-in");
}

#[test]
#[ignore = "needs Chromium"]
fn earlier_messages_arrive_without_moving_the_reader_and_the_page_can_be_installed() {
    let home = Home::new();
    write_session(&home, 300);
    let served = Served::start(&home, &["--continue"]);
    let mut page = Page::open(&home, Device::Phone, &served.link());
    page.see("text=message 299");
    let top = "[...document.querySelectorAll('.prompt p')].find(p => p.textContent == 'message 260').getBoundingClientRect().top";
    let before = page.evaluate(&format!("transcript.scrollTop = 0, Math.round({top})")).as_i64().unwrap();
    page.see("text=message 220");
    assert!(page.evaluate(&format!("Math.round({top})")).as_i64().unwrap().abs_diff(before) <= 1);
    page.click("[aria-label='Go to the latest']");
    page.see_no("[aria-label='Go to the latest']");

    let verdict = page.call("devtools", "send", json!(["Page.getInstallabilityErrors"]));
    assert_eq!(verdict["installabilityErrors"], json!([]));
}

#[test]
#[ignore = "needs Chromium"]
fn summarised_messages_leave_the_page_only_while_it_follows_the_end() {
    let home = home_for_long_work();
    let served = Served::start(&home, &[]);
    let mut page = Page::open(&home, Device::Desktop, &served.link());
    let oldest = format!(".prompt:has-text('{OLDEST}')");
    // Unlike the composer, this does not go to the end.
    let tell = |page: &mut Page, command: &str| {
        page.evaluate(&format!("import('/session.js').then(it => it.tell({command}))"))
    };
    page.send(OLDEST);
    page.see(".run-end");
    tell(&mut page, "'compact'");
    page.send("Work");
    page.see(":nth-match(.run-end, 2)");

    page.evaluate("transcript.scrollTop = 0");
    page.see("[aria-label='Go to the latest']");
    tell(&mut page, "'compact'");
    tell(&mut page, "'prompt', { input: { text: 'Go on', images: [] } }");
    page.see(":nth-match(.run-end, 3)");
    assert_eq!(page.texts(&oldest).len(), 1);

    page.click("[aria-label='Go to the latest']");
    tell(&mut page, "'compact'");
    page.see_no(&oldest);
    page.evaluate("transcript.scrollTop = 0");
    page.see(&oldest);
}

#[test]
#[ignore = "needs Chromium and Pi"]
fn an_extensions_dialogs_are_answered() {
    let mut home = Home::new();
    home.offer_host();
    let extension = "pi.registerCommand('order', { handler: async (_, { ui }) => ui.notify([
        await ui.select('Which tea?', ['Green', '<Black>']), await ui.confirm('Milk?', 'It is oat.'),
        await ui.input('Name?'), await ui.editor('Note?', 'No sugar'), await ui.input('Tip?') ?? 'none',
    ].join(' / ')) });";
    home.extension("order.js", extension);
    let served = Served::start(&home, &[]);
    let mut page = Page::open(&home, Device::Phone, &served.link());
    page.send("/order");
    page.click("#question button:text-is('<Black>')");
    page.click("#question:has-text('It is oat.') button:text-is('Yes')");
    page.fill("#question input[aria-label='Name?']", "Ada");
    page.press("Enter");
    page.click("#question:has(textarea) button:text-is('OK')");
    page.click("#question:has-text('Tip?') button:text-is('Cancel')");
    page.see(".notice:has-text('<Black> / true / Ada / No sugar / none')");
}

#[test]
#[ignore = "needs Chromium"]
fn escape_closes_a_dialog_before_it_declines_a_question_and_declines_before_it_stops() {
    let (home, gate) = (Home::new(), Gate::default());
    home.server.script([Reply::call("write", json!({ "path": "a.txt", "content": "a" })), Reply::text("Written.")]);
    let served = Served::start(&home, &[]);
    let mut page = Page::open(&home, Device::Desktop, &served.link());
    page.send("Write it");
    page.see(".run-end");
    let ending = page.call(".run-end", "textContent", json!([]));
    let apart = regex::Regex::new(r"^Done · [\dms ]+s 1 file \+1 −0$").unwrap();
    assert!(apart.is_match(ending.as_str().unwrap()), "{ending}");

    let ways: [fn(&mut Page); 3] = [
        |page| page.press("Escape"),
        |page| _ = page.call("#question button:text-is('Cancel'):enabled", "press", json!(["Escape"])),
        |page| page.click("#stop"),
    ];
    for dismiss in ways {
        page.send("/undo");
        page.see("#question");
        dismiss(&mut page);
        page.see_no("#question");
    }
    assert_eq!(home.read("a.txt"), "a");

    home.server.script([Reply::bash("git push --force origin main"), Reply::text("I will not.").held_by(&gate)]);
    page.send("Publish it");
    page.see("#question:has-text('git push')");
    page.send("/help");
    page.see("dialog dt:text-is('Alt+Enter') + dd:has-text('when the run ends')");
    page.see("dialog:has(dt:text-is('/model')) dt:has-text('/undo')");
    page.press("Escape");
    page.see_no("dialog");
    // Its answer comes after that to anything the key has sent.
    page.evaluate("import('./session.js').then((it) => it.askSession('context')).then(() => true)");
    page.see("#question");
    page.press("Escape");
    page.see(".reply:has-text('I will not.')");
    page.press("Escape");
    page.see(".run-end:has-text('Stopped')");
}

#[test]
#[ignore = "needs Chromium"]
fn on_a_phone_no_is_as_near_as_yes_and_a_typed_sentence_approves_nothing() {
    let home = Home::new();
    let command = format!("touch ran; git push --force origin main{}", "\necho step".repeat(60));
    home.server.script([Reply::bash(&command), Reply::text("I will not.")]);
    let served = Served::start(&home, &[]);
    let mut page = Page::open(&home, Device::Phone, &served.link());
    page.send("Publish it");
    page.see("#question button:text-is('Yes'):enabled");
    page.call("page", "setViewportSize", json!([{ "width": 390, "height": 420 }]));
    page.see("#question small:text('Scroll for more')");
    let [no, yes, card] = ["#question button:text-is('No')", "#question button:text-is('Yes')", "#question"]
        .map(|part| page.call(part, "boundingBox", json!([])));
    let bottom = |area: &Value| area["y"].as_f64().unwrap() + area["height"].as_f64().unwrap();
    assert!(no["y"] == yes["y"] && bottom(&yes) < bottom(&card), "{no} {yes} {card}");
    assert!((no["width"].as_f64().unwrap() - yes["width"].as_f64().unwrap()).abs() < 1.0, "{no} {yes}");

    page.click("#question input");
    page.call("keyboard", "type", json!(["yes and no\n"]));
    page.see(".reply:has-text('I will not.')");
    assert!(!home.file("ran").exists() && home.server.last_request().tool_results()[0].contains("yes and no"));

    page.send("/new");
    page.see("#welcome");
    page.send("/help");
    page.see("dialog");
    page.call("page", "goBack", json!([]));
    page.see(".reply:has-text('I will not.')");
    page.see_no("dialog");
}

#[test]
#[ignore = "needs Chromium"]
fn watching_a_command_run_keeps_the_end_in_view_and_a_compacted_context_is_not_called_empty() {
    let home = Home::new();
    home.set("compaction", json!({ "keepRecentTokens": 1 }));
    let answer = format!("{}The last word.", "A paragraph.\n\n".repeat(60));
    home.server.script([Reply::bash("seq 60; until [ -e go ]; do sleep 0.1; done"), Reply::text(answer)]);
    let served = Served::start(&home, &[]);
    let mut page = Page::open(&home, Device::Desktop, &served.link());
    page.send("Count");
    page.click(".running summary");
    page.see(".running .body:has-text('60')");
    home.write("go", "");
    page.see(".run-end");
    let is_in_view = "document.querySelector('.run-end').getBoundingClientRect().bottom < innerHeight";
    wait_until("the end is in view", || page.evaluate(is_in_view) == true);

    home.server.script([Reply::text("A summary."), Reply::text("A summary.")]);
    page.send("/compact");
    page.see("#percent:text-is('?%')");
}

#[test]
#[ignore = "needs Chromium"]
fn only_a_new_version_restarts_after_the_turn_and_the_page_returns_to_it() {
    let (mut home, gate, relay) = (Home::new().with_env("PIM_SUPERVISED", "1"), Gate::default(), Relay::start());
    // As cargo would have installed it. The cargo here only notes that it was called.
    home.program("~/cargo/bin/cargo", r#"echo "$@" > ~/cargo/called"#);
    let installed = home.copy_pim("~/cargo/bin/pim");
    let install_from = |home: &Home, source: &str| {
        home.write("~/cargo/.crates.toml", format!("[v1]\n'pim-agent 0.1.0 ({source})' = ['pim']"));
    };
    install_from(&home, "git+file:///source#1a2b");
    home.put_on_path(installed.parent().unwrap());
    let start = || Served::of(&home, home.command(&installed, &["serve", "--port", "0"]));

    home.server.then(in_two_parts("Half ", &gate, "and whole."));
    let mut served = start();
    relay.lead_to(&served);
    let mut page = Page::open(&home, Device::Desktop, &relay.link(&served));
    page.send("Work");
    page.see(".reply:has-text('Half')");
    page.click("#settings");
    page.click("text=Update & Restart");
    page.see("dialog [role=status]:text-is('pim is up to date.')");
    install_from(&home, "path+file:///source");
    page.click("text=Update & Restart");
    page.see("dialog [role=status]:has-text('Installed pim'):has-text('once no turn is running')");
    assert!(home.read("~/cargo/called").starts_with("install pim-agent"));
    gate.open();
    assert_eq!(exit_code(&mut served.child), Some(0));

    let restarted = start();
    relay.lead_to(&restarted);
    page.see_no("dialog");
    page.see(".reply:has-text('Half and whole.')");
}
