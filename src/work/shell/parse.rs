//! Runs the shell parser within limits.
//!
//! Its tokenizer recurses on every nested substitution, and its grammar backtracks exponentially
//! on nested parentheses and `case`, so both are measured first. Only its uncached functions are used.

use brush_parser::ast::{Command, CommandPrefixOrSuffixItem, Program};
use brush_parser::{ParserOptions, Token};

use super::words::{self, Variables};
use crate::work::args::among;
use crate::work::paths;

const MAX_BYTES: usize = 4 << 20;
/// Up to this many substitutions fit on any thread's stack, however they nest.
const FEW_SUBSTITUTIONS: usize = 48;
const MAX_SUBSTITUTIONS: usize = 2048;
const STACK_PER_SUBSTITUTION: usize = 32 << 10;
const MAX_NESTING: usize = 16;
const MAX_BACKTRACKING: usize = 6;
const MAX_TEST_TOKENS: usize = 128;

pub fn program(text: &str) -> Option<Program> {
    let substitutions = memchr::memchr_iter(b'$', text.as_bytes())
        .filter(|at| matches!(text.as_bytes().get(at + 1), Some(b'(' | b'{' | b'[')))
        .count();
    if text.len() > MAX_BYTES || substitutions > MAX_SUBSTITUTIONS {
        return None;
    }
    if substitutions <= FEW_SUBSTITUTIONS {
        return std::panic::catch_unwind(|| parse(text)).ok()?;
    }
    let thread = std::thread::Builder::new().stack_size(substitutions * STACK_PER_SUBSTITUTION);
    std::thread::scope(|scope| thread.spawn_scoped(scope, || parse(text)).ok()?.join().ok()?)
}

/// Whether a shell would prompt for more, as in an open quotation or here-document.
pub fn is_unfinished(text: &str) -> bool {
    let may_continue = text.contains(['\'', '"', '<', '{', '('])
        || text.split_whitespace().any(|word| among(word, "if for while until case && | ||"));
    text.ends_with('\\') || may_continue && program(text).is_none()
}

fn parse(text: &str) -> Option<Program> {
    let options = ParserOptions::default();
    let text = format!("{text}\n");
    let tokens = brush_parser::uncached_tokenize_str(&text, &options.tokenizer_options()).ok()?;
    is_shallow(&tokens).then(|| brush_parser::parse_tokens(&tokens, &options).ok())?
}

fn is_shallow(tokens: &[Token]) -> bool {
    let mut closers: Vec<&str> = Vec::new();
    let mut test_tokens = 0;
    let (mut at_command, mut previous) = (true, "");
    for token in tokens {
        let (text, operator) = (token.to_str(), matches!(token, Token::Operator(..)));
        let keyword = at_command || operator;
        match text {
            "]]" if closers.last() == Some(&text) => drop(closers.pop()),
            _ if !keyword => {}
            _ if closers.last() == Some(&text) => drop(closers.pop()),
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
        let backtracking = closers.iter().filter(|closer| among(closer, ") esac")).count();
        if closers.len() > MAX_NESTING
            || backtracking > MAX_BACKTRACKING
            || test_tokens > MAX_TEST_TOKENS
        {
            return false;
        }
        at_command = operator && !text.contains(['<', '>'])
            || at_command
                && among(text, "{ } ! if then elif else fi while until do done esac time -p")
            || previous == "function"
            || text == "do";
        previous = text;
    }
    true
}

/// The words of a script that is one command with nothing to expand or redirect.
pub fn sole_command(text: &str) -> Option<Vec<String>> {
    let program = program(text)?;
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
            Some(words::expand(&word?.value, &Variables::new()).text())
                .filter(|w| paths::is_known(w))
        })
        .collect()
}
