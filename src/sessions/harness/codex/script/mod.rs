//! Finds the tool calls in a code-mode script, without running it.

mod literal;
mod loops;
mod tokens;

use serde_json::Value;

use super::tool_names::{COMMAND, INPUT, PATCH};
use literal::Constants;
use tokens::Token::{self, Punct, Word};

const MAX_LOOP_DEPTH: usize = 2;
const MAX_UNROLLED_SITES: usize = 512;

#[derive(Default)]
pub struct Outline {
    pub sites: Vec<CallSite>,
    /// Whether the script catches errors anywhere.
    pub catches: bool,
}

/// A place where the script calls a tool.
#[derive(Clone)]
pub struct CallSite {
    /// The tool's name, which is empty if the script picks it at run time.
    pub tool: String,
    /// The call's argument, with `null` for whatever is computed at run time.
    pub argument: Value,
    /// Whether the call is in a branch, a loop or a function, and so may run any number of times.
    pub conditional: bool,
    /// Whether the call starts without waiting for the one before it.
    pub concurrent: bool,
}

pub fn outline(source: &str) -> Outline {
    let mut scan = Scan::default();
    scan.follow(&tokens::tokens(source), 0);
    scan.outline
}

#[derive(Default)]
struct Scan<'a> {
    outline: Outline,
    flow: Flow,
    constants: Constants<'a>,
}

impl<'a> Scan<'a> {
    fn follow(&mut self, tokens: &[Token<'a>], depth: usize) {
        let mut resume_at = 0;
        for (at, token) in tokens.iter().enumerate() {
            if at < resume_at {
                continue;
            }
            let (before, rest) = tokens.split_at(at);
            let has_room = depth < MAX_LOOP_DEPTH && self.outline.sites.len() < MAX_UNROLLED_SITES;
            if has_room && let Some(found) = loops::parse_loop(rest, &mut self.constants) {
                for item in &found.items {
                    found.bind(item, &mut self.constants);
                    self.follow(found.body, depth + 1);
                }
                found.bind(&Value::Null, &mut self.constants);
                resume_at = at + found.length;
                continue;
            }
            let Self { outline, flow, constants } = self;
            let is_property = matches!(before, [.., Punct("." | "?.")])
                && !matches!(before, [.., Word("globalThis"), _]);
            match rest {
                [Word("catch" | "allSettled"), ..] => outline.catches = true,
                // A tool that delivers, reached some other way than through `tools`.
                [Word(tool @ (COMMAND | PATCH | INPUT)), Punct("("), ..]
                    if !matches!(before, [.., Word("tools"), _]) =>
                {
                    let tool = (*tool).to_owned();
                    let argument = Value::Null;
                    outline.sites.push(CallSite {
                        tool,
                        argument,
                        conditional: true,
                        concurrent: true,
                    });
                }
                _ if is_property => continue,
                [Word("const" | "let" | "var"), Word(name), Punct("="), value @ ..] => {
                    let is_fixed = !is_changed(name, value);
                    let value = if is_fixed { constants.evaluate(value) } else { Value::Null };
                    constants.define(name, value);
                }
                [Word("tools"), call @ ..] => {
                    outline.sites.extend(callee(call).map(|(tool, argument)| CallSite {
                        tool: tool.to_owned(),
                        argument: constants.evaluate(argument),
                        conditional: flow.is_conditional(),
                        concurrent: !matches!(before, [.., Word("await")]),
                    }));
                }
                _ => {}
            }
            flow.pass(token);
        }
    }
}

/// The tool and the argument in what follows `tools`. `None` if that is only a key in an object.
fn callee<'t, 'a>(call: &'t [Token<'a>]) -> Option<(&'t str, &'t [Token<'a>])> {
    match call {
        [Punct("."), Word(tool), Punct("("), argument @ ..] => Some((tool, argument)),
        [Punct("["), Token::Text(tool), Punct("]"), Punct("("), argument @ ..] => {
            Some((tool, argument))
        }
        [Punct(":"), ..] => None,
        _ => Some(("", &[])),
    }
}

/// Whether a variable, or a field of it, is assigned to or declared again further on.
fn is_changed(name: &str, later: &[Token<'_>]) -> bool {
    later.iter().enumerate().filter(|(_, token)| **token == Word(name)).any(|(at, _)| {
        matches!(
            later[at + 1..],
            [Punct("="), ..]
                | [Punct("+"), Punct("="), ..]
                | [Punct("."), Word(_), Punct("="), ..]
                | [
                    Punct("."),
                    Word("push" | "pop" | "shift" | "unshift" | "splice" | "sort" | "reverse"),
                    ..
                ]
        )
    })
}

/// Tracks whether the code at hand is sure to run exactly once.
#[derive(Default)]
struct Flow {
    /// Whether the statement at hand has branched.
    branched: bool,
    /// For each open bracket: whether the statement around it had branched, and any further out.
    outer: Vec<(bool, bool)>,
    may_have_left: bool,
}

impl Flow {
    fn is_conditional(&self) -> bool {
        self.may_have_left || self.branched || self.outer.last().is_some_and(|&(_, any)| any)
    }

    fn pass(&mut self, token: &Token<'_>) {
        match token {
            Word("if" | "else" | "for" | "while" | "do" | "switch" | "catch")
            | Word("function" | "class" | "async")
            | Punct("=>" | "?" | "&&" | "||" | "??") => self.branched = true,
            Word("return" | "throw" | "exit") => self.may_have_left = true,
            Punct("(" | "[" | "{") => {
                self.outer.push((self.branched, self.is_conditional()));
                self.branched = false;
            }
            Punct(")" | "]") => self.branched = self.outer.pop().is_some_and(|(own, _)| own),
            Punct("}") => {
                self.outer.pop();
                self.branched = false;
            }
            Punct(";") => self.branched = false,
            _ => {}
        }
    }
}
