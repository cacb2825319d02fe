//! A page in a real Chromium, driven through `driver.mjs`.

use std::sync::Mutex;

use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Device {
    Phone,
    Desktop,
}

/// Selectors are Playwright's. Whatever acts on an element waits for it first.
pub struct Page {
    driver: JsonLines,
    pub device: Device,
    _alone: std::sync::MutexGuard<'static, ()>,
}

impl Page {
    pub fn open(home: &Home, device: Device, address: &str) -> Self {
        // Several Chromiums at once would starve a small machine.
        static ALONE: Mutex<()> = Mutex::new(());
        let _alone = ALONE.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let options = match device {
            Device::Phone => {
                json!({ "viewport": { "width": 390, "height": 800 }, "deviceScaleFactor": 2, "isMobile": true, "hasTouch": true })
            }
            Device::Desktop => json!({ "viewport": { "width": 1360, "height": 860 } }),
        };
        let mut driver = home.command(node(), &[concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/browser/driver.mjs")]);
        driver.arg(part("browser/node_modules/playwright-core")).arg(home.file("~/profile")).arg(options.to_string());
        driver.envs(std::env::var("FONTCONFIG_FILE").map(|fonts| ("FONTCONFIG_FILE", fonts)));
        let mut page = Self { driver: JsonLines::spawn(driver), device, _alone };
        page.call("page", "goto", json!([address, { "waitUntil": "commit" }]));
        page
    }

    /// `target` is a selector, or `page`, `keyboard`, `devtools` or the driver's `own`.
    #[track_caller]
    pub fn call(&mut self, target: &str, method: &str, arguments: Value) -> Value {
        self.driver.data(json!({ "type": method, "target": target, "args": arguments }))
    }

    #[track_caller]
    pub fn see(&mut self, selector: &str) {
        self.call(&format!("{selector} >> visible=true >> nth=0"), "waitFor", json!([]));
    }

    #[track_caller]
    pub fn see_no(&mut self, selector: &str) {
        self.call(&format!("{selector} >> nth=0"), "waitFor", json!([{ "state": "hidden" }]));
    }

    #[track_caller]
    pub fn see_draft(&mut self, text: &str) {
        wait_until(&format!("the draft is {text:?}"), || self.call("#draft", "inputValue", json!([])) == text);
    }

    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        self.call(selector, if self.device == Device::Phone { "tap" } else { "click" }, json!([]));
    }

    #[track_caller]
    pub fn press(&mut self, key: &str) {
        self.call("keyboard", "press", json!([key]));
    }

    #[track_caller]
    pub fn fill(&mut self, selector: &str, text: &str) {
        self.call(selector, "fill", json!([text]));
    }

    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        serde_json::from_value(self.call(selector, "allInnerTexts", json!([]))).unwrap()
    }

    #[track_caller]
    pub fn evaluate(&mut self, expression: &str) -> Value {
        self.call("page", "evaluate", json!([expression]))
    }

    /// Waits for the session, types, and sends as one does on this device.
    #[track_caller]
    pub fn send(&mut self, text: &str) {
        self.see("#draft[placeholder]");
        self.fill("#draft", text);
        if self.device == Device::Phone { self.click("#send") } else { self.press("Enter") }
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        let faults = if std::thread::panicking() { json!([]) } else { self.call("own", "faults", json!([])) };
        self.driver.finish();
        assert_eq!(faults, json!([]), "the page's script failed, or broke its policy");
    }
}
