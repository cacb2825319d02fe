//! Goes on from an entry of the tree, in this session or in a fork of it.

use super::super::sessions;
use super::nodes::{Kind, Node};
use super::{List, READING, load};
use crate::protocol::{Command, Input};
use crate::tui::picker::{Item, Picker, Question, Search};
use crate::tui::widgets::paragraph;
use crate::tui::{Action, Context, Field, Flow};

#[derive(Clone, Copy)]
enum Summary {
    None,
    Plain,
    Instructed,
}

/// The tree stays open under its questions, so that Esc goes back to it.
pub fn choose(list: &mut List, cx: &mut Context) -> Flow {
    let (Some(row), nodes) = (list.selected(), &list.state.nodes) else { return Flow::Stay };
    let (id, is_prompt) = (nodes.all[row.node].id.clone(), nodes.all[row.node].kind == Kind::Prompt);
    let since = nodes.upward(nodes.leaf).find(|node| *node == row.node || nodes.all[*node].kind != Kind::Bookkeeping);
    if since == Some(row.node) && !is_prompt {
        cx.flash("You are there already");
        return Flow::Close;
    }
    if cx.state.is_working() {
        cx.flash("Stop the run before you move");
        return Flow::Stay;
    }
    let leaves_nothing = nodes.leaf.is_none() || nodes.upward(Some(row.node)).any(|node| Some(node) == nodes.leaf);
    if leaves_nothing || cx.config.settings.branch_summary.skip_prompt {
        go(&id, false, None, cx);
        return Flow::Stay;
    }
    let answers = vec![
        Item::new(Summary::None, "No summary"),
        Item::new(Summary::Plain, "Summarise it"),
        Item::new(Summary::Instructed, "Summarise it, and say how"),
    ];
    cx.push(Picker::menu("Summarise the branch you leave?", answers).on_choose(move |answer, cx| {
        let id = id.clone();
        match answer {
            Summary::None => go(&id, false, None, cx),
            Summary::Plain => go(&id, true, None, cx),
            Summary::Instructed => {
                cx.push(Question::new("What should the summary keep?", Field::default(), move |how, cx| {
                    go(&id, true, Some(how.to_owned()).filter(|how| !how.is_empty()), cx);
                    Ok(())
                }))
            }
        }
    }));
    Flow::Stay
}

fn go(id: &str, summarize: bool, instructions: Option<String>, cx: &mut Context) {
    cx.update(|_: &mut List, _| Flow::Close);
    let command = Command::Navigate { target_id: id.to_owned(), summarize, instructions };
    cx.attempt(cx.session.ask(command), |prompt: Option<Input>, cx| {
        cx.draft.offer(prompt.unwrap_or_default());
    });
}

/// `/fork`: every prompt of the session, the latest first.
pub fn pick_fork(cx: &mut Context) {
    type Prompts = Picker<Node>;
    let picker = Prompts::new("Fork from a prompt", Vec::new())
        .search(Search::Prose)
        .when_empty(READING)
        .preview(|prompt, (), width, cx| paragraph(&prompt.text, width, cx.theme.style("picker")))
        .on_pick(Action::Confirm, "fork", |prompt, cx| sessions::fork(Some(prompt.id.clone()), cx));
    cx.push(picker);
    load(cx, |nodes, cx| {
        let item = |prompt: Node| {
            let text = prompt.text.clone();
            Item::new(prompt, text)
        };
        let items = nodes.all.into_iter().rev().filter(|node| node.kind == Kind::Prompt).map(item).collect();
        cx.change(|picker: &mut Prompts, _| {
            picker.when_empty = "There is no prompt to fork from yet.".into();
            picker.set_items(items);
        });
    });
}
