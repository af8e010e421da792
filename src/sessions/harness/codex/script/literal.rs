//! Works out expressions that are made of literals and constants alone.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::tokens::Token::{self, Punct, Text, Word};

const MAX_DEPTH: usize = 16;
/// Copying is limited, so that constants which double each other cannot fill the memory.
const BYTES_COPIED: usize = 4 << 20;

/// In the values that this gives, `null` stands for whatever is only known at run time.
#[derive(Default)]
pub struct Constants<'a> {
    values: HashMap<&'a str, Value>,
    copied: usize,
}

type Tokens<'t, 'a> = &'t [Token<'a>];

impl<'a> Constants<'a> {
    pub fn define(&mut self, name: &'a str, value: Value) {
        self.values.insert(name, value);
    }

    /// The value of the expression that `tokens` open with.
    pub fn evaluate(&mut self, mut tokens: Tokens<'_, 'a>) -> Value {
        self.expression(&mut tokens, 0).unwrap_or_default()
    }

    fn expression(&mut self, tokens: &mut Tokens<'_, 'a>, depth: usize) -> Option<Value> {
        let mut value = self.operand(tokens, depth)?;
        while eat(tokens, "+") {
            let Value::String(text) = &mut value else { return None };
            match self.operand(tokens, depth)? {
                Value::String(more) => text.push_str(&more),
                Value::Number(number) => text.push_str(&number.to_string()),
                _ => return None,
            }
        }
        // A word here opens the next statement; any other operator makes the value a computed one.
        matches!(tokens, [] | [Word(_) | Punct("," | ";" | ")" | "]" | "}"), ..]).then_some(value)
    }

    fn operand(&mut self, tokens: &mut Tokens<'_, 'a>, depth: usize) -> Option<Value> {
        if depth >= MAX_DEPTH {
            return None;
        }
        let depth = depth + 1;
        match tokens.split_off_first()? {
            Text(text) => Some(text.as_str().into()),
            Word(word) => match *tokens {
                [Punct("."), Word(key), rest @ ..]
                | [Punct("["), Word(key), Punct("]"), rest @ ..] => {
                    let owner = self.values.get(word)?;
                    let field = key.parse::<usize>().map_or(owner.get(key), |at| owner.get(at))?;
                    *tokens = rest;
                    self.copied += field.as_str()?.len();
                    (self.copied < BYTES_COPIED).then(|| field.clone())
                }
                _ => self.word(word, depth),
            },
            Punct("(") => self.expression(tokens, depth).filter(|_| eat(tokens, ")")),
            Punct("{") => self.object(tokens, depth),
            Punct("[") => self.array(tokens, depth),
            _ => None,
        }
    }

    fn word(&mut self, word: &str, depth: usize) -> Option<Value> {
        // Constants inside constants would nest without limit.
        let fits = |value: &&Value| depth == 1 || !(value.is_object() || value.is_array());
        let Some(value) = self.values.get(word).filter(fits).filter(|_| self.copied < BYTES_COPIED)
        else {
            return word.parse().ok();
        };
        self.copied += value.as_str().map_or_else(|| value.to_string().len(), str::len);
        Some(value.clone())
    }

    fn object(&mut self, tokens: &mut Tokens<'_, 'a>, depth: usize) -> Option<Value> {
        let mut fields = Map::new();
        while !eat(tokens, "}") {
            let key = match tokens.split_off_first()? {
                Word(key) => *key,
                Text(key) => key,
                _ => return None,
            };
            let value = if eat(tokens, ":") {
                self.member(tokens, depth)
            } else {
                self.word(key, depth + 1)
            };
            fields.insert(key.to_owned(), value.unwrap_or_default());
            eat(tokens, ",");
        }
        Some(fields.into())
    }

    /// A field's value. It is passed over when it is computed, since it may not matter.
    fn member(&mut self, tokens: &mut Tokens<'_, 'a>, depth: usize) -> Option<Value> {
        let (mut own, rest) = tokens.split_at(member_length(tokens));
        *tokens = rest;
        self.expression(&mut own, depth).filter(|_| own.is_empty())
    }

    fn array(&mut self, tokens: &mut Tokens<'_, 'a>, depth: usize) -> Option<Value> {
        let mut items = Vec::new();
        while !eat(tokens, "]") {
            items.push(self.expression(tokens, depth)?);
            eat(tokens, ",");
        }
        let [Punct("."), Word("join"), Punct("("), Text(glue), Punct(")"), rest @ ..] = *tokens
        else {
            return Some(items.into());
        };
        *tokens = rest;
        Some(items.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?.join(glue).into())
    }
}

pub fn member_length(tokens: Tokens<'_, '_>) -> usize {
    let mut depth = 0_usize;
    let ends = |token: &Token<'_>| {
        match token {
            Punct("," | ")" | "]" | "}") if depth == 0 => return true,
            Punct("(" | "[" | "{") => depth += 1,
            Punct(")" | "]" | "}") => depth -= 1,
            _ => {}
        }
        false
    };
    tokens.iter().position(ends).unwrap_or(tokens.len())
}

fn eat(tokens: &mut Tokens<'_, '_>, mark: &str) -> bool {
    let is_next = tokens.first() == Some(&Punct(mark));
    if is_next {
        *tokens = &tokens[1..];
    }
    is_next
}
