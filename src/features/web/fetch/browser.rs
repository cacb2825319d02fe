//! Lets an installed Chromium run a page's scripts, with a new profile and no way out but the relay.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::Url;
use tokio::sync::Semaphore;

use super::guard::Guard;
use super::relay::Relay;
use crate::config::Config;
use crate::features::web::patience;
use crate::os::Env;
use crate::os::process::{self, Ending, Program};
use crate::render::text::clip;

const NAMES: [&str; 6] =
    ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge", "brave-browser"];
const MAC_APPS: [&str; 4] = ["Google Chrome", "Chromium", "Microsoft Edge", "Brave Browser"];
/// For starting and leaving, beyond the time that the page gets.
const OVERHEAD: Duration = Duration::from_secs(10);
const MOST_BYTES: usize = super::direct::MOST_TEXT_MIB << 20;
const FLAGS: [&str; 15] = [
    "--headless",
    "--dump-dom",
    "--virtual-time-budget=8000",
    // Loopback would otherwise go round the relay, and so would UDP.
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    "--disable-gpu",
    "--no-first-run",
    "--use-mock-keychain",
    "--password-store=basic",
    "--blink-settings=imagesEnabled=false",
];

/// Each takes hundreds of megabytes.
static AT_ONCE: Semaphore = Semaphore::const_new(2);

pub fn find(config: &Config) -> Option<PathBuf> {
    match config.settings.web.browser.as_deref() {
        Some("none") => None,
        Some(name) => config.env.locate(name, &config.cwd),
        None => NAMES.iter().find_map(|name| config.env.which(name)).or_else(|| {
            let apps = MAC_APPS.map(|app| PathBuf::from(format!("/Applications/{app}.app/Contents/MacOS/{app}")));
            apps.into_iter().find(|path| path.is_file())
        }),
    }
}

pub struct Rendered {
    pub html: String,
    /// The first private address that the page asked for in vain.
    pub refusal: Option<String>,
}

pub async fn render(url: &Url, guard: &Guard<'_>, config: &Config) -> Result<Rendered> {
    let path =
        find(config).context("none was found; the user can install it, or name it in the setting web.browser")?;
    let _turn = AT_ONCE.acquire().await?;
    let (profile, relay) = (tempfile::Builder::new().prefix("pim-").tempdir()?, Relay::open(guard).await?);
    let own = [
        format!("--user-data-dir={}", profile.path().display()),
        format!("--proxy-server=socks5://{}", relay.address()?),
        format!("--timeout={}", patience(config).as_millis()),
    ];
    // Chromium has no sandbox for root, and will not start without being told so.
    let as_root = rustix::process::geteuid().is_root().then_some("--no-sandbox");
    let args: Vec<&str> =
        FLAGS.into_iter().chain(own.iter().map(String::as_str)).chain(as_root).chain([url.as_str()]).collect();
    let mut env: Env = ["PATH", "LANG"].into_iter().filter_map(|name| Some((name, config.env.get(name)?))).collect();
    env.set("HOME", profile.path());
    env.set("TMPDIR", profile.path());
    let program = Program { path: &path, args: &args, cwd: profile.path(), env: &env };
    let printed = relay.during(process::output(&program, patience(config) + OVERHEAD, MOST_BYTES)).await?;

    let (html, refusal) = (String::from_utf8_lossy(&printed.stdout).into_owned(), relay.refusal());
    if printed.ending == Ending::TimedOut && html.is_empty() {
        bail!("the page did not finish loading");
    }
    let has_page = !html.trim().is_empty() && !html.contains("id=\"main-frame-error\"");
    let last_words = clip(printed.stderr.lines().last().unwrap_or_default(), 200);
    ensure!(has_page || printed.ending == Ending::Exited(0), "it crashed: {last_words}");
    ensure!(has_page, "it could not load the page. {}", refusal.unwrap_or_default());
    Ok(Rendered { html, refusal })
}
