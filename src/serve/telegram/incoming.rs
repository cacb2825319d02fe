//! What Telegram sends. Only the fields in use are read, so that an update with something new in it still arrives.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::render::text::one_line;
use crate::serve::uploads::plain_name;

/// A reply quotes this many characters from each end of its target.
const QUOTED: usize = 128;

/// A chat, or one topic of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key {
    #[serde(rename = "chatId")]
    pub chat: i64,
    #[serde(rename = "threadId")]
    pub thread: Option<i64>,
}

impl Key {
    pub fn parse(written: &str) -> Option<Self> {
        let (chat, thread) = written.rsplit_once('-')?;
        Some(Self { chat: chat.parse().ok()?, thread: thread.parse().ok() })
    }

    /// `params`, for a call that puts something new here.
    pub fn address(self, mut params: Value) -> Value {
        (params["chat_id"], params["message_thread_id"]) = (self.chat.into(), self.thread.into());
        params
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}-{}", self.chat, self.thread.map_or("main".into(), |thread| thread.to_string()))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub id: i64,
    pub date: i64,
    pub text: String,
    /// In a group, who wrote it.
    pub author: Option<String>,
    /// The id and the text of the message that it answers.
    pub reply_to: Option<(i64, String)>,
    /// The data of the first button of that message.
    #[serde(skip)]
    pub reply_to_button: Option<String>,
    pub album: Option<String>,
    pub files: Vec<Attachment>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub id: String,
    pub name: String,
}

pub enum Arrival {
    Message(Message),
    Press { query: String, message: i64, data: String },
}

pub struct Update {
    pub key: Key,
    pub sender: Option<i64>,
    pub arrival: Arrival,
}

impl Update {
    /// `None` for what nobody said, such as a member joining.
    pub fn read(update: &Value) -> Option<Self> {
        let press = &update["callback_query"];
        let (message, from) = match update.get("message") {
            Some(message) => (message, &message["from"]),
            // A message that is gone has no date, and does not say which topic it was in.
            None => (press.get("message").filter(|message| message["date"] != 0)?, &press["from"]),
        };
        // A plain chain of replies has a thread id too.
        let thread = message["message_thread_id"].as_i64().filter(|_| message["is_topic_message"] == true);
        let arrival = match string(&press["id"]) {
            Some(query) => {
                Arrival::Press { query, message: message["message_id"].as_i64()?, data: string(&press["data"])? }
            }
            None => Arrival::Message(Message::read(message)?),
        };
        Some(Self { key: Key { chat: message["chat"]["id"].as_i64()?, thread }, sender: from["id"].as_i64(), arrival })
    }
}

impl Message {
    fn read(message: &Value) -> Option<Self> {
        let (id, target) = (message["message_id"].as_i64()?, &message["reply_to_message"]);
        let quoted = string(&message["quote"]["text"]).unwrap_or_else(|| text_of(target));
        // Every message in a topic is a reply to the one that made the topic.
        let target = target["message_id"].as_i64().filter(|_| target.get("forum_topic_created").is_none());
        let read = Self {
            id,
            date: message["date"].as_i64().unwrap_or_default(),
            text: text_of(message),
            author: string(&message["from"]["first_name"]).filter(|_| message["chat"]["type"] != "private"),
            reply_to: target.map(|target| (target, ends_of(&quoted))),
            reply_to_button: string(
                &message["reply_to_message"]["reply_markup"]["inline_keyboard"][0][0]["callback_data"],
            ),
            album: string(&message["media_group_id"]),
            files: attachment(message, id).into_iter().collect(),
        };
        (!read.text.is_empty() || !read.files.is_empty()).then_some(read)
    }

    /// The name, the bot that it is addressed to, and the rest. A path such as `/etc/hosts` is no command.
    pub fn command(&self) -> Option<(&str, Option<&str>, &str)> {
        let written = self.text.strip_prefix('/')?;
        let (word, rest) = written.split_once(char::is_whitespace).unwrap_or((written, ""));
        let (name, bot) = word.split_once('@').map_or((word, None), |(name, bot)| (name, Some(bot)));
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-:".contains(c));
        is_name.then_some((name, bot, rest.trim()))
    }

    /// Whether Telegram may have more of it to send. Its apps cut a long text anywhere in the second half of the limit.
    pub fn may_go_on(&self) -> bool {
        self.album.is_some() || super::markup::units(&self.text) >= super::markup::LONGEST / 2
    }

    pub fn goes_on_in(&self, next: &Self) -> bool {
        match &self.album {
            Some(_) => self.album == next.album,
            None => next.files.is_empty() && next.command().is_none() && next.date - self.date <= 2,
        }
    }

    pub fn join(&mut self, next: Self) {
        self.text = [self.text.as_str(), &next.text].join("\n").trim_matches('\n').to_owned();
        self.files.extend(next.files);
        self.date = next.date;
    }
}

fn string(value: &Value) -> Option<String> {
    value.as_str().map(Into::into)
}

fn text_of(message: &Value) -> String {
    let place = &message["location"];
    let written = [&message["text"], &message["caption"], &message["sticker"]["emoji"]].into_iter().find_map(string);
    let shared = |kind: &&str| Some(format!("[Shared a {kind}: {}]", message.get(kind)?));
    written
        .or_else(|| place.is_object().then(|| format!("[Location: {}, {}]", place["latitude"], place["longitude"])))
        .or_else(|| ["contact", "poll", "checklist", "dice"].iter().find_map(shared))
        .unwrap_or_else(|| rich_text(&message["rich_message"]).trim().to_owned())
}

fn rich_text(node: &Value) -> String {
    match node {
        Value::String(text) => text.clone(),
        Value::Array(nodes) => nodes.iter().map(rich_text).collect(),
        Value::Object(fields) => {
            let inline = ["text", "expression"].into_iter().filter_map(|key| fields.get(key)).map(rich_text);
            let blocks = ["blocks", "items", "cells"].into_iter().filter_map(|key| fields.get(key)?.as_array());
            inline.chain(blocks.flatten().map(|block| rich_text(block) + "\n")).collect()
        }
        _ => String::new(),
    }
}

fn ends_of(text: &str) -> String {
    let letters: Vec<char> = one_line(text).chars().collect();
    match letters.len() > 2 * QUOTED {
        true => letters[..QUOTED].iter().chain(&['…']).chain(&letters[letters.len() - QUOTED..]).collect(),
        false => letters.into_iter().collect(),
    }
}

fn attachment(message: &Value, id: i64) -> Option<Attachment> {
    const KINDS: [(&str, &str); 6] = [
        ("photo", "jpg"),
        ("document", "bin"),
        ("video", "mp4"),
        ("video_note", "mp4"),
        ("audio", "mp3"),
        ("voice", "ogg"),
    ];
    let (kind, extension) = KINDS.into_iter().find(|(kind, _)| message.get(kind).is_some())?;
    let file = match &message[kind] {
        Value::Array(sizes) => sizes.iter().max_by_key(|size| size["width"].as_u64())?,
        file => file,
    };
    let name = string(&file["file_name"]).unwrap_or_else(|| format!("{kind}.{extension}"));
    Some(Attachment { id: string(&file["file_id"])?, name: format!("{id}-{}", plain_name(&name)) })
}
