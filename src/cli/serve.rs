//! `pim serve`, and its service.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};

use super::args::{Args, split_list};
use super::output::say;
use super::{launch, parts, signals};
use crate::config::Config;
use crate::hub::{BACKGROUND_FLAG, Hub};
use crate::serve::daemon::{Daemon, Options, Surface, log};
use crate::serve::service::{SUPERVISED, Service};
use crate::serve::telegram::{Flags, TOKEN_VARIABLE};
use crate::{os, serve};

const MANY_FILES: u64 = 10_000;

#[derive(Debug, clap::Args)]
#[command(args_override_self = true)]
pub struct ServeArgs {
    /// What to serve, separated by commas [default: all that are set up]
    #[arg(long, value_name = "LIST", value_delimiter = ',', action = clap::ArgAction::Set, value_parser = surface())]
    surfaces: Option<Vec<Surface>>,
    /// The web UI's port [default: 4319]
    #[arg(long)]
    port: Option<u16>,
    /// The address to listen on [default: 127.0.0.1]
    #[arg(long, value_name = "ADDRESS")]
    hostname: Option<String>,
    /// An address by which a proxy serves the page, such as https://desk.example.ts.net
    #[arg(long, value_name = "URL", value_delimiter = ',')]
    origin: Vec<String>,
    /// The folder that new sessions start in [default: this one]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Open the page on the folder's latest session
    #[arg(short, long = "continue")]
    continue_latest: bool,
    /// Do not open a browser
    #[arg(long)]
    no_open: bool,
    /// Only these tools; or +name and -name to change the default ones
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    tools: Option<String>,
    /// Not these tools
    #[arg(long, value_name = "LIST")]
    exclude_tools: Option<String>,
    /// Print the link to the web UI, and exit
    #[arg(long, group = "errand")]
    link: bool,
    /// Replace the web UI's token, print the new link, and exit
    #[arg(long, group = "errand")]
    rotate_token: bool,
    /// Run as a service from now on, keeping the flags that are not given again
    #[arg(long, group = "errand")]
    install: bool,
    /// Stop the service and remove it
    #[arg(long, group = "errand")]
    uninstall: bool,
    #[arg(long = BACKGROUND_FLAG, group = "errand", hide = true)]
    background: bool,

    /// The bot's token, instead of the one in its config.json
    #[arg(long, help_heading = "Telegram")]
    token: Option<String>,
    /// The chats and users that may use the bot, separated by commas
    #[arg(long, value_name = "IDS", allow_hyphen_values = true, help_heading = "Telegram")]
    allow: Option<String>,
    /// The model that new chats start with
    #[arg(long, value_name = "PATTERN", help_heading = "Telegram")]
    model: Option<String>,
    /// Keep the bot's files here instead of ~/.pim/telegram
    #[arg(long, value_name = "DIR", help_heading = "Telegram")]
    config_dir: Option<PathBuf>,
}

fn surface() -> impl TypedValueParser<Value = Surface> {
    let named = |name: String| Surface::ALL.into_iter().find(|surface| surface.name() == name).context("no surface");
    PossibleValuesParser::new(Surface::ALL.map(Surface::name)).try_map(named)
}

impl ServeArgs {
    /// The flags that a service keeps, each with its value if it was given.
    fn kept(&self, config: &Config) -> Vec<(&'static str, Option<String>)> {
        let path = |path: &Option<PathBuf>| path.as_ref().map(|path| config.resolve(path).display().to_string());
        let names = |surfaces: &Vec<Surface>| Vec::from_iter(surfaces.iter().map(|surface| surface.name())).join(",");
        vec![
            ("--surfaces", self.surfaces.as_ref().map(names)),
            ("--port", self.port.map(|port| port.to_string())),
            ("--hostname", self.hostname.clone()),
            ("--origin", (!self.origin.is_empty()).then(|| self.origin.join(","))),
            ("--cwd", path(&self.cwd)),
            ("--model", self.model.clone()),
            ("--tools", self.tools.clone()),
            ("--exclude-tools", self.exclude_tools.clone()),
            ("--safety", config.options.safety.map(|mode| mode.name().into())),
            ("--sandbox", config.options.sandbox.and_then(|mode| Some(serde_json::json!(mode).as_str()?.into()))),
            ("--allow", self.allow.clone()),
            ("--config-dir", path(&self.config_dir)),
            ("--agent-dir", path(&config.options.agent_dir)),
        ]
    }
}

pub async fn run(own: ServeArgs, args: &Args, config: Arc<Config>) -> Result<ExitCode> {
    if own.uninstall {
        let was_there = Service::find(&config)?.uninstall().await?;
        return say(if was_there { "Removed the service." } else { "There is no service to remove." });
    }
    let mut launch = launch::choices(args, &mut Vec::new())?;
    launch.tools.listed = own.tools.as_deref().map(split_list);
    launch.tools.excluded = own.exclude_tools.as_deref().map(split_list).unwrap_or_default();
    launch.tools.check()?;
    // A pim that one of our sessions starts is not the service.
    let mut plain = Config::clone(&config);
    plain.env.remove(SUPERVISED);
    // What a command prints ends up in a session, so commands do not get the token.
    plain.env.remove(TOKEN_VARIABLE);
    let hub = Hub::new(plain.into(), launch, true, parts::headless).served();
    let hub = hub.in_folder(own.cwd.as_ref().unwrap_or(&config.cwd))?;
    if own.install {
        return install(&own, &config).await;
    }
    // Each session takes several descriptors, and macOS starts with 256.
    let limit = getrlimit(Resource::Nofile);
    _ = setrlimit(
        Resource::Nofile,
        Rlimit { current: limit.current.max(Some(MANY_FILES)).min(limit.maximum.or(Some(u64::MAX))), ..limit },
    );
    if own.background {
        signals::close_on_signal(hub.clone())?;
        return hub.inherit().await.map(|()| ExitCode::SUCCESS);
    }

    let (usual, supervised) = (Options::default(), config.env.is_on(SUPERVISED));
    let options = Options {
        surfaces: own.surfaces,
        port: own.port.unwrap_or(usual.port),
        hostname: own.hostname.unwrap_or(usual.hostname),
        origins: own.origin,
        continue_latest: own.continue_latest,
        no_open: own.no_open || supervised,
        telegram: Flags {
            cwd: own.cwd.map(|_| hub.config().cwd.clone()),
            token: own.token.or(config.env.get(TOKEN_VARIABLE).map(Into::into)),
            allow: own.allow,
            config_dir: own.config_dir.map(|folder| config.resolve(folder)),
            model: own.model,
        },
        supervised,
    };
    let daemon = Daemon::new(&hub, options);
    if own.link || own.rotate_token {
        return serve::web::print_link(&daemon, own.rotate_token).map(|()| ExitCode::SUCCESS);
    }
    obey_signals(daemon.clone())?;
    tokio::task::spawn_blocking(move || os::spill::sweep(&config.pim_dir));
    let outcome = serve::run(daemon).await;
    hub.close_all().await;
    outcome.map(|()| ExitCode::SUCCESS)
}

fn obey_signals(daemon: Daemon) -> Result<()> {
    let (mut next, mut restarts) = (signals::endings()?, signal(SignalKind::user_defined1())?);
    let stopping = daemon.stopping.clone();
    tokio::spawn(async move {
        next.recv().await;
        stopping.cancel();
        let code = next.recv().await;
        os::process::kill_all();
        std::process::exit(code.into());
    });
    tokio::spawn(async move {
        while restarts.recv().await.is_some() {
            log("Asked to restart once no turn is running.");
            daemon.restart(false).await.unwrap_or_else(|error| log(&error.to_string()));
        }
    });
    Ok(())
}

async fn install(own: &ServeArgs, config: &Config) -> Result<ExitCode> {
    ensure!(
        own.token.is_none(),
        "Other users could read a token in a service's command line. Save it with: pim telegram setup"
    );
    let service = Service::find(config)?;
    let earlier = service.installed_arguments().concat();
    let before = |flag: &str| {
        earlier.iter().enumerate().rev().find_map(|(at, word)| match word.strip_prefix(flag)? {
            "" => earlier.get(at + 1).cloned(),
            rest => rest.strip_prefix('=').map(str::to_owned),
        })
    };
    let mut flags = Vec::new();
    for (flag, given) in own.kept(config) {
        let here = || (flag == "--cwd").then(|| config.cwd.display().to_string());
        flags.extend(given.or_else(|| before(flag)).or_else(here).map(|value| format!("{flag}={value}")));
    }
    for (switch, is_given) in [("--continue", own.continue_latest), ("--offline", config.options.offline)] {
        flags.extend((is_given || earlier.iter().any(|word| word == switch)).then(|| switch.to_owned()));
    }
    say(&service.install(flags).await?)
}
