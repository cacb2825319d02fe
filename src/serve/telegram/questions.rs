//! A session's questions as messages with buttons. Those that ask for words are answered by a message.

use std::sync::Arc;

use super::chat::Chat;
use super::incoming::Message;
use super::ledger::{Content, Letter, Place};
use super::markup;
use crate::engine::SessionHandle;
use crate::os::Locked;
use crate::protocol::{Answer, CardBody, Command, Form, Question};
use crate::render::markdown::{code_span, fenced};
use crate::render::text::{clip, one_line};

/// How the data of these buttons starts.
pub const BUTTON: &str = "answer";
/// With more options, or longer ones, they are listed with numbers.
const MOST_BUTTONS: usize = 20;
const LONGEST_LABEL: usize = 40;
/// Of a command or a diff, in UTF-16 units.
const LONGEST_BODY: usize = 16_000;

pub struct Asked {
    question: Question,
    session: SessionHandle,
    /// The message that has the buttons.
    letter: Letter,
    /// Set once this chat has answered.
    outcome: Option<String>,
}

/// Posts the questions of `session` that are new, and closes those that are gone.
pub fn follow(chat: &Chat, session: &SessionHandle, open: &[Question]) {
    let mut all = chat.questions.locked();
    let is_gone =
        |asked: &mut Asked| asked.session.same_session(session) && open.iter().all(|open| open.id != asked.question.id);
    for Asked { question, letter, outcome, .. } in all.extract_if(.., is_gone) {
        let label = outcome.map_or("No longer open".into(), |outcome| format!("✓ {outcome}"));
        chat.post(vec![Letter { place: Place::Closing(question.id), buttons: vec![(label, BUTTON.into())], ..letter }]);
    }
    for question in open {
        if all.iter().all(|asked| asked.question.id != question.id) {
            let button =
                |(index, (label, _)): (usize, (String, Answer))| (label, format!("{BUTTON}:{}:{index}", question.id));
            let buttons = choices(&question.form).into_iter().enumerate().map(button).collect();
            let letters =
                Letter::of(markup::without_diagrams(&worded(question)), Place::Slot(question.id.clone()), buttons);
            let Some(letter) = letters.last().cloned() else { continue };
            all.push(Asked { question: question.clone(), session: session.clone(), letter, outcome: None });
            chat.post(letters);
        }
    }
}

fn choices(form: &Form) -> Vec<(String, Answer)> {
    let label = |text: &str| clip(&one_line(text), LONGEST_LABEL + 20).into_owned();
    let (mut choices, no) = match form {
        Form::Confirm => (vec![("Yes".into(), Answer::Yes)], "No"),
        Form::Approve { always } => {
            let always = always.iter().map(|_| ("Always allow".into(), Answer::Always));
            ([("Allow".into(), Answer::Yes)].into_iter().chain(always).collect(), "Deny")
        }
        Form::Select { options } => {
            let choice = |(index, option): (usize, &String)| {
                (label(&format!("{}. {option}", index + 1)), Answer::Chosen { index })
            };
            (options.iter().enumerate().take(MOST_BUTTONS).map(choice).collect(), "Cancel")
        }
        Form::Editor { prefill } if !prefill.is_empty() => {
            (vec![("Keep as it is".into(), Answer::Text { text: prefill.clone() })], "Cancel")
        }
        Form::Input { .. } | Form::Editor { .. } => (Vec::new(), "Cancel"),
    };
    choices.push((no.into(), Answer::NO));
    choices
}

fn worded(Question { title, detail, body, form, .. }: &Question) -> String {
    let mut room = LONGEST_BODY;
    let mut listing = |language: &str, text: &str| {
        let shown = markup::head(text, room);
        room -= markup::units(shown);
        let rest = text[shown.len()..].lines().count();
        let warning = format!("\n⚠️ **{rest} more lines are not shown.** The web UI has them.\n");
        fenced(language, shown) + if rest > 0 { &warning } else { "" }
    };
    let body = match body {
        CardBody::Empty => String::new(),
        CardBody::Output { text } => listing("", text),
        CardBody::Source { path, text, .. } => format!("{}\n{}", code_span(path), listing("", text)),
        CardBody::Markdown { text } => listing("markdown", text),
        CardBody::Changes { files } => {
            let changes = files.iter().map(|file| {
                format!(
                    "{} +{} −{}\n{}\n",
                    code_span(&file.path),
                    file.added,
                    file.removed,
                    listing("diff", &file.hunks)
                )
            });
            changes.collect()
        }
    };
    let how = match form {
        Form::Confirm => String::new(),
        Form::Approve { always } => {
            let scope = always.as_ref().map(|scope| format!("“Always” covers: {}\n", markup::literal(scope)));
            scope.unwrap_or_default() + "To deny with a reason, reply to this message."
        }
        Form::Select { options }
            if options.len() > MOST_BUTTONS || options.iter().any(|option| option.len() > LONGEST_LABEL) =>
        {
            let items: String =
                options.iter().map(|option| format!("1. {}\n", markup::literal(&one_line(option)))).collect();
            items + "\nPress a button, or reply to this message with a number."
        }
        Form::Select { .. } => String::new(),
        Form::Input { placeholder, secret } => {
            let deleted = if *secret { " It will be deleted from the chat." } else { "" };
            format!("{}\n\nReply with your answer.{deleted}", markup::literal(placeholder))
        }
        Form::Editor { prefill } => format!("{}\nReply with the whole text.", listing("", prefill)),
    };
    format!("❓ **{}**\n\n{}\n\n{body}\n{how}", markup::literal(&one_line(title)), markup::literal(detail))
}

/// Answers with the button whose data ends in `argument`, or says why not.
pub fn press(chat: &Arc<Chat>, argument: &str) -> Result<(), &'static str> {
    let pressed = || {
        let (id, index) = argument.split_once(':')?;
        let form = chat.questions.locked().iter().find(|asked| asked.question.id == id)?.question.form.clone();
        let (label, answer) = choices(&form).into_iter().nth(index.parse().ok()?)?;
        send(chat, id, answer, label)
    };
    pressed().ok_or("That question is no longer open.")
}

/// Says no to each of `open`, and whether any still waited.
pub fn decline(chat: &Arc<Chat>, open: &[Question]) -> bool {
    open.iter().filter_map(|question| send(chat, &question.id, Answer::NO, "Cancel".into())).count() > 0
}

/// The question that `message` answers: the one it replies to, or else the oldest that asks for words.
pub fn answered_by(chat: &Chat, message: &Message) -> Option<(Question, Answer)> {
    let all = chat.questions.locked();
    let open = || all.iter().filter(|asked| asked.outcome.is_none()).map(|asked| &asked.question);
    let target = message.reply_to.as_ref().map(|(id, _)| id);
    // The id of a question's message is unknown until Telegram has acknowledged it, but its buttons name it too.
    let named = message.reply_to_button.as_deref().and_then(|data| data.split(':').nth(1));
    let replied_to = open().find(|question| {
        named == Some(&question.id) || target.is_some() && chat.read(|ledger| ledger.slots.get(&question.id) == target)
    });
    let wants_words = |question: &&Question| matches!(question.form, Form::Input { .. } | Form::Editor { .. });
    // An answer such as `/tmp` only looks like a command.
    let is_an_answer = |name: &str| replied_to.as_ref().is_some_and(wants_words) && !matches!(name, "cancel" | "stop");
    let is_words = message.files.is_empty() && message.command().is_none_or(|(name, ..)| is_an_answer(name));
    let question = replied_to.or_else(|| open().find(wants_words));
    let (question, text) = (question.filter(|_| is_words)?, message.text.clone());
    let answer = match question.form {
        Form::Input { .. } | Form::Editor { .. } => Answer::Text { text },
        Form::Approve { .. } => Answer::No { reason: Some(text) },
        Form::Select { .. } => Answer::Chosen { index: text.trim().parse::<usize>().ok()?.checked_sub(1)? },
        Form::Confirm => return None,
    };
    answer.fits(&question.form).then(|| (question.clone(), answer))
}

pub fn answer_in_words(chat: &Arc<Chat>, question: &Question, answer: Answer, message: i64) {
    if matches!(question.form, Form::Input { secret: true, .. }) {
        chat.post(vec![Letter::new(Content::Nothing, Place::Message(message))]);
    }
    let label = if matches!(answer, Answer::No { .. }) { "Deny" } else { "Answered" };
    send(chat, &question.id, answer, label.into());
}

fn send(chat: &Arc<Chat>, id: &str, answer: Answer, label: String) -> Option<()> {
    let mut all = chat.questions.locked();
    let asked = all.iter_mut().find(|asked| asked.question.id == id && asked.outcome.is_none())?;
    asked.outcome = Some(label);
    let (sent, posting) = (asked.session.tell(Command::Answer { id: id.into(), answer }), chat.clone());
    chat.bot.spawn(async move {
        if let Err(error) = sent.await {
            posting.post(Letter::plain(&format!("{error:#}")));
        }
    });
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::FileChange;

    fn plain(body: CardBody, form: Form) -> String {
        let question = Question { title: "Go *on*?".into(), detail: "# why".into(), body, form, ..Question::default() };
        let text = |part| if let markup::Part::Text { plain, .. } = part { plain } else { String::new() };
        markup::without_diagrams(&worded(&question)).into_iter().map(text).collect()
    }

    #[test]
    fn a_question_shows_its_text_as_it_is_and_owns_up_to_what_it_leaves_out() {
        let change = FileChange { path: "a.rs".into(), added: 1, removed: 0, hunks: "@@\n+```\n".into() };
        assert_eq!(
            plain(CardBody::Changes { files: vec![change] }, Form::Confirm),
            "❓ Go *on*?\n\n# why\n\n`a.rs` +1 −0\n\n@@\n+```"
        );
        let long = CardBody::Output { text: "echo 1234\n".repeat(2000) };
        assert!(plain(long, Form::Confirm).contains("400 more lines are not shown"));
    }

    #[test]
    fn every_button_fits_its_form() {
        for (form, labels) in [
            (Form::Confirm, "Yes|No"),
            (Form::Approve { always: None }, "Allow|Deny"),
            (Form::Approve { always: Some("ls".into()) }, "Allow|Always allow|Deny"),
            (Form::Select { options: vec!["a".into(), String::new()] }, "1. a|2.|Cancel"),
            (Form::Input { placeholder: String::new(), secret: false }, "Cancel"),
            (Form::Editor { prefill: "a".into() }, "Keep as it is|Cancel"),
        ] {
            let (shown, answers): (Vec<String>, Vec<Answer>) = choices(&form).into_iter().unzip();
            assert_eq!(shown.join("|"), labels);
            assert!(answers.iter().all(|answer| answer.fits(&form)));
        }
    }
}
