//! What the page shows around a transcript. It is picked field by field, since a model's definition may hold a key.

use std::path::Path;

use serde_json::{Value, json};

use super::room::Scene;
use crate::os::paths;
use crate::protocol::{Model, Question};
use crate::render::amount::tokens;
use crate::render::html::body;
use crate::render::text::{clip, inert, one_line};
use crate::view::{Kind, Status};

const LONGEST_ACTIVITY: usize = 120;

/// A question that the page has `before` is not rendered again, since it may hold a long diff.
pub fn describe(scene: &Scene, home: &Path, before: &Value) -> Value {
    let (state, known) = (&scene.state, &before["question"]);
    let question =
        state.questions.first().map(|open| if known["id"] == open.id { known.clone() } else { question(open) });
    let retry = scene.retry.as_ref().map(|(due, retry)| {
        let reason = clip(&one_line(&retry.error_message), LONGEST_ACTIVITY).into_owned();
        json!({ "due": due, "attempt": retry.attempt, "attempts": retry.max_attempts, "reason": reason })
    });
    json!({
        "name": state.name,
        "folder": paths::with_tilde(&state.cwd, home),
        "model": state.model.as_deref().map(model),
        "effort": state.thinking_level,
        "running": state.running,
        "activity": activity(scene),
        "since": scene.since,
        "retry": retry,
        "queued": state.queued,
        "dropped": scene.dropped,
        "contextTokens": state.context_tokens,
        "cost": state.cost,
        "features": state.features,
        "statuses": state.statuses.values().map(|status| one_line(status)).collect::<Vec<_>>(),
        "safety": state.safety,
        "limits": state.limits(),
        "offer": scene.offer.as_ref().map(|text| json!({ "edition": scene.edition, "text": text })),
        "plan": state.plan,
        "successor": scene.successor,
        "isEmpty": scene.transcript.blocks().is_empty(),
        "question": question,
    })
}

pub fn model(model: &Model) -> Value {
    json!({
        "provider": model.provider,
        "id": model.id,
        "window": model.context_window,
        "size": tokens(model.context_window),
        "efforts": if model.reasoning { model.thinking_levels() } else { Vec::new() },
    })
}

fn question(question: &Question) -> Value {
    let Question { id, title, detail, body, form, .. } = question;
    json!({ "id": id, "title": inert(title), "detail": inert(detail), "html": body::whole(body), "form": form })
}

/// One of the page's words for what is being waited for, and the call that it is about.
fn activity(scene: &Scene) -> Option<Value> {
    let (state, transcript) = (&scene.state, &scene.transcript);
    let this_turn = || transcript.blocks().iter().rev().take_while(|block| !matches!(block.kind, Kind::Prompt { .. }));
    let running = this_turn().find_map(|block| match &block.kind {
        Kind::Call(call) if matches!(call.status(), Status::Running { .. }) => Some(transcript.row(call).card),
        _ => None,
    });
    let word = match this_turn().next().map(|block| &block.kind) {
        _ if !state.questions.is_empty() => "needsYou",
        _ if state.compacting => "compacting",
        _ if running.is_some() => "running",
        _ if !state.running => return None,
        Some(Kind::Thinking { streaming: true, .. }) => "thinking",
        Some(Kind::Reply { streaming: true, .. }) => "writing",
        _ => "waiting",
    };
    let call = running.map(|card| one_line(&format!("{} {}", card.label, card.subject))).unwrap_or_default();
    Some(json!({ "word": word, "call": clip(&call, LONGEST_ACTIVITY) }))
}
