//! One connection to a server.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::RoleClient;
use rmcp::model::{ProtocolVersion, ServerNotification, SubscriptionFilter};
use rmcp::service::{ClientLifecycleMode, RunningService, serve_client_with_lifecycle};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use tokio::time::{sleep, timeout};

use super::auth::{Authorized, Bearer};
use super::definition::{Definition, Local, Protocol, Remote, Transport, is_loopback};
use super::fault::Fault;
use super::listener::Listener;
use super::unreadable;
use crate::config::Config;
use crate::llm::models::Variables;
use crate::os::process::{Child, Program};

/// The waits before each further try, after a fault that may pass.
pub const RETRY_AFTER: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
const FAREWELL: Duration = Duration::from_secs(1);
const MOST_PAGES: usize = 100;

pub struct Link {
    pub service: RunningService<RoleClient, Listener>,
    child: Option<Child>,
    patience: Duration,
}

impl Link {
    pub async fn open(definition: &Definition, config: &Arc<Config>) -> Result<Self, Fault> {
        let stateless = || ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
        if definition.shared.protocol == Protocol::Stateless {
            return Self::open_as(stateless(), definition, config).await;
        }
        // The handshake comes first, since older servers stop answering after a request that they do not know.
        match Self::open_as(ClientLifecycleMode::Initialize, definition, config).await {
            Err(refusal @ Fault::Refused(_)) => Self::open_as(stateless(), definition, config).await.or(Err(refusal)),
            outcome => outcome,
        }
    }

    async fn open_as(mode: ClientLifecycleMode, definition: &Definition, config: &Arc<Config>) -> Result<Self, Fault> {
        let (listener, patience) = (Listener::new(&definition.name, config.clone()), definition.timeout());
        let (child, service) = match &definition.transport {
            Transport::Stdio(local) => {
                let (child, input, output) = start(local, config).await?;
                let streams = (unreadable::in_lines(output), input);
                (Some(child), timeout(patience, serve_client_with_lifecycle(listener, streams, mode)).await)
            }
            Transport::Http(remote) => {
                let transport = dial(definition, remote, config).await?;
                (None, timeout(patience, serve_client_with_lifecycle(listener, transport, mode)).await)
            }
        };
        match service.map_err(|_| silence(patience)).and_then(|service| Ok(service?)) {
            Ok(service) => Ok(Self { service, child, patience }),
            Err(fault) => Err(with_last_words(fault, child.as_ref()).await),
        }
    }

    /// Waits for an answer. Each word of progress goes to `report`, and renews the time that the server has.
    pub async fn answer<T>(
        &self,
        request: impl Future<Output = Result<T, rmcp::ServiceError>>,
        report: &(dyn Fn(String) + Sync),
    ) -> Result<T, Fault> {
        let news = &self.service.service().progress;
        let (mut progress, mut request) = (news.subscribe(), std::pin::pin!(request));
        loop {
            tokio::select! {
                outcome = &mut request => return match outcome.map_err(Fault::from) {
                    Err(fault @ Fault::Lost(_)) => Err(with_last_words(fault, self.child.as_ref()).await),
                    outcome => outcome,
                },
                // With several requests out, there is no telling which one it is about.
                Ok(()) = progress.changed() => if news.receiver_count() == 1 {
                    report(progress.borrow().clone());
                },
                () = sleep(self.patience) => return Err(silence(self.patience)),
            }
        }
    }

    pub async fn tools(&self) -> Result<Vec<rmcp::model::Tool>, Fault> {
        if self.service.peer_info().is_some_and(|server| server.capabilities.tools.is_none()) {
            return Ok(Vec::new());
        }
        Ok(self.answer(self.service.list_all_tools_with_max_pages(MOST_PAGES), &drop).await?.items)
    }

    /// Never returns. A stateless server tells of changes only to those who subscribe.
    pub async fn follow_changes(&self) {
        let must_subscribe = self.service.peer_info().is_some_and(|server| {
            let announces = server.capabilities.tools.as_ref().is_some_and(|tools| tools.list_changed == Some(true));
            announces && server.protocol_version == ProtocolVersion::V_2026_07_28
        });
        let mut filter = SubscriptionFilter::default();
        filter.tools_list_changed = Some(true);
        while must_subscribe && let Ok(mut subscription) = self.service.listen(filter.clone()).await {
            while let Ok(Some(news)) = subscription.next().await {
                if matches!(news, ServerNotification::ToolListChangedNotification(_)) {
                    self.service.service().tools_changed.notify_one();
                }
            }
            sleep(RETRY_AFTER[1]).await;
        }
        std::future::pending().await
    }

    /// Waits until the server's program ends. That a remote server is gone shows only in the next request.
    pub async fn lost(&self) -> Fault {
        let Some(child) = &self.child else { return std::future::pending().await };
        child.ended().await;
        Fault::Lost(child.epitaph())
    }

    pub async fn close(mut self) {
        _ = self.service.close_with_timeout(FAREWELL).await;
        if let Some(child) = &self.child {
            child.stop().await;
        }
    }
}

fn silence(patience: Duration) -> Fault {
    Fault::Other(format!("it gave no answer in {} s. If it needs longer, raise its timeout", patience.as_secs_f64()))
}

async fn with_last_words(fault: Fault, child: Option<&Child>) -> Fault {
    match (child, fault) {
        (Some(child), Fault::Lost(_)) => {
            child.stop().await;
            Fault::Lost(child.epitaph())
        }
        (Some(child), Fault::Other(cause)) if !child.stderr().is_empty() => {
            Fault::Other(format!("{cause}. It printed:\n{}", child.stderr()))
        }
        (_, fault) => fault,
    }
}

async fn start(
    local: &Local,
    config: &Config,
) -> Result<(Child, tokio::net::unix::pipe::Sender, tokio::net::unix::pipe::Receiver)> {
    let (mut env, variables) = (config.env.clone(), Variables { stored: None, env: &config.env });
    for (name, value) in &local.env {
        env.set(name, value.reveal_lines(variables, config).await.with_context(|| format!("env.{name}"))?);
    }
    let at_home = |word: &String| match word.strip_prefix("~/") {
        Some(rest) => config.env.home().join(rest).display().to_string(),
        None => word.clone(),
    };
    let cwd = config.resolve(local.cwd.as_deref().unwrap_or("."));
    ensure!(cwd.is_dir(), "its cwd, {}, is not a folder", cwd.display());
    let path = env.locate(&at_home(&local.command), &cwd).with_context(|| {
        let advice =
            if local.command.contains(' ') { "Put its arguments in args" } else { "Install it, or give its path" };
        format!("there is no program \"{}\". {advice}", local.command)
    })?;
    let args: Vec<String> = local.args.iter().map(at_home).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    Child::start(&Program { path: &path, args: &args, cwd: &cwd, env: &env }).context("it did not start")
}

async fn dial(
    definition: &Definition,
    remote: &Remote,
    config: &Arc<Config>,
) -> Result<StreamableHttpClientTransport<Authorized>> {
    ensure!(!config.options.offline || is_loopback(&remote.url), "pim is offline. Drop --offline or PI_OFFLINE");
    let mut headers = HashMap::new();
    for (name, value) in &remote.headers {
        let value = value.reveal(Variables { stored: None, env: &config.env }, config).await;
        let mut value = value.and_then(|value| Ok(HeaderValue::try_from(value)?)).context(format!("headers.{name}"))?;
        value.set_sensitive(true);
        headers.insert(HeaderName::try_from(name).map_err(|_| anyhow!("\"{name}\" cannot name a header"))?, value);
    }
    let (http, url) = (config.http(), remote.url.clone());
    let client = tokio::task::spawn_blocking(move || http.client(&url).cloned()).await??;
    let settings = StreamableHttpClientTransportConfig::with_uri(remote.url.as_str()).custom_headers(headers);
    Ok(StreamableHttpClientTransport::with_client(Authorized::new(client, Bearer::of(definition, config)), settings))
}
