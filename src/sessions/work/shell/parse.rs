//! Runs the shell parser within limits.
//!
//! Its tokenizer recurses on every nested substitution, and its grammar backtracks exponentially
//! on nested parentheses and `case`, so both are measured first. Its own caches are not used.

use brush_parser::ast::{Command, CommandPrefixOrSuffixItem, Program};
use brush_parser::{ParseError, ParserOptions, Token, parse_tokens, uncached_tokenize_str};

use super::here_tags::{restored, with_tags_alone, without_empty_tags};
use super::panics::silenced;
use super::plain;
use super::words::{self, Variables};
use crate::sessions::work::paths;

const MAX_BYTES: usize = 1 << 20;
/// Up to this many substitutions fit on any thread's stack, however they nest.
const FEW_SUBSTITUTIONS: usize = 48;
const MAX_SUBSTITUTIONS: usize = 2048;
const STACK_PER_SUBSTITUTION: usize = 32 << 10;
const MAX_NESTING: usize = 16;
const MAX_BACKTRACKING: usize = 6;
const MAX_TEST_TOKENS: usize = 128;
/// The reserved words after which the next word is still in the position of a command.
const BEFORE_A_COMMAND: &[&str] = &[
    "{", "}", "!", "if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac",
    "time", "-p",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseFailure {
    /// A shell would prompt for more, as in an open quotation or here-document.
    Unfinished,
    /// Malformed, or beyond the limits.
    Rejected,
}

pub fn program(text: &str) -> Result<Program, ParseFailure> {
    let text = &*with_tags_alone(text);
    let substitutions = memchr::memchr_iter(b'$', text.as_bytes())
        .filter(|at| matches!(text.as_bytes().get(at + 1), Some(b'(' | b'{' | b'[')))
        .count();
    if text.len() > MAX_BYTES || substitutions > MAX_SUBSTITUTIONS {
        return Err(ParseFailure::Rejected);
    }
    match plain::program(text) {
        Some(program) => Ok(program),
        None => parse_on_deep_stack(text, substitutions),
    }
}

/// Parses on a stack that is deep enough.
fn parse_on_deep_stack(text: &str, substitutions: usize) -> Result<Program, ParseFailure> {
    if substitutions <= FEW_SUBSTITUTIONS {
        return parse(text);
    }
    let thread = std::thread::Builder::new().stack_size(substitutions * STACK_PER_SUBSTITUTION);
    std::thread::scope(|scope| thread.spawn_scoped(scope, || parse(text)).ok()?.join().ok())
        .unwrap_or(Err(ParseFailure::Rejected))
}

pub(super) fn parse(text: &str) -> Result<Program, ParseFailure> {
    let failure =
        |unfinished| if unfinished { ParseFailure::Unfinished } else { ParseFailure::Rejected };
    let options = ParserOptions::default();
    let text = without_empty_tags(text) + "\n";
    // The tokenizer unwraps in places that malformed here-documents can reach.
    let tokens = silenced(|| uncached_tokenize_str(&text, &options.tokenizer_options()))
        .ok_or(ParseFailure::Rejected)?
        .map_err(|error| failure(error.is_incomplete()))?;
    if !is_shallow(&tokens) || tokens.windows(2).any(trips_grammar) {
        return Err(ParseFailure::Rejected);
    }
    silenced(|| parse_tokens(&tokens, &options))
        .ok_or(ParseFailure::Rejected)?
        .map_err(|error| failure(matches!(error, ParseError::ParsingAtEndOfInput)))
}

/// The grammar panics on a huge descriptor, and backtracks inside what may be `array[index]=`.
fn trips_grammar(pair: &[Token]) -> bool {
    let [Token::Word(word, _), next] = pair else { return false };
    let descriptor = word.bytes().all(|b| b.is_ascii_digit())
        && next.to_str().starts_with(['<', '>'])
        && pair[0].location().end.index == next.location().start.index;
    let index = word.trim_start_matches(words::is_name_char);
    let indexed = index.starts_with('[') && index.len() < word.len();
    descriptor && word.parse::<i32>().is_err()
        || indexed && index.matches(['(', '[', '{']).count() > MAX_BACKTRACKING
}

fn is_shallow(tokens: &[Token]) -> bool {
    let mut closers: Vec<&str> = Vec::new();
    let mut test_tokens = 0;
    let mut at_command = true;
    let mut previous = "";
    for token in tokens {
        let text = token.to_str();
        let operator = matches!(token, Token::Operator(..));
        let keyword = at_command || operator;
        match text {
            "]]" if closers.last() == Some(&text) => {
                closers.pop();
            }
            _ if !keyword => {}
            _ if closers.last() == Some(&text) => {
                closers.pop();
            }
            "(" => closers.push(")"),
            "{" => closers.push("}"),
            "[[" => closers.push("]]"),
            "if" => closers.push("fi"),
            "case" => closers.push("esac"),
            "for" | "while" | "until" => closers.push("done"),
            "coproc" => return false,
            _ => {}
        }
        test_tokens = if closers.contains(&"]]") { test_tokens + 1 } else { 0 };
        let backtracking = closers.iter().filter(|closer| matches!(**closer, ")" | "esac")).count();
        if closers.len() > MAX_NESTING
            || backtracking > MAX_BACKTRACKING
            || test_tokens > MAX_TEST_TOKENS
        {
            return false;
        }
        at_command = operator && !text.contains(['<', '>'])
            || at_command && BEFORE_A_COMMAND.contains(&text)
            || previous == "function"
            || text == "do";
        previous = text;
    }
    true
}

/// The words of a script that is one command with nothing to expand or redirect.
pub fn sole_command(text: &str) -> Option<Vec<String>> {
    let program = program(text).ok()?;
    let [list] = &program.complete_commands[..] else { return None };
    let [item] = &list.0[..] else { return None };
    let ([Command::Simple(command)], []) = (&item.0.first.seq[..], &item.0.additional[..]) else {
        return None;
    };
    let arguments = command.suffix.iter().flat_map(|suffix| &suffix.0).map(|item| match item {
        CommandPrefixOrSuffixItem::Word(word)
        | CommandPrefixOrSuffixItem::AssignmentWord(_, word) => Some(word),
        _ => None,
    });
    std::iter::once(command.word_or_name.as_ref())
        .chain(arguments)
        .map(|word| {
            Some(words::expand(&restored(&word?.value), &Variables::default()).text())
                .filter(|w| paths::is_known(w))
        })
        .collect()
}
