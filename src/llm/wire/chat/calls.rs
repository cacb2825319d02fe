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
        // Some servers open each call with `{}` and send the real arguments after it.
        let opens = self.arguments.trim_start().starts_with('{') && so_far != "{}";
        let named_again = !self.name.is_empty() && !slot.name.is_empty();
        match (differ(self.id, &slot.id), named_again) {
            _ if differ(self.name, &slot.name) => true,
            // Unless it is plainly the middle of the arguments: some servers make up an id for every piece.
            (true, true) => {
                (opens && !self.fits_after(so_far))
                    || self.arguments.is_empty()
                    || so_far.is_empty()
                    || is_whole(so_far)
            }
            (true, false) => self.index.is_none() && is_whole(so_far),
            (false, true) => (opens || (self.index.is_none() && self.id.is_empty())) && is_whole(so_far),
            (false, false) => false,
        }
    }

    /// Whether the two make JSON, or the start of it.
    fn fits_after(&self, so_far: &str) -> bool {
        let joined = [so_far, &self.arguments].concat();
        // The parser takes half a number for a wrong one.
        let start = joined.trim_end_matches(['-', '+', '.', 'e', 'E']);
        serde_json::from_str::<IgnoredAny>(start).err().is_none_or(|error| error.is_eof())
    }
}

fn is_whole(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}') && serde_json::from_str::<IgnoredAny>(arguments).is_ok()
}
