//! Talks to models in the four native wire formats, and to the rest through Pi's library.
//!
//! A request passes through [`history`], which repairs it, and a [`format`], which words it. [`exchange`] sends it and
//! feeds the events to the format's decoder, which builds a [`reply`]. Whatever goes wrong becomes a [`fault`].

mod anthropic;
mod ask;
mod breakpoints;
mod chat;
mod declarations;
mod exchange;
mod fault;
mod format;
mod gemini;
mod headers;
mod history;
mod json;
mod pace;
mod refusals;
mod relayed;
mod reply;
mod responses;
mod retell;
mod size;
mod sse;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use self::ask::Ask;
use self::declarations::Declarations;
use self::exchange::Exchange;
pub use self::fault::Complaint;
use self::fault::Fault;
use self::format::{Decoder, Format, INLINE_EFFORT};
use self::history::Rules;
pub use self::json::parse as parse_model_json;
pub use self::pace::sleep_through_rest;
use self::refusals::{Baggage, Refusals};
use self::reply::Reply;
pub use self::size::{message_bytes, overhead_bytes};
use super::models::{ServerKind, is_on_this_machine};
use super::{Access, Completion, Credentials, Failure, Progress, Provider, Request};
use crate::config::Config;
use crate::os::Locked;
use crate::os::http::Http;
use crate::protocol::Model;

/// A session's id and a model's key.
type Conversation = (Option<Arc<str>>, String);

pub struct Wire {
    config: Arc<Config>,
    credentials: Arc<dyn Credentials>,
    http: Http,
    /// For servers that were found on this machine. They are looked for without a proxy too.
    direct: Http,
    has_pool: AtomicBool,
    refusals: Mutex<HashMap<Conversation, Arc<Refusals>>>,
}

impl Wire {
    pub fn new(config: Arc<Config>, credentials: Arc<dyn Credentials>) -> Self {
        Self {
            http: config.http(),
            config,
            credentials,
            direct: Http::direct(),
            has_pool: AtomicBool::new(false),
            refusals: Mutex::default(),
        }
    }

    fn http_for(&self, model: &Model) -> &Http {
        let is_local = ServerKind::of(&model.provider).is_some()
            && model.base_url.parse().is_ok_and(|url| is_on_this_machine(&url));
        if is_local { &self.direct } else { &self.http }
    }

    /// Sends the request, and once more for each kind of baggage that the server turns out to refuse. The decoder is
    /// left in `decoder`, since it may be holding part of a reply that is cancelled.
    async fn converse(
        &self,
        ask: &Ask<'_>,
        reply: &mut Reply<'_>,
        decoder: &mut Option<Box<dyn Decoder>>,
    ) -> Result<(), Fault> {
        let Ask { request, model, .. } = *ask;
        let format = Format::of(&model.api).ok_or_else(|| {
            let cause = format!("{} uses the \"{}\" API, which pim does not speak", model.key(), model.api);
            Fault::fatal(cause, "/model to choose another.")
        })?;
        let tap = request.tap.as_deref();
        let exchange =
            Exchange { http: self.http_for(model), settings: &self.config.settings, has_pool: &self.has_pool, tap };
        let conversation = (request.session_id.clone(), model.key());
        let mut refusals = self.refusals().get(&conversation).cloned().unwrap_or_default();
        let mut shed: Vec<Baggage> = Vec::new();
        loop {
            let block_images = self.config.settings.images.block_images;
            let rules = Rules { model, ids: format.id_rule(ask), block_images, refusals: &refusals };
            let turns = history::repair(&request.messages, &rules);
            let tools = Declarations::new(request, &turns, format.takes_tools_in_history(ask));
            let outgoing = format.request(ask, &turns, &tools)?;
            let mut headers = headers::assemble(ask, &turns, &outgoing.headers)?;
            let body = async {
                let Some(tap) = tap else { return Ok(serde_json::to_vec(&outgoing.body)?) };
                let mut body = serde_json::to_value(&outgoing.body)?;
                tap.outgoing(&mut body, &mut headers).await?;
                anyhow::Ok(serde_json::to_vec(&body)?)
            };
            let body = body.await.map_err(|error| Fault::fatal(format!("{error:#}"), ""))?;
            drop(outgoing.body);
            reply.message.extra.extend(outgoing.inline_effort.map(|effort| (INLINE_EFFORT.into(), effort.into())));
            reply.message.extra.extend(tools.record(&turns));

            let attempt = async {
                let response = exchange.send(outgoing.url, headers, body.into()).await?;
                // Only now is it known that what was left out was the trouble.
                for baggage in shed.drain(..) {
                    reply.notice(baggage.notice());
                    self.refusals().insert(conversation.clone(), Arc::clone(&refusals));
                }
                exchange.receive(response, decoder.insert(outgoing.decoder).as_mut(), reply).await
            };
            let Err(fault) = attempt.await else { return Ok(()) };
            let was_sent = |baggage: &Baggage| match baggage {
                Baggage::Images => history::has_images(&turns),
                Baggage::Signatures => history::has_signatures(&turns),
            };
            let Some(baggage) = fault.suspect.filter(was_sent).filter(|_| reply.message.content.is_empty()) else {
                return Err(fault);
            };
            Arc::make_mut(&mut refusals).add(baggage, &request.messages);
            shed.push(baggage);
        }
    }

    fn refusals(&self) -> MutexGuard<'_, HashMap<Conversation, Arc<Refusals>>> {
        self.refusals.locked()
    }
}

#[async_trait]
impl Provider for Wire {
    async fn stream(
        &self,
        request: &Request,
        cancel: &CancellationToken,
        report: &mut (dyn FnMut(Progress) + Send),
    ) -> Completion {
        let mut reply = Reply::new(&request.model, report);
        let mut access = Access::default();
        let mut decoder = None;
        let work = async {
            let granted = self.credentials.access(&request.model).await;
            access = granted.map_err(|error| Fault::fatal(format!("{error:#}"), ""))?;
            match &access.relay {
                Some(relay) => relayed::converse(relay.as_ref(), request, &access, &self.config, &mut reply).await,
                None => self.converse(&Ask::new(request, &access, &self.config), &mut reply, &mut decoder).await,
            }
        };
        let outcome = tokio::select! {
            biased;
            () = cancel.cancelled() => None,
            outcome = work => Some(outcome),
        };
        if let Some(decoder) = &mut decoder {
            decoder.close(&mut reply, matches!(outcome, Some(Ok(()))));
        }
        let failure = match outcome {
            None => {
                reply.end_all();
                Some((Failure::Aborted, "Request was aborted".to_owned()))
            }
            Some(outcome) => outcome
                .and_then(|()| reply.conclude())
                .err()
                .map(|fault| (fault.failure, fault.line(&access, self.config.options.mode))),
        };
        reply.complete(failure)
    }
}

/// Whether pim speaks the model's format itself.
pub fn is_native(model: &Model) -> bool {
    Format::of(&model.api).is_some()
}
