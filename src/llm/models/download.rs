//! Fetches the small JSON documents that describe models.

use anyhow::{Context, Result, ensure};
use reqwest::{Client, Response, Url};
use serde_json::Value;

use crate::config::Config;
use crate::os::http::{Http, read_body};

const LONGEST_MEGABYTES: usize = 16;

pub fn client(config: &Config, url: &Url) -> Result<Client> {
    Http::new(&config.env, config.settings.http_proxy.as_deref()).client(url).cloned()
}

pub async fn json(mut response: Response) -> Result<Value> {
    let mut body = Vec::new();
    let is_whole = read_body(&mut response, &mut body, LONGEST_MEGABYTES << 20).await?;
    ensure!(is_whole, "the answer is over {LONGEST_MEGABYTES} MB");
    serde_json::from_slice(&body).ok().context("the answer is not JSON")
}
