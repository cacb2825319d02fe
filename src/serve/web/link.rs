//! The link that signs a browser in, and how it reaches the user.

use std::fs::{File, OpenOptions};
use std::io::{self, IsTerminal, Write};
use std::net::Ipv6Addr;
use std::path::Path;

use anyhow::Result;
use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};

use super::names;
use crate::os::files::{PRIVATE, write_atomic};
use crate::os::{Env, browser, input};
use crate::serve::daemon::Options;

const RECORD: &str = "address";

/// Where a browser finds a server that has these options and listens on `port`.
pub fn address(options: &Options, port: u16) -> Result<String> {
    Ok(match (options.origins.first(), options.hostname.as_str()) {
        (Some(origin), _) => names::origin(origin)?.origin().ascii_serialization(),
        (_, "0.0.0.0" | "::") => format!("http://localhost:{port}"),
        (_, host) if host.parse::<Ipv6Addr>().is_ok() => format!("http://[{host}]:{port}"),
        (_, host) => format!("http://{host}:{port}"),
    })
}

pub fn with_token(address: &str, token: &str) -> String {
    format!("{address}/?token={token}")
}

/// Lets other processes find this server while the file is kept. Of several servers, the first is found.
pub fn record(folder: &Path, address: &str) -> Option<File> {
    let mut file = OpenOptions::new().write(true).create(true).truncate(false).open(folder.join(RECORD)).ok()?;
    file.try_lock().ok()?;
    file.set_len(0).and_then(|()| file.write_all(address.as_bytes())).ok().map(|()| file)
}

/// The address of the server that is running, if one is.
pub fn recorded(folder: &Path) -> Option<String> {
    let record = folder.join(RECORD);
    input::open(&record).ok()?.try_lock_shared().err()?;
    input::read_text(&record).ok().filter(|address| !address.is_empty())
}

/// Rows of half blocks, to be drawn black on white.
pub fn qr_code(link: &str) -> Vec<String> {
    let drawn = QrCode::with_error_correction_level(link, EcLevel::L).map(|code| code.render::<Dense1x2>().build());
    drawn.unwrap_or_default().lines().map(str::to_owned).collect()
}

/// Only a terminal gets the token: any other output may be a log.
pub fn announce(address: &str, token: &str) {
    let mut out = io::stdout();
    if !out.is_terminal() {
        _ = writeln!(out, "The web UI is at {address}. `pim serve --link` prints the link that signs you in.");
        return;
    }
    let link = with_token(address, token);
    let code: String = qr_code(&link).iter().map(|row| format!("  \x1b[38;5;16;48;5;231m{row}\x1b[0m\n")).collect();
    _ = writeln!(out, "\n{code}\n  {link}\n\n  Whoever has this link can run commands as you. Ctrl+C stops serving.");
}

/// Other users can read a program's arguments, so the browser is given a private file that leads on to the link.
pub fn open_browser(link: &str, folder: &Path, env: &Env) -> io::Result<()> {
    let page = folder.join("open.html");
    let Some(mut opener) = browser::opener(&page.to_string_lossy(), env) else { return Ok(()) };
    write_atomic(
        &page,
        format!("<!doctype html><meta http-equiv=refresh content=\"0;url={link}\">").as_bytes(),
        PRIVATE,
    )?;
    opener.spawn().map(drop)
}
