//! Takes in what the user sends: hooks see it, templates expand, and it starts a run or joins a queue.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::core::Core;
use super::{dispatch, run};
use crate::protocol::{Delivery, Disposition, Input, SlashSource};
use crate::render::image;

#[derive(Clone, Copy, PartialEq)]
pub enum Sender {
    FrontEnd,
    Feature { expands: bool },
}

pub async fn prompt(core: &Arc<Core>, input: Input, when_busy: Option<Delivery>) -> Result<Disposition> {
    if let Some((name, arguments)) = extension_command(core, &input.text) {
        return dispatch::run_slash_command(core, name, arguments).await.map(|_| Disposition::Handled);
    }
    send(core, input, when_busy, Sender::FrontEnd).await
}

fn extension_command<'a>(core: &Arc<Core>, text: &'a str) -> Option<(&'a str, &'a str)> {
    let rest = text.strip_prefix('/')?;
    let (name, arguments) = rest.split_once(' ').unwrap_or((rest, ""));
    let features = core.hooks().0;
    let mut commands = features.iter().flat_map(|feature| feature.commands());
    commands
        .any(|command| command.name == name && command.source == SlashSource::Extension)
        .then_some((name, arguments))
}

pub async fn send(core: &Arc<Core>, input: Input, when_busy: Option<Delivery>, sender: Sender) -> Result<Disposition> {
    let _turn = core.intake.lock().await;
    let expands = sender != Sender::Feature { expands: false };
    let Some(input) = prepare(core, input, when_busy, expands).await? else { return Ok(Disposition::Handled) };
    let mut state = core.state();
    if let Some(activity) = &mut state.activity {
        let Some(delivery) = when_busy else {
            bail!(
                "Agent is already processing. Set streamingBehavior to \"steer\" or \"followUp\" to queue the message."
            );
        };
        activity.is_awaited = true;
        state.queues.admit(input, delivery)?;
        state.emit_queue();
        return Ok(Disposition::Queued);
    }
    state.choice.models.require_credentials(&state.model()?.provider)?;
    run::start(core, &mut state, Some(input))?;
    state.activity.iter_mut().for_each(|activity| activity.is_prompted = sender == Sender::FrontEnd);
    state.publish();
    Ok(Disposition::Started)
}

pub async fn queue(core: &Arc<Core>, input: Input, delivery: Delivery) -> Result<Disposition> {
    if let Some((name, _)) = extension_command(core, &input.text) {
        bail!("Extension command \"/{name}\" cannot be queued. Send it as a prompt.");
    }
    let _turn = core.intake.lock().await;
    let Some(input) = prepare(core, input, Some(delivery), true).await? else { return Ok(Disposition::Handled) };
    let mut state = core.state();
    state.queues.admit(input, delivery)?;
    state.emit_queue();
    Ok(Disposition::Queued)
}

/// `None` if a feature kept the input.
async fn prepare(
    core: &Arc<Core>,
    mut input: Input,
    when_busy: Option<Delivery>,
    expands: bool,
) -> Result<Option<Input>> {
    let queued_as = when_busy.filter(|_| core.state().activity.is_some());
    let (features, host) = core.hooks();
    for feature in features.iter() {
        let Some(passed) = feature.on_input(input, queued_as, &host).await else { return Ok(None) };
        input = passed;
    }
    let (config, model) = {
        let state = core.state();
        (state.config.clone(), state.choice.model.clone())
    };
    if expands {
        input.text = config.resources().expand(&input.text)?;
    }
    if !input.images.is_empty() {
        let limits = image::Limits::new(model.as_deref(), config.settings.images.auto_resize);
        input = tokio::task::spawn_blocking(move || fit_images(input, limits)).await??;
    }
    Ok(Some(input))
}

/// An image that a provider would refuse must not enter history, where it would fail every later request.
fn fit_images(mut input: Input, limits: image::Limits) -> Result<Input> {
    for (index, attached) in input.images.iter_mut().enumerate() {
        let bytes = BASE64_STANDARD.decode(attached.data.trim()).context("it is not base64");
        let prepared = bytes.and_then(|bytes| image::prepare(&bytes, limits));
        let prepared = prepared.with_context(|| format!("Image {} cannot be sent", index + 1))?;
        *attached = prepared.image;
        input.text.extend(prepared.note.iter().flat_map(|note| ["\n\n", note]));
    }
    Ok(input)
}
