use super::GLANCE;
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
        (Form::Confirm, "enter y", Answer::Yes),
        (Form::Confirm, "n", Answer::NO),
        (edit(0).form, "a", Answer::Always),
        (edit(0).form, "n enter", Answer::NO),
        (edit(0).form, "n escape y", Answer::Yes),
        (edit(0).form, "n y a y enter", Answer::No { reason: Some("yay".into()) }),
        (Form::Approve { always: None }, "a escape", Answer::NO),
        (select.clone(), "down enter", Answer::Chosen { index: 1 }),
        (select, "escape", Answer::NO),
        (Form::Select { options: Vec::new() }, "down enter escape", Answer::NO),
        (input, "a x backspace n enter", text("an")),
        (Form::Editor { prefill: "one\r\n".into() }, "b ctrl+j c up ! enter", text("one\nb!\nc")),
    ];
    for (form, keys, expected) in cases {
        let mut rig = asked(question("1", form));
        assert_eq!(answers(rig.press(keys).settle().await), [expected], "{keys}");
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
    assert_eq!(answers(rig.press("tab y").settle().await), [Answer::Yes]);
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
    appear(rig.press("n").type_text("too broad"), &[]);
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
