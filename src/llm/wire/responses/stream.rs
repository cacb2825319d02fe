//! Decodes Responses stream events.
//!
//! A thinking block's signature is the whole reasoning item, a text block's is `{"v":1,"id":…,"phase":…}`, and a call's
//! id is `call id|item id`.

use serde_json::{Value, json};

use crate::llm::wire::fault::{Complaint, Fault};
use crate::llm::wire::format::{Decoder, Flow};
use crate::llm::wire::json::Lenient;
use crate::llm::wire::reply::Reply;
use crate::protocol::{StopReason, Usage};

pub struct Items {
    limit: Option<u64>,
    open: Vec<Item>,
    /// Finished reasoning that has no encrypted content yet. Azure gives it only in the last event.
    unencrypted: Vec<(usize, Value)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Reasoning,
    Message,
    Call,
}

struct Item {
    kind: Kind,
    output_index: Option<u64>,
    ids: [String; 2],
    block: usize,
}

impl Kind {
    fn of(item: &Value) -> Option<Self> {
        match item["type"].text() {
            "reasoning" => Some(Self::Reasoning),
            "message" => Some(Self::Message),
            "function_call" => Some(Self::Call),
            _ => None,
        }
    }
}

impl Items {
    pub fn new(limit: Option<u64>) -> Self {
        Self { limit, open: Vec::new(), unencrypted: Vec::new() }
    }

    fn start(&mut self, kind: Kind, event: &Value, item: &Value, reply: &mut Reply) -> usize {
        let ids = ["call_id", "id"].map(|name| item[name].text().to_owned());
        let block = match kind {
            Kind::Reasoning => reply.start_thinking(None),
            Kind::Message => reply.start_text(),
            Kind::Call => reply.start_call(ids.join("|").trim_matches('|'), item["name"].text()),
        };
        self.open.push(Item { kind, output_index: event["output_index"].as_u64(), ids, block });
        self.open.len() - 1
    }

    /// The open item that `event` is about. llama.cpp gives no index, and Copilot changes the id with every event.
    fn find(&self, kind: Kind, event: &Value) -> Option<usize> {
        let last =
            |wanted: &dyn Fn(&Item) -> bool| self.open.iter().rposition(|item| item.kind == kind && wanted(item));
        let index = event["output_index"].as_u64();
        let ids = [&event["item_id"], &event["item"]["call_id"], &event["item"]["id"]].map(Lenient::filled);
        last(&|item| index.is_some() && item.output_index == index)
            .or_else(|| last(&|item| item.ids.iter().any(|id| ids.contains(&Some(id)))))
            .or_else(|| last(&|item| index.is_none() || item.output_index.is_none()))
    }

    fn push(&mut self, kind: Kind, event: &Value, text: &str, reply: &mut Reply) {
        let unannounced = || (kind != Kind::Call).then_some(());
        let found =
            self.find(kind, event).or_else(|| unannounced().map(|()| self.start(kind, event, &Value::Null, reply)));
        found.inspect(|position| reply.push(self.open[*position].block, text));
    }

    fn finish_item(&mut self, event: &Value, item: &Value, reply: &mut Reply) {
        let Some(kind) = Kind::of(item) else { return };
        let position = self.find(kind, event).unwrap_or_else(|| self.start(kind, event, item, reply));
        let block = self.open.remove(position).block;
        let joined = |parts: &Value, separator| {
            let texts = parts.items().iter().map(|part| part["text"].filled().unwrap_or(part["refusal"].text()));
            texts.collect::<Vec<_>>().join(separator)
        };
        match kind {
            Kind::Reasoning => {
                let summary = joined(&item["summary"], "\n\n");
                reply.settle(block, &if summary.is_empty() { joined(&item["content"], "\n\n") } else { summary });
                reply.sign(block, item.to_string());
                if item["encrypted_content"].filled().is_none() {
                    self.unencrypted.push((block, item.clone()));
                }
            }
            Kind::Message => {
                reply.settle(block, &joined(&item["content"], ""));
                let mut signature = json!({ "v": 1, "id": item["id"].text() });
                if let Some(phase) = item["phase"].filled() {
                    signature["phase"] = phase.into();
                }
                reply.sign(block, signature.to_string());
            }
            Kind::Call => {
                reply.settle(block, item["arguments"].text());
                if let Some(call) = reply.call_mut(block) {
                    call.namespace = item["namespace"].filled().map(Into::into);
                    item["name"].filled().inspect(|name| (*name).clone_into(&mut call.name));
                }
            }
        }
        reply.end(block);
    }

    fn finish(&mut self, response: &Value, reply: &mut Reply) {
        let output = response["output"].items();
        if reply.message.content.is_empty() {
            output.iter().for_each(|item| self.finish_item(&Value::Null, item, reply));
        }
        for (block, mut item) in self.unencrypted.drain(..) {
            let again = output.iter().find(|again| again["id"] == item["id"]);
            if let Some(encrypted) = again.and_then(|again| again["encrypted_content"].filled()) {
                item["encrypted_content"] = encrypted.into();
                reply.sign(block, item.to_string());
            }
        }
        reply.message.response_id = response["id"].filled().map(Into::into).or(reply.message.response_id.take());
        if let Some(end_turn) = response["end_turn"].as_bool() {
            reply.message.extra.insert("endTurn".into(), end_turn.into());
        }
        count(response, reply);

        let status = response["status"].filled().unwrap_or("completed");
        let reason = response["incomplete_details"]["reason"].filled();
        let raw = reason.map_or(status.to_owned(), |reason| format!("{status}.{reason}"));
        let meaning = match (status, reason) {
            ("incomplete", Some("max_output_tokens")) => Ok(StopReason::Length),
            ("failed", _) => Err(Complaint::of_value(&response["error"]).into()),
            ("incomplete" | "cancelled", _) => Err(Fault::stopped(&raw)),
            // llama.cpp calls a reply completed even if it ran into the limit.
            _ if self.limit.is_some_and(|limit| reply.message.usage.output == limit) => Ok(StopReason::Length),
            _ => Ok(StopReason::Stop),
        };
        reply.stop(&raw, meaning);
    }
}

impl Decoder for Items {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<Flow, Fault> {
        let (item, delta) = (&event["item"], event["delta"].text());
        match event["type"].text().trim_start_matches("response.") {
            "created" => reply.identify(&event["response"]["id"], &Value::Null),
            "output_item.added" => {
                if let Some(kind) = Kind::of(item) {
                    let position = self.start(kind, event, item, reply);
                    reply.settle(self.open[position].block, item["arguments"].text());
                }
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => self.push(Kind::Reasoning, event, delta, reply),
            "reasoning_summary_part.done" => self.push(Kind::Reasoning, event, "\n\n", reply),
            "output_text.delta" | "refusal.delta" => self.push(Kind::Message, event, delta, reply),
            "function_call_arguments.delta" => self.push(Kind::Call, event, delta, reply),
            "function_call_arguments.done" => {
                if let Some(position) = self.find(Kind::Call, event) {
                    reply.settle(self.open[position].block, event["arguments"].text());
                }
            }
            "output_item.done" => self.finish_item(event, item, reply),
            "failed" => return Err(Complaint::of_value(&event["response"]["error"]).into()),
            "completed" | "incomplete" | "done" => {
                self.finish(&event["response"], reply);
                return Ok(Flow::Done);
            }
            _ => {}
        }
        Ok(Flow::More)
    }
}

fn count(response: &Value, reply: &mut Reply) {
    let counts = &response["usage"];
    let cache_read = counts["input_tokens_details"]["cached_tokens"].count();
    let cache_write = counts["input_tokens_details"]["cache_write_tokens"].count();
    reply.count(Usage {
        input: counts["input_tokens"].count().saturating_sub(cache_read + cache_write),
        output: counts["output_tokens"].count(),
        cache_read,
        cache_write,
        reasoning: counts.is_object().then(|| counts["output_tokens_details"]["reasoning_tokens"].count()),
        ..Usage::default()
    });
    let factor = match response["service_tier"].text() {
        "flex" => 0.5,
        "priority" | "fast" if reply.model.id == "gpt-5.5" => 2.5,
        "priority" | "fast" => 2.0,
        _ => return,
    };
    let cost = &mut reply.message.usage.cost;
    for part in [&mut cost.input, &mut cost.output, &mut cost.cache_read, &mut cost.cache_write, &mut cost.total] {
        *part *= factor;
    }
}
