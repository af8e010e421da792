//! Loops over a list that the script spells out, which can be followed item by item.

use serde_json::Value;

use super::literal::{Constants, member_length};
use super::tokens::Token::{self, Punct, Word};

const MAX_ITEMS: usize = 64;
/// A list is looked for this many tokens before its `.map`.
const MAX_LIST_TOKENS: usize = 1024;

pub struct Loop<'t, 'a> {
    pub items: Vec<Value>,
    /// A name, `[names]` or `{names}`.
    pattern: &'t [Token<'a>],
    pub body: &'t [Token<'a>],
    /// How many tokens the whole loop has.
    pub length: usize,
}

/// Reads `for (const item of list) body` and `list.map(item => body)`.
pub fn parse_loop<'t, 'a>(
    tokens: &'t [Token<'a>],
    constants: &mut Constants<'a>,
) -> Option<Loop<'t, 'a>> {
    let (list, pattern, body, rest) = match tokens {
        [Word("for"), Punct("("), Word("const" | "let" | "var"), head @ ..] => {
            let (pattern, [Word("of"), rest @ ..]) = split_group(head)? else { return None };
            let (list, [Punct(")"), rest @ ..]) = rest.split_at(member_length(rest)) else {
                return None;
            };
            let (body, rest) = match rest {
                [Punct("{"), ..] => split_group(rest)?,
                _ => rest.split_at(rest.iter().position(|token| *token == Punct(";"))?),
            };
            (list, pattern, body, rest)
        }
        [Word(_) | Punct("["), ..] => {
            let (list, _) = split_group(&tokens[..tokens.len().min(MAX_LIST_TOKENS)])?;
            let [Punct("."), Word("map"), call @ ..] = &tokens[list.len()..] else { return None };
            let ([Punct("("), function @ .., Punct(")")], rest) = split_group(call)? else {
                return None;
            };
            let function = function.strip_prefix(&[Word("async")]).unwrap_or(function);
            let (parameters, [Punct("=>"), body @ ..]) = split_group(function)? else {
                return None;
            };
            let (pattern, _) =
                split_group(parameters.strip_prefix(&[Punct("(")]).unwrap_or(parameters))?;
            (list, pattern, body, rest)
        }
        _ => return None,
    };
    // After a jump, later items may not be reached.
    let jumps = body.iter().any(|token| matches!(token, Word("break" | "continue")));
    let is_function = tokens.first() != Some(&Word("for"));
    let body = match body.iter().rposition(|token| *token == Word("return")) {
        Some(last) if is_function && !body[last..].contains(&Word("tools")) => &body[..last],
        _ => body,
    };
    match constants.evaluate(list) {
        Value::Array(items)
            if !jumps && items.len() <= MAX_ITEMS && body.contains(&Word("tools")) =>
        {
            Some(Loop { items, pattern, body, length: tokens.len() - rest.len() })
        }
        _ => None,
    }
}

impl<'a> Loop<'_, 'a> {
    pub fn bind(&self, item: &Value, constants: &mut Constants<'a>) {
        let names = self
            .pattern
            .iter()
            .filter_map(|token| if let Word(name) = token { Some(*name) } else { None });
        let is_plain = self
            .pattern
            .iter()
            .all(|token| matches!(token, Word(_) | Punct("[" | "]" | "{" | "}" | ",")));
        for (at, name) in names.enumerate() {
            let value = match self.pattern {
                _ if !is_plain => &Value::Null,
                [Punct("["), ..] => &item[at],
                [Punct("{"), ..] => &item[name],
                _ => item,
            };
            constants.define(name, value.clone());
        }
    }
}

/// Splits after one word, or after the bracket that closes the first.
fn split_group<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<(&'t [Token<'a>], &'t [Token<'a>])> {
    let mut depth = 0_isize;
    let end = tokens.iter().position(|token| {
        depth += match token {
            Punct("(" | "[" | "{") => 1,
            Punct(")" | "]" | "}") => -1,
            _ => 0,
        };
        depth <= 0
    })?;
    Some(tokens.split_at(end + 1))
}
