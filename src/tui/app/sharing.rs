//! A session that other processes share: following it to a new owner, and leaving its run to the background.

use anyhow::{Context as _, Error};

use super::{App, Effect, with_app};
use crate::hub::SideWork;
use crate::protocol::Level;
use crate::tui::Context;
use crate::tui::picker::{Item, Picker};

/// `/detach`.
pub fn detach(cx: &mut Context) {
    with_app(cx, |app| app.detach(false));
}

/// Calls `leave`, which closes the session, once the user has agreed to stop what runs in it.
pub fn before_leaving(cx: &mut Context, leave: impl Fn(&mut Context) + 'static) {
    with_app(cx, |app| match app.work_at_stake() {
        Some(work) => ask_to_stop(work, Item::new(true, "Stop and leave"), leave, &mut app.cx),
        None => leave(&mut app.cx),
    });
}

fn ask_to_detach(work: &SideWork, cx: &mut Context) {
    let way = Item::new(true, "Stop and detach").detail("The model is told");
    ask_to_stop(work.to_string(), way, |cx| with_app(cx, |app| app.detach(true)), cx);
}

fn ask_to_stop(work: String, way: Item<bool>, then: impl Fn(&mut Context) + 'static, cx: &mut Context) {
    cx.push(Picker::menu(work, vec![Item::new(false, "Stay here"), way]).on_choose(move |stops, cx| {
        if *stops {
            then(cx);
        }
    }));
}

impl App {
    /// Whether another process runs the session.
    pub(super) fn is_guest(&self) -> bool {
        self.cx.state.file.as_ref().is_some_and(|file| self.cx.hub.is_guest_at(file))
    }

    /// What would end if this terminal left the session.
    pub(super) fn work_at_stake(&self) -> Option<String> {
        let run = || self.status.is_working().then(|| "A run is going".to_owned());
        SideWork::of(&self.cx.state).map(|work| work.to_string()).or_else(run).filter(|_| !self.is_guest())
    }

    /// The events have ended: the owner has changed, we fell behind, or the session is gone.
    pub(super) fn rejoin(&mut self) {
        self.link.events = None;
        if self.link.is_detaching {
            return;
        }
        let session = self.cx.session.clone();
        self.cx.spawn(async move { (session.subscribe().await, session) }, |(subscribed, session), cx| {
            with_app(cx, move |app| match subscribed.context("The session stopped unexpectedly") {
                _ if !app.cx.session.same_session(&session) => {}
                Ok((snapshot, events)) => {
                    for text in snapshot.dropped(&app.cx.state.queued).iter().rev() {
                        app.cx.draft.give_back(text.as_str().into());
                    }
                    app.show(snapshot, events);
                    if !app.is_guest() {
                        app.cx.notice(Level::Info, "The other pim has left, so the session runs here now.");
                    }
                    app.greeted();
                }
                Err(error) => app.effects.push_back(Effect::Fail(error)),
            });
        });
    }

    fn detach(&mut self, stops_side_work: bool) {
        if self.is_guest() {
            return self.cx.quit();
        }
        // A subagent may yet end with the turn.
        let is_certain = !self.status.is_working() || self.cx.state.statuses.contains_key("jobs");
        if let Some(work) = SideWork::of(&self.cx.state).filter(|_| is_certain && !stops_side_work) {
            return ask_to_detach(&work, &mut self.cx);
        }
        if !self.status.is_working() {
            return self.cx.quit();
        }
        if std::mem::replace(&mut self.link.is_detaching, true) {
            return;
        }
        self.cx.notice(Level::Info, "Detaching as soon as this step ends.");
        let (hub, session) = (self.cx.hub.clone(), self.cx.session.clone());
        let handing_over = tokio::spawn(async move { hub.detach(&session, stops_side_work).await });
        self.cx.spawn(async { handing_over.await.map_err(Error::from)? }, |outcome, cx| {
            with_app(cx, move |app| match outcome {
                Ok(pid) => {
                    app.link.heir = Some(pid);
                    app.cx.quit();
                }
                Err(error) if app.link.events.is_none() => app.effects.push_back(Effect::Fail(error)),
                Err(error) => {
                    app.link.is_detaching = false;
                    match error.downcast_ref() {
                        Some(work) => ask_to_detach(work, &mut app.cx),
                        None => app.cx.fail(&error),
                    }
                }
            });
        });
    }

    /// What to say on leaving, if the run goes on without us.
    pub(super) fn parting_words(&self) -> Option<String> {
        match self.link.heir {
            Some(pid) => Some(format!("The run goes on in the background, as process {pid}.")),
            None => {
                (self.is_guest() && self.status.is_working()).then(|| "The run goes on in the other pim.".to_owned())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::protocol::Event;
    use crate::tui::rig::Rig;

    #[tokio::test]
    async fn a_run_is_not_stopped_by_leaving_until_the_user_agrees() {
        let mut rig = Rig::new(80, 24);
        rig.change_state(|state| state.running = true).event(Event::AgentStart);
        let screen = rig.type_text("/new").settle().await.press("enter").settle().await.screen();
        assert!(screen.contains("A run is going") && screen.contains("Stop and leave"), "{screen}");
    }
}
