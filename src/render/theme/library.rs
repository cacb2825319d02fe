//! Finding themes by name, and choosing one from the `theme` setting.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};

use super::sheet::Sheet;
use super::{Appearance, Theme, color, pi};
use crate::os::spelling::did_you_mean;
use crate::os::{Env, input};

const NO_COLOR: &str = "no-color";
const BUILT_IN: [(&str, &str); 5] = [
    ("pim-dark", include_str!("../../../themes/pim-dark.toml")),
    ("pim-light", include_str!("../../../themes/pim-light.toml")),
    ("pim-dusk", include_str!("../../../themes/pim-dusk.toml")),
    ("pim-paper", include_str!("../../../themes/pim-paper.toml")),
    (NO_COLOR, include_str!("../../../themes/no-color.toml")),
];

/// The built-in themes and the user's.
#[derive(Clone)]
pub struct Themes {
    folder: PathBuf,
    files: Arc<dyn Fn() -> Vec<PathBuf> + Send + Sync>,
    no_color: bool,
    true_color: bool,
}

impl Themes {
    /// `folder` is `~/.pim/themes`. `files` lists Pi's themes, and is called only when one of them is looked for.
    pub fn new(folder: PathBuf, files: impl Fn() -> Vec<PathBuf> + Send + Sync + 'static, env: &Env) -> Self {
        // tmux takes any colour and passes on what the terminal outside can show.
        let known = ["kitty", "ghostty", "wezterm", "alacritty", "foot", "direct", "tmux"];
        let detected = matches!(env.get("COLORTERM"), Some("truecolor" | "24bit"))
            || env.get("TMUX").is_some()
            || env.get("TERM").is_some_and(|term| known.iter().any(|name| term.contains(name)));
        let true_color = env.forced("PI_TRUE_COLOR").unwrap_or(detected);
        Self { folder, files: Arc::new(files), no_color: env.get("NO_COLOR").is_some(), true_color }
    }

    /// Overrides what the environment says of the terminal's colours.
    #[must_use]
    pub fn with_true_color(self, setting: Option<bool>) -> Self {
        Self { true_color: setting.unwrap_or(self.true_color), ..self }
    }

    /// `color`, or the nearest that the terminal has.
    pub fn adapt(&self, color: ratatui::style::Color) -> ratatui::style::Color {
        if self.true_color { color } else { color::approximate(color) }
    }

    /// What [`Self::choose`] accepts: `system`, the built-in themes, then the user's.
    pub fn names(&self) -> Vec<String> {
        let mut own: Vec<String> = self.own_files().iter().filter_map(|file| name_of(file)).collect();
        own.sort();
        let built_in = std::iter::once("system").chain(BUILT_IN.map(|(name, _)| name)).map(str::to_owned);
        built_in.chain(own).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// The theme that `setting` asks for: a name, `system` or `light/dark`. If that one cannot be used, the default
    /// and a warning.
    pub fn choose(&self, setting: Option<&str>, appearance: Appearance) -> (Theme, Option<String>) {
        match self.load(if self.no_color { NO_COLOR } else { setting.unwrap_or_default() }, appearance) {
            Ok(theme) => (theme, None),
            Err(error) => {
                let name = if self.no_color { NO_COLOR } else { appearance.default_theme() };
                (built_in(name, self.true_color), Some(format!("{error:#} Using {name} for now.")))
            }
        }
    }

    /// The theme that `setting` asks for, even under `NO_COLOR`.
    pub fn load(&self, setting: &str, appearance: Appearance) -> Result<Theme> {
        let (light, dark) = setting.split_once('/').unwrap_or((setting, setting));
        let name = match if appearance == Appearance::Light { light.trim() } else { dark.trim() } {
            "" | "system" => appearance.default_theme(),
            name => name,
        };
        finish(name, &self.sheet(name, &[])?, self.true_color)
    }

    fn own_files(&self) -> Vec<PathBuf> {
        let listed = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        listed.chain((self.files)()).filter(|file| is(file, "toml") || is(file, "json")).collect()
    }

    /// `name` with all that it inherits. `heirs` inherit from it, so a file may build on the built-in it replaces.
    fn sheet(&self, name: &str, heirs: &[&str]) -> Result<Sheet> {
        let name = match name {
            "dark" => "pim-dark",
            "light" => "pim-light",
            name => name,
        };
        let is_built_in = BUILT_IN.iter().any(|(known, _)| *known == name);
        let own = self.folder.join(format!("{name}.toml"));
        let path = match (heirs.contains(&name), own.is_file()) {
            (false, true) => own,
            _ if is_built_in => return built_in_sheet(name),
            (true, _) => bail!("The theme \"{name}\" inherits from itself."),
            (false, false) => {
                let found = self.own_files().into_iter().find(|file| name_of(file).as_deref() == Some(name));
                found.ok_or_else(|| anyhow!("There is no theme \"{name}\".{}", did_you_mean(name, self.names())))?
            }
        };
        let (file, text) = (path.display().to_string().into(), read(&path)?);
        if is(&path, "json") {
            return pi::sheet(&file, &text, |appearance| built_in_sheet(appearance.default_theme()));
        }
        let sheet = Sheet::from_toml(&file, &text)?;
        let parent = match &sheet.inherits {
            Some((parent, place)) => self.sheet(parent, &[heirs, &[name]].concat()).context(place.to_string())?,
            None => built_in_sheet(if is_built_in { name } else { "pim-dark" })?,
        };
        Ok(sheet.over(parent))
    }
}

impl Default for Theme {
    fn default() -> Self {
        built_in("pim-dark", true)
    }
}

fn built_in(name: &str, true_color: bool) -> Theme {
    built_in_sheet(name).and_then(|sheet| finish(name, &sheet, true_color)).expect("the built-in themes are valid")
}

fn built_in_sheet(name: &str) -> Result<Sheet> {
    let (_, text) = BUILT_IN.iter().find(|(known, _)| *known == name).context("not a built-in theme")?;
    let sheet = Sheet::from_toml(&name.into(), text)?;
    let parent = sheet.inherits.as_ref().map(|(parent, _)| built_in_sheet(parent)).transpose()?;
    Ok(sheet.over(parent.unwrap_or_default()))
}

fn finish(name: &str, sheet: &Sheet, true_color: bool) -> Result<Theme> {
    let styles = sheet.resolve(|color| if true_color { color } else { color::approximate(color) })?;
    let has_color = styles.values().any(|style| style.fg.is_some());
    Ok(Theme { name: name.into(), styles: styles.into(), has_color })
}

fn is(file: &Path, extension: &str) -> bool {
    file.extension().is_some_and(|own| own == extension)
}

fn read(file: &Path) -> Result<String> {
    input::read_text(file).map_err(|error| anyhow!("{}: {error}.", file.display()))
}

/// Pi's themes name themselves. One that is too broken for that goes by its file, as ours do.
fn name_of(file: &Path) -> Option<String> {
    let declared = is(file, "json").then(|| pi::name(&read(file).ok()?)).flatten();
    declared.or_else(|| Some(file.file_stem()?.to_str()?.to_owned()))
}
