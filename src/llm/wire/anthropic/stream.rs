//! Decodes Anthropic's stream events.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use crate::llm::wire::ask::Ask;
use crate::llm::wire::fault::Fault;
use crate::llm::wire::format::{Decoder, Flow};
use crate::llm::wire::json::Lenient;
use crate::llm::wire::reply::Reply;
use crate::protocol::{Content, Model, Prices, StopReason, Thinking};

pub struct Blocks {
    is_openrouter: bool,
    fallbacks: Vec<Value>,
    /// Our index for each of the server's. Kinds of block that we do not keep have none.
    blocks: HashMap<u64, usize>,
    /// Arguments that came with the start of a call. They count unless others are streamed.
    given_arguments: HashMap<usize, String>,
}

impl Blocks {
    pub fn new(ask: &Ask) -> Self {
        Self {
            is_openrouter: ask.is_openrouter(),
            fallbacks: super::fallbacks(ask).to_vec(),
            blocks: HashMap::new(),
            given_arguments: HashMap::new(),
        }
    }

    fn start(&mut self, block: &Value, reply: &mut Reply) -> Result<Option<usize>, Fault> {
        let (index, opening) = match block["type"].text() {
            "text" => (reply.start_text(), &block["text"]),
            "thinking" => (reply.start_thinking(Some(block["signature"].text())), &block["thinking"]),
            "redacted_thinking" => {
                let (thinking, thinking_signature) = ("[Reasoning redacted]".into(), Some(block["data"].text().into()));
                (
                    reply.start(Content::Thinking(Thinking { thinking, thinking_signature, redacted: true })),
                    &Value::Null,
                )
            }
            "tool_use" => {
                let index = reply.start_call(block["id"].text(), block["name"].text());
                if block["input"].as_object().is_some_and(|input| !input.is_empty()) {
                    self.given_arguments.insert(index, block["input"].to_string());
                }
                (index, &Value::Null)
            }
            "fallback" if !reply.message.content.is_empty() => {
                return Err(Fault::declined("another model took over in mid-reply"));
            }
            _ => return Ok(None),
        };
        opening.filled().inspect(|text| reply.push(index, text));
        Ok(Some(index))
    }

    fn end(&mut self, index: usize, reply: &mut Reply) {
        let none_streamed = reply.text_mut(index).is_some_and(|text| text.is_empty());
        if let Some(arguments) = self.given_arguments.remove(&index).filter(|_| none_streamed) {
            reply.push(index, &arguments);
        }
        reply.end(index);
    }

    /// Each event gives only the counts that it knows.
    fn count(&self, counts: &Value, reply: &mut Reply) {
        let known = |count: &Value| count.is_number().then(|| count.count());
        let mut usage = reply.message.usage;
        usage.input = known(&counts["input_tokens"]).unwrap_or(usage.input);
        usage.output = known(&counts["output_tokens"]).unwrap_or(usage.output);
        usage.cache_read = known(&counts["cache_read_input_tokens"]).unwrap_or(usage.cache_read);
        usage.cache_write = known(&counts["cache_creation_input_tokens"]).unwrap_or(usage.cache_write);
        let for_an_hour = known(&counts["cache_creation"]["ephemeral_1h_input_tokens"]);
        usage.cache_write1h = for_an_hour.or(usage.cache_write1h).or(Some(0));
        usage.reasoning = known(&counts["output_tokens_details"]["thinking_tokens"]).or(usage.reasoning);
        reply.count(usage);

        let answering = reply.message.response_model.as_deref();
        let fallback = self.fallbacks.iter().find(|fallback| fallback["model"].as_str() == answering);
        if let Some(cost) = fallback.and_then(|fallback| Prices::deserialize(&fallback["cost"]).ok()) {
            reply.message.usage.cost = Model { cost, ..Model::default() }.cost_of(&usage);
        }
        if self.is_openrouter {
            reply.bill(counts);
        }
    }
}

impl Decoder for Blocks {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<Flow, Fault> {
        let (position, delta) = (event["index"].count(), &event["delta"]);
        match (event["type"].text(), self.blocks.get(&position).copied()) {
            ("message_start", _) => {
                let message = &event["message"];
                reply.identify(&message["id"], &message["model"]);
                self.count(&message["usage"], reply);
            }
            ("content_block_start", _) => {
                match self.start(&event["content_block"], reply)? {
                    Some(index) => self.blocks.insert(position, index),
                    None => self.blocks.remove(&position),
                };
            }
            ("content_block_delta", Some(index)) => match delta["type"].text() {
                "text_delta" => reply.push(index, delta["text"].text()),
                "thinking_delta" => reply.push(index, delta["thinking"].text()),
                "input_json_delta" => reply.push(index, delta["partial_json"].text()),
                "signature_delta" => {
                    if let Some(Some(signature)) = reply.signature_mut(index) {
                        signature.push_str(delta["signature"].text());
                    }
                }
                _ => {}
            },
            ("content_block_stop", Some(index)) => self.end(index, reply),
            ("message_delta", _) => {
                if let Some(reason) = delta["stop_reason"].filled() {
                    reply.stop(reason, meaning(reason, delta));
                }
                self.count(&event["usage"], reply);
            }
            ("message_stop", _) => return Ok(Flow::Done),
            _ => {}
        }
        Ok(Flow::More)
    }
}

fn meaning(reason: &str, delta: &Value) -> Result<StopReason, Fault> {
    match reason {
        "end_turn" | "stop_sequence" | "pause_turn" => Ok(StopReason::Stop),
        "tool_use" => Ok(StopReason::ToolUse),
        "max_tokens" => Ok(StopReason::Length),
        _ => Err(Fault::stopped(reason).quoting(delta["stop_details"]["explanation"].text())),
    }
}
