//! Decodes chat completion chunks. A reply has at most one block of thinking and one of text.

use serde_json::Value;

use super::calls::Calls;
use super::reasoning::Signature;
use super::think_tags::{Split, ThinkTags};
use crate::llm::wire::ask::Ask;
use crate::llm::wire::fault::{Complaint, Fault};
use crate::llm::wire::format::{Decoder, Flow};
use crate::llm::wire::json::Lenient;
use crate::llm::wire::reply::Reply;
use crate::protocol::{StopReason, Usage};

#[derive(Default)]
pub struct Chunks {
    is_openrouter: bool,
    gives_finish_reason: bool,
    thinking: Option<usize>,
    text: Option<usize>,
    signature: Signature,
    tags: ThinkTags,
    calls: Calls,
    /// The finish reason of the provider behind OpenRouter.
    native_reason: Option<String>,
}

impl Chunks {
    pub fn new(ask: &Ask) -> Self {
        let gives_finish_reason = ask.switch("supportsFinishReason", true);
        Self { is_openrouter: ask.is_openrouter(), gives_finish_reason, ..Self::default() }
    }

    fn delta(&mut self, delta: &Value, reply: &mut Reply) {
        if let Some(thought) = self.signature.read(reply.model, delta) {
            self.think(thought, reply);
        }
        // Mistral's content is a list of parts.
        for part in delta["content"].items() {
            part["thinking"].items().iter().for_each(|thought| self.think(thought["text"].text(), reply));
            self.write(part["text"].text(), reply);
        }
        self.write(delta["content"].text(), reply);
        self.write(delta["refusal"].text(), reply);
        delta["tool_calls"].items().iter().for_each(|call| self.calls.read(call, reply));
    }

    fn think(&mut self, thought: &str, reply: &mut Reply) {
        let block = *self.thinking.get_or_insert_with(|| reply.start_thinking(None));
        if !thought.is_empty() {
            reply.push(block, thought);
        }
    }

    fn write(&mut self, text: &str, reply: &mut Reply) {
        let split = self.tags.push(text);
        self.deliver(split, reply);
    }

    fn deliver(&mut self, split: Split, reply: &mut Reply) {
        if !split.thinking.is_empty() {
            self.think(&split.thinking, reply);
        }
        if !split.answer.is_empty() {
            let block = *self.text.get_or_insert_with(|| reply.start_text());
            reply.push(block, &split.answer);
        }
    }

    fn stop(&self, reason: &str, reply: &mut Reply) {
        let raw = match &self.native_reason {
            Some(native) if native != reason => format!("{reason}.{native}"),
            _ => reason.to_owned(),
        };
        let meaning = match reason.to_lowercase().as_str() {
            "stop" | "end" | "eos" | "eos_token" | "end_turn" | "stop_sequence" => Ok(StopReason::Stop),
            "tool_calls" | "function_call" | "tool_use" => Ok(StopReason::ToolUse),
            "length" | "max_tokens" | "model_length" => Ok(StopReason::Length),
            _ => Err(Fault::stopped(&raw)),
        };
        reply.stop(&raw, meaning);
    }
}

impl Decoder for Chunks {
    fn event(&mut self, chunk: &Value, reply: &mut Reply) -> Result<Flow, Fault> {
        reply.identify(&chunk["id"], &chunk["model"]);
        let choice = &chunk["choices"][0];
        if let Some(counts) = [&chunk["usage"], &choice["usage"]].into_iter().find(|counts| counts.is_object()) {
            reply.count(usage(counts));
            if self.is_openrouter {
                reply.bill(counts);
            }
        }
        if let Some(complaint) = Complaint::of_event(choice) {
            return Err(complaint.into());
        }
        if let Some(native) = choice["native_finish_reason"].filled().filter(|_| self.is_openrouter) {
            self.native_reason = Some(native.to_owned());
        }
        // A server that does not stream sends the whole message.
        let whole = choice.get("delta").is_none() && reply.message.content.is_empty();
        self.delta(&choice[if whole { "message" } else { "delta" }], reply);
        if let Some(reason) = choice["finish_reason"].filled() {
            self.stop(reason, reply);
        }
        Ok(Flow::More)
    }

    fn close(&mut self, reply: &mut Reply, whole: bool) {
        let held = self.tags.finish();
        self.deliver(held, reply);
        if let (Some(block), Some(signature)) = (self.thinking, self.signature.encode()) {
            reply.sign(block, signature);
        }
        if whole && !self.gives_finish_reason && !reply.has_stopped() {
            reply.message.stop_reason = StopReason::Stop;
        }
    }
}

fn usage(counts: &Value) -> Usage {
    let first = |places: &[&Value]| places.iter().map(|place| place.count()).find(|count| *count > 0).unwrap_or(0);
    let prompt = &counts["prompt_tokens_details"];
    // OpenAI, DeepSeek and Kimi each have their own place for it.
    let cache_read = first(&[&prompt["cached_tokens"], &counts["prompt_cache_hit_tokens"], &counts["cached_tokens"]]);
    let cache_write = prompt["cache_write_tokens"].count();
    Usage {
        input: counts["prompt_tokens"].count().saturating_sub(cache_read + cache_write),
        output: counts["completion_tokens"].count(),
        cache_read,
        cache_write,
        reasoning: Some(first(&[
            &counts["completion_tokens_details"]["reasoning_tokens"],
            &counts["reasoning_tokens"],
        ])),
        ..Usage::default()
    }
}
