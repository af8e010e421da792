//! Splits Python into statements and tokens, as far as finding paths needs.
//!
//! `rustpython-parser` would add 38 crates, and gives nothing for code in which the shell has left
//! holes.

/// No path is spelled in more tokens than this, nor is a call's argument looked for further on.
pub const MAX_TOKENS: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Name(&'a str),
    /// What stands between a string's quotes.
    Text(&'a str),
    Punct(char),
}

pub struct Statement<'a> {
    pub indent: usize,
    pub tokens: Vec<Token<'a>>,
}

impl Token<'_> {
    /// How it changes the depth of brackets.
    pub fn nesting(self) -> isize {
        match self {
            Self::Punct('(' | '[' | '{') => 1,
            Self::Punct(')' | ']' | '}') => -1,
            _ => 0,
        }
    }
}

pub fn statements(code: &str) -> Vec<Statement<'_>> {
    let is_name_char = |c: char| c.is_alphanumeric() || c == '_';
    let indent_of = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let mut statements = Vec::new();
    let mut tokens = Vec::new();
    let mut rest = code;
    let mut indent = indent_of(code);
    let mut depth = 0;
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        let (token, later) = match first {
            '\n' | ';' if depth <= 0 => {
                if !tokens.is_empty() {
                    statements.push(Statement { indent, tokens: std::mem::take(&mut tokens) });
                }
                if first == '\n' {
                    indent = indent_of(after);
                }
                (None, after)
            }
            '#' => (None, after.trim_start_matches(|c| c != '\n')),
            '\\' => (None, after.trim_start()),
            '\'' | '"' => {
                let (text, later) = string(rest);
                (Some(Token::Text(text)), later)
            }
            _ if first.is_whitespace() => (None, after),
            _ if is_name_char(first) => {
                let later = rest.trim_start_matches(is_name_char);
                let name = &rest[..rest.len() - later.len()];
                let is_prefix = name.len() == 1 && later.starts_with(['\'', '"']);
                ((!is_prefix).then_some(Token::Name(name)), later)
            }
            _ => (Some(Token::Punct(first)), after),
        };
        depth += token.map_or(0, Token::nesting);
        tokens.extend(token);
        rest = later;
    }
    statements.push(Statement { indent, tokens });
    statements
}

/// Splits text that starts with a quote into the string's inside and what follows it.
fn string(text: &str) -> (&str, &str) {
    let is_triple = text.starts_with("'''") || text.starts_with("\"\"\"");
    let (quote, body) = text.split_at(if is_triple { 3 } else { 1 });
    let mut chars = body.char_indices();
    while let Some((at, c)) = chars.next() {
        if c == '\\' {
            chars.next();
        } else if let Some(rest) = body[at..].strip_prefix(quote) {
            return (&body[..at], rest);
        }
    }
    (body, "")
}

/// The tokens up to the bracket that closes the one before them.
pub fn inside<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let mut depth = 0;
    let is_inside = |token: &&Token<'_>| {
        depth += token.nesting();
        depth >= 0
    };
    &tokens[..tokens.iter().take(MAX_TOKENS).take_while(is_inside).count()]
}

/// Splits what is [`inside`] at each `separator` that stands in no further bracket.
pub fn split<'t, 'a>(
    tokens: &'t [Token<'a>],
    separator: char,
) -> impl Iterator<Item = &'t [Token<'a>]> {
    let mut depth = 0;
    inside(tokens).split(move |&token| {
        depth += token.nesting();
        depth == 0 && token == Token::Punct(separator)
    })
}
