//! The web UI: an HTTP server, and the page in `page/` that it serves.
//!
//! A page has one WebSocket. Each session that some page shows has a `Room`, which folds its events with `view`; a
//! viewer for each page sends it, as HTML, the blocks that it lacks.

mod assets;
mod blocks;
mod files;
mod link;
mod names;
mod prompts;
mod requests;
mod room;
mod rooms;
mod routes;
mod send_file;
mod socket;
mod status;
mod token;
mod viewer;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use axum::serve::ListenerExt;
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;
use tokio::sync::{Mutex, watch};

use self::names::Names;
use self::rooms::Rooms;
use self::token::TokenFile;
use crate::hub::Hub;
use crate::repo::files::FileIndex;
use crate::serve::daemon::{Daemon, Options};

struct Web {
    daemon: Daemon,
    names: Names,
    token: TokenFile,
    token_changes: watch::Receiver<()>,
    rooms: Arc<Rooms>,
    file_index: Arc<Mutex<(PathBuf, FileIndex)>>,
}

/// Serves until the daemon stops.
pub async fn run(daemon: Daemon) -> Result<()> {
    let (address, serving) = listen(daemon.clone()).await?;
    let (folder, options) = (folder(&daemon), &daemon.options);
    let token = TokenFile::new(&folder).get()?;
    link::announce(&address, &token);
    if !options.no_open && io::stdout().is_terminal() {
        // With no browser here, the link is there to be copied.
        _ = link::open_browser(&link::with_token(&address, &token), &folder, &daemon.hub.config().env);
    }
    serving.await
}

/// The link of the server that is running, or else of one with these options.
pub fn print_link(daemon: &Daemon, rotates_token: bool) -> Result<()> {
    let (folder, options) = (folder(daemon), &daemon.options);
    let file = TokenFile::new(&folder);
    let token = if rotates_token { file.rotate() } else { file.get() }?;
    let address = link::recorded(&folder).map_or_else(|| link::address(options, options.port), Ok)?;
    Ok(writeln!(io::stdout(), "{}", link::with_token(&address, &token))?)
}

/// A link to the session in `file`, and its QR code. Unless a server is running, on `wanted` if that names an address,
/// this process starts to serve.
pub async fn share(hub: Hub, file: Option<PathBuf>, wanted: Option<String>) -> Result<(String, Vec<String>)> {
    let mut options = Options::default();
    if let Some(written) = &wanted {
        let url = url::Url::parse(&format!("http://{written}")).ok().filter(|url| url.path() == "/");
        let url = url.context("/web takes an address of this machine, such as 100.64.0.7 or 127.0.0.1:4320.")?;
        options.hostname = url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        options.port = url.port().unwrap_or(options.port);
    }
    let (asked, daemon) = (link::address(&options, options.port)?, Daemon::new(&hub, options));
    let folder = folder(&daemon);
    let address = match link::recorded(&folder).filter(|address| wanted.is_none() || *address == asked) {
        Some(address) => address,
        None => listen(daemon).await.map(|(address, serving)| (address, tokio::spawn(serving)))?.0,
    };
    let session = file.map(|file| format!("#{}", rooms::key(&file))).unwrap_or_default();
    let link = link::with_token(&address, &TokenFile::new(&folder).get()?) + &session;
    let code = link::qr_code(&link);
    Ok((link, code))
}

/// Gives the address, and the work of serving it.
async fn listen(mut daemon: Daemon) -> Result<(String, impl Future<Output = Result<()>>)> {
    daemon.hub = daemon.hub.with_features(|| vec![Arc::new(send_file::SendFile)]);
    let (folder, options) = (folder(&daemon), &daemon.options);
    let token = TokenFile::new(&folder);
    token.get()?;
    let (watcher, token_changes) = token.watch().context("Cannot watch the token for changes")?;
    let (hostname, port) = (options.hostname.as_str(), options.port);
    let is_taken_by_pim = link::recorded(&folder) == Some(link::address(options, port)?);
    let listener = TcpListener::bind((hostname, port)).await.map_err(|error| match is_taken_by_pim {
        true => anyhow!("Another pim serves on port {port} already. `pim serve --link` prints its link."),
        false => anyhow!("Cannot listen on {hostname}, port {port}: {error}. Free it, or choose another."),
    })?;
    let bound = listener.local_addr()?;
    let (names, address) = (Names::new(hostname, bound.ip(), &options.origins)?, link::address(options, bound.port())?);
    let record = link::record(&folder, &address);

    let (rooms, stopping) = (Rooms::new(daemon.clone()), daemon.stopping.clone());
    let web = Web { daemon, names, token, token_changes, rooms: rooms.clone(), file_index: Arc::default() };
    // Keep-alive is how a phone that never comes back is noticed.
    let listener = listener.tap_io(|stream| {
        _ = stream.set_nodelay(true);
        _ = rustix::net::sockopt::set_socket_keepalive(&*stream, true);
    });
    let serving = async move {
        let _kept = (watcher, record);
        tokio::select! {
            served = axum::serve(listener, routes::router(Arc::new(web))) => Ok(served?),
            _ = stopping.run_until_cancelled(rooms.keep_list()) => Ok(()),
        }
    };
    Ok((address, serving))
}

fn folder(daemon: &Daemon) -> PathBuf {
    daemon.hub.config().pim_dir.join("web")
}

/// The first `bytes` of a hash, in hexadecimal.
fn digest(content: impl AsRef<[u8]>, bytes: usize) -> String {
    format!("{:.*x}", 2 * bytes, Sha256::digest(content))
}
