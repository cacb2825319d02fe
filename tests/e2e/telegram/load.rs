//! Many chats at once through a Bot API that throttles and drops connections. The benchmark runs this too.

use super::rig::Rig;
use super::standin::Fault;
use crate::support::*;

pub struct Tally {
    pub floods: usize,
    pub drops: usize,
    /// Answers that arrived again because their acknowledgement was lost.
    pub repeats: usize,
}

/// Each prompt takes a tool call. Fails unless each ran once and each answer arrived, in order.
pub fn converse(mut rig: Rig, chats: i64, rounds: usize) -> (Rig, Tally) {
    rig.configure("allow", json!(Vec::from_iter(1..=chats)));
    rig.home.write("notes.txt", "a line of notes\n".repeat(100));
    rig.home.server.respond(|request| {
        let answer = format!("re: {}\n\n{}", request.last_prompt(), "Some **words** to go with it. ".repeat(40));
        match request.messages().pop().unwrap().0.as_str() {
            "user" => Reply::call("read", json!({ "path": "notes.txt" })).into(),
            _ => Reply::text(answer).chunked(20).into(),
        }
    });
    let mut dice = fastrand::Rng::with_seed(8);
    rig.inject(move |method, _| match dice.u8(..20) {
        0 | 1 if ["sendRichMessage", "editMessageText"].contains(&method) => Some(Fault::Flood(dice.u64(1..=2))),
        2 => Some(Fault::Lost),
        3 => Some(Fault::Unacknowledged),
        _ => None,
    });
    rig = rig.start();
    let prompts = |chat: i64| (0..rounds).map(move |round| format!("{chat}.{round}."));
    for (chat, prompt) in (1..=chats).flat_map(|chat| prompts(chat).map(move |prompt| (chat, prompt))) {
        rig.say_in(chat, chat, &prompt);
    }
    let mut repeats = 0;
    for chat in 1..=chats {
        for prompt in prompts(chat) {
            let start = format!("re: {prompt}");
            rig.until(&start, |state| {
                state
                    .shown
                    .iter()
                    .any(|shown| !shown.is_silent && !shown.is_unacknowledged && shown.text.starts_with(&start))
                    .then_some(())
            });
        }
    }
    let ran = rig.prompts();
    for chat in 1..=chats {
        let own = ran.iter().filter(|prompt| prompt.starts_with(&format!("{chat}.")));
        assert!(own.cloned().eq(prompts(chat)), "chat {chat} ran {ran:?}");
        let mut answers = rig.said_in(chat);
        answers.dedup_by(|next, earlier| {
            let is_repeat = earlier.is_unacknowledged && earlier.text == next.text;
            repeats += usize::from(is_repeat);
            earlier.is_unacknowledged &= !is_repeat || next.is_unacknowledged;
            is_repeat
        });
        let answered: Vec<&str> = answers.iter().map(|answer| &answer.text.lines().next().unwrap()[4..]).collect();
        assert_eq!(answered, Vec::from_iter(prompts(chat)));
    }
    let drops = rig.state().drops;
    let floods = rig.state().calls.iter().filter(|call| call.answer["error_code"] == 429).count();
    (rig, Tally { floods, drops, repeats })
}
