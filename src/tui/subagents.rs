//! `/subagents`, and a subagent's transcript on the whole screen.

use std::rc::{Rc, Weak};

use super::picker::{Item, Picker};
use super::transcript::TranscriptView;
use super::viewer::Viewer;
use super::{Action, Context, Flow, commands};
use crate::engine::{Events, SessionHandle};
use crate::features::subagent::spent;
use crate::protocol::{SessionLink, Subagent};

/// How many events are taken in for one frame.
const BATCH: usize = 1024;

type List = Picker<Subagent>;

pub fn run(arguments: &str, cx: &mut Context) {
    if !arguments.is_empty() {
        return match cx.state.subagents.iter().find(|subagent| arguments.parse() == Ok(subagent.number)) {
            Some(subagent) => watch(subagent.session.clone(), cx),
            None => command(arguments.to_owned(), cx),
        };
    }
    let stop = |list: &mut List, cx: &mut Context| {
        list.selected().into_iter().for_each(|subagent| command(format!("stop {}", subagent.number), cx));
        Flow::Stay
    };
    let list = List::new("Subagents", items(cx)).when_empty("The agent has started no subagent on this branch");
    let open = |list: &mut List, cx: &mut Context| {
        list.selected().into_iter().for_each(|subagent| watch(subagent.session.clone(), cx));
        Flow::Stay
    };
    cx.push(list.on(Action::Confirm, "open", open).on(Action::SessionDelete, "stop", stop));
}

/// Keeps the list true while it is open.
pub fn refresh(cx: &mut Context) {
    cx.change(|list: &mut List, cx| {
        let selected = list.selected().map(|subagent| subagent.number);
        list.set_items(items(cx));
        list.select(|subagent| Some(subagent.number) == selected);
    });
}

fn command(arguments: String, cx: &mut Context) {
    commands::run_feature_command("subagents".into(), arguments, cx);
}

fn items(cx: &Context) -> Vec<Item<Subagent>> {
    let item = |subagent: &Subagent| {
        let name = format!("{}. {}", subagent.number, subagent.task);
        Item::new(subagent.clone(), name).detail(&subagent.activity).note(standing(subagent))
    };
    cx.state.subagents.iter().rev().map(item).collect()
}

/// `running · 3 calls · 12.1K tokens`
fn standing(subagent: &Subagent) -> String {
    format!("{} · {}", subagent.status.name(), spent(subagent)).trim_end_matches([' ', '·']).to_owned()
}

pub fn title(link: &SessionLink, cx: &Context) -> String {
    let subagent = cx.state.subagents.iter().find(|subagent| subagent.session == *link);
    subagent
        .map_or_else(|| "Subagent".into(), |subagent| format!("Subagent {} · {}", subagent.number, standing(subagent)))
}

pub fn watch(link: SessionLink, cx: &mut Context) {
    let (hub, wanted) = (cx.hub.clone(), link.clone());
    let subscribed = async move {
        let session = hub.watch(&wanted).await?;
        Ok((session.subscribe().await?, session))
    };
    cx.attempt(subscribed, |((snapshot, events), session), cx| {
        let view = TranscriptView::of_subagent(&snapshot, link.clone(), cx, Viewer::later);
        let link = Rc::new(link);
        follow(session, events, Rc::downgrade(&link), cx);
        cx.push(Viewer::of_subagent(link, view, cx));
    });
}

/// `link` is the viewer's, so it goes when that is closed. Without `session`, another process would stop sending.
fn follow(session: SessionHandle, mut events: Events, link: Weak<SessionLink>, cx: &mut Context) {
    let next = async move {
        let mut batch = Vec::new();
        events.recv_many(&mut batch, BATCH).await;
        (session, events, batch)
    };
    cx.spawn(next, |(session, events, batch), cx| {
        if link.strong_count() > 0 && !batch.is_empty() {
            cx.change(move |viewer: &mut Viewer, cx| {
                batch.iter().for_each(|envelope| viewer.view.apply(&envelope.event));
                follow(session, events, link, cx);
            });
        }
    });
}
