//! A stand-in for Telegram's Bot API, on loopback. It refuses what the real one is documented to refuse.

mod http;
mod markup;
mod methods;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Instant;

use serde_json::{Value, json};

use crate::support::{PATIENCE, listen, merged};

pub const TOKEN: &str = "4242:stand-in_SECRET";

/// What goes wrong with one call.
pub enum Fault {
    Flood(u64),
    Error(u16, &'static str),
    /// A proxy's error page, which quotes the address.
    Page,
    /// A body of this many bytes, in place of the answer or the file.
    Bulk(usize),
    /// The connection drops before the call is carried out.
    Lost,
    /// It drops afterwards.
    Unacknowledged,
}

/// A message of the bot's, as the chat sees it now.
#[derive(Clone, Debug, Default)]
pub struct Shown {
    pub id: i64,
    pub chat: i64,
    pub thread: Option<i64>,
    pub text: String,
    pub html: Option<String>,
    pub buttons: Vec<(String, String)>,
    /// Name and content.
    pub file: Option<(String, Vec<u8>)>,
    pub is_silent: bool,
    pub is_deleted: bool,
    pub is_unacknowledged: bool,
    is_read: bool,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    pub params: Value,
    pub at: Instant,
    /// The body of the answer.
    pub answer: Value,
}

type Faults = Box<dyn FnMut(&str, &Value) -> Option<Fault> + Send>;

#[derive(Default)]
pub struct State {
    pub shown: Vec<Shown>,
    pub calls: Vec<Call>,
    /// Each request that broke one of Telegram's rules.
    pub offences: Vec<String>,
    pub has_webhook: bool,
    /// Where a server in local mode keeps its files. It has no limit on their size.
    pub local_folder: Option<std::path::PathBuf>,
    /// Every update there has been, and how many of them the bot has confirmed.
    pub updates: Vec<Value>,
    pub confirmed: usize,
    pub polls: usize,
    pub drops: usize,
    files: BTreeMap<String, Vec<u8>>,
    faults: Option<Faults>,
    /// When each message was sent or edited, and in which chat.
    traffic: Vec<(Instant, i64)>,
    held: HashMap<i64, Instant>,
    last_message: i64,
}

#[derive(Clone)]
pub struct Telegram {
    pub origin: String,
    shared: Arc<(Mutex<State>, Condvar)>,
}

impl Telegram {
    pub fn start() -> Self {
        let serving = Self { origin: String::new(), shared: Arc::default() };
        let shared = serving.shared.clone();
        let port = listen(move |stream, _| _ = http::serve(&serving, stream));
        Self { origin: format!("http://127.0.0.1:{port}"), shared }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.shared.0.lock().unwrap()
    }

    pub fn inject(&self, faults: impl FnMut(&str, &Value) -> Option<Fault> + Send + 'static) {
        self.state().faults = Some(Box::new(faults));
    }

    /// Fails the next calls of `method`, one for each fault.
    pub fn fail(&self, method: &'static str, faults: impl IntoIterator<Item = Fault, IntoIter: Send + 'static>) {
        let mut faults = faults.into_iter();
        self.inject(move |called, _| if called == method { faults.next() } else { None });
    }

    /// A message from `sender` with `fields`. A negative id is a group's.
    pub fn message(&self, chat: i64, sender: i64, fields: Value) -> Value {
        let mut state = self.state();
        state.last_message += 1;
        let (id, date) = (state.last_message, jiff::Timestamp::now().as_second());
        merged(json!({ "message_id": id, "date": date, "chat": chat_of(chat), "from": user(sender) }), &fields)
    }

    /// The messages reach the bot in one answer.
    pub fn deliver(&self, messages: impl IntoIterator<Item = Value>) {
        self.push(messages.into_iter().map(|message| json!({ "message": message })).collect());
    }

    pub fn press_as(&self, sender: i64, message: &Shown, label: &str) {
        let button = message.buttons.iter().find(|(text, _)| text.trim_start_matches("✓ ").starts_with(label));
        let (_, data) = button.unwrap_or_else(|| panic!("no button {label:?} in {message:?}"));
        let query = json!({ "id": "q", "from": user(sender), "chat_instance": "1", "message": message.as_json(), "data": data });
        self.push(vec![json!({ "callback_query": query })]);
    }

    fn push(&self, updates: Vec<Value>) {
        let mut state = self.state();
        for mut update in updates {
            update["update_id"] = (methods::FIRST_UPDATE + state.updates.len()).into();
            state.updates.push(update);
        }
        self.shared.1.notify_all();
    }

    /// Keeps a file for the bot to fetch, and gives the fields that name it.
    pub fn file(&self, content: impl Into<Vec<u8>>, fields: Value) -> Value {
        let mut state = self.state();
        let id = format!("file{}", state.files.len());
        state.files.insert(id.clone(), content.into());
        merged(json!({ "file_id": id, "file_unique_id": id }), &fields)
    }

    #[track_caller]
    pub fn until<T>(&self, what: &str, mut found: impl FnMut(&mut State) -> Option<T>) -> T {
        let mut result = None;
        let is_missing = |state: &mut State| {
            result = found(state);
            result.is_none()
        };
        let (state, _) = self.shared.1.wait_timeout_while(self.state(), PATIENCE, is_missing).unwrap();
        let texts: Vec<String> =
            state.shown.iter().map(|shown| format!("{}: {:.300}", shown.chat, shown.text)).collect();
        drop(state);
        result.unwrap_or_else(|| panic!("{what:?} never came. The chats show: {texts:#?}"))
    }

    /// The next new or edited message that holds `words`, status messages aside.
    #[track_caller]
    pub fn expect(&self, words: &str) -> Shown {
        self.until(words, |state| {
            let shown = state
                .shown
                .iter_mut()
                .find(|shown| !shown.is_read && !shown.is_silent && shown.text.contains(words))?;
            shown.is_read = true;
            Some(shown.clone())
        })
    }

    /// The messages of `chat`, status messages aside.
    pub fn said_in(&self, chat: i64) -> Vec<Shown> {
        self.state().shown.iter().filter(|shown| shown.chat == chat && !shown.is_silent).cloned().collect()
    }

    pub fn calls(&self, method: &str) -> Vec<Call> {
        self.state().calls.iter().filter(|call| call.method == method).cloned().collect()
    }
}

impl Shown {
    pub fn as_json(&self) -> Value {
        let mut message = json!({ "message_id": self.id, "date": 1, "chat": chat_of(self.chat) });
        match (&self.html, &self.file) {
            (_, Some((name, _))) if name.ends_with(".png") => {
                message["photo"] = json!([{ "file_id": name, "file_unique_id": name, "width": 1, "height": 1 }])
            }
            (_, Some((name, _))) => message["document"] = json!({ "file_id": name, "file_unique_id": name }),
            (Some(_), _) => message["rich_message"] = json!({ "blocks": [{ "type": "paragraph", "text": self.text }] }),
            _ => message["text"] = json!(self.text),
        }
        if !self.buttons.is_empty() {
            let rows = self.buttons.iter().map(|(label, data)| json!([{ "text": label, "callback_data": data }]));
            message["reply_markup"] = json!({ "inline_keyboard": rows.collect::<Value>() });
        }
        if let Some(thread) = self.thread {
            (message["message_thread_id"], message["is_topic_message"]) = (thread.into(), true.into());
        }
        message
    }

    pub fn labels(&self) -> Vec<&str> {
        self.buttons.iter().map(|(label, _)| label.as_str()).collect()
    }
}

fn chat_of(id: i64) -> Value {
    match id < 0 {
        true => json!({ "id": id, "type": "supergroup", "title": "Group" }),
        false => json!({ "id": id, "type": "private", "first_name": "Ann" }),
    }
}

fn user(id: i64) -> Value {
    json!({ "id": id, "is_bot": false, "first_name": "Ann" })
}
