//! Moving to another entry of the tree: where that lands, and a summary of what is left behind.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::files::Files;
use super::pieces::{Summarizer, Writer};
use super::tokens::BYTES_PER_TOKEN;
use super::{Limits, prompts, transcript};
use crate::protocol::{BranchSummary, EntryKind, Input, Message};
use crate::session::{self, Session};

#[derive(Debug)]
pub struct Landing {
    /// The entry to continue after; `None` is the very start.
    pub leaf: Option<String>,
    /// The target, if it was a prompt: it goes back to the user to edit.
    pub draft: Option<Input>,
    /// `None` if nothing worth a summary is left behind.
    pub left_behind: Option<BranchPlan>,
}

#[derive(Debug)]
pub struct BranchPlan {
    from_id: Option<String>,
    record: String,
    files: Files,
}

/// Works out a move to `target_id`, without making it.
pub fn navigate(session: &mut Session, target_id: &str) -> Result<Landing> {
    let target = session.entry(target_id).with_context(|| format!("Entry {target_id} not found"))?;
    let draft = match (&target.kind, target.message().map(Arc::as_ref)) {
        (EntryKind::CustomMessage { content, .. }, _) => Some(content.as_slice().into()),
        (_, Some(Message::User(prompt))) => Some(prompt.content.as_slice().into()),
        _ => None,
    };
    let leaf = if draft.is_some() { target.parent_id.clone() } else { Some(target.id.clone()) };

    let items = session::project(session.left_behind(leaf.as_deref())?);
    let messages: Vec<Arc<Message>> = items.iter().filter_map(|item| item.message.clone()).collect();
    let (record, mut files) = (transcript::of(&messages), Files::default());
    files.gather(&items);
    let from_id = session.leaf_id().map(str::to_owned);
    Ok(Landing { leaf, draft, left_behind: (!record.is_empty()).then_some(BranchPlan { from_id, record, files }) })
}

/// Summarises as much of the end of the branch as the window holds. The result belongs after [`Landing::leaf`].
pub async fn summarize_branch(
    mut plan: BranchPlan,
    limits: &Limits,
    instructions: Option<&str>,
    summarizer: &mut dyn Summarizer,
) -> Result<BranchSummary> {
    let excess = plan.record.len().saturating_sub((limits.branch as usize).saturating_mul(BYTES_PER_TOKEN));
    let record = plan.record.split_off(plan.record.floor_char_boundary(excess));
    let mut writer = Writer::new(limits, instructions, summarizer);
    let notes = writer.write(prompts::BRANCH, None, record).await?.unwrap_or_default();
    Ok(BranchSummary {
        from_id: plan.from_id,
        summary: format!("{}\n\n{notes}{}", prompts::BRANCH_HEADING, plan.files.listing(limits.window)),
        details: plan.files.details(),
        usage: Some(writer.usage),
        from_hook: Some(false),
    })
}
