//! `/settings`. Each change is saved in pim's own file and applied at once.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::{save, themes};
use crate::tui::picker::{Item, Picker, Question};
use crate::tui::{Action, Context, Field, Flow, Keymap};

#[derive(Clone, Copy)]
pub struct Setting {
    /// As the file spells it, with dots between levels.
    pub key: &'static str,
    pub description: &'static str,
    pub values: Values,
}

#[derive(Clone, Copy)]
pub enum Values {
    /// Enter goes to the next of these, which are separated by spaces.
    OneOf(&'static str),
    Number,
    Text,
    Keymap,
    Theme,
}

const SWITCH: Values = Values::OneOf("true false");
const AUTO: Values = Values::OneOf("auto true false");
const QUEUE: Values = Values::OneOf("one-at-a-time all");

const fn setting(key: &'static str, description: &'static str, values: Values) -> Setting {
    Setting { key, description, values }
}

#[rustfmt::skip]
pub const SETTINGS: &[Setting] = &[
    setting("theme", "Colours", Values::Theme),
    setting("keymap", "Keys: Pi's, Vim's or your own", Values::Keymap),
    setting("defaultThinkingLevel", "How hard new sessions think", Values::OneOf("off minimal low medium high xhigh max")),
    setting("hideThinkingBlock", "Fold the model's thinking", SWITCH),
    setting("steeringMode", "How steering messages are delivered", QUEUE),
    setting("followUpMode", "How follow-up messages are delivered", QUEUE),
    setting("notify", "Signal when an unwatched run ends", Values::OneOf("auto bell desktop off")),
    setting("mouse", "Capture the mouse", SWITCH),
    setting("nerdFont", "Powerline glyphs in the footer", AUTO),
    setting("compaction.enabled", "Compact before the window fills", SWITCH),
    setting("compaction.reserveTokens", "Room left when compaction starts", Values::Number),
    setting("compaction.keepRecentTokens", "Recent history that is not summarised", Values::Number),
    setting("branchSummary.skipPrompt", "Leave a branch without offering a summary", SWITCH),
    setting("retry.enabled", "Retry a request that failed", SWITCH),
    setting("retry.maxRetries", "Most retries in a row", Values::Number),
    setting("httpIdleTimeoutMs", "Longest silence from a model; 0 allows any", Values::Number),
    setting("images.autoResize", "Shrink large images", SWITCH),
    setting("images.blockImages", "Send no images to models", SWITCH),
    setting("enableSkillCommands", "List skills as commands", SWITCH),
    setting("defaultProjectTrust", "Trust in a folder that has no decision", Values::OneOf("ask always never")),
    setting("doubleEscapeAction", "What Esc twice opens", Values::OneOf("tree fork none")),
    setting("treeFilterMode", "What /tree shows first", Values::OneOf("default no-tools user-only labeled-only all")),
    setting("externalEditor", "Editor command, else $VISUAL or $EDITOR", Values::Text),
    setting("shellPath", "The shell that runs commands", Values::Text),
    setting("shellCommandPrefix", "Run before every command", Values::Text),
    setting("quietStartup", "Say less on the empty screen", Values::OneOf("false header true")),
    setting("fullscreenExitOutput", "What stays in the terminal on exit", Values::OneOf("transcript resume-hint")),
    setting("fullscreenScrollbar", "The transcript's scrollbar", Values::OneOf("auto always hidden")),
    setting("fullscreenCopyOnSelect", "Copy what the mouse selects", SWITCH),
    setting("fullscreenWheelScrollLines", "Lines for each turn of the wheel", Values::OneOf("auto 1 3 5 10")),
    setting("autocompleteMaxVisible", "Rows in the @ and / lists", Values::OneOf("5 10 15 20")),
    setting("editorPaddingX", "The composer's margin", Values::OneOf("0 1 2 3")),
    setting("outputPad", "The transcript's margin", Values::OneOf("0 1")),
    setting("markdown.showLinkUrls", "Show where links lead", SWITCH),
    setting("terminal.hyperlinks", "Clickable links", AUTO),
    setting("terminal.trueColor", "24-bit colour", AUTO),
    setting("terminal.showTerminalProgress", "Progress in the terminal's tab", SWITCH),
];

type List = Picker<Setting>;

pub fn open(cx: &mut Context) {
    let list = List::new("Settings", items(cx)).on(Action::Confirm, "change", |list, cx| {
        list.selected().into_iter().for_each(|setting| setting.change(cx));
        Flow::Stay
    });
    cx.push(list);
}

/// Shows the values as they are now, if the list is open.
pub fn refresh(cx: &mut Context) {
    cx.change(|list: &mut List, cx| list.set_items(items(cx)));
}

fn items(cx: &Context) -> Vec<Item<Setting>> {
    let item = |setting: &Setting| {
        let value = match (setting.written(cx), setting.values) {
            (unset, Values::Theme) if unset.is_empty() => "system".to_owned(),
            (unset, _) if unset.is_empty() => "not set".to_owned(),
            (value, _) => value,
        };
        let mut item = Item::new(*setting, setting.key).detail(setting.description).note(value);
        item.label.plain_note = true;
        item
    };
    SETTINGS.iter().map(item).collect()
}

impl Setting {
    pub fn keys(&self) -> Vec<&'static str> {
        self.key.split('.').collect()
    }

    fn written(&self, cx: &Context) -> String {
        match cx.config.setting(&self.keys()) {
            Value::Null => String::new(),
            Value::String(text) => text,
            other => other.to_string(),
        }
    }

    /// Nothing stands for the default.
    pub fn read(&self, written: &str) -> Option<Value> {
        let as_json =
            serde_json::from_str(written).ok().filter(|_| matches!(self.values, Values::OneOf(_) | Values::Number));
        (!written.is_empty()).then(|| as_json.unwrap_or_else(|| written.into()))
    }

    fn set(&self, written: &str, cx: &mut Context) -> Result<()> {
        let is_number = written.bytes().all(|byte| byte.is_ascii_digit());
        ensure!(is_number || !matches!(self.values, Values::Number), "Write a whole number, in digits only.");
        save(&[(&self.keys(), self.read(written))], cx)
    }

    fn change(self, cx: &mut Context) {
        let now = self.written(cx);
        let choices: Vec<String> = match self.values {
            Values::OneOf(words) => words.split(' ').map(Into::into).collect(),
            Values::Keymap => Keymap::names(&cx.config.pim_dir.join("keymaps")),
            Values::Theme => return themes::run("", cx),
            Values::Number | Values::Text => {
                let question =
                    Question::new(self.key, Field::with_text(&now), move |written, cx| self.set(written, cx));
                return cx.push(question.about(format!("{}. Leave it empty for the default.", self.description)));
            }
        };
        let next = choices.iter().position(|choice| *choice == now).map_or(0, |place| (place + 1) % choices.len());
        if let Err(error) = self.set(&choices[next], cx) {
            cx.fail(&error);
        }
    }
}
