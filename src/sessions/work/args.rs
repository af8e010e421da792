//! Splits a command's arguments into options and operands, the way `getopt` does.

use std::borrow::Cow;

/// The options and operands of one command.
#[derive(Default)]
pub struct Args<'a> {
    options: Vec<ParsedOption<'a>>,
    pub operands: Vec<&'a str>,
}

struct ParsedOption<'a> {
    /// The name with its dashes, as in `-m` or `--message`.
    name: Cow<'a, str>,
    value: Option<&'a str>,
}

/// The options of a program that take a value.
#[derive(Clone, Copy)]
struct Syntax<'s> {
    required: &'s [&'s str],
    /// These take a value only if it is attached, as in `sed -i.bak`.
    optional: &'s [&'s str],
}

impl<'a> Args<'a> {
    /// Parses all of `words`. The options in `valued` take a value.
    pub fn parse(words: &'a [String], valued: &[&str]) -> Self {
        Self::parse_with_optional(words, valued, &[])
    }

    /// Parses as [`Self::parse`] does. The options in `optional` may have a value attached.
    pub fn parse_with_optional(words: &'a [String], valued: &[&str], optional: &[&str]) -> Self {
        let syntax = Syntax { required: valued, optional };
        let mut args = Self::default();
        let mut rest = words;
        loop {
            let before = rest;
            rest = args.take_options(rest, syntax);
            let taken = &before[..before.len() - rest.len()];
            let options_ended = taken.last().is_some_and(|word| word == "--");
            match rest.split_first() {
                Some((operand, later)) if !options_ended => {
                    args.operands.push(operand);
                    rest = later;
                }
                _ => break,
            }
        }
        args.operands.extend(rest.iter().map(String::as_str));
        args
    }

    /// Returns the options before the first operand, and the words from there on.
    pub fn leading(words: &'a [String], valued: &[&str]) -> (Self, &'a [String]) {
        let mut args = Self::default();
        let rest = args.take_options(words, Syntax { required: valued, optional: &[] });
        (args, rest)
    }

    /// Whether any of these options was given.
    pub fn has(&self, names: &[&str]) -> bool {
        self.options.iter().any(|option| names.contains(&&*option.name))
    }

    /// The first value that was given to any of these options.
    pub fn value(&self, names: &[&str]) -> Option<&'a str> {
        self.values(names).next()
    }

    pub fn values(&self, names: &[&str]) -> impl Iterator<Item = &'a str> {
        let named = self.options.iter().filter(move |option| names.contains(&&*option.name));
        named.filter_map(|option| option.value)
    }

    fn take_options(&mut self, mut words: &'a [String], syntax: Syntax<'_>) -> &'a [String] {
        while let Some((word, rest)) = words.split_first() {
            if !word.starts_with('-') || word == "-" {
                break;
            }
            words = rest;
            if word == "--" {
                break;
            }
            self.take_option(word, syntax);
            if let Some(option) = self.options.last_mut()
                && option.value.is_none()
                && syntax.required.contains(&&*option.name)
                && let Some((next, rest)) = words.split_first()
            {
                option.value = Some(next);
                words = rest;
            }
        }
        words
    }

    /// Takes one long option, or a cluster of short ones such as `-am`.
    fn take_option(&mut self, word: &'a str, syntax: Syntax<'_>) {
        if word.starts_with("--") {
            self.options.push(match word.split_once('=') {
                Some((name, value)) => ParsedOption { name: name.into(), value: Some(value) },
                None => ParsedOption { name: word.into(), value: None },
            });
            return;
        }
        for (at, letter) in word.char_indices().skip(1) {
            let (letters, rest) = word.split_at(at + letter.len_utf8());
            let name = if at == 1 { letters.into() } else { Cow::from(format!("-{letter}")) };
            let takes_value =
                syntax.required.contains(&&*name) || syntax.optional.contains(&&*name);
            let value = (takes_value && !rest.is_empty()).then_some(rest);
            self.options.push(ParsedOption { name, value });
            if value.is_some() {
                break;
            }
        }
    }
}
