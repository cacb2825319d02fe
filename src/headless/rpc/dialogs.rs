//! Extensions' questions and their other UI, as Pi's `extension_ui_request` records.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::answers::without_nulls;
use crate::protocol::{Answer, Command, Form, Question};

/// The methods of `Event::Extension` that Pi's RPC mode has too.
const SHOWN: [&str; 5] = ["notify", "setStatus", "setWidget", "setTitle", "set_editor_text"];

fn record(head: Value, fields: &Value) -> Value {
    let both = [&head, fields].into_iter().filter_map(Value::as_object).flatten();
    without_nulls(both.map(|(key, value)| (key.clone(), value.clone())).collect())
}

pub fn shown(method: &str, params: &Value) -> Option<Value> {
    if method == "error" {
        return Some(record(json!({ "type": "extension_error" }), params));
    }
    let head = || json!({ "type": "extension_ui_request", "id": uuid::Uuid::new_v4().to_string(), "method": method });
    SHOWN.contains(&method).then(|| record(head(), params))
}

/// The questions that the client has been sent, by id.
#[derive(Default)]
pub struct Dialogs(HashMap<String, Form>);

impl Dialogs {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_news(&self, questions: &[Question]) -> bool {
        questions.iter().any(|question| question.from_extension && !self.0.contains_key(&question.id))
    }

    /// Takes in the questions that are open now, and gives a record for each new one.
    pub fn follow(&mut self, questions: &[Question]) -> Vec<Value> {
        let ours = || questions.iter().filter(|question| question.from_extension);
        let new = ours().filter(|question| !self.0.contains_key(&question.id)).map(request).collect();
        self.0 = ours().map(|question| (question.id.clone(), question.form.clone())).collect();
        new
    }

    /// The command for an `extension_ui_response`, unless its dialog has closed.
    pub fn answer(&self, response: &Value) -> Option<Command> {
        let (id, form) = self.0.get_key_value(response["id"].as_str()?)?;
        let answer = match (form, response["value"].as_str()) {
            _ if response["cancelled"] == true => None,
            (Form::Select { options }, Some(value)) => {
                options.iter().position(|option| option == value).map(|index| Answer::Chosen { index })
            }
            (Form::Input { .. } | Form::Editor { .. }, Some(text)) => Some(Answer::Text { text: text.to_owned() }),
            (Form::Confirm, _) if response["confirmed"] == true => Some(Answer::Yes),
            _ => None,
        };
        Some(Command::Answer { id: id.clone(), answer: answer.unwrap_or(Answer::NO) })
    }

    /// For when the client can answer no more.
    pub fn dismissals(&self) -> impl Iterator<Item = Command> {
        self.0.keys().map(|id| Command::Answer { id: id.clone(), answer: Answer::NO })
    }
}

fn request(question: &Question) -> Value {
    let given = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
    let fields = match &question.form {
        Form::Confirm | Form::Approve { .. } => json!({ "method": "confirm", "message": question.detail }),
        Form::Select { options } => json!({ "method": "select", "options": options }),
        Form::Input { placeholder, .. } => json!({ "method": "input", "placeholder": given(placeholder) }),
        Form::Editor { prefill } => json!({ "method": "editor", "prefill": given(prefill) }),
    };
    let head = json!({ "type": "extension_ui_request", "id": question.id, "title": question.title, "timeout": question.timeout_ms });
    record(head, &fields)
}
