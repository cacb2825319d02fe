//! The blocks of the transcript that extensions draw. Each is asked for when it is laid out, and meanwhile it keeps
//! its last drawing, or pim's own look.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::ansi::Ansi;
use super::call;
use crate::tui::Context;
use crate::view::{Block, Kind, Status};

/// The marker or the gutter beside a call.
const CALL_MARGIN: usize = 2;

/// What extensions can draw.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Renderers {
    /// Rises when the same block would be drawn in another way.
    look: u64,
    tools: BTreeSet<String>,
    any_tool: bool,
    messages: BTreeSet<String>,
    pub entries: BTreeSet<String>,
    markdown: bool,
    thinking_label: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Drawing {
    Lines(Vec<Ansi>),
    /// In place of the block's own text.
    Markdown(String),
}

/// Cheap to clone.
#[derive(Clone, Default)]
pub struct Drawings(Rc<RefCell<State>>);

#[derive(Default)]
struct State {
    renderers: Renderers,
    known: HashMap<String, Known>,
    wanted: Vec<(String, Value)>,
    answers: u64,
}

#[derive(Default)]
struct Known {
    /// The block's version, whether it was open, and the width.
    asked_for: Option<(u64, bool, usize)>,
    is_awaited: bool,
    /// With a number that no other has.
    drawing: Option<(u64, Rc<Drawing>)>,
}

impl Drawings {
    pub fn set_renderers(&self, renderers: Renderers) {
        let mut state = self.0.borrow_mut();
        state.renderers = renderers;
        state.known.values_mut().for_each(|known| known.asked_for = None);
    }

    pub fn clear(&self) {
        let mut state = self.0.borrow_mut();
        *state = State { answers: state.answers, ..State::default() };
    }

    pub fn redraw(&self, key: &str) {
        self.0.borrow_mut().known.get_mut(key).into_iter().for_each(|known| known.asked_for = None);
    }

    pub fn thinking_label(&self) -> Option<String> {
        self.0.borrow().renderers.thinking_label.clone()
    }

    /// The latest drawing of `block`, and its number.
    pub fn of(&self, block: &Block, is_open: bool, width: usize) -> Option<(u64, Rc<Drawing>)> {
        let State { renderers, known, wanted, .. } = &mut *self.0.borrow_mut();
        let name = match &block.kind {
            Kind::Call(call) => {
                &call.tool_call().filter(|it| renderers.any_tool || renderers.tools.contains(&it.name))?.id
            }
            Kind::Custom { label, entry, .. }
                if renderers.messages.contains(label) || renderers.entries.contains(label) =>
            {
                entry
            }
            Kind::Prompt { .. } | Kind::Reply { streaming: false, .. } | Kind::Thinking { streaming: false, .. }
                if renderers.markdown =>
            {
                ""
            }
            _ => return None,
        };
        let key = format!("{:?} {name}", block.id);
        let known = known.entry(key.clone()).or_default();
        let inputs = Some((block.version, is_open, width));
        if !known.is_awaited && known.asked_for != inputs {
            (known.is_awaited, known.asked_for) = (true, inputs);
            let mut request = subject(&block.kind);
            let width = width.saturating_sub(if matches!(block.kind, Kind::Call(_)) { CALL_MARGIN } else { 0 });
            (request["key"], request["isOpen"], request["width"]) = (json!(key), json!(is_open), json!(width.max(1)));
            wanted.push((key, request));
        }
        known.drawing.clone()
    }

    /// Asks for what the last frame lacked.
    pub fn ask(cx: &mut Context) {
        let wanted = std::mem::take(&mut cx.drawings.0.borrow_mut().wanted);
        for (key, request) in wanted {
            cx.spawn(call("screen_draw", request, cx), move |answer, cx| {
                let State { known, answers, .. } = &mut *cx.drawings.0.borrow_mut();
                if let Some(known) = known.get_mut(&key) {
                    *answers += 1;
                    let drawing = answer.ok().and_then(|answer| serde_json::from_value(answer).ok());
                    (known.is_awaited, known.drawing) = (false, drawing.map(|drawing| (*answers, Rc::new(drawing))));
                }
            });
        }
    }
}

fn subject(kind: &Kind) -> Value {
    let markdown = |text: &str, kind: &str| json!({ "markdown": text, "messageType": kind });
    match kind {
        Kind::Call(call) => json!({
            "call": call.tool_call(),
            "result": call.output(),
            "isStarted": call.status() != Status::Waiting,
            "isPartial": matches!(call.status(), Status::Waiting | Status::Running { .. }),
        }),
        Kind::Custom { entry, .. } => json!({ "entry": entry }),
        Kind::Prompt { text, .. } => markdown(text, "user"),
        Kind::Reply { text, .. } => markdown(text, "assistant"),
        Kind::Thinking { text, .. } => markdown(text, "assistant-thinking"),
        _ => json!({}),
    }
}
