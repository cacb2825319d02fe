//! Asks whether a folder's own settings, prompts and skills may load.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use ratatui::layout::{Rect, Size};

use super::picker::{Item, Picker};
use super::{Action, Canvas, Context, Flow, Key, Overlay};
use crate::config::TrustAnswer;
use crate::os::paths;

type Then = Box<dyn FnOnce(&mut Context)>;

/// It comes unasked, so what is being typed keeps going to the draft, and an Enter meant for that grants nothing.
struct Question {
    menu: Picker<TrustAnswer>,
    chosen: Rc<Cell<Option<TrustAnswer>>>,
    /// An arrow key has shown that the user is looking at the question.
    is_addressed: bool,
    then: Option<Then>,
}

/// Calls `then` once the answer is in force in `cx.config`.
pub fn ask(cx: &mut Context, then: impl FnOnce(&mut Context) + 'static) {
    let config = &cx.config;
    let shown = |path| paths::with_tilde(path, &config.env.home());
    let files: Vec<String> = config.guarded_files().iter().map(|file| paths::relative(file, &config.cwd)).collect();
    let about = format!(
        "{} brings its own {}. They can change what the agent is told and what it runs.",
        shown(&config.cwd),
        files.join(", ")
    );
    let parent =
        config.cwd.parent().map(|parent| Item::new(TrustAnswer::TrustParent, "Trust its parent").detail(shown(parent)));
    let items = [
        Some(Item::new(TrustAnswer::Trust, "Trust this folder")),
        parent,
        Some(Item::new(TrustAnswer::TrustThisRun, "Trust it this time")),
        Some(Item::new(TrustAnswer::RefuseThisRun, "Not this time")),
        Some(Item::new(TrustAnswer::Refuse, "Never")),
    ];
    let chosen = Rc::new(Cell::new(None));
    let choice = chosen.clone();
    let menu = Picker::menu("Trust this folder?", items.into_iter().flatten().collect()).about(about);
    let menu = menu.on_choose(move |answer, _| choice.set(Some(*answer)));
    cx.push(Question { menu, chosen, is_addressed: false, then: Some(Box::new(then)) });
}

impl Overlay for Question {
    fn key(&mut self, key: Key, cx: &mut Context) -> Flow {
        let action = cx
            .keymap
            .find(key, &[Action::Clear, Action::SelectUp, Action::SelectDown, Action::Confirm, Action::Cancel]);
        self.is_addressed = match action {
            None | Some(Action::Clear) => {
                self.is_addressed = false;
                return Flow::Pass;
            }
            Some(Action::Confirm) if !self.is_addressed && !cx.draft.is_empty() => {
                cx.flash("Choose with the arrow keys first");
                return Flow::Stay;
            }
            Some(_) => true,
        };
        if self.menu.key(key, cx) != Flow::Close {
            return Flow::Stay;
        }
        let answer = self.chosen.get().unwrap_or(TrustAnswer::RefuseThisRun);
        match cx.config.answer_trust(answer) {
            Ok(config) => cx.set_config(Arc::new(config)),
            Err(error) => {
                cx.fail(&error);
                cx.flash("That could not be saved; answer for this time only");
                return Flow::Stay;
            }
        }
        self.then.take().into_iter().for_each(|then| then(cx));
        Flow::Close
    }

    fn paste(&mut self, _text: &str, _cx: &mut Context) -> Flow {
        Flow::Pass
    }

    fn height(&self, room: Size) -> u16 {
        self.menu.height(room)
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        self.menu.draw(area, canvas, cx);
    }
}
