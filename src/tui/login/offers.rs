//! The list of providers: those that are ready first, then those that need a key or an address.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use ratatui::style::Style;

use super::{adopt, guided, launch};
use crate::llm::models::{Account, Launcher, LoginKind, Models, Server, ServerKind};
use crate::os::paths;
use crate::protocol::{Level, Model};
use crate::render::amount::{count, tokens};
use crate::tui::Context;
use crate::tui::picker::{Item, Picker};
use crate::tui::widgets::paragraph;

/// The providers that most newcomers have a key for.
const COMMON: [&str; 4] = ["anthropic", "openai", "google", "openrouter"];

const NEEDS_MODEL: &str = "pim needs a model to work with.";
const SESSION_LACKS_MODEL: &str =
    "This session's model cannot be used. Its history will go to the one that you choose.";

const OWN_SERVER: &str = r#"Describe it in `PATH`, then /reload. If it needs no key, give any text.

```json
{ "providers": { "mine": {
  "baseUrl": "http://localhost:8000/v1", "api": "openai-completions", "apiKey": "none",
  "models": [{ "id": "the-model", "contextWindow": 65536 }]
} } }
```"#;

enum Offer {
    Use(Arc<Model>),
    Browse(Server),
    Launch(Launcher),
    LogIn(Account),
    OwnServer,
}

pub fn open(models: Arc<Models>, cx: &mut Context) {
    let needs_model = cx.state.model.is_none();
    // The list covers any notice on a small screen, so it says itself why it is there.
    let is_resumed = cx.state.context_tokens != Some(0);
    let reason = Rc::new(RefCell::new(if is_resumed { SESSION_LACKS_MODEL } else { NEEDS_MODEL }.to_owned()));
    let shown = reason.clone();
    let picker = match needs_model {
        true => Picker::new("Choose a provider", items(&models, true))
            .heading(move |width| paragraph(&shown.borrow(), width, Style::new())),
        false => Picker::new("Log in", items(&models, false)),
    };
    let asked = models.clone();
    cx.push(picker.on_choose(move |offer, cx| match offer {
        Offer::Use(model) => adopt(model, cx),
        Offer::Browse(server) => browse(server, cx),
        Offer::Launch(launcher) => launch::open(launcher.clone(), cx),
        Offer::LogIn(account) => guided::open(account.clone(), &models, cx),
        Offer::OwnServer => {
            let file = paths::with_tilde(&cx.config.pim_dir.join("models.json"), &cx.config.env.home());
            cx.notice(Level::Info, OWN_SERVER.replace("PATH", &file));
        }
    }));
    let lacks_default = needs_model && !is_resumed && cx.config.settings.default_model.is_some();
    let discovered = async move {
        asked.discover(&ServerKind::ALL).await;
        let hindrance = if lacks_default { asked.default_model().await.err() } else { None };
        (asked, hindrance)
    };
    cx.spawn(discovered, move |(models, hindrance), cx| {
        if let Some(error) = hindrance {
            reason.replace(format!("Your default model cannot be used. {error:#}"));
        }
        cx.change(move |picker: &mut Picker<Offer>, _| {
            // Rows arrive above the one that the user has moved to.
            let moved_to = picker.selected().filter(|_| picker.position() > 0).map(|offer| offer.provider().to_owned());
            picker.set_items(items(&models, needs_model));
            picker.select(|offer| Some(offer.provider()) == moved_to.as_deref());
        });
    });
}

impl Offer {
    fn provider(&self) -> &str {
        match self {
            Self::Use(model) => &model.provider,
            Self::Browse(server) => server.kind.id(),
            Self::Launch(_) => "",
            Self::LogIn(account) => &account.id,
            Self::OwnServer => "models.json",
        }
    }
}

fn items(models: &Arc<Models>, needs_model: bool) -> Vec<Item<Offer>> {
    let servers = models.servers();
    let mut accounts = models.accounts();
    accounts.retain(|account| account.refusal.is_none() || account.saved.is_some());
    let place = |account: &Account| COMMON.iter().position(|id| *id == account.id).unwrap_or(COMMON.len());
    accounts.sort_by_cached_key(|account| (account.source.is_none(), place(account), account.name.to_lowercase()));

    let (mut ready, mut others) = (Vec::new(), Vec::new());
    for account in accounts {
        let server = servers.iter().find(|server| server.kind.id() == account.id);
        let row = |offer| Item::new(offer, &account.name).keywords(&account.id);
        let usual = (needs_model && account.problem.is_none()).then(|| models.usual_model(&account.id)).flatten();
        match (server.filter(|server| !server.models.is_empty()), usual) {
            (Some(server), _) => {
                let note = format!("running · {}", count(server.models.len(), "model"));
                ready.push(row(Offer::Browse(server.clone())).note(note));
            }
            (None, Some(model)) => ready.push(row(Offer::Use(model)).note(standing(&account))),
            (None, None) => others.push(row(Offer::LogIn(account.clone())).note(standing(&account))),
        }
    }
    let is_free = servers.iter().any(|server| server.kind == ServerKind::Llama && server.absent);
    if let Some(launcher) = Launcher::find(models).filter(|_| is_free) {
        ready.push(Item::new(Offer::Launch(launcher), "Start a local model").detail("llama.cpp").note("no key needed"));
    }
    let own = Item::new(Offer::OwnServer, "Another server").keywords("custom own endpoint url vllm gateway proxy");
    let after_common = others.iter().rposition(|item| COMMON.contains(&item.value.provider())).map_or(0, |at| at + 1);
    others.insert(after_common, own.note("models.json"));
    ready.into_iter().chain(others).collect()
}

fn standing(account: &Account) -> &'static str {
    match (account.source, account.saved) {
        (Some(_), _) if account.problem.is_some() => "needs attention",
        (Some(_), Some(LoginKind::Oauth)) => "subscription",
        (Some("auth.json"), _) => "saved key",
        (Some(source), _) => source,
        (None, _) if ServerKind::of(&account.id).is_some() => "local server",
        (None, _) => "",
    }
}

pub fn browse(server: &Server, cx: &mut Context) {
    if let [only] = &server.models[..] {
        return adopt(only, cx);
    }
    let item = |model: &Arc<Model>| {
        let is_loaded = !server.unmeasured.contains(&model.id);
        let note = if is_loaded { format!("{} context", tokens(model.context_window)) } else { "not loaded".into() };
        Item::new(model.clone(), &model.id).note(note)
    };
    let picker = Picker::new(server.kind.name(), server.models.iter().map(item).collect());
    cx.push(picker.on_choose(|model, cx| adopt(model, cx)));
}
