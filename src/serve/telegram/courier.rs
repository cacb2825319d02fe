//! Delivers a chat's outbox, in order and at Telegram's pace. A letter leaves only once Telegram has answered for it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::time::{Instant, sleep, sleep_until};

use super::api::{Fault, refusal};
use super::chat::Chat;
use super::ledger::{Content, Letter, Place};
use super::markup::{self, Part};
use super::{picture, warn};
use crate::os::Locked;
use crate::render::markdown::fenced;

const BETWEEN_EDITS: Duration = Duration::from_secs(1);
/// How often an upload may fail while Telegram answers other calls.
const MOST_FAILED_UPLOADS: u32 = 5;

pub async fn deliver(chat: Arc<Chat>) {
    let (mut failures, mut failed_uploads, mut edited) = (0, 0, None::<(String, Instant)>);
    loop {
        let Some(next) = chat.read(|ledger| ledger.outbox.first().map(|letter| letter.place.clone())) else {
            chat.mail.notified().await;
            continue;
        };
        if let Some((_, at)) = edited.as_ref().filter(|(slot, _)| next.slot() == Some(slot)) {
            sleep_until(*at + BETWEEN_EDITS).await;
        }
        take_turn(&chat).await;
        // An edit may have been overtaken during the wait.
        let Some(letter) = chat.read(|ledger| ledger.outbox.first().cloned()) else { continue };
        let outcome = send(&chat, &letter).await;
        edited = letter.place.slot().map(|slot| (slot.to_owned(), Instant::now())).or(edited);
        // A proxy that turns a large file away does so every time, and all later letters would wait behind it.
        let is_upload =
            matches!(letter.content, Content::File { .. } | Content::Document(_) | Content::Part(Part::Diagram(_)));
        if is_upload && matches!(outcome, Err(Fault::Unreachable(_))) {
            failed_uploads += u32::from(chat.bot.api.call("getMe", json!({})).await.is_ok());
        }
        match outcome {
            Ok(Outcome::Sent(message)) => settle(&chat, &letter, message, Vec::new()),
            Ok(Outcome::Instead(letters)) => settle(&chat, &letter, None, letters),
            Err(Fault::Flood(pause)) => chat.bot.pace.locked().hold(chat.key.chat, Instant::now() + pause),
            // A token that was withdrawn may be replaced, and the letter sent then.
            Err(fault @ (Fault::Unreachable(_) | Fault::Refused { code: 401, .. }))
                if failed_uploads < MOST_FAILED_UPLOADS =>
            {
                sleep(fault.pause(failures)).await;
                failures += 1;
                continue;
            }
            Err(fault) => settle(&chat, &letter, None, second_best(&chat, &letter, &fault)),
        }
        (failures, failed_uploads) = (0, 0);
    }
}

async fn take_turn(chat: &Chat) {
    let is_a_message = |letter: &Letter| !matches!(letter.content, Content::Eyes | Content::Nothing);
    loop {
        let counts = chat.read(|ledger| ledger.outbox.first().is_some_and(is_a_message));
        let wait = match counts {
            true => chat.bot.pace.locked().take(chat.key.chat, Instant::now()).err().unwrap_or_default(),
            false => chat.bot.pace.locked().held_for(chat.key.chat, Instant::now()),
        };
        if wait.is_zero() {
            return;
        }
        sleep(wait).await;
    }
}

enum Outcome {
    /// With the id of the message, if it is a new one.
    Sent(Option<i64>),
    Instead(Vec<Letter>),
}

fn target(chat: &Chat, letter: &Letter) -> Option<i64> {
    match &letter.place {
        Place::Message(id) => Some(*id),
        place => chat.read(|ledger| ledger.slots.get(place.slot()?).copied()),
    }
}

async fn send(chat: &Chat, letter: &Letter) -> Result<Outcome, Fault> {
    let existing = target(chat, letter);
    let mut params = match existing {
        Some(id) => json!({ "chat_id": chat.key.chat, "message_id": id }),
        None => chat.key.address(json!({})),
    };
    if !letter.buttons.is_empty() {
        let rows = letter.buttons.iter().map(|(label, data)| json!([{ "text": label, "callback_data": data }]));
        params["reply_markup"] = json!({ "inline_keyboard": rows.collect::<Value>() });
    }
    let (drawn, written);
    let (method, file) = match &letter.content {
        Content::Part(Part::Text { html, plain }) => {
            match html {
                Some(html) => params["rich_message"] = json!({ "html": html }),
                None => {
                    (params["text"], params["link_preview_options"]) = (json!(plain), json!({ "is_disabled": true }))
                }
            }
            if existing.is_none() && letter.place.slot().is_some_and(|slot| slot.starts_with(super::progress::SLOT)) {
                params["disable_notification"] = true.into();
            }
            let new = if html.is_some() { "sendRichMessage" } else { "sendMessage" };
            (if existing.is_some() { "editMessageText" } else { new }, None)
        }
        Content::Part(Part::Diagram(source)) => {
            drawn = match picture::draw(source.clone()).await {
                Ok(drawn) => drawn,
                Err(error) => return Ok(Outcome::Instead(as_source(source, &error.to_string()))),
            };
            ("sendPhoto", Some(("photo", drawn.path().to_owned())))
        }
        Content::File { path, caption } => {
            params["caption"] = json!(Some(caption).filter(|caption| !caption.is_empty()));
            ("sendDocument", Some(("document", path.clone())))
        }
        Content::Document(source) => {
            written = as_file(source).map_err(refusal)?;
            params["caption"] = "It is too long for messages. This file has all of it.".into();
            ("sendDocument", Some(("document", written.path().to_owned())))
        }
        Content::Eyes => {
            params["reaction"] = json!([{ "type": "emoji", "emoji": "👀" }]);
            ("setMessageReaction", None)
        }
        Content::Nothing if existing.is_none() => return Ok(Outcome::Sent(None)),
        Content::Nothing => ("deleteMessage", None),
    };
    Ok(Outcome::Sent(chat.bot.api.upload(method, params, file).await?["message_id"].as_i64()))
}

/// What to send in place of a letter that Telegram has refused.
fn second_best(chat: &Chat, letter: &Letter, fault: &Fault) -> Vec<Letter> {
    match &letter.content {
        Content::Eyes | Content::Nothing => Vec::new(),
        _ if fault.says("message is not modified") => Vec::new(),
        Content::Part(Part::Text { html: Some(_), plain }) => {
            let content = Content::Part(Part::Text { html: None, plain: plain.clone() });
            vec![Letter { content, ..letter.clone() }]
        }
        Content::Part(Part::Diagram(source)) => as_source(source, &format!("Telegram refused this diagram: {fault}")),
        Content::File { path, .. } => {
            Letter::plain(&format!("{} was not sent: {fault}", path.file_name().unwrap_or_default().display()))
        }
        // Its first part has been sent already.
        Content::Document(source) => Letter::of(markup::markdown(source).split_off(1), Place::New, Vec::new()),
        // The user may have deleted the message that was to be edited.
        Content::Part(_) if target(chat, letter).is_some() => {
            chat.change(|ledger| ledger.slots.remove(letter.place.slot().unwrap_or_default()));
            let place = if letter.place.slot().is_some() { letter.place.clone() } else { Place::New };
            vec![Letter { place, ..letter.clone() }]
        }
        Content::Part(_) => {
            warn(format!("A message to {} was refused: {fault}", chat.key));
            Vec::new()
        }
    }
}

fn as_file(markdown: &str) -> std::io::Result<NamedTempFile> {
    let file = tempfile::Builder::new().prefix("answer-").suffix(".md").tempfile()?;
    std::fs::write(&file, markdown).map(|()| file)
}

fn as_source(source: &str, reason: &str) -> Vec<Letter> {
    let markdown = format!("{}\n{}", fenced("mermaid", source), markup::literal(reason));
    Letter::of(markup::without_diagrams(&markdown), Place::New, Vec::new())
}

fn settle(chat: &Chat, letter: &Letter, message: Option<i64>, instead: Vec<Letter>) {
    chat.change(|ledger| {
        match (&letter.place, message) {
            (Place::Slot(name), Some(id)) => _ = ledger.slots.insert(name.clone(), id),
            (Place::Closing(name), _) if instead.is_empty() => _ = ledger.slots.remove(name),
            _ => {}
        }
        // It is gone already if a newer edit has taken its place.
        if let Some(at) = ledger.outbox.iter().position(|waiting| waiting.id == letter.id) {
            ledger.outbox.splice(at..=at, instead.into_iter().map(|other| Letter { id: letter.id, ..other }));
        }
    });
    if let Content::File { path, .. } = &letter.content {
        _ = std::fs::remove_file(path);
        _ = path.parent().map(std::fs::remove_dir);
    }
}
