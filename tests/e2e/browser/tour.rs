//! Every view once, on both devices. With `PIM_SCREENSHOTS` set to a folder, each is saved there, light and dark.

use super::rig::{Device, Page, Served, picture};
use crate::support::*;

const CART: &str = "def subtotal(items):\n    return sum(item.price for item in items)\n\n\n\
                    def total(items, percent):\n    price = subtotal(items)\n    return price * (1 - percent)\n";
const ANSWER: &str = "The discount was used as a **fraction**, but callers pass a percentage. `total()` now divides by 100:\n\n\
                      ```python\nassert total([Item(200)], percent=10) == 180  # was -1800\n```\n\n\
                      | Suite | Before | After |\n|---|--:|--:|\n| Cart | 11/12 | 12/12 |\n| Checkout | 8/8 | 8/8 |";
const DIAGRAM: &str = "## How a price is made\n\n```mermaid\nflowchart LR\nItems --> Subtotal --> Discount --> Total\n```\n\n\
                       1. Prices are summed in [cart.py](cart.py).\n2. The discount comes off:\n\n\
                       ```diff\n@@ -7 +7 @@\n-price * (1 - percent)\n+price * (1 - percent / 100)\n```";

struct Tour {
    page: Page,
}

impl Tour {
    /// Checks that every control has a name for a screen reader.
    #[track_caller]
    fn stop(&mut self, name: &str, selector: &str) {
        let page = &mut self.page;
        page.see(selector);
        let outline = page.call("body", "ariaSnapshot", json!([]));
        let nameless =
            regex::Regex::new(r"(?m)- (button|textbox|combobox|searchbox|switch|radio|dialog)( \[.*\])?(:.*)?$")
                .unwrap();
        assert!(!nameless.is_match(outline.as_str().unwrap()), "{name}: {}", outline.as_str().unwrap());
        let Ok(folder) = std::env::var("PIM_SCREENSHOTS") else { return };
        for scheme in ["dark", "light"] {
            page.call("page", "emulateMedia", json!([{ "colorScheme": scheme }]));
            let path = format!("{folder}/{:?}-{name}-{scheme}.png", page.device).to_lowercase();
            page.call("page", "screenshot", json!([{ "path": path, "animations": "disabled" }]));
        }
    }

    #[track_caller]
    fn dialog(&mut self, opener: &str, name: &str, content: &str) {
        self.page.click(opener);
        self.stop(name, &format!("dialog {content}"));
    }

    fn close(&mut self) {
        self.page.press("Escape");
        self.page.see_no("dialog");
    }

    fn open_drawer(&mut self) {
        if self.page.device == Device::Phone {
            self.page.click("#menu");
        }
    }
}

fn shop() -> Home {
    let home = Home::new();
    home.use_model("openai-completions", json!({ "reasoning": true }));
    home.write("cart.py", CART);
    home.write(
        "check",
        "grep -q '/ 100' cart.py && echo '20 passed' || { echo 'AssertionError: -1800 != 180'; exit 1; }",
    );
    home.commit_all();
    for prompt in ["Speed up the product search", "Why does checkout round twice?"] {
        home.server.then(Reply::text("Done."));
        home.run(&["-p", prompt]).success();
    }
    home
}

fn tour(device: Device) {
    let (home, gate) = (shop(), Gate::default());
    let served = Served::start(&home, &[]);
    let mut tour = Tour { page: Page::open(&home, device, &format!("http://127.0.0.1:{}", served.port)) };
    tour.stop("sign-in", ".sign-in");
    tour.page.fill("input", &served.token);
    tour.page.click("button");
    tour.stop("empty", "#welcome");

    let steps = json!([{ "op": "init", "items": ["Find the cause", "Fix total()", "Run the tests", "Report back"] }]);
    let progress = json!([
        { "op": "note", "task": "Find the cause", "text": "The percentage is used as a fraction." },
        { "op": "done", "task": "Find the cause" },
        { "op": "done", "task": "Fix total()" },
        { "op": "done", "task": "Run the tests" },
    ]);
    let edit = json!({ "path": "cart.py", "edits": [{ "oldText": "- percent", "newText": "- percent / 100" }] });
    home.server.script([
        Reply::call("update_plan", json!({ "ops": steps }))
            .thinking("I should see the failure before I change anything.")
            .and_call("read", json!({ "path": "cart.py" }))
            .and_bash("sh check"),
        Reply::call("edit", edit)
            .and_bash("sh check")
            .and_call("update_plan", json!({ "ops": progress }))
            .usage(46_000, 90),
        Reply::text(ANSWER).chunked(12).usage(47_000, 120).held_by(&gate),
    ]);
    tour.page.send("The discount test fails. Fix it.");
    tour.page.see("body:has(#sessions .running)");
    tour.stop("running", "td:has-text('8/8')");
    gate.open();
    tour.dialog(".run-end button", "changes", ".added mark");
    tour.close();
    if device == Device::Phone {
        tour.dialog("#plan-line", "plan", "li:has-text('as a fraction')");
        tour.close();
    }

    tour.page.fill("#draft", "/");
    tour.stop("commands", "#offers li:has-text('/compact')");
    tour.page.fill("#draft", "Explain @car");
    tour.page.click("#offers li:has-text('cart.py')");
    tour.page.call(
        "#files",
        "setInputFiles",
        json!([[picture(&home, "~/sketch.png"), home.write("~/prices.csv", "a,1")]]),
    );
    tour.stop("attached", "#attached li:not([aria-busy]):has-text('prices.csv')");
    home.server.script([
        Reply::call("subagent", json!({ "prompt": "List the callers of total()" })),
        Reply::call("grep", json!({ "pattern": "total" })),
        Reply::text("Only checkout calls it."),
        Reply::call("send_file", json!({ "path": "~/prices.csv" })),
        Reply::text(DIAGRAM).usage(52_000, 100),
    ]);
    tour.page.click("#send");
    tour.stop("diagram", "figure img");
    assert!(home.server.last_request().last_prompt().starts_with("Explain @cart.py\n\nAttached: /"));
    for (link, name, content) in [
        ("[data-block] > .sent a", "prices.csv", "a,1"),
        (".prompt .sent a", "prices.csv", "a,1"),
        (".prose [data-file]", "cart.py", "/ 100"),
    ] {
        let saved = tour.page.call("own", "download", json!([link]));
        assert!(saved[0] == name && std::fs::read_to_string(saved[1].as_str().unwrap()).unwrap().contains(content));
    }
    tour.dialog("[data-subagent]", "subagent", ".reply:has-text('Only checkout')");
    tour.close();

    home.server.script([Reply::bash("git push --force origin main"), Reply::text("I will not push.")]);
    tour.page.send("Publish it");
    tour.stop("question", "#question:has-text('git push') button:enabled");
    tour.page.fill("#question input", "Not before review");
    tour.page.click("#question button:text-is('No')");
    tour.page.see(".reply:has-text('I will not push.')");
    assert!(home.server.last_request().tool_results().pop().unwrap().contains("Not before review"));
    tour.page.send("/session");
    tour.stop("notice", "div.notice");
    tour.page.send("/help");
    tour.stop("help", "dialog dt:has-text('/compact')");
    tour.close();

    choose_settings(&mut tour, &home);
}

fn choose_settings(tour: &mut Tour, home: &Home) {
    let saved = || std::fs::read_to_string(home.file("~/.pim/settings.json")).unwrap_or_default();
    tour.dialog("#model", "model", "[aria-current]:has-text('mock-model')");
    tour.page.press("Enter");
    tour.dialog("#effort", "effort", "li:has-text('high')");
    tour.page.press("ArrowDown");
    tour.page.press("Enter");
    tour.page.see("#effort:has-text('high')");
    tour.dialog("#context", "context", ".bar");
    tour.page.click("label:has-text('50%') input");
    tour.page.see("li:has-text('Reserve'):has-text('100,000')");
    tour.close();

    tour.open_drawer();
    tour.stop("sessions", "#sessions a:has-text('round twice')");
    tour.page.fill("#search", "product");
    tour.page.see_no("#sessions a:has-text('round twice')");
    tour.dialog("#new", "folder", "li:has-text('~/project')");
    tour.close();
    tour.dialog("#settings", "settings", "[role=switch]");
    tour.page.click("label:has-text('file-picker') input");
    wait_until("the toggle is saved", || saved().contains("file-picker"));
    // Cargo did not install the binary under test.
    tour.page.click("text=Update & Restart");
    tour.page.see("dialog [role=status]:has-text('cargo')");
    tour.page.click("label:has-text('日本語') input");
    tour.stop("japanese", "html[lang=ja] .run-end:has-text('完了')");
}

#[test]
#[ignore = "needs Chromium"]
fn on_a_desktop() {
    tour(Device::Desktop);
}

#[test]
#[ignore = "needs Chromium"]
fn on_a_phone() {
    tour(Device::Phone);
}
