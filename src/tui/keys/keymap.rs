//! Which keys stand for which actions.
//!
//! Later layers replace an action's keys: the built-in keymap, Pi's `keybindings.json`, then the user's keymap files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;

use super::{Action, Key};
use crate::config::{json, read_text};
use crate::os::spelling::did_you_mean;
use crate::render::text::line_number;

const DEFAULT: &str = "default";
const BUILT_IN: [(&str, &str); 2] =
    [(DEFAULT, include_str!("../../../keymaps/default.toml")), ("vim", include_str!("../../../keymaps/vim.toml"))];

type Bindings = Vec<(Action, Vec<Key>)>;

#[derive(Clone, Debug)]
pub struct Keymap {
    /// Indexed by action.
    keys: Vec<Vec<Key>>,
    normal: Bindings,
    modal: bool,
}

impl Default for Keymap {
    fn default() -> Self {
        Self::built_in(DEFAULT)
    }
}

impl Keymap {
    /// One of the keymaps that come with pim, with nothing laid over it.
    pub fn built_in(name: &str) -> Self {
        let mut keymap = Self { keys: vec![Vec::new(); Action::ALL.len()], normal: Vec::new(), modal: false };
        let sources = BUILT_IN.iter().filter(|(known, _)| [DEFAULT, name].contains(known));
        sources.flat_map(|(known, source)| Layer::parse(Path::new(known), source)).for_each(|layer| keymap.add(layer));
        keymap
    }

    /// The keymap called `name` with the user's changes, and a message for each file that had to be left out.
    pub fn load(name: &str, folder: &Path, keybindings_json: &Path) -> (Self, Vec<String>) {
        let mut warnings = Vec::new();
        let (base, layers) = user_layers(name, folder).unwrap_or_else(|problem| {
            warnings.push(format!("{problem} The default keys are used."));
            (if is_built_in(name) { name } else { DEFAULT }.to_owned(), Vec::new())
        });
        let mut keymap = Self::built_in(&base);
        match Layer::from_pi(keybindings_json) {
            Ok(layer) => keymap.add(layer),
            Err(problem) => warnings.push(format!("{problem} The file's keys are not used.")),
        }
        layers.into_iter().rev().for_each(|layer| keymap.add(layer));
        (keymap, warnings)
    }

    /// The built-in keymaps, then the user's.
    pub fn names(folder: &Path) -> Vec<String> {
        let files = std::fs::read_dir(folder).into_iter().flatten().flatten();
        let stems = files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".toml")?.to_owned()));
        let mut own: Vec<String> = stems.filter(|name| !is_built_in(name)).collect();
        own.sort();
        BUILT_IN.iter().map(|(name, _)| (*name).to_owned()).chain(own).collect()
    }

    fn add(&mut self, layer: Layer) {
        for (action, keys) in layer.keys {
            self.keys[action as usize] = keys;
        }
        self.normal.retain(|(action, _)| layer.normal.iter().all(|(replaced, _)| replaced != action));
        self.normal.extend(layer.normal);
        self.modal = layer.modal.unwrap_or(self.modal);
    }

    pub fn keys(&self, action: Action) -> &[Key] {
        &self.keys[action as usize]
    }

    pub fn is(&self, key: Key, action: Action) -> bool {
        self.keys(action).contains(&key)
    }

    /// The first of `actions` that `key` is bound to.
    pub fn find(&self, key: Key, actions: &[Action]) -> Option<Action> {
        actions.iter().copied().find(|action| self.is(key, *action))
    }

    /// The key to show for `action`; empty if it has none.
    pub fn hint(&self, action: Action) -> String {
        self.keys(action).first().map(Key::to_string).unwrap_or_default()
    }

    /// Whether the composer has Vim's modes.
    pub fn is_modal(&self) -> bool {
        self.modal
    }

    /// The bindings that hold only in normal mode.
    pub fn normal(&self) -> &[(Action, Vec<Key>)] {
        &self.normal
    }
}

fn is_built_in(name: &str) -> bool {
    BUILT_IN.iter().any(|(known, _)| *known == name)
}

/// The built-in keymap that `name` rests on, and the user's files from `name` down to it.
fn user_layers(name: &str, folder: &Path) -> Result<(String, Vec<Layer>), String> {
    let (mut layers, mut seen, mut base) = (Vec::new(), Vec::<PathBuf>::new(), None);
    let mut name = name.to_owned();
    loop {
        let path = folder.join(format!("{name}.toml"));
        if seen.contains(&path) {
            return Err(format!("{}: This keymap inherits from itself.", path.display()));
        }
        let layer = match read_text(&path) {
            Ok(Some(source)) => Layer::parse(&path, &source)?,
            Err(error) => return Err(format!("{}: {error}.", path.display())),
            Ok(None) if is_built_in(&name) => Layer::default(),
            Ok(None) => {
                let guess = did_you_mean(&name, Keymap::names(folder));
                return Err(format!("There is no keymap \"{name}\" in {}.{guess}", folder.display()));
            }
        };
        // A file named after a built-in keymap changes that keymap.
        let parent = layer.inherits.clone().filter(|_| !is_built_in(&name));
        layers.push(layer);
        seen.push(path);
        if is_built_in(&name) {
            base = base.or(Some(name.clone()));
        }
        if name == DEFAULT {
            return Ok((base.unwrap_or(name), layers));
        }
        name = parent.unwrap_or_else(|| DEFAULT.to_owned());
    }
}

/// What one file changes.
#[derive(Default)]
struct Layer {
    inherits: Option<String>,
    modal: Option<bool>,
    keys: Bindings,
    normal: Bindings,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a key in quotes, or a list of them, after an action in quotes")]
enum Written {
    One(String),
    Many(Vec<String>),
}

impl Written {
    fn keys(&self) -> Result<Vec<Key>, String> {
        match self {
            Self::One(key) => Ok(vec![key.parse()?]),
            Self::Many(keys) => keys.iter().map(|key| key.parse()).collect(),
        }
    }
}

impl Layer {
    fn parse(path: &Path, source: &str) -> Result<Self, String> {
        type Table = BTreeMap<Spanned<String>, Written>;
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        struct File {
            inherits: Option<String>,
            modal: Option<bool>,
            keys: Table,
            normal: Table,
        }

        let bindings = |table: Table| {
            let bind = |(id, written): (Spanned<String>, Written)| {
                let guess = || did_you_mean(id.get_ref(), Action::ALL.iter().map(|action| action.id()));
                let action =
                    Action::from_id(id.get_ref()).ok_or_else(|| format!("There is no action \"{id}\".{}", guess()));
                action
                    .and_then(|action| Ok((action, written.keys()?)))
                    .map_err(|problem| located(path, source, id.span().start, &problem))
            };
            table.into_iter().map(bind).collect::<Result<Bindings, String>>()
        };
        let file: File = toml::from_str(source).map_err(|error| {
            located(path, source, error.span().unwrap_or_default().start, &format!("{}.", error.message()))
        })?;
        Ok(Self {
            inherits: file.inherits,
            modal: file.modal,
            keys: bindings(file.keys)?,
            normal: bindings(file.normal)?,
        })
    }

    /// Ids that pim does not have are passed over, since extensions and other versions of Pi add their own.
    fn from_pi(path: &Path) -> Result<Self, String> {
        let mut layer = Self::default();
        let file: Option<crate::protocol::Object> = json::read(path).map_err(|error| format!("{error:#}."))?;
        for (id, value) in file.unwrap_or_default() {
            let Some(action) = Action::from_id(&id) else { continue };
            let keys = Written::deserialize(value).map_err(|error| format!("{error}.")).and_then(|keys| keys.keys());
            layer.keys.push((
                action,
                keys.map_err(|problem| {
                    let source = read_text(path).ok().flatten().unwrap_or_default();
                    located(path, &source, source.find(&format!("\"{id}\"")).unwrap_or_default(), &problem)
                })?,
            ));
        }
        Ok(layer)
    }
}

fn located(path: &Path, source: &str, offset: usize, problem: &str) -> String {
    format!("{}:{}: {problem}", path.display(), line_number(source, offset))
}
