//! `/mcp`: a menu where someone can answer, and the same actions by name everywhere.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::auth::{self, SignIn};
use super::definition::Exposure;
use super::files::{self, Scope};
use super::report::Report;
use super::server::Server;
use super::{Mcp, is_off, settle};
use crate::config::Mode;
use crate::engine::Host;
use crate::protocol::{Answer, Form, Level, Object, Question};

const USAGE: &str = "Use /mcp, /mcp list, /mcp login|logout|reconnect SERVER, /mcp enable|disable SERVER [here], \
                     or /mcp exposure SERVER deferred|direct|hidden.";

pub async fn run(mcp: &Mcp, arguments: &str, host: &Host) -> Result<Option<String>> {
    ensure!(!is_off(&host.config()), "MCP is off, by --no-mcp, --no-extensions or -builtin:mcp in the settings.");
    match *Vec::from_iter(arguments.split_whitespace()) {
        [] if host.config().options.mode == Mode::Terminal && !mcp.servers().is_empty() => menu(mcp, host).await,
        [] | ["list" | "status"] => Ok(Some(overview(mcp).await)),
        [action, name, ref rest @ ..] => act(mcp, &find(mcp, name)?, action, rest, host).await.map(Some),
        _ => bail!(USAGE),
    }
}

fn find(mcp: &Mcp, name: &str) -> Result<Arc<Server>> {
    let servers = mcp.servers();
    let found = servers.iter().find(|server| server.name() == name).cloned();
    found.with_context(|| files::unknown(name, servers.iter().map(|server| &server.definition().name)))
}

/// Those that need attention come first.
fn reports(mcp: &Mcp) -> Vec<(Arc<Server>, Report)> {
    let mut all: Vec<_> = mcp.servers().into_iter().map(|server| (server.clone(), Report::of(&server))).collect();
    all.sort_by_key(|(_, report)| report.error.is_none());
    all
}

async fn overview(mcp: &Mcp) -> String {
    _ = tokio::time::timeout(super::PROMPT_PATIENCE, settle(&mcp.servers())).await;
    let mut lines: Vec<String> = reports(mcp).iter().map(|(_, report)| report.to_text()).collect();
    lines.extend(mcp.inner().problems.clone());
    if lines.is_empty() { "No MCP servers. Add one with `pim mcp add`, then /reload.".into() } else { lines.join("\n") }
}

async fn menu(mcp: &Mcp, host: &Host) -> Result<Option<String>> {
    loop {
        let (all, problems) = (reports(mcp), mcp.inner().problems.join("\n"));
        let headlines = all.iter().map(|(_, report)| report.headline()).collect();
        let Some(at) = host.choose("MCP servers".into(), problems, headlines).await else { return Ok(None) };
        let (server, report) = (&all[at].0, Report::of(&all[at].0));
        let actions = actions(server, host.config().project_dir().is_some());
        let labels = actions.iter().map(|(label, _)| (*label).to_owned()).collect();
        if let Some(at) = host.choose(report.headline(), report.details(), labels).await {
            let words = actions[at].1;
            return act(mcp, server, words[0], &words[1..], host).await.map(Some);
        }
    }
}

/// The labels of what can be done now, and the words that do it.
fn actions(server: &Server, is_trusted: bool) -> Vec<(&'static str, &'static [&'static str])> {
    let (definition, entry) = (server.definition(), &server.entry);
    let (is_on, exposure) = (definition.is_enabled(), definition.shared.exposure);
    let signs_in = is_on && definition.remote().is_some_and(|remote| remote.uses_oauth());
    let can_override = is_trusted && entry.scope == Scope::User && entry.overridden_in.is_none();
    let all: [(bool, &str, &[&str]); 10] = [
        (signs_in, "Sign in", &["login"]),
        (is_on, "Reconnect", &["reconnect"]),
        (signs_in, "Sign out", &["logout"]),
        (is_on && exposure != Exposure::Direct, "Always declare its tools", &["exposure", "direct"]),
        (is_on && !exposure.is_deferred(), "Load its tools on demand", &["exposure", "deferred"]),
        (is_on && exposure != Exposure::Hidden, "Hide its tools", &["exposure", "hidden"]),
        (is_on, "Disable", &["disable"]),
        (is_on && can_override, "Disable in this project", &["disable", "here"]),
        (!is_on, "Enable", &["enable"]),
        (!is_on && can_override, "Enable in this project", &["enable", "here"]),
    ];
    all.into_iter().filter(|(applies, ..)| *applies).map(|(_, label, words)| (label, words)).collect()
}

async fn act(mcp: &Mcp, server: &Arc<Server>, action: &str, rest: &[&str], host: &Host) -> Result<String> {
    let name = server.name();
    match (action, rest) {
        ("enable" | "disable", [] | ["here"]) => {
            change(mcp, server, ("enabled", json!(action == "enable")), !rest.is_empty(), host).await?;
        }
        ("exposure", [exposure]) => {
            let exposure: Exposure = serde_json::from_value(json!(exposure)).ok().context(USAGE)?;
            change(mcp, server, ("exposure", json!(exposure)), false, host).await?;
        }
        ("reconnect" | "login" | "logout", []) => {
            ensure!(server.definition().is_enabled(), "MCP server {name} is disabled. Run /mcp enable {name}.");
            match action {
                "login" => sign_in(server, host).await?,
                "logout" => _ = auth::sign_out(server.definition(), &server.config).await?,
                _ => {}
            }
            server.close().await;
            server.connect();
        }
        _ => bail!(USAGE),
    }
    let server = find(mcp, name)?;
    host.closing().run_until_cancelled(server.settled()).await;
    Ok(Report::of(&server).headline())
}

async fn change(
    mcp: &Mcp,
    server: &Server,
    (key, value): (&'static str, Value),
    here: bool,
    host: &Host,
) -> Result<()> {
    let (entry, config, name) = (&server.entry, host.config(), server.name().to_owned());
    if entry.scope == Scope::Extension {
        let changed = entry.with(&Object::from_iter([(key.to_owned(), value)]))?;
        mcp.inner().registered.insert(name, changed);
    } else {
        ensure!(!here || config.project_dir().is_some(), "This project is not trusted. Run /trust first.");
        let usual = entry.overridden_in.as_ref().unwrap_or(&entry.source);
        let path = if here { files::path(&config, true) } else { usual.clone() };
        tokio::task::spawn_blocking(move || files::set_field(&path, &name, key, value)).await??;
    }
    mcp.reconcile(host);
    Ok(())
}

async fn sign_in(server: &Server, host: &Host) -> Result<()> {
    let flow = async {
        let sign_in = SignIn::begin(server.definition(), &server.config, server.challenge()).await?;
        let title = format!("Sign in to {}", server.name());
        host.notify(Level::Info, format!("{title} at <{}>", sign_in.url));
        let question = Question {
            title,
            detail: "Approve it in the browser. If that is on another machine, paste the address that it ends at."
                .into(),
            form: Form::Input { placeholder: "http://127.0.0.1…".into(), secret: false },
            ..Question::default()
        };
        let pasted = async {
            if !host.config().options.mode.has_user() {
                return std::future::pending().await;
            }
            match host.ask(question).await {
                Answer::Text { text } => Ok(text),
                _ => bail!("The sign-in was cancelled."),
            }
        };
        sign_in.finish(pasted).await
    };
    let outcome = host.closing().run_until_cancelled(auth::within(auth::USUAL_PATIENCE, flow)).await;
    outcome.context("The session closed before the sign-in was done.")?
}
