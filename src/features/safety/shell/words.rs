//! Expands words as the shell would, and walks the commands that stand inside them.

use brush_parser::ParserOptions;
use brush_parser::ast::Word;
use brush_parser::word::{
    self, BraceExpressionMember, BraceExpressionOrText, Parameter, ParameterExpr, SpecialParameter, TildeExpr,
    WordPiece, WordPieceWithSource,
};

use super::UNKNOWN;
use super::walk::Walker;

/// Marks where an expansion parts a word. No command can hold it.
const BREAK: char = '\0';
const MOST_ALTERNATIVES: usize = 64;
const LONGEST_VALUE: usize = 64 << 10;

impl Walker<'_> {
    /// The arguments that `word` becomes.
    pub fn fields(&mut self, word: &Word) -> Vec<String> {
        let braces =
            word.value.contains('{').then(|| word::parse_brace_expansions(&word.value, &ParserOptions::default()));
        let spellings = braces
            .and_then(|parsed| parsed.ok()?)
            .map_or_else(|| vec![word.value.clone()], |parts| alternatives(&parts));
        let mut fields = Vec::new();
        for spelling in spellings {
            let expanded = self.expand(&spelling);
            let is_kept = |field: &&str| !field.is_empty() || expanded.is_empty() && spelling.contains(['"', '\'']);
            fields.extend(expanded.split(BREAK).filter(is_kept).map(str::to_owned));
        }
        fields
    }

    /// `word` where it is not split, as in an assignment.
    pub fn text(&mut self, word: &str) -> String {
        self.expand(word).replace(BREAK, " ")
    }

    pub fn document(&mut self, text: &str) -> String {
        let pieces = word::parse_heredoc(text, &ParserOptions::default());
        self.script.is_unread |= pieces.is_err();
        self.pieces(text, &pieces.unwrap_or_default(), true).replace(BREAK, " ")
    }

    fn expand(&mut self, word: &str) -> String {
        if !word.contains(['$', '`', '\'', '"', '\\', '~']) {
            return word.to_owned();
        }
        let pieces = word::parse(word, &ParserOptions::default());
        self.script.is_unread |= pieces.is_err();
        self.pieces(word, &pieces.unwrap_or_default(), false)
    }

    fn pieces(&mut self, source: &str, pieces: &[WordPieceWithSource], is_quoted: bool) -> String {
        let split = |value: String| match value {
            _ if value.len() > LONGEST_VALUE => UNKNOWN.to_owned(),
            _ if is_quoted => value,
            _ => value.replace([' ', '\t', '\n'], "\0"),
        };
        let expand = |piece: &WordPieceWithSource| match &piece.piece {
            WordPiece::Text(text) | WordPiece::SingleQuotedText(text) | WordPiece::AnsiCQuotedText(text) => {
                text.clone()
            }
            WordPiece::EscapeSequence(escaped) => escaped.strip_prefix('\\').unwrap_or(escaped).to_owned(),
            WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                self.pieces(source, inner, true)
            }
            WordPiece::TildeExpansion(TildeExpr::Home) => self.variable("HOME"),
            WordPiece::TildeExpansion(TildeExpr::WorkingDir) => self.variable("PWD"),
            WordPiece::TildeExpansion(TildeExpr::UserHome(user)) => {
                self.env.home().with_file_name(user).display().to_string()
            }
            WordPiece::TildeExpansion(_) => UNKNOWN.to_owned(),
            WordPiece::CommandSubstitution(text) | WordPiece::BackquotedCommandSubstitution(text) => {
                split(self.captured(|walker| walker.source(text)))
            }
            WordPiece::ArithmeticExpression(expression) => self.only_walk(&expression.value),
            WordPiece::ParameterExpansion(expression) => {
                split(self.parameter(expression, source.get(piece.start_index..piece.end_index).unwrap_or_default()))
            }
        };
        pieces.iter().map(expand).collect()
    }

    /// For text whose value we cannot work out, and which may hold commands.
    fn only_walk(&mut self, text: &str) -> String {
        self.deeper(|walker| _ = walker.document(text));
        UNKNOWN.to_owned()
    }

    fn parameter(&mut self, expression: &ParameterExpr, written: &str) -> String {
        match expression {
            ParameterExpr::Parameter { parameter, indirect: false } => self.value(parameter),
            ParameterExpr::UseDefaultValues { parameter, default_value, .. }
            | ParameterExpr::AssignDefaultValues { parameter, default_value, .. } => {
                let mut default = String::new();
                self.deeper(|walker| default = walker.text(default_value.as_deref().unwrap_or_default()));
                let value = Some(self.value(parameter)).filter(|value| !value.is_empty()).unwrap_or(default);
                if let (ParameterExpr::AssignDefaultValues { .. }, Parameter::Named(name)) = (expression, parameter) {
                    self.scope.variables.insert(name.clone(), value.clone());
                }
                value
            }
            ParameterExpr::IndicateErrorIfNullOrUnset { parameter, error_message, .. } => {
                let unknown = self.only_walk(error_message.as_deref().unwrap_or_default());
                Some(self.value(parameter)).filter(|value| !value.is_empty()).unwrap_or(unknown)
            }
            ParameterExpr::RemoveSmallestSuffixPattern { parameter, pattern: Some(end), .. }
                if end == "/" || end == "/*" =>
            {
                let value = self.value(parameter);
                let cut = value.rsplit_once('/').filter(|(_, last)| end == "/*" || last.is_empty());
                if value.contains(UNKNOWN) { UNKNOWN } else { cut.map_or(&*value, |(start, _)| start) }.to_owned()
            }
            _ => self.only_walk(written.get(1..).unwrap_or_default()),
        }
    }

    fn value(&mut self, parameter: &Parameter) -> String {
        match (parameter, &self.scope.positional) {
            (Parameter::Named(name), _) => self.variable(name),
            (Parameter::NamedWithAllIndices { name, .. }, _) => self.variable(name).replace(' ', "\0"),
            (Parameter::NamedWithIndex { index, .. }, _) => self.only_walk(index),
            (Parameter::Positional(place @ 1..), Some(all)) => {
                all.get(*place as usize - 1).cloned().unwrap_or_default()
            }
            (Parameter::Special(SpecialParameter::AllPositionalParameters { .. }), Some(all)) => all.join("\0"),
            _ => UNKNOWN.to_owned(),
        }
    }

    /// Each call is a new shell, so a name that is set nowhere is truly empty, as in `rm -rf "$BUILD"/*`.
    pub fn variable(&mut self, name: &str) -> String {
        if let Some(value) = self.scope.variables.get(name) {
            return value.clone();
        }
        self.expanded.push(name.to_owned());
        let is_the_shells = name.starts_with("BASH")
            || super::is_among(name, "RANDOM UID EUID PPID SECONDS OSTYPE HOSTNAME REPLY OPTARG _");
        match (name, self.env.get(name)) {
            ("PWD", _) => self.scope.cwd.display().to_string(),
            (_, Some(value)) => value.to_owned(),
            _ if self.has_sourced || is_the_shells => UNKNOWN.to_owned(),
            _ => String::new(),
        }
    }
}

/// The words that braces stand for.
fn alternatives(parts: &[BraceExpressionOrText]) -> Vec<String> {
    parts.iter().fold(vec![String::new()], |starts, part| {
        let of_member = |member: &BraceExpressionMember| match member {
            BraceExpressionMember::Child(parts) => alternatives(parts),
            _ => vec![UNKNOWN.to_owned()],
        };
        let ends = match part {
            BraceExpressionOrText::Text(text) => vec![text.clone()],
            BraceExpressionOrText::Expr(members) => members.iter().flat_map(of_member).collect(),
        };
        starts
            .iter()
            .flat_map(|start| ends.iter().map(move |end| format!("{start}{end}")))
            .take(MOST_ALTERNATIVES)
            .collect()
    })
}
