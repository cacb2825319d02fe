//! A running `pim serve`, a Chromium page, and a network between them that can fail.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use crate::support::*;

pub struct Served {
    /// What it said when it started.
    pub announcement: String,
    pub port: u16,
    pub token: String,
    pub child: Child,
}

pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Served {
    pub fn start(home: &Home, flags: &[&str]) -> Self {
        Self::of(home, home.pim(&[&["serve", "--port", "0"], flags].concat()))
    }

    pub fn of(home: &Home, mut command: Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut announcement = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut announcement).unwrap();
        let token = home.read("~/.pim/web/token").trim().to_owned();
        let port = regex::Regex::new(r":(\d+)").unwrap().captures(&announcement).map(|port| port[1].parse().unwrap());
        Self { port: port.unwrap_or_else(|| panic!("no port in {announcement:?}")), announcement, token, child }
    }

    pub fn link(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.port, self.token)
    }

    pub fn bearer(&self) -> String {
        format!("Authorization: Bearer {}", self.token)
    }

    /// `request` is a method and a path. The body of an answer that switches protocols is not read.
    pub fn http(&self, request: &str, headers: &[&str], body: &[u8]) -> Answer {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let usual = [format!("Host: 127.0.0.1:{}", self.port), "Connection: close".into()];
        let is_given = |usual: &str| headers.iter().any(|given| given.split(':').next() == usual.split(':').next());
        let lines = usual.iter().map(String::as_str).filter(|line| !is_given(line)).chain(headers.iter().copied());
        let lines: String = lines.map(|line| format!("{line}\r\n")).collect();
        write!(stream, "{request} HTTP/1.1\r\n{lines}Content-Length: {}\r\n\r\n", body.len()).unwrap();
        stream.write_all(body).unwrap();
        let mut reader = BufReader::new(stream);
        let head: Vec<_> = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let (status, mut body) = (head[0].split(' ').nth(1).unwrap().parse().unwrap(), Vec::new());
        if !head.iter().any(|line| line.contains("upgrade")) && !is_given("Connection") {
            _ = reader.read_to_end(&mut body);
        }
        Answer { status, head: head.join("\n"), body: String::from_utf8_lossy(&body).into_owned() }
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Passes connections on to a port, except while it is cut.
pub struct Relay {
    pub port: u16,
    target: Arc<Mutex<(Option<u16>, Vec<TcpStream>)>>,
}

impl Relay {
    /// It starts cut.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self { port: listener.local_addr().unwrap().port(), target: Arc::default() };
        let target = relay.target.clone();
        let pass = move |near: TcpStream| {
            let (port, open) = &mut *target.lock().unwrap();
            let far = TcpStream::connect(("127.0.0.1", (*port)?)).ok()?;
            for (mut from, mut to) in [(&near, &far), (&far, &near)].map(|(a, b)| (clone(a), clone(b))) {
                std::thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
            }
            open.push(near);
            Some(())
        };
        std::thread::spawn(move || listener.incoming().flatten().for_each(|near| _ = pass(near)));
        relay
    }

    pub fn lead_to(&self, served: &Served) {
        self.target.lock().unwrap().0 = Some(served.port);
    }

    pub fn cut(&self) {
        let (_, open) = std::mem::take(&mut *self.target.lock().unwrap());
        open.iter().for_each(|stream| _ = stream.shutdown(Shutdown::Both));
    }
}

fn clone(stream: &TcpStream) -> TcpStream {
    stream.try_clone().unwrap()
}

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

/// A reply in Chat Completions' format, whose `rest` waits for `gate`.
pub fn in_two_parts(first: &str, gate: &Gate, rest: &str) -> Raw {
    let event = |choice: Value| format!("data: {}\n\n", json!({ "choices": [choice] })).into_bytes();
    let words = |text: &str| -> Vec<_> {
        text.split_inclusive(' ').map(|word| event(json!({ "index": 0, "delta": { "content": word } }))).collect()
    };
    let end = vec![event(json!({ "index": 0, "delta": {}, "finish_reason": "stop" })), b"data: [DONE]\n\n".to_vec()];
    let gate = Some((words(first).len(), gate.clone()));
    Raw { chunks: [words(first), words(rest), end].concat(), gate, ..Raw::events("") }
}

pub fn picture(home: &Home, name: &str) -> std::path::PathBuf {
    let shade = |x: u32, y: u32| image::Rgb([40 + (x / 2) as u8, 120 + (y / 2) as u8, 170]);
    image::RgbImage::from_fn(240, 120, shade).save(home.file(name)).unwrap();
    home.file(name)
}
