//! Works out which tool call each delta belongs to. Servers omit, reuse and repeat indexes, ids and names.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::llm::wire::json::Lenient;
use crate::llm::wire::reply::Reply;

#[derive(Default)]
pub struct Calls(Vec<Slot>);

struct Slot {
    index: Option<u64>,
    id: String,
    name: String,
    block: usize,
}

struct Piece<'a> {
    index: Option<u64>,
    id: &'a str,
    name: &'a str,
    arguments: Cow<'a, str>,
}

impl Calls {
    pub fn read(&mut self, delta: &Value, reply: &mut Reply) {
        let function = &delta["function"];
        let arguments = match &function["arguments"] {
            parsed @ (Value::Object(_) | Value::Array(_)) => parsed.to_string().into(),
            other => other.text().into(),
        };
        let piece =
            Piece { index: delta["index"].as_u64(), id: delta["id"].text(), name: function["name"].text(), arguments };
        let position = match self.candidate(&piece) {
            Some(position) => {
                let slot = &self.0[position];
                let so_far = reply.text_mut(slot.block).map_or("", |text| text.as_str());
                // Some servers end by sending each call again, whole.
                if !piece.id.is_empty() && piece.id == slot.id && piece.arguments == so_far && is_whole(so_far) {
                    return;
                }
                Some(position).filter(|_| !piece.starts_after(slot, so_far))
            }
            None if piece.id.is_empty() && piece.name.is_empty() && piece.arguments.is_empty() => return,
            None => None,
        };
        let position = position.unwrap_or_else(|| {
            let block = reply.start_call(piece.id, piece.name);
            self.0.push(Slot { index: piece.index, id: piece.id.into(), name: piece.name.into(), block });
            self.0.len() - 1
        });
        let slot = &mut self.0[position];
        slot.index = slot.index.or(piece.index);
        if let Some(call) = reply.call_mut(slot.block) {
            for (known, stored, given) in
                [(&mut slot.id, &mut call.id, piece.id), (&mut slot.name, &mut call.name, piece.name)]
            {
                if known.is_empty() {
                    (*known, *stored) = (given.into(), given.into());
                }
            }
        }
        reply.push(slot.block, &piece.arguments);
    }

    /// The call that `piece` continues, unless it proves to start another.
    fn candidate(&self, piece: &Piece) -> Option<usize> {
        let same_id = |slot: &Slot| !piece.id.is_empty() && slot.id == piece.id;
        let last = |wanted: &dyn Fn(&Slot) -> bool| self.0.iter().rposition(wanted);
        if piece.index.is_none() {
            return last(&same_id).or_else(|| last(&|_| true));
        }
        last(&|slot| slot.index == piece.index && same_id(slot))
            .or_else(|| last(&|slot| slot.index == piece.index))
            .or_else(|| {
                last(&|slot| (same_id(slot) || piece.id.is_empty()) && slot.index.is_none() && piece.name.is_empty())
            })
            .or_else(|| last(&|slot| same_id(slot) && piece.name.is_empty()))
    }
}

impl Piece<'_> {
    fn starts_after(&self, slot: &Slot, so_far: &str) -> bool {
        let differ = |given: &str, known: &str| !given.is_empty() && !known.is_empty() && given != known;
        let (new_id, named) = (differ(self.id, &slot.id), !self.name.is_empty() && !slot.name.is_empty());
        if differ(self.name, &slot.name) || (new_id && named && (so_far.is_empty() || self.arguments.is_empty())) {
            return true;
        }
        // Nothing can follow complete arguments, except that some servers open each call with `{}`.
        let opens = self.arguments.trim_start().starts_with('{') && so_far != "{}";
        let unlabelled = self.index.is_none() && self.id.is_empty();
        let announced = (new_id && (named || self.index.is_none())) || (named && (opens || unlabelled));
        (announced && is_whole(so_far)) || (new_id && named && opens)
    }
}

fn is_whole(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}') && serde_json::from_str::<IgnoredAny>(arguments).is_ok()
}
