//! Splits a command's arguments into options and operands, the way `getopt` does.
//!
//! Options are named in lists separated by spaces, such as `"-m --message"`.

use std::borrow::Cow;

use crate::util::bytes::find_all;

#[derive(Default)]
pub struct Args<'a> {
    options: Vec<(Cow<'a, str>, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
}

/// Whether `word` is in the space-separated `list`.
pub fn among(word: &str, list: &str) -> bool {
    let (word, list) = (word.as_bytes(), list.as_bytes());
    let is_edge =
        |at: Option<usize>| at.and_then(|at| list.get(at)).is_none_or(|&byte| byte == b' ');
    let is_entry = |at: usize| {
        is_edge(at.checked_sub(1)) && is_edge(Some(at + word.len())) && list[at..].starts_with(word)
    };
    word.first().is_some_and(|&first| find_all(first, list).any(is_entry)) && !word.contains(&b' ')
}

impl<'a> Args<'a> {
    /// `valued` lists the options that take a value. In the form `-i?` it is optional, and attached.
    pub fn parse(words: &'a [String], valued: &str) -> Self {
        let (mut args, mut rest) = (Self::default(), words);
        loop {
            let before = rest;
            rest = args.take_options(rest, valued);
            let ended = before[..before.len() - rest.len()].last().is_some_and(|w| w == "--");
            match rest.split_first() {
                Some((operand, later)) if !ended => {
                    args.operands.push(operand);
                    rest = later;
                }
                _ => break,
            }
        }
        args.operands.extend(rest.iter().map(String::as_str));
        args
    }

    /// The options before the first operand, and the words from there on.
    pub fn leading(words: &'a [String], valued: &str) -> (Self, &'a [String]) {
        let mut args = Self::default();
        let rest = args.take_options(words, valued);
        (args, rest)
    }

    pub fn has(&self, names: &str) -> bool {
        self.options.iter().any(|(name, _)| among(name, names))
    }

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).next()
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(move |(name, _)| among(name, names)).filter_map(|o| o.1)
    }

    fn take_options(&mut self, mut words: &'a [String], valued: &str) -> &'a [String] {
        while let Some((word, rest)) = words.split_first() {
            if !word.starts_with('-') || word == "-" {
                break;
            }
            words = rest;
            if word == "--" {
                break;
            }
            self.take_option(word, valued);
            if let Some((name, value @ None)) = self.options.last_mut()
                && among(name, valued)
                && let Some((next, rest)) = words.split_first()
            {
                *value = Some(next);
                words = rest;
            }
        }
        words
    }

    fn take_option(&mut self, word: &'a str, valued: &str) {
        if word.starts_with("--") {
            let (name, value) = word.split_once('=').map_or((word, None), |(n, v)| (n, Some(v)));
            self.options.push((name.into(), value));
            return;
        }
        for (at, letter) in word.char_indices().skip(1) {
            let (letters, rest) = word.split_at(at + letter.len_utf8());
            let name = if at == 1 { letters.into() } else { Cow::from(format!("-{letter}")) };
            let takes_value =
                among(&name, valued) || valued.contains('?') && among(&format!("{name}?"), valued);
            let value = (takes_value && !rest.is_empty()).then_some(rest);
            self.options.push((name, value));
            if value.is_some() {
                break;
            }
        }
    }
}
