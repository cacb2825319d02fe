//! Finds a provider's key, and makes of it what a request needs.

use anyhow::{Result, anyhow, bail, ensure};
use async_trait::async_trait;

use super::catalog::built_in;
use super::local::ServerKind;
use super::logins::{Login, LoginKind};
use super::relayed::BEDROCK;
use super::secret::{Secret, Variables, one_line};
use super::{Models, View, address};
use crate::llm::{Access, Credentials};
use crate::protocol::Model;

/// Anthropic takes this one as a bearer token, not as a key.
const BEARER_VARIABLE: &str = "ANTHROPIC_AUTH_TOKEN";

/// Where a provider's key comes from. The first that is there wins, even if it turns out not to work.
pub(super) enum Source<'a> {
    Flag(String),
    Subscription(&'a Login),
    Stored(&'a Secret),
    Configured(&'a Secret),
    Variable(&'static str),
    /// Pi's library finds it, in the place that this names.
    Library(&'static str),
    /// A local server that needs none.
    Keyless,
}

impl Source<'_> {
    pub(super) fn place(&self) -> &'static str {
        match self {
            Self::Flag(_) => "--api-key",
            Self::Subscription(_) | Self::Stored(_) => "auth.json",
            Self::Configured(_) => "models.json",
            Self::Variable(name) | Self::Library(name) => name,
            Self::Keyless => "no key",
        }
    }

    fn unusable(&self, provider: &str, error: &anyhow::Error) -> anyhow::Error {
        anyhow!("Cannot use the API key for {provider} in {}: {error:#}.", self.place())
    }
}

impl View<'_> {
    pub(super) fn login(&self, provider: &str) -> Option<&Login> {
        self.logins().by_provider.get(provider)
    }

    pub(super) fn variables(&self, provider: &str) -> Variables<'_> {
        Variables { stored: self.login(provider).map(|login| &login.env), env: &self.config.env }
    }

    pub(super) fn source(&self, provider: &str) -> Option<Source<'_>> {
        if let Some(key) = self.state.flag_keys.get(provider) {
            return Some(Source::Flag(key.clone()));
        }
        let server = ServerKind::of(provider);
        if !self.is_chosen_host(provider) {
            return Some(Source::Keyless);
        }
        let login = self.login(provider);
        let variables = server.map(ServerKind::key_variables).or(built_in(provider).map(|known| known.key_variables));
        let is_set = |name: &&str| self.variables(provider).get(name).is_some();
        (login.filter(|login| login.kind == LoginKind::Oauth).map(Source::Subscription))
            .or_else(|| login?.key.as_ref().filter(|key| !key.0.is_empty()).map(Source::Stored))
            .or_else(|| self.added(provider).filter(|added| added.has_key).map(|_| Source::Library("an extension")))
            .or_else(|| self.definition(provider)?.api_key.as_ref().map(Source::Configured))
            .or_else(|| variables?.iter().copied().find(is_set).map(Source::Variable))
            .or_else(|| self.cloud_credentials(provider).map(Source::Library))
            .or_else(|| login.and(self.added(provider)).map(|_| Source::Library("auth.json")))
            .or(server.map(|_| Source::Keyless))
    }

    /// Whether a request could be made, as far as can be told without running a key command.
    pub(super) fn has_credentials(&self, provider: &str) -> bool {
        self.source(provider).is_some() && self.require_credentials(provider).is_ok()
    }

    pub(super) fn require_credentials(&self, provider: &str) -> Result<()> {
        let (source, variables) = (self.require_source(provider)?, self.variables(provider));
        if let Source::Stored(key) | Source::Configured(key) = source {
            key.check(variables).map_err(|error| source.unusable(provider, &error))?;
        }
        address::account(provider, variables).map(drop)
    }

    fn require_unexpired(&self, provider: &str) -> Result<()> {
        ensure!(
            !self.login(provider).is_some_and(Login::has_expired),
            "The {provider} login has expired. Run `pim auth check --provider {provider}` to renew it."
        );
        Ok(())
    }

    fn require_source(&self, provider: &str) -> Result<Source<'_>> {
        if let Some(fault) = self.fault(provider) {
            bail!("{fault}");
        }
        match (self.source(provider), self.logins().fault(provider)) {
            (Some(source @ (Source::Flag(_) | Source::Keyless)), _) | (Some(source), None) => Ok(source),
            // The next source may be a paid key in place of a subscription, or another account's.
            (_, Some(fault)) => bail!("{fault}"),
            (None, None) => Err(self.no_key(provider)),
        }
    }

    pub(super) fn no_key(&self, provider: &str) -> anyhow::Error {
        let login = format!("run `pim auth login {provider}`");
        let advice = match built_in(provider).map(|known| known.key_variables.last()) {
            _ if provider == BEDROCK => format!("Set AWS_PROFILE or AWS_BEARER_TOKEN_BEDROCK, or {login}"),
            Some(Some(variable)) => format!("Set {variable}, or {login}"),
            None if self.added(provider).is_none() => {
                format!("Set its \"apiKey\" in models.json (any text, if the server needs none), or {login}")
            }
            _ => format!("To sign in, {login}"),
        };
        anyhow!("No API key found for {provider}. {advice}.")
    }

    /// The key or token alone, and where it came from.
    pub(super) async fn key(&self, provider: &str) -> Result<(Option<String>, Source<'_>)> {
        let (source, variables) = (self.require_source(provider)?, self.variables(provider));
        let key = match &source {
            Source::Keyless | Source::Library(_) => return Ok((None, source)),
            Source::Subscription(login) => {
                self.require_unexpired(provider)?;
                one_line(&login.access)
            }
            Source::Flag(key) => one_line(key),
            Source::Variable(name) => one_line(variables.get(name).unwrap_or_default()),
            Source::Configured(key) => key.reveal(variables, self.config).await,
            Source::Stored(key) => self.reveal_once(key, variables).await,
        };
        let key = key.map_err(|error| source.unusable(provider, &error))?;
        Ok((Some(key).filter(|key| !key.is_empty()), source))
    }

    /// A command in `auth.json` runs once, so that a password manager does not ask on every request.
    async fn reveal_once(&self, key: &Secret, variables: Variables<'_>) -> Result<String> {
        if !key.is_command() {
            return key.reveal(variables, self.config).await;
        }
        let mut outputs = self.models.command_outputs.lock().await;
        if let Some(output) = outputs.get(key) {
            return Ok(output.clone());
        }
        let output = key.reveal(variables, self.config).await?;
        outputs.insert(key.clone(), output.clone());
        Ok(output)
    }

    /// What every request to `provider` carries. With `model`, its own headers too.
    pub(super) async fn access(&self, provider: &str, model: Option<&Model>) -> Result<Access> {
        let (key, source) = self.key(provider).await?;
        let variables = self.variables(provider);
        let is_oauth = matches!(source, Source::Subscription(_) | Source::Variable("ANTHROPIC_OAUTH_TOKEN"));
        let env = variables.stored.into_iter().flatten().map(|(name, value)| (name.clone(), value.clone())).collect();
        let mut access = Access { api_key: key.clone(), is_oauth, env, ..Access::default() };
        let mut set = |name: &str, value: String| {
            access.headers.retain(|(earlier, _)| !earlier.eq_ignore_ascii_case(name));
            access.headers.push((name.to_owned(), value));
        };

        let catalogued = model.and_then(|model| model.extra.get("headers")?.as_object());
        for (name, value) in catalogued.into_iter().flatten() {
            set(name, value.as_str().unwrap_or_default().to_owned());
        }
        let bearer = key.map(|key| format!("Bearer {key}"));
        let carrier = match source {
            Source::Variable(BEARER_VARIABLE) => Some("Authorization"),
            Source::Subscription(_) if provider == "kimi-coding" => Some("Authorization"),
            _ => (provider == address::CLOUDFLARE_GATEWAY).then_some("cf-aig-authorization"),
        };
        if let Some((name, bearer)) = carrier.zip(bearer.clone()) {
            set(name, bearer);
            access.api_key = None;
        }
        if let Some(definition) = self.definition(provider).filter(|_| self.is_chosen_host(provider)) {
            let of_model = model.map(|model| definition.model_headers(&model.id)).unwrap_or_default();
            let bearer = bearer.filter(|_| definition.auth_header == Some(true));
            for (headers, bearer) in [(definition.headers.iter().collect(), bearer), (of_model, None)] {
                for (name, value) in headers {
                    let value = value.reveal(variables, self.config).await;
                    let place = || format!("Cannot use the header {name} for {provider} in models.json");
                    set(name, value.map_err(|error| anyhow!("{}: {error:#}.", place()))?);
                }
                bearer.into_iter().for_each(|bearer| set("Authorization", bearer));
            }
        }
        Ok(access)
    }

    /// The library renews logins and finds an extension's keys itself.
    async fn relayed_access(&self, model: &Model) -> Result<Access> {
        let provider = &model.provider;
        let access = match self.require_source(provider)? {
            Source::Subscription(_) => Access::default(),
            Source::Flag(_) => self.access(provider, Some(model)).await?,
            _ if self.added(provider).is_some() => Access::default(),
            _ => self.access(provider, Some(model)).await?,
        };
        Ok(Access { relay: self.models.relay.clone(), ..access })
    }

    /// Whatever answers on a local server's default port was not chosen by the user, and so is told no secret.
    fn is_chosen_host(&self, provider: &str) -> bool {
        ServerKind::of(provider).is_none_or(|kind| self.server_address(kind).is_some() || self.lists_models(provider))
    }
}

#[async_trait]
impl Credentials for Models {
    async fn access(&self, model: &Model) -> Result<Access> {
        let provider = &model.provider;
        if self.view().is_relayed(model) {
            return self.view().relayed_access(model).await;
        }
        self.renew(provider, 0).await?;
        let view = self.view();
        let mut access = view.access(provider, Some(model)).await?;
        access.base_url = match view.source(provider) {
            Some(Source::Subscription(login)) if provider == "github-copilot" => address::of_copilot_login(login),
            _ => address::of_model(model, view.variables(provider))?,
        };
        Ok(access)
    }
}
