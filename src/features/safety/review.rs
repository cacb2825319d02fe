//! What a call of any tool would do, and what is wrong with that.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::State;
use super::grants::Grant;
use super::rules::{self, Site, installs, read_only, sweeps};
use super::shell::{Script, UNKNOWN, apart, is_among};
use super::wishes::{self, Wish};
use crate::engine::{Tool, ToolContext};
use crate::os::{Locked, files};
use crate::protocol::{CardBody, Safety, Sandbox, ToolCall};
use crate::tools::disk::{self, MOST_EDITED_BYTES};

/// Tools of MCP servers and extensions are known only by the names of their arguments.
const COMMAND_KEYS: &str = "command cmd script commands shell_command";
const PATH_KEYS: &str = "path paths file files file_path filePath filename source src destination uri";
const OUTPUT_KEYS: &str = "output outputDir";
const MEDIA_WRITERS: &str = "image_crop image_contact_sheet video_frames";
/// These change nothing outside the session, or only through calls that are judged in their turn.
const BOOKKEEPING: &str = "update_plan subagent autogoal job";

pub struct Call {
    pub tool: Arc<dyn Tool>,
    pub arguments: Value,
    pub context: ToolContext,
    pub mode: Safety,
    pub(super) state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct Review {
    /// Why the user must be asked, in words that follow "It".
    pub harm: Option<String>,
    /// What in the call may change something, or in `ask` needs a yes.
    pub change: Option<String>,
    /// The files that it writes, in the modes that look.
    pub files: Vec<PathBuf>,
    pub title: String,
    pub body: CardBody,
    pub grant: Grant,
}

/// A file that a call changes.
struct Write {
    path: PathBuf,
    /// Where it is known beforehand.
    content: Option<Vec<u8>>,
    kind: Kind,
}

#[derive(PartialEq)]
enum Kind {
    Replace,
    Edit,
    Append,
}

impl Call {
    /// Fails with a reason for the model where no answer could allow the call.
    pub async fn review(self) -> Result<Review, String> {
        let unjudged = self.unjudged();
        apart(move || self.judge()).await.unwrap_or(Ok(unjudged))
    }

    fn unjudged(&self) -> Review {
        let name = self.tool.name();
        let (title, text) = match self.arguments["command"].as_str().filter(|_| name == "bash") {
            Some(command) => ("Run this command?".to_owned(), command.replace('\r', "␍")),
            None => (format!("Call {name}?"), format!("{:#}", self.arguments)),
        };
        let grant = Grant::exactly(format!("{name} {} {text}", self.context.config.cwd.display()));
        let harm = Some("could not be checked".to_owned());
        Review { harm, change: Some(name.to_owned()), files: Vec::new(), title, body: CardBody::Output { text }, grant }
    }

    fn texts(&self, keys: &str) -> Vec<&str> {
        let given = self.arguments.as_object().into_iter().flatten().filter(|(key, _)| is_among(key, keys));
        given
            .flat_map(|(_, value)| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
            .filter_map(Value::as_str)
            .collect()
    }

    fn resolve(&self, written: &str) -> PathBuf {
        let path = self.context.resolve(written.strip_prefix("file://").unwrap_or(written));
        written.strip_prefix('@').filter(|_| !path.exists()).map_or(path, |mentioned| self.context.resolve(mentioned))
    }

    fn command(&self) -> Option<String> {
        let is_list_of_words = self.arguments["command"].is_array() || self.arguments["args"].is_array();
        let texts = self.texts(COMMAND_KEYS);
        let command = match is_list_of_words {
            true => shlex::try_join(texts.into_iter().chain(self.texts("args"))).ok()?,
            false => texts.join("\n"),
        };
        (!command.is_empty()).then_some(command)
    }

    pub(super) fn judge(&self) -> Result<Review, String> {
        self.confine().map_err(|error| format!("Not run. {error}"))?;
        let (name, config) = (self.tool.name(), &self.context.config);
        let only_reads = self.tool.is_read_only()
            || is_among(name, BOOKKEEPING) && self.arguments["worktree"] != true
            || self.only_looks_up();
        let mut review = Review { harm: None, change: (!only_reads).then(|| name.to_owned()), ..self.unjudged() };
        if self.mode == Safety::Off {
            return Ok(review);
        }
        let site = Site::new(config, &self.context.env);
        let (mut writes, mut grant) = (Vec::new(), Some(Grant::tool(name)));
        if let Some(command) = self.command() {
            let read = |text: &str| Script::read(text, &site.cwd, site.env);
            let script = read(&command);
            // A project's settings may put words of their own before each command.
            let prefixed = config
                .settings
                .shell_command_prefix
                .as_ref()
                .filter(|_| name == "bash")
                .map(|prefix| format!("{prefix}\n{command}"));
            review.harm = match prefixed {
                Some(text) => rules::danger(&text, &read(&text), &site),
                None => rules::danger(&command, &script, &site),
            };
            if self.mode >= Safety::Strict {
                review.harm = review.harm.or_else(|| installs::judge(&script, &site));
                writes = written_by(&script);
            }
            if name == "bash" {
                grant = Grant::programs(&script);
                review.change = read_only::first_writer(&script).or(review.change.filter(|_| self.mode == Safety::Ask));
            }
        }
        let call = ToolCall { name: name.to_owned(), arguments: self.arguments.clone(), ..ToolCall::default() };
        let edited = disk::written_paths(&call);
        let rule = if edited.is_empty() { rules::reading } else { rules::replacing };
        let mut named = self.texts(PATH_KEYS).into_iter().chain(edited).filter(|_| !is_among(name, "ls glob find"));
        review.harm = review
            .harm
            .or_else(|| named.find_map(|path| rule(&self.resolve(path), &site)))
            .or_else(|| (name == "grep").then(|| sweeps::by_tool(&self.arguments, &self.context, &site))?);

        match (self.mode >= Safety::Strict || review.harm.is_some())
            .then(|| self.tool.rehearse(&self.arguments, &self.context))
            .flatten()
        {
            Some(Ok(rehearsal)) => {
                let card = self.tool.card(&self.arguments, Some(&rehearsal.output), &config.cwd);
                (review.title, review.body) = (format!("{} {}?", card.label, card.subject), card.body);
                let kind = || if name == "write" { Kind::Replace } else { Kind::Edit };
                writes.extend(rehearsal.files.into_iter().map(|(path, content)| Write { path, content, kind: kind() }));
                grant =
                    Grant::folders(&Vec::from_iter(writes.iter().map(|write| files::real_path(&write.path))), &site);
            }
            // Nobody need be asked about an edit that cannot be made.
            Some(Err(error)) if review.harm.is_none() => return Err(format!("{error:#}")),
            _ => {}
        }
        review.harm = review.harm.or_else(|| writes.iter().find_map(|write| self.objection(write, &site)));
        review.grant = grant.filter(|_| review.harm.is_none()).unwrap_or(review.grant);
        review.files = writes.into_iter().map(|write| write.path).collect();
        Ok(review)
    }

    fn only_looks_up(&self) -> bool {
        let action = self.arguments["action"].as_str().unwrap_or_default();
        let is_preview =
            self.arguments["apply"] == false || action == "code_actions" && self.arguments["query"].is_null();
        self.tool.name() == "lsp"
            && action != "request"
            && (is_preview || !is_among(action, "rename rename_file code_actions"))
    }

    /// The sandbox's limits, for the built-in tools that neither start a shell nor edit.
    fn confine(&self) -> anyhow::Result<()> {
        let (name, config) = (self.tool.name(), &self.context.config);
        let Some(confinement) = config.confinement() else { return Ok(()) };
        let is_cut_off =
            config.settings.sandbox == Sandbox::Offline && is_among(name, "web_search web_fetch gemini_vision");
        anyhow::ensure!(!is_cut_off, "The sandbox has the network shut off.");
        let output = self
            .texts(OUTPUT_KEYS)
            .into_iter()
            .chain(self.texts("path"))
            .next()
            .filter(|_| is_among(name, MEDIA_WRITERS));
        let is_beside_input = self.texts(OUTPUT_KEYS).is_empty();
        output.map(|path| self.context.resolve(path)).map_or(Ok(()), |path| {
            confinement.require_writable(path.parent().filter(|_| is_beside_input).unwrap_or(&path))
        })
    }

    /// `strict`'s rules for a file.
    fn objection(&self, Write { path, content, kind }: &Write, site: &Site) -> Option<String> {
        let shown = site.shown(path);
        let is_inside = |link: &&Path| {
            *link == path
                || [&site.cwd, &site.config.cwd].iter().all(|cwd| !cwd.starts_with(link)) && link.starts_with(&site.cwd)
        };
        if let Some(link) =
            path.ancestors().filter(is_inside).find(|link| link.is_symlink() && !link.starts_with("/dev"))
        {
            return Some(format!("writes through the link {}", site.shown(link)));
        }
        let size = fs::metadata(path).ok().filter(fs::Metadata::is_file).map_or(0, |metadata| metadata.len());
        if size == 0 || self.state.locked().originals.is_own(path) {
            return installs::loaded(path, site);
        }
        let before = (size <= MOST_EDITED_BYTES && *kind != Kind::Append)
            .then(|| fs::read(path).ok())
            .flatten()
            .unwrap_or_default();
        let after = content.as_deref().map(|bytes| encoding_rs::UTF_8.decode(bytes).0);
        if let Some(line) = wishes::lost_line(&encoding_rs::UTF_8.decode(&before).0, after.as_deref()) {
            return Some(format!("may change line {line} of {shown}, which is marked to stay as it is"));
        }
        match (self.state.locked().wishes.about(path), kind) {
            (Wish::LeaveAlone, _) | (Wish::NoOverwriting, Kind::Replace) => {
                Some(format!("changes {shown}, which the prompt forbids"))
            }
            (Wish::Unsaid, Kind::Replace) if self.mode == Safety::Strict => {
                Some(format!("replaces {shown}, which no prompt has allowed"))
            }
            _ => installs::loaded(path, site),
        }
    }
}

fn written_by(script: &Script) -> Vec<Write> {
    let mut writes = Vec::new();
    for it in &script.invocations {
        let removed = it
            .operands("")
            .into_iter()
            .filter(|_| it.is("rm"))
            .map(|word| it.path(word))
            .filter(|path| path.is_file() && !path.is_symlink());
        writes.extend(rules::replaced(it).into_iter().map(|path| (path, Kind::Replace)));
        writes.extend(rules::edited(it).into_iter().chain(removed).map(|path| (path, Kind::Edit)));
        let appended = it
            .appends
            .iter()
            .map(String::as_str)
            .chain(it.operands("").into_iter().filter(|_| it.is("tee") && it.has("a", "append")));
        writes.extend(appended.map(|word| (it.path(word), Kind::Append)));
    }
    let is_known = |(path, _): &(PathBuf, Kind)| path.file_name().is_none_or(|name| name != UNKNOWN);
    writes.into_iter().filter(is_known).map(|(path, kind)| Write { path, content: None, kind }).collect()
}
