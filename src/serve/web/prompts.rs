//! What is typed in the page: a prompt with its attachments, a slash command or a shell command.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use super::files;
use super::room::Room;
use crate::config::Config;
use crate::os::spelling::nearest;
use crate::protocol::{
    BashExecution, Command, Delivery, Disposition, Image, Input, Level, SlashCommand, SlashSource, Withdrawn,
};
use crate::render::image;
use crate::view::typed::{shell_command, slash_command};

pub const MOST_BYTES: usize = 1 << 20;
const MOST_ATTACHMENTS: usize = 10;
const NO_FILES: &str = "A command takes no attachments. Remove them first.";
const ATTACHED: &str = "\n\nAttached: ";

#[derive(Deserialize)]
pub struct Draft {
    text: String,
    attachments: Vec<String>,
    delivery: Delivery,
    /// The page's own commands, one of which a misspelt name may mean.
    #[serde(default)]
    own: Vec<String>,
}

/// Answers once the text is taken. What a command then says goes to the transcript.
pub async fn send(room: Arc<Room>, Draft { text, attachments, delivery, own }: Draft) -> Result<()> {
    ensure!(text.len() <= MOST_BYTES, "The message is over {} MB. Attach it as a file.", MOST_BYTES >> 20);
    ensure!(attachments.len() <= MOST_ATTACHMENTS, "A message takes up to {MOST_ATTACHMENTS} files. Remove some.");
    room.scene.lock().await.is_used = true;
    let (session, config) = (&room.opened.session, room.opened.config.clone());
    if let Some((command, exclude_from_context)) = shell_command(&text) {
        ensure!(attachments.is_empty(), NO_FILES);
        ensure!(!command.is_empty(), "Type a command after the !");
        let ran =
            session.ask::<BashExecution>(Command::Bash { id: None, command: command.into(), exclude_from_context });
        report(room, ran, |transcript, execution| transcript.finish_command(&execution));
        return Ok(());
    }
    if let Some((name, arguments)) = slash_command(&text) {
        let known: Vec<SlashCommand> = session.ask(Command::SlashCommands).await?;
        match known.iter().find(|command| command.name == name).map(|command| command.source) {
            Some(SlashSource::Feature | SlashSource::Extension) => {
                ensure!(attachments.is_empty(), NO_FILES);
                let said =
                    session.ask::<Option<String>>(Command::Slash { name: name.into(), arguments: arguments.into() });
                report(room, said, |transcript, said| {
                    said.iter().for_each(|text| transcript.notice(Level::Info, text))
                });
                return Ok(());
            }
            None if !std::path::Path::new("/").join(name).exists() => {
                let near = nearest(name, known.iter().map(|command| &command.name).chain(&own), 1);
                let advice =
                    near.first().map_or("/help lists them; some, such as /login, need the terminal.".into(), |near| {
                        format!("Did you mean /{near}?")
                    });
                bail!("There is no command /{name} in the web UI. {advice}");
            }
            _ => {}
        }
    }
    let sees = room.state().await.model.as_ref().is_some_and(|model| model.sees_images());
    let input = spawn_blocking(move || attach(text, &attachments, sees, &config)).await??;
    session.ask::<Disposition>(Command::Prompt { input, when_busy: Some(delivery) }).await.map(drop)
}

fn report<T: Send + 'static>(
    room: Arc<Room>,
    work: impl Future<Output = Result<T>> + Send + 'static,
    show: fn(&mut crate::view::Transcript, T),
) {
    tokio::spawn(async move {
        let outcome = work.await;
        room.change(|scene| match outcome {
            Ok(outcome) => show(&mut scene.transcript, outcome),
            Err(error) => scene.transcript.notice(Level::Error, &format!("{error:#}")),
        })
        .await;
    });
}

/// A model that can see is shown the images. Of any other file it gets the path.
fn attach(text: String, names: &[String], sees: bool, config: &Config) -> Result<Input> {
    let (mut input, folder) = (Input { text, images: Vec::new() }, files::attachments(config));
    for name in names {
        let path = files::confined(&folder.join(name), std::slice::from_ref(&folder))?;
        let content = std::fs::read(&path)?;
        match image::sniff(&content).filter(|_| sees && !config.settings.images.block_images) {
            Some(kind) => input.images.push(Image { data: BASE64_STANDARD.encode(content), mime_type: kind.into() }),
            None => input.text += &format!("{ATTACHED}{}", path.display()),
        }
    }
    Ok(input)
}

/// A prompt's own words, and the path and name of each file that [`attach`] listed after them.
pub fn split_attached(mut text: &str) -> (&str, Vec<(&str, &str)>) {
    let mut attached = Vec::new();
    while let Some((words, path)) = text.rsplit_once(ATTACHED)
        && let Some(name) = files::given_name(path)
    {
        attached.insert(0, (path, name));
        text = words;
    }
    (text, attached)
}

/// Takes the queued messages back, as a draft.
pub async fn withdraw(room: &Room) -> Result<Value> {
    let Withdrawn { steering, follow_up } = room.opened.session.ask(Command::ClearQueue).await?;
    let (inputs, config) = ([steering, follow_up].concat(), room.opened.config.clone());
    let text = inputs.iter().map(|input| &*input.text).collect::<Vec<_>>().join("\n\n");
    let keep = move |image: Image| {
        files::keep(&config, &image.mime_type.replace('/', "."), &BASE64_STANDARD.decode(image.data)?)
    };
    let keep_all = move || inputs.into_iter().flat_map(|input| input.images).map(keep).collect::<Result<Vec<_>>>();
    Ok(json!({ "text": text, "attachments": spawn_blocking(keep_all).await?? }))
}
