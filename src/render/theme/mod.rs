//! Themes: a style for each dotted scope.
//!
//! [`Themes`] finds and reads them. Each file, ours or Pi's, is a `Sheet` laid over the one it inherits, and the
//! result is resolved once into a [`Theme`].

pub mod color;
mod library;
mod pi;
mod sheet;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Arc;

use ratatui::style::Style;

pub use self::library::Themes;
use crate::os::Env;

/// Cheap to clone. The default is `pim-dark`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Theme {
    name: Arc<str>,
    styles: Arc<HashMap<String, Style>>,
    has_color: bool,
}

impl Theme {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The style of `scope`, else of its nearest parent, else no style. `themes/pim-dark.toml` lists the scopes.
    pub fn style(&self, scope: &str) -> Style {
        let mut scopes = std::iter::successors(Some(scope), |scope| Some(scope.rsplit_once('.')?.0));
        scopes.find_map(|scope| self.styles.get(scope)).copied().unwrap_or_default()
    }

    /// False under `NO_COLOR`, where what colour would say must be said by shape.
    pub fn has_color(&self) -> bool {
        self.has_color
    }
}

/// Whether the terminal's background is dark or light.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Appearance {
    #[default]
    Dark,
    Light,
}

impl Appearance {
    pub fn of_background(red: u8, green: u8, blue: u8) -> Self {
        let brightness = 0.299 * f32::from(red) + 0.587 * f32::from(green) + 0.114 * f32::from(blue);
        if brightness > 127.5 { Self::Light } else { Self::Dark }
    }

    /// The guess to go by until the terminal has answered.
    pub fn of_env(env: &Env) -> Self {
        match env.get("COLORFGBG").and_then(|colors| colors.rsplit(';').next()?.parse::<u8>().ok()) {
            Some(7 | 9..=15) => Self::Light,
            _ => Self::Dark,
        }
    }

    fn default_theme(self) -> &'static str {
        match self {
            Self::Dark => "pim-dark",
            Self::Light => "pim-light",
        }
    }
}
