//! One request and its response: sending, waiting, and feeding the events to a decoder.

use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::HeaderMap;
use reqwest::{Response, Url, Version};
use tokio::time::timeout;

use super::fault::{Complaint, Fault};
use super::format::{Decoder, Flow};
use super::json;
use super::pace::Pace;
use super::reply::Reply;
use super::sse::Events;
use crate::config::Settings;
use crate::llm::Tap;
use crate::os::http::Http;

const MAX_ERROR_BYTES: usize = 64 << 10;
/// The status is known by then, so a body that does not come is not worth the whole idle timeout.
const ERROR_BODY_WAIT: Duration = Duration::from_secs(5);

pub struct Exchange<'a> {
    pub http: &'a Http,
    pub settings: &'a Settings,
    /// Whether any request has been answered, so that a connection may be an old one.
    pub has_pool: &'a AtomicBool,
    pub tap: Option<&'a dyn Tap>,
}

impl Exchange<'_> {
    /// Gives the response if its status is a success.
    pub async fn send(&self, url: Url, headers: HeaderMap, body: Bytes) -> Result<Response, Fault> {
        let client = self.http.client(&url).map_err(|error| Fault::fatal(format!("{error:#}"), ""))?;
        let limit = match self.settings.retry.provider.timeout_ms {
            Some(limit) => (limit.0, "retry.provider.timeoutMs"),
            None => self.idle_limit(),
        };
        let post = || within(limit, client.post(url.clone()).headers(headers.clone()).body(body.clone()).send());
        let sent = match post().await? {
            // A kept connection can close just as it is used. llama.cpp offers to keep one, then closes it.
            Err(error) if !error.is_connect() && self.has_pool.load(Ordering::Relaxed) => post().await?,
            sent => sent,
        };
        let mut response = sent.map_err(|error| self.unreachable(&url, &error))?;
        self.has_pool.store(true, Ordering::Relaxed);
        self.tap.inspect(|tap| tap.response(response.status().as_u16(), response.headers()));
        if response.status().is_success() {
            return Ok(response);
        }
        let mut body = Vec::new();
        while body.len() < MAX_ERROR_BYTES
            && let Ok(Ok(Some(chunk))) = timeout(ERROR_BODY_WAIT, response.chunk()).await
        {
            body.extend_from_slice(&chunk);
        }
        body.truncate(MAX_ERROR_BYTES);
        let complaint = Complaint::of_response(response.status(), response.headers(), &String::from_utf8_lossy(&body));
        Err(complaint.at(&url).into())
    }

    /// Reads events until the reply is complete or the body ends.
    pub async fn receive(
        &self,
        mut response: Response,
        decoder: &mut dyn Decoder,
        reply: &mut Reply<'_>,
    ) -> Result<(), Fault> {
        let (mut events, mut pace) = (Events::default(), Pace::new());
        let ending = loop {
            let chunk = match pace.read(self.next_chunk(&mut response)).await {
                Ok(Some(chunk)) => chunk,
                ending => break ending.map(drop),
            };
            for data in events.push(&chunk)? {
                self.tap.inspect(|tap| tap.event(&data));
                if decode(&data, decoder, reply)? == Flow::Done {
                    release(response).await;
                    return Ok(());
                }
            }
        };
        let last = events.finish().map_or(Ok(Flow::More), |data| decode(&data, decoder, reply));
        // Once the server has said why it stopped, no more than the token counts can be missing.
        if reply.has_stopped() {
            return Ok(());
        }
        ending?;
        last?;
        decode_stray(events.stray.trim(), decoder, reply)
    }

    async fn next_chunk(&self, response: &mut Response) -> Result<Option<Bytes>, Fault> {
        let chunk = within(self.idle_limit(), response.chunk()).await?;
        chunk.map_err(|error| Fault::transient("The connection was lost during the reply").quoting(root_cause(&error)))
    }

    fn idle_limit(&self) -> (u64, &'static str) {
        (self.settings.http_idle_timeout_ms.0, "httpIdleTimeoutMs")
    }

    fn unreachable(&self, url: &Url, error: &reqwest::Error) -> Fault {
        // Origins only: the rest of a URL may hold a key or a password.
        let mut place = url.origin().ascii_serialization();
        let mut advice = "Check that the server is running and the network is up.";
        if let Ok(Some(proxy)) = self.http.proxy_for(url) {
            place += &format!(" through the proxy {}", proxy.origin().ascii_serialization());
            advice = "Check the proxy, or list the host in NO_PROXY.";
        }
        let cause = root_cause(error);
        let fault = if cause.contains("certificate") {
            let advice = "If it comes from a private CA, name that CA's PEM file in SSL_CERT_FILE.";
            Fault::fatal(format!("The certificate of {place} was not accepted"), advice)
        } else {
            Fault::transient(format!("Could not reach {place}")).advising(advice)
        };
        fault.quoting(cause)
    }
}

/// Waits for `work` as long as the named setting allows. Zero is no limit.
async fn within<T>((millis, setting): (u64, &str), work: impl Future<Output = T>) -> Result<T, Fault> {
    if millis == 0 {
        return Ok(work.await);
    }
    let limit = Duration::from_millis(millis);
    timeout(limit, work).await.map_err(|_| {
        let advice = format!("For a slow model, raise {setting} in settings.json, or set it to 0 for no limit.");
        Fault::transient(format!("The request timed out: the server sent nothing for {limit:?}")).advising(advice)
    })
}

fn decode(data: &str, decoder: &mut dyn Decoder, reply: &mut Reply) -> Result<Flow, Fault> {
    let data = data.trim();
    if data == "[DONE]" {
        return Ok(Flow::Done);
    }
    let event = match json::parse(data) {
        Ok(event) => event,
        // Skipping it would lose part of the reply. Plain words, though, are a gateway's keep-alive.
        Err(_) if data.starts_with('{') => return Err(Fault::transient("The reply broke off inside an event")),
        Err(_) => return Ok(Flow::More),
    };
    if let Some(complaint) = Complaint::of_event(&event) {
        return Err(complaint.into());
    }
    let flow = decoder.event(&event, reply)?;
    reply.check_size()?;
    Ok(flow)
}

/// Makes what it can of text that came outside any event: an error, a whole reply, or a page from the wrong server.
fn decode_stray(text: &str, decoder: &mut dyn Decoder, reply: &mut Reply) -> Result<(), Fault> {
    let text = text.strip_prefix("error:").unwrap_or(text).trim_start();
    if text.is_empty() {
        return Ok(());
    }
    if text.starts_with('{') {
        decode(text, decoder, reply)?;
    }
    if reply.has_stopped() { Ok(()) } else { Err(Complaint::of_stray(text, reply.message.content.is_empty())) }
}

/// Reads the end of the body, without which an HTTP/1 connection cannot be used again. A server that lingers does not
/// hold up the turn.
async fn release(mut response: Response) {
    if response.version() >= Version::HTTP_2 {
        return;
    }
    let mut rest = Box::pin(async move { while let Ok(Some(_)) = response.chunk().await {} });
    if timeout(Duration::from_millis(10), &mut rest).await.is_err() {
        tokio::spawn(timeout(Duration::from_secs(2), rest));
    }
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
