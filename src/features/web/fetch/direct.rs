//! Fetches a URL with plain HTTP, and tells what came whatever it is labelled as.

use anyhow::{Context, Result, anyhow};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use reqwest::redirect::Policy;
use reqwest::{Response, StatusCode, Url, header};

use super::guard::{Guard, Route};
use crate::config::Config;
use crate::features::web::{patience, unreachable};
use crate::os::http::{USER_AGENT, read_body};

const MOST_REDIRECTS: usize = 10;
pub const MOST_TEXT_MIB: usize = 5;
pub const MOST_FILE_MIB: usize = 32;
const SNIFFED_BYTES: usize = 2048;

pub struct Download {
    /// After redirects.
    pub url: Url,
    pub status: StatusCode,
    pub content_type: String,
    pub bytes: Vec<u8>,
    /// Why this is only the start of it.
    pub cut: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Html,
    Pdf,
    Text,
    Binary,
}

pub struct Attempt {
    pub outcome: Result<Download>,
    /// Every URL on the way was on the open internet.
    pub is_public: bool,
}

/// Fails where nothing else may try either.
pub async fn get(url: &Url, accept: &str, guard: &Guard<'_>, config: &Config) -> Result<Attempt> {
    let (mut url, mut is_public) = (url.clone(), true);
    for hop in 0..=MOST_REDIRECTS {
        let route = guard.route(&url).await;
        let route = route.map_err(|error| if hop == 0 { error } else { anyhow!("The page redirects. {error}") })?;
        is_public &= route.is_public;
        let response = match send(&url, &route, accept, guard, config).await {
            Ok(response) => response,
            Err(error) => return Ok(Attempt { outcome: Err(error), is_public }),
        };
        let Some(place) = response.headers().get(header::LOCATION).filter(|_| response.status().is_redirection())
        else {
            return Ok(Attempt { outcome: receive(response, url, config).await, is_public });
        };
        let next = url.join(&String::from_utf8_lossy(place.as_bytes()));
        url = next.ok().context("The page redirects to something that is not a URL. Use another source.")?;
    }
    Ok(Attempt { outcome: Err(anyhow!("over {MOST_REDIRECTS} redirects")), is_public })
}

async fn send(url: &Url, route: &Route, accept: &str, guard: &Guard<'_>, config: &Config) -> Result<Response> {
    let client = guard.http.client_with(url, |builder| {
        let builder = builder.redirect(Policy::none());
        match url.domain().filter(|_| route.proxy.is_none()) {
            Some(name) => builder.resolve_to_addrs(name, &route.addresses),
            None => builder,
        }
    })?;
    let request = client.get(url.clone()).timeout(patience(config)).header(header::ACCEPT, accept);
    let request = request.header(header::USER_AGENT, format!("Mozilla/5.0 (compatible; {USER_AGENT})"));
    request.send().await.map_err(|error| unreachable(&error, config))
}

async fn receive(mut response: Response, url: Url, config: &Config) -> Result<Download> {
    let label = response.headers().get(header::CONTENT_TYPE).and_then(|label| label.to_str().ok());
    let content_type = label.unwrap_or_default().to_lowercase();
    let mut download = Download { url, status: response.status(), content_type, bytes: Vec::new(), cut: None };
    let mut most = MOST_TEXT_MIB;
    let mut read = read_body(&mut response, &mut download.bytes, most << 20).await;
    if matches!(read, Ok(false)) && matches!(download.kind(), Kind::Pdf | Kind::Binary) {
        most = MOST_FILE_MIB;
        read = read_body(&mut response, &mut download.bytes, most << 20).await;
    }
    download.cut = match read {
        Ok(true) => None,
        Ok(false) => Some(format!("it is over {most} MiB")),
        Err(error) if download.bytes.is_empty() => return Err(unreachable(&error, config)),
        Err(error) if error.is_timeout() => Some("it was still arriving when the time ran out".into()),
        Err(_) => Some("the connection broke".into()),
    };
    Ok(download)
}

impl Download {
    fn head(&self) -> &[u8] {
        &self.bytes[..self.bytes.len().min(SNIFFED_BYTES)]
    }

    pub fn kind(&self) -> Kind {
        let head = self.head();
        let start = Encoding::for_bom(head).map_or(UTF_8, |(encoding, _)| encoding).decode(head).0;
        let start = start.trim_start().to_lowercase();
        let opens_as_page = ["<!doctype html", "<html"].iter().any(|tag| start.starts_with(tag));
        match () {
            () if start.starts_with("%pdf-") => Kind::Pdf,
            () if start.contains('\0') && !self.content_type.contains("utf-16") => Kind::Binary,
            // Source files are served as plain text on purpose, and then have their own name.
            () if opens_as_page && !(self.content_type.starts_with("text/plain") && self.url.path().contains('.')) => {
                Kind::Html
            }
            () if self.content_type.contains("html") && start.contains('<') && !start.starts_with(['{', '[']) => {
                Kind::Html
            }
            () => Kind::Text,
        }
    }

    /// Other encodings hardly ever make valid UTF-8 beyond ASCII, so that outranks any label.
    pub fn text(&self) -> String {
        let named = |text: &str| {
            let label = text.split_once("charset=")?.1.trim_start_matches(['"', '\'']);
            Encoding::for_label(label.split(['"', '\'', ';', ' ', '>', '/']).next()?.as_bytes())
        };
        let is_utf8 = str::from_utf8(&self.bytes)
            .map_or_else(|error| self.cut.is_some() && error.error_len().is_none(), |_| true);
        let in_page = || named(&String::from_utf8_lossy(self.head()).to_lowercase()).map(Encoding::output_encoding);
        let encoding = match named(&self.content_type).or_else(in_page) {
            Some(declared) if self.bytes.is_ascii() || !is_utf8 => declared,
            _ if is_utf8 => UTF_8,
            _ => WINDOWS_1252,
        };
        encoding.decode(&self.bytes).0.into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn download(path: &str, content_type: &str, bytes: &[u8]) -> Download {
        let url = format!("https://a.test{path}").parse().unwrap();
        Download { url, status: StatusCode::OK, content_type: content_type.into(), bytes: bytes.into(), cut: None }
    }

    #[test]
    fn the_bytes_outrank_the_label() {
        for (path, label, bytes, kind) in [
            ("/", "text/html", &b"%PDF-1.7\n\0"[..], Kind::Pdf),
            ("/", "application/pdf", b"\xef\xbb\xbf\n<!DOCTYPE html><p>Sign in", Kind::Html),
            ("/", "text/plain", b"<html><p>Hi", Kind::Html),
            ("/raw/index.html", "text/plain", b"<html><p>Hi", Kind::Text),
            ("/", "text/html", b"{\"a\": \"<b>\"}", Kind::Text),
            ("/", "text/html", b"PK\x03\x04\0\0", Kind::Binary),
            ("/", "application/octet-stream", b"fn main() {}", Kind::Text),
        ] {
            assert_eq!(download(path, label, bytes).kind(), kind, "{label} {bytes:?}");
        }
    }

    #[test]
    fn text_is_decoded_by_its_mark_its_bytes_or_its_label() {
        for (label, bytes, text) in [
            ("text/html; charset=iso-8859-1", "café".as_bytes(), "café"),
            ("text/html", b"caf\xe9", "café"),
            ("text/html; charset=\"shift_jis\"", b"\x93\xfa\x96\x7b", "日本"),
            ("text/html", b"<meta charset='gbk'>\xd6\xd0\xce\xc4", "<meta charset='gbk'>中文"),
            ("text/plain; charset=utf-8", b"\xff\xfeh\0i\0", "hi"),
        ] {
            assert_eq!(download("/", label, bytes).text(), text);
        }
    }
}
