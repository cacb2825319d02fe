//! A theme as written, before its colours are worked out, and the TOML form of it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;
use toml::{Spanned, Value};

use super::color;
use crate::os::spelling::did_you_mean;
use crate::render::text::line_number;

const MODIFIERS: [(&str, Modifier); 6] = [
    ("bold", Modifier::BOLD),
    ("dim", Modifier::DIM),
    ("italic", Modifier::ITALIC),
    ("underline", Modifier::UNDERLINED),
    ("reversed", Modifier::REVERSED),
    ("struck", Modifier::CROSSED_OUT),
];

/// A colour or the name of one in the palette, and where it was written.
#[derive(Clone)]
pub struct Paint {
    pub written: String,
    pub place: Place,
}

#[derive(Clone)]
pub struct Place {
    file: Arc<str>,
    line: usize,
}

impl Place {
    pub fn new(file: &Arc<str>, line: usize) -> Self {
        Self { file: file.clone(), line }
    }

    pub fn at(file: &Arc<str>, text: &str, offset: usize) -> Self {
        Self::new(file, line_number(text, offset))
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}

#[derive(Clone, Default)]
pub struct Rule {
    pub fg: Option<Paint>,
    pub bg: Option<Paint>,
    pub modifiers: Modifier,
}

#[derive(Default)]
pub struct Sheet {
    pub inherits: Option<(String, Place)>,
    pub palette: BTreeMap<String, Paint>,
    pub rules: BTreeMap<String, Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    inherits: Option<Spanned<String>>,
    palette: BTreeMap<String, Spanned<Value>>,
    styles: BTreeMap<Spanned<String>, Value>,
}

impl Sheet {
    pub fn from_toml(file: &Arc<str>, text: &str) -> Result<Self> {
        let place = |offset: usize| Place::at(file, text, offset);
        let written: Written = toml::from_str(text)
            .map_err(|error| anyhow!("{}: {}.", place(error.span().unwrap_or_default().start), error.message()))?;
        let inherits = written.inherits.map(|name| (name.get_ref().clone(), place(name.span().start)));
        let mut sheet = Self { inherits, ..Self::default() };
        for (name, value) in written.palette {
            sheet.palette.insert(name, paint(value.get_ref(), &place(value.span().start))?);
        }
        for (scope, value) in written.styles {
            let rule = rule(&value, &place(scope.span().start))?;
            sheet.rules.insert(scope.into_inner(), rule);
        }
        Ok(sheet)
    }

    pub fn over(self, mut parent: Self) -> Self {
        parent.palette.extend(self.palette);
        parent.rules.extend(self.rules);
        parent
    }

    /// The style of each scope, with `adapt` applied to every colour.
    pub fn resolve(&self, adapt: impl Fn(Color) -> Color) -> Result<HashMap<String, Style>> {
        for paint in self.palette.values() {
            self.color(paint)?;
        }
        let color = |paint: &Option<Paint>| paint.as_ref().map(|paint| self.color(paint).map(&adapt)).transpose();
        let style = |rule: &Rule| -> Result<Style> {
            Ok(Style { fg: color(&rule.fg)?, bg: color(&rule.bg)?, ..Style::new().add_modifier(rule.modifiers) })
        };
        self.rules.iter().map(|(scope, rule)| Ok((scope.clone(), style(rule)?))).collect()
    }

    pub fn color(&self, first: &Paint) -> Result<Color> {
        let chain = std::iter::successors(Some(first), |paint| self.palette.get(&paint.written));
        let Paint { written, place } = chain.take(self.palette.len() + 2).last().unwrap_or(first);
        if self.palette.contains_key(written) {
            bail!("{place}: the colour \"{written}\" is defined by itself.");
        }
        color::parse(written).ok_or_else(|| {
            let hint = did_you_mean(written, self.palette.keys());
            anyhow!(
                "{place}: \"{written}\" is not a colour such as \"#00aaff\", 39 or a name defined in the theme.{hint}"
            )
        })
    }
}

fn paint(value: &Value, place: &Place) -> Result<Paint> {
    let written = match value {
        Value::String(text) => text.clone(),
        Value::Integer(index) => index.to_string(),
        other => bail!("{place}: a colour is a string or a number from 0 to 255, not a {}.", other.type_str()),
    };
    Ok(Paint { written, place: place.clone() })
}

fn rule(value: &Value, place: &Place) -> Result<Rule> {
    let Value::Table(fields) = value else { return Ok(Rule { fg: Some(paint(value, place)?), ..Rule::default() }) };
    let mut rule = Rule::default();
    for (name, value) in fields {
        match (name.as_str(), MODIFIERS.iter().find(|(known, _)| known == name), value.as_bool()) {
            ("fg", ..) => rule.fg = Some(paint(value, place)?),
            ("bg", ..) => rule.bg = Some(paint(value, place)?),
            (_, Some((_, modifier)), Some(on)) => rule.modifiers.set(*modifier, on),
            (_, Some(_), None) => bail!("{place}: \"{name}\" is true or false."),
            (_, None, _) => {
                let known = MODIFIERS.map(|(name, _)| name).join(", ");
                bail!("{place}: a style has fg, bg, {known}, but no \"{name}\". Put a dotted scope in quotes.")
            }
        }
    }
    Ok(rule)
}
