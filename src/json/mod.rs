//! A forgiving, lazy view of one JSON record.
//!
//! Logs are mostly long strings that nobody needs, with fields whose shapes drift between
//! versions, and with the odd lone surrogate that makes `serde_json` reject a whole line. So a
//! record is indexed once, strings are unescaped only when asked for, and a field that is absent
//! or of another type reads as nothing.
//!
//! On real logs this is about 10 times as fast as `serde_json::Value`, and over 3 times as fast as
//! having `serde_json` skip a whole record.

mod index;
mod keys;
mod node;
mod strings;
mod text;

use std::borrow::Cow;

pub use index::{Index, Parsed, has_too_many_values};
use node::{Kind, Node};

/// Reads JSON that was kept as text, or that a record carries inside a string. Anything else reads
/// as missing.
pub fn with_json<T>(text: &str, read: impl FnOnce(Json<'_>) -> T) -> T {
    Index::with(|index| read(index.parse(text).as_ref().map_or(Json::MISSING, Parsed::root)))
}

impl Parsed<'_> {
    pub fn root(&self) -> Json<'_> {
        Json { parsed: self, at: 0 }
    }
}

/// One value in a record, or the absence of one. It has two words, so that it travels in registers.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    parsed: &'a Parsed<'a>,
    /// The place of its node.
    at: usize,
}

impl<'a> Json<'a> {
    pub const MISSING: Self =
        Self { parsed: &Parsed { source: "", nodes: &[], tables: &[] }, at: 0 };

    fn node(self) -> Option<&'a Node> {
        self.parsed.nodes.get(self.at)
    }

    fn kind(self) -> Option<Kind> {
        self.node().map(|node| node.value.kind)
    }

    /// The children of a value of this kind, from the one that lies `distance` nodes after it.
    #[inline(always)]
    fn children(self, of: Kind, distance: usize) -> impl Iterator<Item = Self> {
        let size = self.node().filter(|node| node.value.kind == of).map_or(0, |node| node.size);
        let mut next = self.at + distance;
        let end = self.at + size as usize;
        std::iter::from_fn(move || {
            let child = (next < end).then_some(Self { at: next, ..self })?;
            next += child.node()?.size as usize;
            Some(child)
        })
    }

    /// The key that this value has in its object.
    fn key(self) -> Option<Cow<'a, str>> {
        self.node()?.key.str(self.parsed.source)
    }

    /// The value under `key`, if this is an object that has one.
    #[inline(always)]
    pub fn get(self, key: &str) -> Self {
        let Some(distance) = self.start_for(key) else { return Self::MISSING };
        let first = Self { at: self.at + distance, ..self };
        if first.has_key(key) { first } else { self.search(key, distance) }
    }

    /// How many nodes after this object to start searching for a key, unless it is surely absent.
    #[inline(always)]
    fn start_for(self, key: &str) -> Option<usize> {
        let object = self.node().filter(|node| node.value.kind == Kind::Object)?;
        match self.parsed.tables.get(object.table as usize) {
            Some(table) => table.start_for(key),
            None => (object.size > 1).then_some(1),
        }
    }

    #[inline(always)]
    fn has_key(self, key: &str) -> bool {
        self.node().is_some_and(|node| node.key.is_string(key, self.parsed.source))
    }

    /// The table seldom leads to another key, so this is kept out of every lookup's code.
    #[cold]
    #[inline(never)]
    fn search(self, key: &str, distance: usize) -> Self {
        let mut members = self.children(Kind::Object, distance);
        members.find(|member| member.has_key(key)).unwrap_or(Self::MISSING)
    }

    /// This value, or `other` if this one is missing or null.
    pub fn or(self, other: Self) -> Self {
        if self.exists() { self } else { other }
    }

    pub fn or_else(self, other: impl FnOnce() -> Self) -> Self {
        if self.exists() { self } else { other() }
    }

    /// An array's items; nothing for any other value.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children(Kind::Array, 1)
    }

    /// An object's keys and values; nothing for any other value.
    pub fn entries(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        self.values().filter_map(|value| Some((value.key()?, value)))
    }

    /// An object's values; nothing for any other value.
    pub fn values(self) -> impl Iterator<Item = Self> {
        self.children(Kind::Object, 1)
    }

    /// Whether the value is there and not null.
    pub fn exists(self) -> bool {
        !matches!(self.kind(), None | Some(Kind::Null))
    }

    pub fn is_object(self) -> bool {
        self.kind() == Some(Kind::Object)
    }

    pub fn is_array(self) -> bool {
        self.kind() == Some(Kind::Array)
    }

    pub fn is_string(self) -> bool {
        matches!(self.kind(), Some(Kind::Plain | Kind::Escaped))
    }

    pub fn is_true(self) -> bool {
        self.bool() == Some(true)
    }

    /// Whether this is exactly the string `expected`.
    #[inline]
    pub fn is(self, expected: &str) -> bool {
        self.node().is_some_and(|node| node.value.is_string(expected, self.parsed.source))
    }

    /// A string's text. A lone surrogate becomes U+FFFD.
    #[inline]
    pub fn str(self) -> Option<Cow<'a, str>> {
        self.node()?.value.str(self.parsed.source)
    }

    /// A string's text, or nothing for any other value.
    #[inline]
    pub fn text(self) -> Cow<'a, str> {
        self.str().unwrap_or_default()
    }

    pub fn string(self) -> Option<String> {
        self.str().map(Cow::into_owned)
    }

    pub fn bool(self) -> Option<bool> {
        (self.kind()? == Kind::Bool).then(|| self.raw() == "true")
    }

    /// A number, if it fits `T`.
    pub fn number<T: std::str::FromStr>(self) -> Option<T> {
        (self.kind()? == Kind::Number).then(|| self.raw().parse().ok())?
    }

    /// An RFC 3339 time with an offset.
    pub fn time(self) -> Option<jiff::Timestamp> {
        self.str()?.parse().ok()
    }

    /// The value as the record spells it.
    pub fn raw(self) -> &'a str {
        self.node().map_or("", |node| node.value.raw(self.parsed.source))
    }

    /// This value and everything inside it, in document order.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        let size = self.node().map_or(0, |node| node.size as usize);
        (self.at..self.at + size).map(move |at| Self { at, ..self })
    }

    /// A hash of the value that does not depend on spacing, escapes or the order of keys.
    pub fn fingerprint(self) -> u64 {
        let hash = |value: Self| match value.kind() {
            Some(Kind::Object | Kind::Array) => 0,
            _ => crate::util::hash::of(&value.str().unwrap_or(value.raw().into())),
        };
        let parts = self.descendants().flat_map(|value| {
            let fields = value
                .entries()
                .map(move |(key, v)| crate::util::hash::of(&key) ^ hash(v).rotate_left(17));
            let items = value.items().zip(1..).map(move |(item, at)| hash(item).rotate_left(at));
            fields.chain(items)
        });
        parts.fold(hash(self), u64::wrapping_add)
    }
}

#[cfg(test)]
mod tests;
