//! The stand-in's methods, and their limits.

use std::sync::MutexGuard;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::http::Upload;
use super::{Shown, State, Telegram, markup};

pub const FIRST_UPDATE: usize = 1000;
const ABILITIES: &str = "can_join_groups can_read_all_group_messages supports_inline_queries can_connect_to_business \
    has_main_web_app has_topics_enabled allows_users_to_create_topics \
    can_manage_bots supports_join_request_queries";

pub struct Refusal {
    pub code: u16,
    description: String,
    retry_after: Option<u64>,
}

impl Refusal {
    pub fn new(code: u16, description: &str) -> Self {
        Self { code, description: description.into(), retry_after: None }
    }

    pub fn body(&self) -> Value {
        let mut body = json!({ "ok": false, "error_code": self.code, "description": self.description });
        if let Some(seconds) = self.retry_after {
            body["parameters"] = json!({ "retry_after": seconds });
        }
        body
    }
}

type Outcome = Result<Value, Refusal>;

/// A newer poll ends the one that waits.
pub fn poll<'a>(
    telegram: &Telegram,
    mut state: MutexGuard<'a, State>,
    params: &Value,
) -> (MutexGuard<'a, State>, Outcome) {
    if state.has_webhook {
        return (state, Err(Refusal::new(409, "Conflict: can't use getUpdates method while webhook is active")));
    }
    state.polls += 1;
    let (ours, offset) = (state.polls, params["offset"].as_u64().map_or(0, |offset| offset as usize - FIRST_UPDATE));
    state.confirmed = state.confirmed.max(offset);
    telegram.shared.1.notify_all();
    let timeout = Duration::from_secs(params["timeout"].as_u64().unwrap_or(0));
    let is_quiet = |state: &mut State| state.polls == ours && state.confirmed == state.updates.len();
    let (state, _) = telegram.shared.1.wait_timeout_while(state, timeout, is_quiet).unwrap();
    let outcome = match state.polls == ours {
        true => Ok(state.updates[state.confirmed..].iter().take(100).cloned().collect()),
        false => Err(Refusal::new(409, "Conflict: terminated by other getUpdates request")),
    };
    (state, outcome)
}

fn units(text: &Value) -> usize {
    text.as_str().unwrap_or_default().encode_utf16().count()
}

impl State {
    pub(super) fn flood(&mut self, chat: i64, seconds: u64) -> Refusal {
        self.held.insert(chat, Instant::now() + Duration::from_secs(seconds));
        Refusal {
            retry_after: Some(seconds),
            ..Refusal::new(429, &format!("Too Many Requests: retry after {seconds}"))
        }
    }

    fn require(&mut self, holds: bool, rule: &str) -> Result<(), Refusal> {
        self.offences.extend((!holds).then(|| rule.to_owned()));
        if holds { Ok(()) } else { Err(Refusal::new(400, &format!("Bad Request: {rule}"))) }
    }

    pub(super) fn carry_out(
        &mut self,
        method: &str,
        params: &Value,
        upload: Upload,
        is_unacknowledged: bool,
    ) -> Outcome {
        match method {
            "getMe" => {
                let mut me = json!({ "id": 4242, "is_bot": true, "first_name": "pim", "username": "pim_bot" });
                ABILITIES.split_whitespace().for_each(|ability| me[ability] = false.into());
                return Ok(me);
            }
            "getFile" => {
                let id = params["file_id"].as_str().unwrap();
                if let Some(folder) = &self.local_folder {
                    _ = std::fs::write(folder.join(id), &self.files[id]);
                    return Ok(json!({ "file_id": id, "file_unique_id": id, "file_path": folder.join(id) }));
                }
                return match self.files[id].len() > 20 << 20 {
                    true => Err(Refusal::new(400, "Bad Request: file is too big")),
                    false => Ok(json!({ "file_id": id, "file_unique_id": id, "file_path": format!("files/{id}") })),
                };
            }
            "sendMessage" | "sendRichMessage" | "editMessageText" | "sendPhoto" | "sendDocument" => {
                self.keep_pace(params["chat_id"].as_i64().unwrap())?;
                let shown = Shown { is_unacknowledged, ..self.read(method, params, upload)? };
                return if method == "editMessageText" {
                    self.edit(&params["message_id"], shown)
                } else {
                    Ok(self.add(shown))
                };
            }
            "deleteMessage" => self
                .shown
                .iter_mut()
                .filter(|shown| params["message_id"] == shown.id)
                .for_each(|shown| shown.is_deleted = true),
            "setMyCommands" => {
                let is_name = regex::Regex::new("^[a-z0-9_]{1,32}$").unwrap();
                let is_valid = |entry: &Value| {
                    is_name.is_match(entry["command"].as_str().unwrap())
                        && (1..=256).contains(&units(&entry["description"]))
                };
                let commands = params["commands"].as_array().unwrap();
                self.require(commands.len() <= 100 && commands.iter().all(is_valid), "BOT_COMMAND_INVALID")?;
            }
            "answerCallbackQuery" => self.require(units(&params["text"]) <= 200, "MESSAGE_TOO_LONG")?,
            "deleteWebhook" => {
                self.has_webhook = false;
                self.require(params["drop_pending_updates"] != true, "pending updates were dropped")?;
            }
            "sendChatAction" | "setMessageReaction" | "deleteMyCommands" => {}
            _ => self.require(false, &format!("no method {method}"))?,
        }
        Ok(true.into())
    }

    /// 30 a second in all, 20 a minute in a group, and one a second in a chat after a short burst.
    fn keep_pace(&mut self, chat: i64) -> Result<(), Refusal> {
        let now = Instant::now();
        let sent = |seconds, only: Option<i64>| {
            let recent = self.traffic.iter().rev().take_while(|(at, _)| now - *at < Duration::from_secs(seconds));
            recent.filter(|(_, to)| only.is_none_or(|only| only == *to)).count()
        };
        let is_too_fast = sent(1, None) >= 30 || sent(5, Some(chat)) >= 10 || chat < 0 && sent(60, Some(chat)) >= 20;
        let is_held = self.held.get(&chat).is_some_and(|until| now < *until);
        self.offences.extend(is_held.then(|| "sent before retry_after had passed".into()));
        if is_held || is_too_fast {
            return Err(self.flood(chat, 1));
        }
        self.traffic.push((now, chat));
        Ok(())
    }

    fn read(&mut self, method: &str, params: &Value, file: Upload) -> Result<Shown, Refusal> {
        let html = params["rich_message"]["html"].as_str().map(str::to_owned);
        let plain = params.get("text").or(params.get("caption")).and_then(Value::as_str).unwrap_or_default();
        let text = html.as_deref().map_or(Ok(plain.trim().into()), markup::text_of);
        self.require(text.is_ok(), &format!("can't parse rich message: {:?}", text.as_ref().err()))?;
        let text = text.unwrap_or_default();
        let lengths = match (&html, &file) {
            (Some(_), _) => 1..=32_768,
            (_, Some(_)) => 0..=1024,
            _ => 1..=4096,
        };
        self.require(lengths.contains(&text.encode_utf16().count()), "message is empty or too long")?;
        if let Some((_, bytes)) = &file {
            let most = if method == "sendPhoto" { 10 << 20 } else { 50 << 20 };
            self.require((1..=most).contains(&bytes.len()), "file is empty or too big")?;
            if method == "sendPhoto" {
                let (width, height) =
                    image::load_from_memory(bytes).map_or((0, 0), |photo| (photo.width(), photo.height()));
                let fits = (2..=10_000).contains(&(width + height)) && width.max(height) <= 20 * width.min(height);
                self.require(fits, "PHOTO_INVALID_DIMENSIONS")?;
            }
        }
        let rows = params["reply_markup"]["inline_keyboard"].as_array().into_iter().flatten();
        let field = |button: &Value, name: &str| button[name].as_str().unwrap_or_default().to_owned();
        let buttons: Vec<_> = rows
            .flat_map(|row| row.as_array().unwrap())
            .map(|button| (field(button, "text"), field(button, "callback_data")))
            .collect();
        let is_valid = |(label, data): &(String, String)| !label.is_empty() && (1..=64).contains(&data.len());
        self.require(buttons.len() <= 100 && buttons.iter().all(is_valid), "BUTTON_DATA_INVALID")?;
        let (chat, thread) = (params["chat_id"].as_i64().unwrap(), params["message_thread_id"].as_i64());
        Ok(Shown {
            chat,
            thread,
            text,
            html,
            buttons,
            file,
            is_silent: params["disable_notification"] == true,
            ..Shown::default()
        })
    }

    fn add(&mut self, shown: Shown) -> Value {
        self.last_message += 1;
        self.shown.push(Shown { id: self.last_message, ..shown });
        self.shown[self.shown.len() - 1].as_json()
    }

    fn edit(&mut self, id: &Value, new: Shown) -> Outcome {
        let old = self.shown.iter_mut().find(|old| *id == old.id && old.chat == new.chat && !old.is_deleted);
        let old = old.ok_or(Refusal::new(400, "Bad Request: message to edit not found"))?;
        if (&old.text, &old.html, &old.buttons) == (&new.text, &new.html, &new.buttons) {
            return Err(Refusal::new(400, "Bad Request: message is not modified"));
        }
        *old = Shown { id: old.id, thread: old.thread, is_silent: old.is_silent, ..new };
        let mut edited = old.as_json();
        edited["edit_date"] = 2.into();
        Ok(edited)
    }
}
