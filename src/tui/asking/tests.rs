use super::{BURST, GLANCE};
use crate::protocol::*;
use crate::tui::app::Effect;
use crate::tui::rig::Rig;
use crate::tui::tty::Received;

fn question(id: &str, form: Form) -> Question {
    Question { id: id.into(), title: format!("Question {id}?"), form, ..Question::default() }
}

fn edit(lines: usize) -> Question {
    let added: String = (0..lines).map(|line| format!("+step({line})\n")).collect();
    let hunks = format!(
        "@@ -11,2 +11,2 @@\n price = subtotal(items)\n-return price * (1 - percent)\n+return price * (1 - percent / 100)\n{added}"
    );
    let files = vec![FileChange { path: "shop/cart.py".into(), added: 1 + lines, removed: 1, hunks }];
    let form = Form::Approve { always: Some("in shop/, this session".into()) };
    Question { title: "Edit shop/cart.py?".into(), body: CardBody::Changes { files }, ..question("edit", form) }
}

fn appear<'a>(rig: &'a mut Rig, questions: &[Question]) -> &'a mut Rig {
    rig.change_state(|state| (state.running, state.questions) = (true, questions.to_vec())).screen();
    rig
}

fn asked(question: Question) -> Rig {
    let mut rig = Rig::new(80, 24);
    appear(&mut rig, &[question]).advance(GLANCE);
    rig
}

/// At a person's pace.
fn press<'a>(rig: &'a mut Rig, keys: &str) -> &'a mut Rig {
    keys.split(' ').fold(rig, |rig, key| rig.press(key).advance(BURST))
}

fn answers(rig: &mut Rig) -> Vec<Answer> {
    let answer =
        |command: &Command| if let Command::Answer { answer, .. } = command { Some(answer.clone()) } else { None };
    rig.sent().iter().filter_map(answer).collect()
}

#[tokio::test]
async fn every_form_gives_its_answers() {
    let text = |text: &str| Answer::Text { text: text.into() };
    let select = Form::Select { options: vec!["red".into(), "green".into()] };
    let input = Form::Input { placeholder: "name".into(), secret: false };
    let cases = [
        (Form::Confirm, "enter y enter", Answer::Yes),
        (Form::Confirm, "n enter", Answer::NO),
        (edit(0).form, "a enter", Answer::Always),
        (edit(0).form, "n enter enter", Answer::NO),
        (edit(0).form, "a escape a backspace y enter", Answer::Yes),
        (edit(0).form, "n enter escape y enter", Answer::Yes),
        (edit(0).form, "n enter y a y enter", Answer::No { reason: Some("yay".into()) }),
        (Form::Approve { always: None }, "a escape", Answer::NO),
        (edit(0).form, "y e s enter", Answer::Yes),
        (edit(0).form, "shift+n o enter", Answer::NO),
        (edit(0).form, "n o , space x enter", Answer::No { reason: Some("no, x".into()) }),
        (edit(0).form, "n o : \\ enter x enter", Answer::No { reason: Some("no:\nx".into()) }),
        (edit(0).form, "o k enter y enter", Answer::Yes),
        (edit(0).form, "x backspace a enter", Answer::Always),
        (select.clone(), "down enter", Answer::Chosen { index: 1 }),
        (select, "escape", Answer::NO),
        (Form::Select { options: Vec::new() }, "down enter escape", Answer::NO),
        (input, "a x backspace n enter", text("an")),
        (Form::Editor { prefill: "one\r\n".into() }, "b ctrl+j c up ! enter", text("one\nb!\nc")),
    ];
    for (form, keys, expected) in cases {
        let mut rig = asked(question("1", form));
        assert_eq!(answers(press(&mut rig, keys).settle().await), [expected], "{keys}");
        assert!(!rig.screen().contains("Question 1?") && !rig.sent().iter().any(|sent| matches!(sent, Command::Abort)));
    }
}

#[tokio::test]
async fn keys_meant_for_the_draft_answer_nothing() {
    let mut rig = Rig::new(80, 24);
    appear(rig.type_text("and le"), &[edit(0)]).advance(GLANCE * 10).type_text("ave any tests alone");
    rig.snapshot("question_approval");
    assert_eq!(rig.cx().draft(), "and leave any tests alone");
    // Nor do those of the next message, once this one is sent.
    rig.press("enter").settle().await.advance(GLANCE * 10).type_text("yes");
    assert_eq!(answers(rig.settle().await), []);
    assert_eq!(answers(press(&mut rig, "tab y enter").settle().await), [Answer::Yes]);
    assert_eq!(rig.cx().draft(), "yes");
}

#[tokio::test]
async fn a_key_pressed_as_a_question_appears_answers_nothing() {
    let mut rig = Rig::new(80, 24);
    appear(&mut rig, &[edit(0)]).press("tab y").advance(GLANCE).press("a");
    assert_eq!((answers(rig.settle().await), rig.cx().draft()), (vec![], "ya".into()));

    // Nor does a key that is held down from the question before, or from a list that covered it.
    let list = |id| question(id, Form::Select { options: vec!["only".into()] });
    let mut rig = Rig::new(80, 24);
    appear(&mut rig, &[list("1"), list("2")]).advance(GLANCE);
    (0..10).for_each(|_| _ = rig.press("enter").advance(GLANCE / 2));
    rig.advance(GLANCE).press("?").advance(GLANCE).press("enter enter");
    assert_eq!(answers(rig.settle().await).len(), 1);
    assert_eq!(answers(rig.advance(GLANCE).press("enter").settle().await).len(), 2);
}

#[tokio::test]
async fn a_question_goes_when_it_is_answered_elsewhere_and_what_was_typed_stays() {
    let mut rig = asked(edit(0));
    appear(press(&mut rig, "n enter").type_text("too broad"), &[]);
    assert!(!rig.screen().contains("Edit shop/cart.py?"));
    assert_eq!(rig.cx().draft(), "too broad");

    let mut rig = asked(question("1", Form::Input { placeholder: String::new(), secret: true }));
    assert!(rig.paste("hunter2").screen().contains("› •••••••"));
    assert_eq!(appear(&mut rig, &[]).cx().draft(), "");
}

#[tokio::test]
async fn a_long_change_says_what_is_cut_and_opens_in_full() {
    let mut rig = asked(edit(40));
    let screen = rig.screen();
    assert!(screen.contains("… 32 more lines · ctrl+o") && screen.contains("ctrl+o full view"), "{screen}");
    assert!(rig.press("ctrl+o").screen().to_lowercase().contains("more lines · pagedown"), "{}", rig.screen());
    let screen = rig.press("pageDown pageDown pageDown").screen();
    assert!(screen.contains("step(39)") && screen.contains("y yes") && !screen.contains("more lines"), "{screen}");
    assert!(rig.press("escape").screen().contains("subtotal(items)"));
    assert_eq!(answers(rig.settle().await), []);
}

#[tokio::test]
async fn nothing_in_a_command_is_hidden_at_any_size() {
    let body = CardBody::Output { text: "make clean #\r\x1b[2Kecho fine".into() };
    let forms = [edit(0).form, Form::Select { options: vec!["a".into(); 30] }, Form::Editor { prefill: "a\nb".into() }];
    for form in forms {
        let mut rig = asked(Question { title: "Run\n\nthis?".into(), body: body.clone(), ..question("1", form) });
        assert!(rig.screen().contains("this?\n │ make clean #␛[2Kecho fine"), "{}", rig.screen());
        for (width, height) in (1..12).flat_map(|width| (1..12).map(move |height| (width, height))) {
            rig.resize(width, height).screen();
        }
    }
}

#[tokio::test]
async fn a_question_rings_once_and_only_when_unwatched() {
    for focused in [true, false] {
        let mut rig = Rig::new(80, 24);
        appear(appear(rig.receive(Received::Focus(focused)), &[edit(0)]), &[edit(0)]).settle().await;
        let bells = rig.app.effects.iter().filter(|effect| matches!(effect, Effect::Send(sent) if sent == "\x07"));
        assert_eq!(bells.count(), usize::from(!focused));
    }
}

#[tokio::test]
async fn a_plan_is_rendered() {
    let body = CardBody::Markdown { text: "## Steps\n\n1. Rename `valid`".into() };
    let screen = asked(Question { body, ..question("plan", Form::Approve { always: None }) }).screen();
    assert!(screen.contains("1. Rename valid") && !screen.contains('#'), "{screen}");
}

#[tokio::test]
async fn a_question_leaves_the_end_of_the_transcript_in_sight() {
    let mut rig = Rig::new(80, 24);
    for number in 1..=30 {
        rig.event(Event::Notice { level: Level::Info, text: format!("Said {number}.") });
    }
    let screen = appear(&mut rig, &[edit(0)]).screen();
    assert!(screen.contains("Said 30.") && screen.contains("Edit shop/cart.py?"), "{screen}");
}

#[tokio::test]
async fn no_sentence_answers_however_slowly_it_is_typed() {
    let sentences = ["actually no", "a moment", "you must not", "yes but not that", "never", "y?", "note this", "ay"];
    for (sentence, pause) in sentences.into_iter().flat_map(|sentence| [(sentence, BURST), (sentence, GLANCE * 100)]) {
        for form in [Form::Confirm, edit(0).form, Form::Select { options: vec!["Allow".into()] }] {
            let mut rig = asked(question("1", form));
            sentence.chars().for_each(|letter| _ = rig.type_text(&letter.to_string()).advance(pause));
            assert_eq!(rig.cx().draft(), sentence);
            assert_eq!(answers(rig.press("enter").settle().await), [], "{sentence}");
            assert!(rig.screen().contains("The question still waits"), "{}", rig.screen());
        }
    }
}

#[tokio::test]
async fn a_yes_that_was_begun_before_the_question_is_a_message() {
    let mut rig = Rig::new(80, 24);
    appear(rig.type_text("y"), &[edit(0)]).advance(GLANCE);
    assert_eq!(answers(press(&mut rig, "e s enter").settle().await), []);
}

#[tokio::test]
async fn no_paste_answers() {
    // The last three are what a terminal sends that does not mark its pastes.
    type Paste = fn(&mut Rig) -> &mut Rig;
    let cases: [(Paste, &str); 6] = [
        (|rig| rig.paste("y"), "y"),
        (|rig| press(rig, "a").paste(" log"), "a log"),
        (|rig| press(rig, "y").paste("es"), "yes"),
        (|rig| rig.press("y e s enter z"), "z"),
        (|rig| rig.press("y enter enter z"), "yz"),
        (|rig| rig.press("x tab a enter z"), "xaz"),
    ];
    for (paste, draft) in cases {
        let mut rig = asked(edit(0));
        assert_eq!(paste(&mut rig).cx().draft(), draft);
        assert_eq!(answers(rig.advance(GLANCE).press("enter").settle().await), [], "{draft}");
    }
}

#[tokio::test]
async fn a_picked_answer_is_not_carried_to_the_next_question() {
    let mut rig = asked(edit(0));
    appear(press(&mut rig, "y"), &[question("2", Form::Confirm)]).advance(GLANCE);
    assert_eq!(rig.cx().draft(), "y");
    assert_eq!(answers(rig.press("enter").settle().await), []);
}

#[tokio::test]
async fn a_short_pane_shows_the_command_and_every_answer() {
    let mut rig = asked(Question {
        detail: "It throws away changes that are not committed, and nothing can bring those back afterwards.".into(),
        body: CardBody::Output { text: "git reset --hard".into() },
        ..question("1", Form::Approve { always: Some("this exact call, this session".into()) })
    });
    for height in 5..20 {
        let screen = rig.resize(30, height).screen();
        assert!(["git reset --hard", "y yes", "a always", "n no"].iter().all(|part| screen.contains(part)), "{screen}");
    }
    let screen = press(rig.resize(30, 8), "a").screen();
    assert!(
        ["git reset --hard", "exact call", "enter to confirm"].iter().all(|part| screen.contains(part)),
        "{screen}"
    );
}
