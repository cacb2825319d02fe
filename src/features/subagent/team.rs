//! A session's subagents: the list that front ends show, and whose turn it is to run.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use serde_json::json;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::engine::Host;
use crate::protocol::{Subagent, SubagentStatus};
use crate::render::amount;

/// Each is stored as it starts and as it ends.
const STORED: &str = "pim-subagent";
/// Running and waiting together.
const MOST_OPEN: usize = 64;
const MOST_LISTED: usize = 100;

#[derive(Default)]
pub struct Team {
    members: watch::Sender<Vec<Member>>,
    reports: watch::Sender<Reports>,
}

pub struct Member {
    pub subagent: Subagent,
    /// Until it is over.
    control: Option<Control>,
}

#[derive(Clone)]
pub struct Control {
    pub stop: CancellationToken,
    pub steer: mpsc::UnboundedSender<String>,
}

/// Of those in the background.
#[derive(Clone, Copy, Default)]
struct Reports {
    expected: usize,
    /// Whether one has come that the model has yet to read.
    has_news: bool,
}

/// A report that is yet to come.
pub struct Expected(Arc<Team>);

impl Expected {
    pub fn settle(self, woke: bool) {
        self.0.reports.send_modify(|reports| {
            *reports = Reports { expected: reports.expected - 1, has_news: reports.has_news || woke }
        });
    }
}

impl Team {
    pub fn all(&self) -> Vec<Subagent> {
        self.members.borrow().iter().map(|member| member.subagent.clone()).collect()
    }

    pub fn get(&self, number: usize) -> Result<Subagent> {
        let members = self.members.borrow();
        let member = members.iter().find(|member| member.subagent.number == number);
        Ok(member.with_context(|| format!("There is no subagent {number}."))?.subagent.clone())
    }

    pub fn control(&self, number: usize) -> Result<Control> {
        let status = self.get(number)?.status.name();
        let members = self.members.borrow();
        let control = members.iter().find(|member| member.subagent.number == number).and_then(|it| it.control.clone());
        control.with_context(|| format!("Subagent {number} has ended ({status})."))
    }

    pub fn stop_all(&self) {
        self.members.borrow().iter().flat_map(|member| &member.control).for_each(|control| control.stop.cancel());
    }

    /// Gives it a number and a place in the queue.
    pub fn enlist(&self, mut subagent: Subagent, control: Control) -> Result<usize> {
        let open = self.members.borrow().iter().filter(|member| member.control.is_some()).count();
        ensure!(open < MOST_OPEN, "{MOST_OPEN} subagents are under way, which is the limit. Wait for one to end.");
        let mut number = 0;
        self.members.send_modify(|members| {
            number = members.iter().map(|member| member.subagent.number).max().unwrap_or(0) + 1;
            subagent.number = number;
            members.push(Member { subagent, control: Some(control) });
            forget_oldest(members);
        });
        Ok(number)
    }

    /// Takes back the place of one that could not start.
    pub fn strike(&self, number: usize, host: &Host) {
        self.members.send_modify(|members| members.retain(|member| member.subagent.number != number));
        self.show(host);
    }

    pub fn update(&self, now: &Subagent, host: &Host) {
        self.members.send_modify(|members| {
            for member in members.iter_mut().filter(|member| member.subagent.number == now.number) {
                member.control.take_if(|_| now.status.is_over());
                member.subagent = now.clone();
            }
        });
        self.show(host);
    }

    pub fn watch(&self) -> watch::Receiver<Vec<Member>> {
        self.members.subscribe()
    }

    /// Waits until it is the first in the queue, and fewer than `most` are running.
    pub async fn turn_of(&self, number: usize, most: usize) {
        let is_due = |members: &Vec<Member>| {
            let with = |status| members.iter().map(|member| &member.subagent).filter(move |one| one.status == status);
            with(SubagentStatus::Running).count() < most
                && with(SubagentStatus::Waiting).next().is_some_and(|first| first.number == number)
        };
        _ = self.watch().wait_for(is_due).await;
    }

    pub fn expect(self: Arc<Self>) -> Expected {
        self.reports.send_modify(|reports| reports.expected += 1);
        Expected(self)
    }

    /// Waits until a report from the background has come, or none is expected.
    pub async fn news(&self) {
        _ = self.reports.subscribe().wait_for(|reports| reports.has_news || reports.expected == 0).await;
        self.mark_read();
    }

    pub fn mark_read(&self) {
        self.reports.send_modify(|reports| reports.has_news = false);
    }

    pub fn store(subagent: &Subagent, host: &Host) -> Result<()> {
        host.remember(STORED, json!(subagent)).map(drop)
    }

    /// Lists those of the current branch, and those that are still at work.
    pub fn restore(&self, host: &Host) {
        let mut listed = IndexMap::new();
        for mut subagent in host.recall_all(STORED).into_iter().flat_map(serde_json::from_value::<Subagent>) {
            if !subagent.status.is_over() {
                (subagent.status, subagent.activity) = (SubagentStatus::Stopped, String::new());
            }
            listed.insert(subagent.number, Member { subagent, control: None });
        }
        self.members.send_modify(|members| {
            let open = members.drain(..).filter(|member| member.control.is_some());
            listed.extend(open.map(|member| (member.subagent.number, member)));
            members.extend(listed.into_values());
            forget_oldest(members);
        });
        self.show(host);
    }

    fn show(&self, host: &Host) {
        let all = self.all();
        let open = all.iter().filter(|subagent| !subagent.status.is_over()).count();
        host.set_subagents(all);
        host.set_status("subagents", (open > 0).then(|| amount::count(open, "subagent")));
    }
}

fn forget_oldest(members: &mut Vec<Member>) {
    let mut surplus = members.len().saturating_sub(MOST_LISTED);
    members.retain(|member| {
        let goes = surplus > 0 && member.control.is_none();
        surplus -= usize::from(goes);
        !goes
    });
}
