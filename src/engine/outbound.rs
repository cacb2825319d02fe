//! Work on a private model goes to another service only once the user has agreed.

use std::collections::HashSet;

use anyhow::{Result, bail};
use tokio::sync::Mutex;
use url::Url;

use super::Host;
use crate::llm::models::is_on_this_machine;
use crate::protocol::{Answer, Form, Level, Question, Safety};

/// The services that the user has allowed for this session. Calls that run side by side wait for one answer.
#[derive(Default)]
struct Allowed(Mutex<HashSet<String>>);

impl Host {
    /// Whether `provider` is a local server or has an address of the user's own.
    pub fn is_private(&self, provider: &str) -> bool {
        self.core.models().is_private(provider)
    }

    /// Fails with a reason for the model unless `what` may go to `service`, which is at `address`.
    pub async fn permit_sending(&self, what: &str, service: &str, address: &str) -> Result<()> {
        let (model, owner) = (self.core.state().model()?, self.parent().unwrap_or_else(|| self.clone()));
        if owner.safety() == Safety::Off || stays_near(&model.base_url, address) || !self.is_private(&model.provider) {
            return Ok(());
        }
        let allowed = owner.local::<Allowed>();
        let why = format!("This session is on {}, which is private, and {service} is another service.", model.provider);
        let answer = async {
            let mut allowed = allowed.0.lock().await;
            if allowed.contains(service) {
                return Answer::Yes;
            }
            let form = Form::Approve { always: Some(format!("to {service}, this session")) };
            let title = format!("Send {what} to {service}?");
            let answer = self.ask(Question { title, detail: why.clone(), form, ..Question::default() }).await;
            allowed.extend((answer == Answer::Always).then(|| service.to_owned()));
            answer
        };
        match self.stopping().run_until_cancelled(answer).await {
            Some(Answer::Yes | Answer::Always) => Ok(()),
            Some(Answer::No { reason: Some(reason) }) => bail!("Nothing was sent: the user said no: {reason}"),
            None => bail!("Nothing was sent: the run was stopped."),
            Some(_) if self.config().options.mode.has_user() => bail!("Nothing was sent: the user said no."),
            Some(_) => {
                let refusal = format!("Nothing was sent. {why} A scripted run allows that only with --safety off.");
                self.notify(Level::Warning, &refusal);
                bail!("{refusal} Do without it.")
            }
        }
    }
}

/// Whether `address` is on this machine, or on the host that has the work already.
fn stays_near(own: &str, address: &str) -> bool {
    let is_own = |url: &Url| Url::parse(own).is_ok_and(|own| own.host() == url.host());
    Url::parse(address).is_ok_and(|url| is_on_this_machine(&url) || is_own(&url))
}
