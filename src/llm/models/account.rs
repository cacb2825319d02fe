//! Logging in and out, and how each provider stands. The terminal and `pim auth` both go through this.

use anyhow::{Context, Result, bail, ensure};

use super::access::Source;
use super::address::{self, AZURE_BASE_URL, AZURE_RESOURCE};
use super::catalog::built_in;
use super::logins::{self, LoginKind};
use super::relayed::{BEDROCK, VERTEX};
use super::secret::{LONGEST_SECRET, Secret, one_line};
use super::{Models, ServerKind, View};
use crate::os::paths::with_tilde;
use crate::os::spelling::did_you_mean;

/// How a provider stands. It holds no secret.
#[derive(Clone, Debug)]
pub struct Account {
    pub id: String,
    pub name: String,
    /// Where its key comes from: a variable's name or a file's.
    pub source: Option<&'static str>,
    /// Why it cannot be used, although something is set up for it.
    pub problem: Option<String>,
    /// What `auth.json` has for it.
    pub saved: Option<LoginKind>,
    /// When a subscription's token runs out, in milliseconds since the Unix epoch.
    pub expires: Option<i64>,
    /// Why logging in is of no use for it.
    pub refusal: Option<String>,
    /// What signing in with a subscription is called, if it has one.
    pub subscription: Option<String>,
    pub key_login: KeyLogin,
}

/// How a provider is given a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyLogin {
    None,
    /// With a [`LoginForm`].
    Form,
    /// Pi's library asks, since a cloud has several kinds of credentials.
    Guided,
}

/// One thing that logging in asks for.
#[derive(Clone, Debug)]
pub struct Prompt {
    pub label: String,
    /// What an empty answer means. `None` if one is needed.
    pub default: Option<String>,
    /// The variable that the answer is saved as. The key has none.
    variable: Option<&'static str>,
}

impl Prompt {
    pub fn is_secret(&self) -> bool {
        self.variable.is_none()
    }
}

/// A login in the making: answer each [`Prompt`] in turn, then [`Models::log_in`].
#[derive(Clone)]
pub struct LoginForm {
    pub account: Account,
    prompts: Vec<Prompt>,
    answers: Vec<String>,
}

impl LoginForm {
    pub fn prompt(&self) -> Option<&Prompt> {
        self.prompts.get(self.answers.len())
    }

    /// What the user should know before they go on.
    pub fn caution(&self) -> Option<&'static str> {
        let replaces = self.account.saved == Some(LoginKind::Oauth);
        replaces.then_some("A key replaces your subscription login, for Pi too.")
    }

    /// Takes the answer to [`Self::prompt`], or says what is wrong with it.
    pub fn answer(&mut self, text: &str, models: &Models) -> Result<()> {
        let prompt = self.prompt().context("There is nothing left to answer.")?;
        let refusal = |error| anyhow::anyhow!("That cannot be the {}: {error:#}.", prompt.label);
        ensure!(text.len() <= LONGEST_SECRET, "That is over {} KB. Paste only the value.", LONGEST_SECRET / 1024);
        let mut text = one_line(text).map_err(refusal)?;
        if text.is_empty() {
            text = prompt.default.clone().with_context(|| format!("Type or paste the {}.", prompt.label))?;
        }
        let answer = match (prompt.variable, ServerKind::of(&self.account.id)) {
            (None, _) => {
                let key = Secret(text);
                let is_one_word = key.is_command() || key.0.bytes().all(|byte| byte.is_ascii_graphic());
                ensure!(is_one_word, "A key has no spaces or special letters. Paste only the key.");
                key.check(models.view().variables(&self.account.id)).map_err(refusal)?;
                key.0
            }
            (Some(_), Some(kind)) => kind.root(&text)?,
            (Some(AZURE_BASE_URL), None) if address::is_label(&text) => address::of_azure_resource(&text)?,
            (Some(AZURE_BASE_URL), None) => address::with_azure_path(&text)?,
            (Some(_), None) => text,
        };
        self.answers.push(answer);
        Ok(())
    }
}

impl Models {
    /// Every provider, and every other name that has a saved login.
    pub fn accounts(&self) -> Vec<Account> {
        let view = self.view();
        let mut ids = view.providers();
        ids.extend(view.logins().by_provider.keys().map(String::as_str));
        ids.into_iter().map(|id| view.account(id)).collect()
    }

    /// The provider with this id or name, in any case.
    pub fn account(&self, written: &str) -> Result<Account> {
        let accounts = self.accounts();
        let by = |text: fn(&Account) -> &str| accounts.iter().find(|it| text(it).eq_ignore_ascii_case(written.trim()));
        if let Some(account) = by(|account| &account.id).or(by(|account| &account.name)) {
            return Ok(account.clone());
        }
        if let Some(fault) = self.view().fault(written) {
            bail!("{fault}");
        }
        let mut ids: Vec<&str> = accounts.iter().filter(|it| it.refusal.is_none()).map(|it| it.id.as_str()).collect();
        ids.sort_unstable();
        bail!("Unknown provider \"{written}\".{} Providers: {}.", did_you_mean(written, &ids), ids.join(", "))
    }

    pub fn login_form(&self, account: Account) -> Result<LoginForm> {
        if let Some(refusal) = &account.refusal {
            bail!("{refusal}");
        }
        ensure!(account.key_login != KeyLogin::None, "{} takes a subscription, not a key.", account.name);
        let view = self.view();
        let variables = view.variables(&account.id);
        let has_address = view.definition(&account.id).is_some_and(|definition| definition.base_url.is_some());
        let ask = |label: &str, variable, default: Option<&str>| Prompt {
            label: label.to_owned(),
            default: default.map(str::to_owned),
            variable,
        };
        let mut prompts = Vec::new();
        if let Some(kind) = ServerKind::of(&account.id) {
            let found = view.server(kind.id()).map_or_else(|| kind.default_address(), |server| server.address.clone());
            let address = variables.get(kind.address_variable()).unwrap_or(&found);
            prompts.extend((!has_address).then(|| ask("server address", Some(kind.address_variable()), Some(address))));
            prompts.push(ask("API key, if it has one", None, Some("")));
        } else {
            prompts.push(ask("API key", None, None));
            let needed = address::account_variables(&account.id).iter();
            prompts.extend(needed.map(|(name, label)| ask(label, Some(name), variables.get(name))));
            if account.id == "azure" && !has_address && variables.get(AZURE_RESOURCE).is_none() {
                prompts.push(ask("resource name or address", Some(AZURE_BASE_URL), variables.get(AZURE_BASE_URL)));
            }
        }
        Ok(LoginForm { account, prompts, answers: Vec::new() })
    }

    /// Saves a finished form and says so. A local server must answer first.
    pub async fn log_in(&self, form: &LoginForm) -> Result<String> {
        let Account { id, name, .. } = &form.account;
        let answers = || form.prompts.iter().map(|prompt| prompt.variable).zip(&form.answers);
        let key = answers().find(|(variable, key)| variable.is_none() && !key.is_empty()).map(|(_, key)| key.clone());
        let variables: Vec<_> = answers().filter_map(|(name, value)| Some((name?, value.clone()))).collect();
        let server = ServerKind::of(id);
        if let Some((kind, (_, address))) = server.zip(variables.first()) {
            self.view().try_server(kind, address, key.clone().map(Secret)).await?;
        }
        let (config, provider) = (self.config.clone(), id.clone());
        // Waiting for Pi's lock must not hold up the screen.
        tokio::task::spawn_blocking(move || logins::save(&config, &provider, key.as_deref(), &variables)).await??;
        let saved = if server.is_some() { "the address" } else { "API key" };
        let file = with_tilde(&logins::path(&self.config), &self.config.env.home());
        Ok(format!("Saved {saved} for {name} in {file}."))
    }

    /// Removes what is saved for `account`, and says what that did. Blocks while Pi holds the file.
    pub fn log_out(&self, account: &Account) -> Result<String> {
        let (name, rest) = (&account.name, "A key in a variable or in models.json still works.");
        Ok(match logins::remove(&self.config, &account.id)? {
            false => format!("No login is saved for {name}. {rest}"),
            true if account.saved == Some(LoginKind::Oauth) => format!("Logged out of {name}."),
            true => format!("Removed the saved key for {name}. {rest}"),
        })
    }

    /// The provider's key or token, with its command run if it has one. `None` for a server that needs none.
    pub async fn secret(&self, provider: &str) -> Result<Option<String>> {
        self.renew(provider, 0).await?;
        self.saved_secret(provider).await
    }

    /// [`Self::secret`] without renewing a login.
    pub async fn saved_secret(&self, provider: &str) -> Result<Option<String>> {
        Ok(self.view().key(provider).await?.0)
    }
}

impl View<'_> {
    fn account(&self, id: &str) -> Account {
        let (known, server, login) = (built_in(id), ServerKind::of(id), self.login(id));
        let defined = self.definition(id).and_then(|definition| definition.name.as_deref());
        let added = self.added(id);
        let name = added
            .map(|added| added.name.as_str())
            .or(defined)
            .or(known.map(|known| known.name))
            .or(server.map(ServerKind::name))
            .unwrap_or(id);
        let source = self.source(id).filter(|source| !matches!(source, Source::Keyless));
        let is_set_up = source.is_some() || self.lists_models(id) || self.fault(id).is_some();
        let problem = self.require_credentials(id).err();
        let has_models = known.is_some() || added.is_some() || server.is_some() || self.lists_models(id);
        let refusal = (!has_models).then(|| format!("{name} has no models. Add them in models.json."));
        let subscription = match added {
            Some(added) => added.subscription.clone(),
            None => known.and_then(|known| known.subscription).map(str::to_owned),
        };
        let takes_none = known.is_some_and(|known| known.key_variables.is_empty()) && !self.lists_models(id);
        let key_login = match id {
            BEDROCK | VERTEX => KeyLogin::Guided,
            _ if added.map_or(takes_none, |added| !added.takes_key) => KeyLogin::None,
            _ => KeyLogin::Form,
        };
        Account {
            id: id.to_owned(),
            name: name.to_owned(),
            source: source.as_ref().map(Source::place),
            problem: problem.filter(|_| is_set_up).map(|problem| problem.to_string()),
            saved: login.map(|login| login.kind),
            expires: login.filter(|login| login.kind == LoginKind::Oauth).map(|login| login.expires as i64),
            refusal,
            subscription,
            key_login,
        }
    }
}
