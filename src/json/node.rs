//! Where one value lies in a JSON text, and under which key.

use std::borrow::Cow;

use super::text::unescape;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Null,
    Bool,
    Number,
    /// A string without escapes.
    Plain,
    Escaped,
    Array,
    Object,
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    /// The key is empty for a value that is in no object.
    pub key: Token,
    pub value: Token,
    /// This node and its descendants, counted in nodes.
    pub size: u32,
    /// For an object, the number of its key table, if it has one.
    pub table: u32,
}

impl Node {
    pub const NO_TABLE: u32 = u32::MAX;
    pub const BLANK: Self = Self { key: Token::NONE, value: Token::NONE, size: 1, table: 0 };
}

/// A stretch of the text. A string's includes its quotes. It is not packed, since loads that span
/// two recent stores stall, which doubled the cost of a lookup.
#[derive(Clone, Copy)]
pub(super) struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
}

impl Token {
    pub const NONE: Self = Self::new(Kind::Null, 0, 0);

    pub const fn new(kind: Kind, start: usize, end: usize) -> Self {
        Self { kind, start: start as u32, end: end as u32 }
    }

    pub fn raw(self, source: &str) -> &str {
        source.get(self.start as usize..self.end as usize).unwrap_or_default()
    }

    #[inline]
    pub fn str(self, source: &str) -> Option<Cow<'_, str>> {
        match self.kind {
            Kind::Plain => source.get(self.inside()).map(Cow::Borrowed),
            Kind::Escaped => source.get(self.inside()).map(unescape).map(Cow::Owned),
            _ => None,
        }
    }

    /// Whether this is the string `expected`.
    #[inline(always)]
    pub fn is_string(self, expected: &str, source: &str) -> bool {
        match self.kind {
            Kind::Plain => source.as_bytes().get(self.inside()) == Some(expected.as_bytes()),
            Kind::Escaped => self.unescapes_to(expected, source),
            _ => false,
        }
    }

    #[cold]
    fn unescapes_to(self, expected: &str, source: &str) -> bool {
        self.str(source).is_some_and(|text| text == expected)
    }

    fn inside(self) -> std::ops::Range<usize> {
        self.start as usize + 1..self.end as usize - 1
    }
}
