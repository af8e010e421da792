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
    /// Empty for a value that is in no object.
    pub key: Token,
    pub value: Token,
    /// This node and its descendants, counted in nodes.
    pub size: u32,
    pub key_digest: Digest,
    /// For an object, the digests of its keys.
    pub digests: Digests,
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
    pub fn spells(self, expected: &str, source: &str) -> bool {
        match self.kind {
            Kind::Plain => source.as_bytes().get(self.inside()) == Some(expected.as_bytes()),
            Kind::Escaped => self.unescapes_to(expected, source),
            _ => false,
        }
    }

    /// For a string.
    #[inline(always)]
    pub fn digest(self, source: &str) -> Digest {
        match source.as_bytes().get(self.inside()) {
            Some(text) if self.kind == Kind::Plain => Digest::of(text),
            _ => self.unescaped_digest(source),
        }
    }

    #[cold]
    fn unescapes_to(self, expected: &str, source: &str) -> bool {
        self.str(source).is_some_and(|text| text == expected)
    }

    #[cold]
    fn unescaped_digest(self, source: &str) -> Digest {
        Digest::of(self.str(source).unwrap_or_default().as_bytes())
    }

    fn inside(self) -> std::ops::Range<usize> {
        self.start as usize + 1..self.end as usize - 1
    }
}

/// Tells most keys apart without a look at their text.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Digest(u8);

impl Digest {
    #[inline(always)]
    pub fn of(key: &[u8]) -> Self {
        Self((key.len() as u8).wrapping_mul(9).wrapping_add(*key.last().unwrap_or(&0)))
    }
}

/// Readers mostly ask for keys that are absent, and this answers them without a search.
#[derive(Clone, Copy, Default)]
pub(super) struct Digests(u64);

impl Digests {
    #[inline(always)]
    pub fn insert(&mut self, digest: Digest) {
        self.0 |= 1 << (digest.0 % 64);
    }

    #[inline(always)]
    pub fn may_contain(self, digest: Digest) -> bool {
        self.0 & 1 << (digest.0 % 64) != 0
    }
}
