//! The hosted readers, which fetch a page for us and so learn its URL.

use anyhow::{Result, bail, ensure};
use reqwest::{Method, Url};
use serde_json::{Value, json};

use super::extract::Page;
use crate::config::{Config, Reader};
use crate::features::web::service::{Client, Service};
use crate::os::http::Http;

pub fn service_of(reader: Reader) -> &'static Service {
    match reader {
        Reader::Jina => &Service::JINA_READER,
        Reader::Firecrawl => &Service::FIRECRAWL,
        Reader::Tinyfish => &Service::TINYFISH,
        Reader::Search1api => &Service::SEARCH1API,
    }
}

/// The user's list, or Jina and then those with a key.
pub fn order(config: &Config) -> Vec<Reader> {
    config.settings.web.readers.clone().unwrap_or_else(|| {
        let others = [Reader::Firecrawl, Reader::Tinyfish, Reader::Search1api].into_iter();
        [Reader::Jina].into_iter().chain(others.filter(|reader| service_of(*reader).key(config).is_some())).collect()
    })
}

pub async fn read(reader: Reader, url: &Url, config: &Config, http: &Http) -> Result<Page> {
    let client = Client::new(service_of(reader), config, http)?;
    let page_in = |answer: &Value, title, text| page_in(&client, answer, title, text);
    let page = match reader {
        Reader::Jina => through_jina(&client, url, false).await?,
        Reader::Firecrawl => {
            let answer = client.post("/v2/scrape", json!({ "url": url.as_str(), "formats": ["markdown"] })).await?;
            let status = answer["data"]["metadata"]["statusCode"].as_u64().unwrap_or_default();
            ensure!(status < 400, "the site gave it HTTP {status}");
            page_in(&answer, "/data/metadata/title", "/data/markdown")?
        }
        Reader::Tinyfish => {
            let answer = client.post("", json!({ "urls": [url.as_str()], "format": "markdown" })).await?;
            page_in(&answer, "/results/0/title", "/results/0/text")?
        }
        Reader::Search1api => page_in(
            &client.post("/crawl", json!({ "url": url.as_str() })).await?,
            "/results/title",
            "/results/content",
        )?,
    };
    client.succeeded();
    ensure!(!page.text.trim().is_empty(), "it found no text");
    Ok(page)
}

pub async fn through_jina(client: &Client<'_>, url: &Url, must_be_fresh: bool) -> Result<Page> {
    let request = client.request(Method::GET, &format!("/{url}"))?;
    let request = request.header("accept", "application/json");
    let answer = client.send(if must_be_fresh { request.header("x-no-cache", "true") } else { request }).await?;
    let is_plain = answer.headers.get("content-type").is_some_and(|label| label.as_bytes().starts_with(b"text/plain"));
    if is_plain && answer.json().is_err() {
        return Ok(Page { text: answer.text, ..Page::default() });
    }
    let answer = answer.json()?;
    // Jina succeeds with the site's error page, and says so only here.
    let warning = answer["data"]["warning"].as_str().unwrap_or_default();
    if warning.contains("returned error") || warning.contains("CAPTCHA") {
        bail!(client.quote(warning));
    }
    page_in(client, &answer, "/data/title", "/data/content")
}

fn page_in(client: &Client, answer: &Value, title: &str, text: &str) -> Result<Page> {
    let at = |pointer| answer.pointer(pointer).and_then(Value::as_str).map(String::from);
    let text = at(text).ok_or_else(|| client.nonsense(answer))?;
    Ok(Page { title: at(title).unwrap_or_default(), text, ..Page::default() })
}
