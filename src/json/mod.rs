//! A forgiving, lazy view of one JSON record.
//!
//! Logs are mostly long strings that nobody needs, with fields whose shapes drift between
//! versions, and with the odd lone surrogate that makes `serde_json` reject a whole line. So a
//! record is indexed once, strings are unescaped only when asked for, and a field that is absent
//! or of another type reads as nothing.
//!
//! On real logs this is over 7 times as fast as `serde_json::Value`, and over twice as fast as
//! having `serde_json` skip a whole record.

mod index;
mod keys;
mod node;
mod strings;
mod text;

use std::borrow::Cow;

pub use index::Index;
use keys::KeyTable;
use node::{Kind, Node};

/// One value in a record, or the absence of one.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    source: &'a str,
    /// This value's node followed by all its descendants; empty when the value is missing.
    nodes: &'a [Node],
    tables: &'a [KeyTable],
}

impl<'a> Json<'a> {
    pub const MISSING: Self = Self { source: "", nodes: &[], tables: &[] };

    fn kind(self) -> Option<Kind> {
        self.nodes.first().map(|node| node.value.kind)
    }

    fn children(self, of: Kind) -> impl Iterator<Item = Self> {
        let mut rest = if self.kind() == Some(of) { &self.nodes[1..] } else { &[] };
        std::iter::from_fn(move || {
            let (nodes, tail) = rest.split_at_checked(rest.first()?.size as usize)?;
            rest = tail;
            Some(Self { nodes, ..self })
        })
    }

    /// The key that this value has in its object.
    fn key(self) -> Option<Cow<'a, str>> {
        self.nodes.first()?.key.str(self.source)
    }

    /// The value under `key`, if this is an object that has one.
    #[inline(always)]
    pub fn get(self, key: &str) -> Self {
        let mut rest = self.members_that_may_have(key).unwrap_or_default();
        while let [member, ..] = rest
            && let Some((nodes, later)) = rest.split_at_checked(member.size as usize)
        {
            if member.key.spells(key, self.source) {
                return Self { nodes, ..self };
            }
            rest = later;
        }
        Self::MISSING
    }

    #[inline(always)]
    fn members_that_may_have(self, key: &str) -> Option<&'a [Node]> {
        let object = self.nodes.first().filter(|node| node.value.kind == Kind::Object)?;
        self.nodes.get(self.tables.get(object.table as usize)?.start_for(key)?..)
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
        self.children(Kind::Array)
    }

    /// An object's keys and values; nothing for any other value.
    pub fn entries(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        self.values().filter_map(|value| Some((value.key()?, value)))
    }

    /// An object's values; nothing for any other value.
    pub fn values(self) -> impl Iterator<Item = Self> {
        self.children(Kind::Object)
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
        self.nodes.first().is_some_and(|node| node.value.spells(expected, self.source))
    }

    /// A string's text. A lone surrogate becomes U+FFFD.
    #[inline]
    pub fn str(self) -> Option<Cow<'a, str>> {
        self.nodes.first()?.value.str(self.source)
    }

    /// A string's text, or nothing for any other value.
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
        crate::times::instant(&self.str()?)
    }

    /// The value as the record spells it.
    pub fn raw(self) -> &'a str {
        self.nodes.first().map_or("", |node| node.value.raw(self.source))
    }

    /// This value and everything inside it, in document order.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (0..self.nodes.len()).filter_map(move |at| {
            let nodes = self.nodes.get(at..at + self.nodes[at].size as usize)?;
            Some(Self { nodes, ..self })
        })
    }

    /// A hash of the value that does not depend on spacing, escapes or the order of keys.
    pub fn fingerprint(self) -> u64 {
        let hash = |value: Self| match value.kind() {
            Some(Kind::Object | Kind::Array) => 0,
            _ => crate::hash::of(&value.str().unwrap_or(value.raw().into())),
        };
        let parts = self.descendants().flat_map(|value| {
            let fields = value
                .entries()
                .map(move |(key, v)| crate::hash::of(&key) ^ hash(v).rotate_left(17));
            let items = value.items().zip(1..).map(move |(item, at)| hash(item).rotate_left(at));
            fields.chain(items)
        });
        parts.fold(hash(self), u64::wrapping_add)
    }
}

#[cfg(test)]
mod tests;
