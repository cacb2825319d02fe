//! Assembles a streamed reply, whatever its format, and reports each step.

use serde_json::Value;

use super::fault::Fault;
use super::history::is_blank;
use super::json::{self, Lenient};
use crate::llm::{Completion, Failure, Progress};
use crate::protocol::{AssistantMessage, Content, Delta, Model, StopReason, Thinking, ToolCall, Usage, nesting};

/// Far above any model's output limit. It stops a server that never ends.
const MAX_BYTES: usize = 32 << 20;
const MAX_BLOCKS: usize = 4096;

pub struct Reply<'a> {
    pub message: AssistantMessage,
    pub model: &'a Model,
    report: &'a mut (dyn FnMut(Progress) + Send),
    /// For each block that is still open, the text of its arguments so far.
    open: Vec<Option<String>>,
    bytes: usize,
    /// Why the server stopped, if that makes the reply unusable.
    bad_stop: Option<Fault>,
}

impl<'a> Reply<'a> {
    pub fn new(model: &'a Model, report: &'a mut (dyn FnMut(Progress) + Send)) -> Self {
        let message = AssistantMessage::pending(model);
        Self { message, model, report, open: Vec::new(), bytes: 0, bad_stop: None }
    }

    pub fn notice(&mut self, text: &str) {
        (self.report)(Progress::Notice(text.to_owned()));
    }

    /// Opens a block, which has no text yet, and gives its index.
    pub fn start(&mut self, block: Content) -> usize {
        let content_index = self.open.len();
        self.tell(match &block {
            Content::ToolCall(call) => {
                Delta::ToolcallStart { content_index, id: call.id.clone(), tool_name: call.name.clone() }
            }
            Content::Thinking(_) => Delta::ThinkingStart { content_index },
            _ => Delta::TextStart { content_index },
        });
        self.message.content.push(block);
        self.open.push(Some(String::new()));
        content_index
    }

    pub fn start_text(&mut self) -> usize {
        self.start(Content::text(""))
    }

    pub fn start_thinking(&mut self, signature: Option<&str>) -> usize {
        self.start(Content::Thinking(Thinking { thinking_signature: signature.map(Into::into), ..Thinking::default() }))
    }

    pub fn start_call(&mut self, id: &str, name: &str) -> usize {
        let (id, name, arguments) = (id.into(), name.into(), Value::Object(Default::default()));
        self.start(Content::ToolCall(ToolCall { id, name, arguments, ..ToolCall::default() }))
    }

    /// Adds to a block's text, or to a call's arguments.
    pub fn push(&mut self, content_index: usize, more: &str) {
        let Some(text) = self.text_mut(content_index) else { return };
        text.push_str(more);
        self.bytes += more.len();
        let delta = more.to_owned();
        self.tell(match self.message.content[content_index] {
            Content::ToolCall(_) => Delta::ToolcallDelta { content_index, delta },
            Content::Thinking(_) => Delta::ThinkingDelta { content_index, delta },
            _ => Delta::TextDelta { content_index, delta },
        });
    }

    /// Takes the server's final word on a block's text over what was streamed.
    pub fn settle(&mut self, index: usize, whole: &str) {
        let Some(text) = self.text_mut(index).filter(|_| !whole.is_empty()) else { return };
        match whole.strip_prefix(text.as_str()) {
            Some("") => {}
            Some(rest) => self.push(index, rest),
            None => whole.clone_into(text),
        }
    }

    /// The text or arguments of an open block.
    pub fn text_mut(&mut self, index: usize) -> Option<&mut String> {
        let arguments = self.open.get_mut(index)?.as_mut()?;
        Some(match &mut self.message.content[index] {
            Content::Text(block) => &mut block.text,
            Content::Thinking(block) => &mut block.thinking,
            _ => arguments,
        })
    }

    pub fn signature_mut(&mut self, index: usize) -> Option<&mut Option<String>> {
        match self.message.content.get_mut(index)? {
            Content::Text(block) => Some(&mut block.text_signature),
            Content::Thinking(block) => Some(&mut block.thinking_signature),
            Content::ToolCall(call) => Some(&mut call.thought_signature),
            _ => None,
        }
    }

    pub fn sign(&mut self, index: usize, signature: impl Into<String>) {
        if let Some(place) = self.signature_mut(index) {
            *place = Some(signature.into());
        }
    }

    pub fn call_mut(&mut self, index: usize) -> Option<&mut ToolCall> {
        if let Content::ToolCall(call) = self.message.content.get_mut(index)? { Some(call) } else { None }
    }

    pub fn end(&mut self, content_index: usize) {
        let Some(arguments) = self.open.get_mut(content_index).and_then(Option::take) else { return };
        let (earlier, rest) = self.message.content.split_at_mut(content_index);
        let delta = match &mut rest[0] {
            Content::Text(block) => Delta::TextEnd { content_index, content: block.text.clone() },
            Content::Thinking(block) => Delta::ThinkingEnd { content_index, content: block.thinking.clone() },
            Content::ToolCall(call) => {
                let same_id = |block: &Content| matches!(block, Content::ToolCall(other) if other.id == call.id);
                if is_blank(&call.id) || earlier.iter().any(same_id) {
                    call.id = format!("call_{:016x}", fastrand::u64(..));
                }
                match read_arguments(&arguments) {
                    Ok(arguments) => call.arguments = arguments,
                    Err(reason) => call.malformed = Some(reason),
                }
                Delta::ToolcallEnd { content_index, tool_call: call.clone() }
            }
            _ => return,
        };
        self.tell(delta);
    }

    pub fn end_all(&mut self) {
        (0..self.open.len()).for_each(|index| self.end(index));
    }

    /// Notes the reply's id, and the model's if another one answers.
    pub fn identify(&mut self, id: &Value, model: &Value) {
        if self.message.response_id.is_none() {
            self.message.response_id = id.filled().map(Into::into);
        }
        if self.message.response_model.is_none() {
            self.message.response_model = model.filled().filter(|id| *id != self.model.id).map(Into::into);
        }
    }

    /// Takes token counts, and adds their total and price.
    pub fn count(&mut self, usage: Usage) {
        let total_tokens = usage.prompt_tokens() + usage.output;
        self.message.usage = Usage { total_tokens, cost: self.model.cost_of(&usage), ..usage };
    }

    /// Prefers what OpenRouter says it billed to the catalogue's price.
    pub fn bill(&mut self, usage: &Value) {
        let price = |value: &Value| value.as_f64().filter(|price| *price >= 0.0);
        let details = &usage["cost_details"];
        let in_parts = || {
            Some(
                price(&details["upstream_inference_prompt_cost"])?
                    + price(&details["upstream_inference_completions_cost"])?,
            )
        };
        let upstream = match usage["is_byok"].as_bool() {
            Some(true) => price(&details["upstream_inference_cost"]).or_else(in_parts),
            Some(false) => Some(0.0),
            None => None,
        };
        if let (Some(own), Some(upstream)) = (price(&usage["cost"]), upstream) {
            let cost = &mut self.message.usage.cost;
            (cost.total, cost.total_from_provider) = (own + upstream, Some(true));
        }
    }

    /// `raw` is the server's word for why it stopped.
    pub fn stop(&mut self, raw: &str, meaning: Result<StopReason, Fault>) {
        self.message.raw_stop_reason = Some(raw.to_owned());
        self.message.stop_reason = *meaning.as_ref().unwrap_or(&StopReason::Error);
        self.bad_stop = meaning.err();
    }

    pub fn has_stopped(&self) -> bool {
        self.message.stop_reason != StopReason::Pending
    }

    pub fn check_size(&self) -> Result<(), Fault> {
        if self.bytes <= MAX_BYTES && self.open.len() <= MAX_BLOCKS {
            return Ok(());
        }
        let cause = format!("The reply passed the limit of {} MiB or {MAX_BLOCKS} blocks", MAX_BYTES >> 20);
        Err(Fault::fatal(cause, "Check the server, or /model to choose another."))
    }

    /// Closes a stream that has ended, and says whether what came is an answer.
    pub fn conclude(&mut self) -> Result<(), Fault> {
        self.end_all();
        if let Some(fault) = self.bad_stop.take() {
            return Err(fault);
        }
        let message = &mut self.message;
        let has_calls = message.tool_calls().next().is_some();
        let has_text = message.content.iter().filter_map(Content::as_text).any(|text| !is_blank(text));
        let window = self.model.context_window;
        let window_is_full = window > 0 && message.usage.prompt_tokens() >= window - window / 100;
        message.stop_reason = match message.stop_reason {
            StopReason::Pending => return Err(Fault::transient("The reply broke off before its end")),
            StopReason::Length if window_is_full && !has_calls && !has_text => return Err(Fault::overflow()),
            StopReason::Length => StopReason::Length,
            _ if has_calls => StopReason::ToolUse,
            _ if has_text => StopReason::Stop,
            _ if message.content.iter().any(|block| matches!(block, Content::Thinking(_))) => {
                return Err(Fault::transient("The model thought but gave no answer"));
            }
            _ => return Err(Fault::transient("The model gave an empty reply")),
        };
        Ok(())
    }

    /// `failure` comes with the line that explains it.
    pub fn complete(self, failure: Option<(Failure, String)>) -> Completion {
        let mut message = self.message;
        let Some((failure, line)) = failure else { return Completion { message, failure: None } };
        message.stop_reason = if failure == Failure::Aborted { StopReason::Aborted } else { StopReason::Error };
        message.error_message = Some(line);
        Completion { message, failure: Some(failure) }
    }

    fn tell(&mut self, delta: Delta) {
        (self.report)(Progress::Delta { delta, usage: self.message.usage });
    }
}

/// The error is for the model to read.
fn read_arguments(text: &str) -> Result<Value, String> {
    // Some servers open every call with `{}` and stream the real arguments after it.
    let text = text.trim();
    let text = text.strip_prefix("{}").filter(|rest| !rest.is_empty()).unwrap_or(text);
    let parsed = match json::parse(text) {
        Ok(Value::String(quoted_twice)) if is_blank(&quoted_twice) => Ok(Value::Null),
        Ok(Value::String(quoted_twice)) => json::parse(&quoted_twice),
        Err(_) if text.is_empty() => Ok(Value::Null),
        parsed => parsed,
    };
    match parsed {
        Ok(Value::Null) => Ok(Value::Object(Default::default())),
        Ok(arguments) if nesting::depth(&arguments) > nesting::DEEPEST => {
            Err(format!("The arguments nest deeper than {} levels. Flatten them.", nesting::DEEPEST))
        }
        Ok(arguments @ Value::Object(_)) => Ok(arguments),
        Ok(_) => Err("The arguments must be a JSON object.".to_owned()),
        Err(error) if error.is_eof() => Err(format!(
            "The arguments were cut off after {} bytes, before the JSON was complete. If the output limit was reached, \
             do the work in smaller calls.",
            text.len()
        )),
        Err(error) => Err(format!("The arguments are not valid JSON: {error}.")),
    }
}
