//! One table of parameters per tool gives its schema, and brings what models really send to that schema.
//!
//! A name is matched without regard to case, `_` or `-`, so `old_text` needs no alias for `oldText`.

#[cfg(test)]
mod tests;

use serde_json::{Value, json};

use crate::llm::wire::parse_model_json;
use crate::os::spelling::did_you_mean;
use crate::protocol::Object;

pub const PATH: Param = Param::required("path", Kind::Text).or(&["filePath", "file", "filename", "absolutePath"]);

pub struct Signature {
    pub params: &'static [Param],
    /// Rewrites spellings that differ in more than their name, such as a time in other units.
    pub reshape: fn(&mut Object) -> Result<(), String>,
}

#[derive(Clone, Copy)]
pub struct Param {
    name: &'static str,
    kind: Kind,
    is_required: bool,
    about: &'static str,
    aliases: &'static [&'static str],
}

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Flag,
    /// A whole number, this or more.
    AtLeast(u64),
    /// Any number above zero.
    Positive,
    OneOf(&'static [&'static str]),
    Texts,
    /// One or more objects.
    Records(&'static [Param]),
}

impl Param {
    pub const fn required(name: &'static str, kind: Kind) -> Self {
        Self { name, kind, is_required: true, about: "", aliases: &[] }
    }

    pub const fn optional(name: &'static str, kind: Kind) -> Self {
        Self { is_required: false, ..Self::required(name, kind) }
    }

    pub const fn about(self, about: &'static str) -> Self {
        Self { about, ..self }
    }

    /// Other agents' names for it.
    pub const fn or(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub fn answers_to(&self, key: &str) -> bool {
        is_same_name(key, self.name) || self.aliases.iter().any(|alias| is_same_name(key, alias))
    }

    fn schema(&self) -> Value {
        let mut schema = match self.kind {
            Kind::Text => json!({ "type": "string" }),
            Kind::Flag => json!({ "type": "boolean" }),
            Kind::AtLeast(_) => json!({ "type": "integer" }),
            Kind::Positive => json!({ "type": "number" }),
            Kind::OneOf(choices) => json!({ "type": "string", "enum": choices }),
            Kind::Texts => json!({ "type": "array", "items": { "type": "string" } }),
            Kind::Records(params) => json!({ "type": "array", "items": schema_of(params) }),
        };
        if !self.about.is_empty() {
            schema["description"] = self.about.into();
        }
        schema
    }
}

impl Signature {
    pub const fn new(params: &'static [Param]) -> Self {
        Self { params, reshape: |_| Ok(()) }
    }

    pub fn schema(&self) -> Value {
        schema_of(self.params)
    }

    /// The arguments under their declared names and types, or the first thing wrong with them.
    pub fn check(&self, arguments: Value) -> Result<Value, String> {
        let (arguments, problem) = self.normalize(arguments);
        problem.map_or(Ok(Value::Object(arguments)), Err)
    }

    /// The arguments that could be made sense of, and the first thing wrong with the rest.
    pub fn normalize(&self, arguments: Value) -> (Object, Option<String>) {
        let mut given = match unwrap_json(arguments) {
            Value::Object(given) => given,
            Value::Null => Object::new(),
            bare @ Value::String(_) if !self.params.is_empty() => {
                Object::from_iter([(self.params[0].name.to_owned(), bare)])
            }
            _ => return (Object::new(), Some("The arguments must be a JSON object.".into())),
        };
        let misshapen = (self.reshape)(&mut given).err();
        let (arguments, problem) = normalize_object(self.params, given, "");
        (arguments, misshapen.or(problem))
    }
}

fn schema_of(params: &[Param]) -> Value {
    let properties: Object = params.iter().map(|param| (param.name.to_owned(), param.schema())).collect();
    let required: Vec<&str> = required(params).map(|param| param.name).collect();
    json!({ "type": "object", "properties": properties, "required": required })
}

fn required(params: &[Param]) -> impl Iterator<Item = &Param> {
    params.iter().filter(|param| param.is_required)
}

/// `place` comes before a name in messages, as in `edits[1].`.
fn normalize_object(params: &[Param], given: Object, place: &str) -> (Object, Option<String>) {
    let mut arguments = Object::new();
    let mut problem = None;
    for (key, value) in given.into_iter().filter(|(_, value)| !value.is_null()) {
        if let Err(found) = admit(params, &key, value, place, &mut arguments) {
            problem.get_or_insert(found);
        }
    }
    let missing = required(params).find(|param| !arguments.contains_key(param.name));
    (arguments, problem.or_else(|| missing.map(|param| format!("\"{place}{}\" is required.", param.name))))
}

fn admit(params: &[Param], key: &str, value: Value, place: &str, arguments: &mut Object) -> Result<(), String> {
    let Some(param) = params.iter().find(|param| param.answers_to(key)) else {
        let names: Vec<&str> = params.iter().map(|param| param.name).collect();
        let hint = did_you_mean(key, &names);
        return Err(format!("There is no parameter \"{place}{key}\".{hint} The parameters are: {}.", names.join(", ")));
    };
    if !param.is_required && value == "" {
        return Ok(());
    }
    let value = coerce(param.kind, value, &format!("{place}{}", param.name))?;
    if arguments.get(param.name).is_some_and(|earlier| *earlier != value) {
        return Err(format!("\"{place}{}\" is given twice, also as \"{key}\". Give it once.", param.name));
    }
    arguments.insert(param.name.to_owned(), value);
    Ok(())
}

fn coerce(kind: Kind, value: Value, name: &str) -> Result<Value, String> {
    let must_be = |what: &str| format!("\"{name}\" must be {what}.");
    match kind {
        Kind::Text => match value {
            Value::String(_) => Ok(value),
            // A fraction is refused, since 1.10 has become 1.1 by now.
            Value::Bool(_) | Value::Number(_) if !value.is_f64() => Ok(value.to_string().into()),
            _ => Err(must_be("a string")),
        },
        Kind::Flag => match word(&value).to_lowercase().as_str() {
            "true" | "1" => Ok(true.into()),
            "false" | "0" => Ok(false.into()),
            _ => Err(must_be("true or false")),
        },
        Kind::AtLeast(least) => match number(&value) {
            Some(number) if number.fract() == 0.0 && number >= least as f64 => Ok((number as u64).into()),
            _ => Err(must_be(&format!("a whole number, {least} or more"))),
        },
        Kind::Positive => match number(&value) {
            Some(number) if number > 0.0 && number.fract() == 0.0 => Ok((number as u64).into()),
            Some(number) if number > 0.0 => Ok(number.into()),
            _ => Err(must_be("a number above 0")),
        },
        Kind::OneOf(choices) => match choices.iter().find(|choice| is_same_name(&word(&value), choice)) {
            Some(choice) => Ok((*choice).into()),
            None => Err(must_be(&format!("one of: {}", choices.join(", ")))),
        },
        Kind::Texts => {
            // A glob such as `[0-9]` only looks like a list.
            let listed = value.as_str().and_then(|text| serde_json::from_str::<Vec<String>>(text).ok());
            let items = into_list(listed.map_or(value, Value::from));
            items.into_iter().map(|item| coerce(Kind::Text, item, name)).collect()
        }
        Kind::Records(params) => {
            let items = into_list(unwrap_json(value));
            if items.is_empty() {
                return Err(must_be("a list of at least one object"));
            }
            let record = |(index, item): (usize, Value)| match unwrap_json(item) {
                Value::Object(given) => match normalize_object(params, given, &format!("{name}[{index}].")) {
                    (record, None) => Ok(Value::Object(record)),
                    (_, Some(problem)) => Err(problem),
                },
                _ => Err(must_be("a list of objects")),
            };
            items.into_iter().enumerate().map(record).collect()
        }
    }
}

/// The object or list that a string holds as JSON, even with raw line breaks. Any other value stays as it is.
pub fn unwrap_json(value: Value) -> Value {
    let json = value.as_str().filter(|text| text.trim_start().starts_with(['{', '[']));
    json.and_then(|json| parse_model_json(json).ok()).unwrap_or(value)
}

pub fn into_list(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        single => vec![single],
    }
}

/// Takes out the value that goes by one of `names`, for a [`Signature::reshape`].
pub fn take(given: &mut Object, names: &[&str]) -> Option<Value> {
    let key = given.keys().find(|key| names.iter().any(|name| is_same_name(key, name)))?.clone();
    given.shift_remove(&key).filter(|value| !value.is_null())
}

pub fn number(value: &Value) -> Option<f64> {
    word(value).parse().ok().filter(|number: &f64| number.is_finite())
}

/// A short value without the quotes that may have strayed into it.
fn word(value: &Value) -> String {
    let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
    text.trim_matches(|c: char| c.is_whitespace() || "\"'`".contains(c)).to_owned()
}

fn is_same_name(left: &str, right: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|byte| !b"_-".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    letters(left).eq(letters(right))
}
