//! What a wire format provides: a request, and a decoder for the events that answer it.

use reqwest::Url;
use serde_json::Value;

use super::ask::Ask;
use super::declarations::Declarations;
use super::fault::Fault;
use super::history::{IdRule, Turn};
use super::json::Json;
use super::reply::Reply;
use super::{anthropic, chat, gemini, responses};

#[derive(Clone, Copy)]
pub enum Format {
    Chat,
    Anthropic,
    Responses(responses::Variant),
    Gemini,
}

pub struct Outgoing<'a> {
    pub url: Url,
    /// The format's own. Those without a value are not sent.
    pub headers: Vec<(&'static str, Option<String>)>,
    pub body: Json<'a>,
    pub decoder: Box<dyn Decoder>,
    /// The effort, where it is sent inside the history and so has to be stored with the reply.
    pub inline_effort: Option<&'a str>,
}

/// Where a reply keeps [`Outgoing::inline_effort`].
pub const INLINE_EFFORT: &str = "providerThinkingLevel";

pub trait Decoder: Send {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<Flow, Fault>;

    /// Hands over what was held back. `whole` says that the stream ended by itself.
    fn close(&mut self, _reply: &mut Reply, _whole: bool) {}
}

#[derive(PartialEq, Eq)]
pub enum Flow {
    More,
    Done,
}

impl Format {
    pub fn of(api: &str) -> Option<Self> {
        Some(match api {
            "openai-completions" => Self::Chat,
            "anthropic-messages" => Self::Anthropic,
            "openai-responses" => Self::Responses(responses::Variant::Standard),
            "azure-openai-responses" => Self::Responses(responses::Variant::Azure),
            "openai-codex-responses" => Self::Responses(responses::Variant::Codex),
            "google-generative-ai" => Self::Gemini,
            _ => return None,
        })
    }

    pub fn id_rule(self, ask: &Ask) -> IdRule {
        match self {
            Self::Chat if ask.is_at("mistral", "mistral.ai") => IdRule::NineAlphanumerics,
            Self::Chat => IdRule::UpTo(40),
            _ => IdRule::UpTo(64),
        }
    }

    pub fn takes_tools_in_history(self, ask: &Ask) -> bool {
        let switch = match self {
            Self::Chat => "supportsMidConvoToolAdditions",
            Self::Anthropic => "supportsMidConvoToolChanges",
            Self::Responses(_) => "supportsAdditionalTools",
            Self::Gemini => return false,
        };
        ask.switch("supportsMidConvoSystemMessages", false) && ask.switch(switch, false)
    }

    pub fn request<'a>(
        self,
        ask: &Ask<'a>,
        turns: &'a [Turn],
        tools: &Declarations<'a>,
    ) -> Result<Outgoing<'a>, Fault> {
        match self {
            Self::Chat => chat::request(ask, turns, tools),
            Self::Anthropic => anthropic::request(ask, turns, tools),
            Self::Responses(variant) => responses::request(variant, ask, turns, tools),
            Self::Gemini => gemini::request(ask, turns),
        }
    }
}
