//! Fetches the small JSON documents that describe models.

use anyhow::{Context, Result, ensure};
use reqwest::Response;
use serde_json::Value;

use crate::os::http::read_body;

const LONGEST_MEGABYTES: usize = 16;

pub async fn json(mut response: Response) -> Result<Value> {
    let mut body = Vec::new();
    let is_whole = read_body(&mut response, &mut body, LONGEST_MEGABYTES << 20).await?;
    ensure!(is_whole, "the answer is over {LONGEST_MEGABYTES} MB");
    serde_json::from_slice(&body).ok().context("the answer is not JSON")
}
