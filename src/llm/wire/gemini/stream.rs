//! Decodes Gemini's stream. Calls come whole; a run of text or thought parts makes one block.

use serde_json::Value;

use crate::llm::wire::fault::Fault;
use crate::llm::wire::format::{Decoder, Flow};
use crate::llm::wire::json::Lenient;
use crate::llm::wire::reply::Reply;
use crate::protocol::{StopReason, Usage};

#[derive(Default)]
pub struct Parts {
    /// The block being written, and whether it is thinking.
    current: Option<(usize, bool)>,
}

impl Parts {
    fn part(&mut self, part: &Value, reply: &mut Reply) {
        let (call, signature) = (&part["functionCall"], part["thoughtSignature"].filled());
        let text =
            part["text"].as_str().filter(|text| !text.is_empty() || signature.is_some() || self.current.is_some());
        if let Some(text) = text {
            let thought = part["thought"] == true;
            let block = match self.current {
                Some((block, thinking)) if thinking == thought => block,
                _ => {
                    self.end_current(reply);
                    if thought { reply.start_thinking(None) } else { reply.start_text() }
                }
            };
            self.current = Some((block, thought));
            reply.push(block, text);
            signature.filter(|_| !call.is_object()).inspect(|signature| reply.sign(block, *signature));
        }
        if call.is_object() {
            self.end_current(reply);
            let block = reply.start_call(call["id"].text(), call["name"].text());
            signature.inspect(|signature| reply.sign(block, *signature));
            reply.push(block, &call.get("args").map_or("{}".to_owned(), Value::to_string));
            reply.end(block);
        }
    }

    fn end_current(&mut self, reply: &mut Reply) {
        if let Some((block, _)) = self.current.take() {
            reply.end(block);
        }
    }
}

impl Decoder for Parts {
    fn event(&mut self, chunk: &Value, reply: &mut Reply) -> Result<Flow, Fault> {
        reply.identify(&chunk["responseId"], &Value::Null);
        let candidate = &chunk["candidates"][0];
        candidate["content"]["parts"].items().iter().for_each(|part| self.part(part, reply));
        let counts = &chunk["usageMetadata"];
        if counts.is_object() {
            let (cache_read, thoughts) =
                (counts["cachedContentTokenCount"].count(), counts["thoughtsTokenCount"].count());
            reply.count(Usage {
                input: counts["promptTokenCount"].count().saturating_sub(cache_read),
                output: counts["candidatesTokenCount"].count() + thoughts,
                cache_read,
                reasoning: Some(thoughts),
                ..Usage::default()
            });
        }
        let feedback = &chunk["promptFeedback"];
        if let Some(reason) = feedback["blockReason"].filled() {
            return Err(Fault::declined(reason).quoting(feedback["blockReasonMessage"].text()));
        }
        if let Some(reason) = candidate["finishReason"].filled() {
            let meaning = match reason {
                "STOP" => Ok(StopReason::Stop),
                "MAX_TOKENS" | "CONTINUATION" => Ok(StopReason::Length),
                _ => Err(Fault::stopped(reason).quoting(candidate["finishMessage"].text())),
            };
            reply.stop(reason, meaning);
        }
        Ok(Flow::More)
    }
}
