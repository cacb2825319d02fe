//! Asks whether a folder's own settings, prompts and skills may load.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use ratatui::layout::{Rect, Size};

use super::picker::{Item, Picker};
use super::{Action, Canvas, Context, Flow, Group, Key, Overlay};
use crate::config::{Config, Trust, TrustAnswer};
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
    let parent = config.cwd.parent().map(|parent| {
        Item::new(TrustAnswer::TrustParent, "Trust its parent").detail(paths::with_tilde(parent, &config.env.home()))
    });
    let items = [
        Some(Item::new(TrustAnswer::Trust, "Trust this folder")),
        parent,
        Some(Item::new(TrustAnswer::TrustThisRun, "Trust it this time")),
        Some(Item::new(TrustAnswer::RefuseThisRun, "Not this time")),
        Some(Item::new(TrustAnswer::Refuse, "Never")),
    ];
    let chosen = Rc::new(Cell::new(None));
    let choice = chosen.clone();
    let menu = Picker::menu("Trust this folder?", items.into_iter().flatten().collect()).about(describe(config));
    let mut menu = menu.on_choose(move |answer, _| choice.set(Some(*answer)));
    let as_it_is = if config.trust == Trust::Trusted { TrustAnswer::TrustThisRun } else { TrustAnswer::RefuseThisRun };
    menu.select(|answer| *answer == as_it_is);
    cx.push(Question { menu, chosen, is_addressed: false, then: Some(Box::new(then)) });
}

fn describe(config: &Config) -> String {
    let shown = |path: &Path| paths::with_tilde(path, &config.env.home());
    let files: Vec<String> = config.guarded_files().iter().map(|file| paths::relative(file, &config.cwd)).collect();
    let contents = match files.join(", ") {
        none if none.is_empty() => "no settings, prompts or skills of its own yet".to_owned(),
        files => format!("{files}, which can steer the model and run commands"),
    };
    let saved = match config.saved_trust() {
        Ok(Some((at, trusted))) => format!(" You have {} {}.", if trusted { "trusted" } else { "refused" }, shown(&at)),
        Ok(None) => String::new(),
        Err(error) => format!(" {error:#}"),
    };
    format!("{} has {contents}.{saved}", shown(&config.cwd))
}

impl Overlay for Question {
    fn key(&mut self, key: Key, cx: &mut Context) -> Flow {
        let is_editing = key.text().is_some() || cx.keymap.find(key, Group::Editing.actions()).is_some();
        let actions = [Action::Clear, Action::SelectUp, Action::SelectDown, Action::Confirm, Action::Cancel];
        match cx.keymap.find(key, &actions) {
            Some(Action::Clear) => return Flow::Pass,
            Some(Action::Confirm) if !self.is_addressed && !cx.draft.is_empty() => {
                cx.flash("Choose with the arrow keys first");
                return Flow::Stay;
            }
            Some(_) => self.is_addressed = true,
            None => {
                self.is_addressed = false;
                return if is_editing { Flow::Pass } else { Flow::Stay };
            }
        }
        if self.menu.key(key, cx) != Flow::Close {
            return Flow::Stay;
        }
        let unanswered = (cx.config.trust == Trust::Undecided).then_some(TrustAnswer::RefuseThisRun);
        let Some(answer) = self.chosen.take().or(unanswered) else { return Flow::Close };
        match cx.config.answer_trust(answer) {
            Ok(config) => cx.set_config(Arc::new(config)),
            Err(error) => {
                cx.fail(&error);
                cx.flash("That could not be saved. Answer for this time only");
                return Flow::Stay;
            }
        }
        self.then.take().into_iter().for_each(|then| then(cx));
        Flow::Close
    }

    fn paste(&mut self, _text: &str, _cx: &mut Context) -> Flow {
        self.is_addressed = false;
        Flow::Pass
    }

    fn height(&self, room: Size) -> u16 {
        self.menu.height(room)
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        self.menu.draw(area, canvas, cx);
    }
}
