//! Checks a JSON text and notes where each value lies, without recursion and without copying.
//!
//! The scan is inlined whole, so that all of it is compiled for each level of SIMD.

use std::cell::Cell;

use fearless_simd::{Level, Simd, dispatch};

use super::keys::{Digest, KeyTable};
use super::node::{Kind, Node, Token};
use super::strings::{Padded, Strings, string};

/// Nodes are added this many at a time, which is enough for a call's arguments.
const NODES_PER_STEP: usize = 32;
/// A text with more values is not read, since a node takes 16 times the two bytes of `0,`.
pub(super) const MAX_VALUES: usize = 1 << 20;
/// Objects after this many get no key table, and are searched member by member.
pub(super) const MAX_TABLES: usize = 1 << 16;

thread_local!(static SPARE: Cell<Index> = Cell::default());

/// Room for one record's index, reused from record to record.
#[derive(Default)]
pub struct Index {
    /// The nodes are overwritten and not cleared, since pushing each one takes longer.
    nodes: Vec<Node>,
    tables: Vec<KeyTable>,
}

/// A valid text and its index.
pub struct Parsed<'a> {
    pub(super) source: &'a str,
    /// In the text's order, so each value's descendants follow it.
    pub(super) nodes: &'a [Node],
    pub(super) tables: &'a [KeyTable],
}

/// The array or object whose members are being read.
#[derive(Default)]
struct Container {
    node: usize,
    is_object: bool,
    table: usize,
}

impl Index {
    /// Lends an index for one text. A small one is kept for the next.
    pub fn with<T>(read: impl FnOnce(&mut Self) -> T) -> T {
        let mut index = SPARE.take();
        let result = read(&mut index);
        if index.nodes.len() == NODES_PER_STEP {
            SPARE.set(index);
        }
        result
    }

    /// Reads a text that holds exactly one value, with at most [`MAX_VALUES`] values in all.
    #[inline]
    pub fn parse<'a>(&'a mut self, source: &'a str) -> Option<Parsed<'a>> {
        let (parsed, rest) = self.parse_prefix(source)?;
        rest.trim_ascii().is_empty().then_some(parsed)
    }

    /// Reads the value at the start of a text, and returns it with what follows.
    #[inline]
    pub fn parse_prefix<'a>(&'a mut self, source: &'a str) -> Option<(Parsed<'a>, &'a str)> {
        self.fill(source)?;
        let top = self.nodes.first()?;
        let nodes = self.nodes.get(..top.size as usize)?;
        let tables = &self.tables;
        Some((Parsed { source, nodes, tables }, source.get(top.value.end as usize..)?))
    }

    #[inline(never)]
    fn fill(&mut self, source: &str) -> Option<()> {
        u32::try_from(source.len()).ok()?;
        self.tables.clear();
        dispatch!(Level::new(), simd => self.scan(simd, source))
    }

    #[inline(always)]
    fn scan(&mut self, simd: impl Simd, source: &str) -> Option<()> {
        let bytes = source.as_bytes();
        let text = &Padded::new(bytes);
        let mut strings = Strings::new(simd, text);
        let mut at = skip_space(bytes, 0);
        let mut count = 0;
        let mut open = Container::default();
        'member: loop {
            let node = node_at(count, &mut self.nodes)?;
            if open.is_object {
                let digest;
                (at, digest) = key(&mut strings, source, at, &mut node.key)?;
                if let Some(table) = self.tables.get_mut(open.table) {
                    table.insert(digest, count - open.node);
                }
                at = skip_space(bytes, at);
            } else {
                node.key = Token::NONE;
            }
            node.size = 1;
            count += 1;
            match *bytes.get(at)? {
                b'"' => {
                    node.value = match strings.short(bytes, at) {
                        Some(short) => short,
                        None => string(simd, text, at)?,
                    };
                    at = node.value.end as usize;
                }
                bracket @ (b'{' | b'[') => {
                    let is_object = bracket == b'{';
                    let inner = Container { node: count - 1, is_object, table: self.tables.len() };
                    open.enter(inner, node, at);
                    at = skip_space(bytes, at + 1);
                    if !matches!(bytes.get(at)?, b'}' | b']') {
                        if is_object && self.tables.len() < MAX_TABLES {
                            self.tables.push(KeyTable::EMPTY);
                        }
                        continue;
                    }
                    // It is empty, so a table would have no member to lead to.
                    node.table = Node::NO_TABLE;
                }
                _ => {
                    node.value = literal(bytes.get(at..)?, at)?;
                    at = node.value.end as usize;
                }
            }
            if count == 1 && !matches!(node.value.kind, Kind::Object | Kind::Array) {
                return Some(());
            }
            // A value has ended: close containers until one goes on with a comma.
            loop {
                match (bytes.get(at)?, open.is_object) {
                    (b',', _) => {
                        at = skip_space(bytes, at + 1);
                        continue 'member;
                    }
                    (b'}', true) | (b']', false) => {
                        let is_top = open.node == 0;
                        at += 1;
                        open.leave(&mut self.nodes, count, at)?;
                        if is_top {
                            return Some(());
                        }
                    }
                    (byte, _) if byte.is_ascii_whitespace() => at = skip_any_space(bytes, at),
                    _ => return None,
                }
            }
        }
    }
}

/// The node at `place`, which is added if it is missing and the limit allows.
#[inline(always)]
fn node_at(place: usize, nodes: &mut Vec<Node>) -> Option<&mut Node> {
    #[cold]
    #[inline(never)]
    fn grow(nodes: &mut Vec<Node>) {
        nodes.resize(MAX_VALUES.min(nodes.len() + NODES_PER_STEP), Node::BLANK);
    }
    if place >= nodes.len() {
        grow(nodes);
    }
    nodes.get_mut(place)
}

/// Whether a text cannot be read because it has too many values.
pub fn has_too_many_values(text: &str) -> bool {
    if text.len() <= MAX_VALUES {
        return false;
    }
    let mut index = Index::default();
    index.fill(text).is_none() && index.nodes.len() == MAX_VALUES
}

impl Container {
    /// Enters `inner`. Until it is left, its node's `size` holds the place of the outer container.
    #[inline(always)]
    fn enter(&mut self, inner: Self, node: &mut Node, start: usize) {
        let kind = if inner.is_object { Kind::Object } else { Kind::Array };
        node.value = Token::new(kind, start, start);
        node.size = self.node as u32;
        node.table = inner.table as u32;
        *self = inner;
    }

    #[inline(always)]
    fn leave(&mut self, nodes: &mut [Node], count: usize, end: usize) -> Option<()> {
        let node = nodes.get_mut(self.node)?;
        let outer = std::mem::replace(&mut node.size, (count - self.node) as u32) as usize;
        node.value.end = end as u32;
        let Node { value, table, .. } = *nodes.get(outer)?;
        *self = Self { node: outer, is_object: value.kind == Kind::Object, table: table as usize };
        Some(())
    }
}

/// Reads a key into `token`. Returns where its colon ends, and its digest.
#[inline(always)]
fn key(
    strings: &mut Strings<'_, impl Simd>,
    source: &str,
    at: usize,
    token: &mut Token,
) -> Option<(usize, Digest)> {
    let bytes = source.as_bytes();
    if *bytes.get(at)? != b'"' {
        return None;
    }
    match strings.short(bytes, at) {
        Some(key) if bytes.get(key.end as usize) == Some(&b':') => {
            *token = key;
            Some((key.end as usize + 1, Digest::at(bytes, key)?))
        }
        _ => unusual_key(source, at, token),
    }
}

/// Reads a key that is long, has an escape, or has blanks before its colon.
#[cold]
#[inline(never)]
fn unusual_key(source: &str, at: usize, key: &mut Token) -> Option<(usize, Digest)> {
    let bytes = source.as_bytes();
    *key = dispatch!(Level::baseline(), simd => string(simd, &Padded::new(bytes), at))?;
    let colon = skip_any_space(bytes, key.end as usize);
    (*bytes.get(colon)? == b':').then_some((colon + 1, Digest::of(key.str(source)?.as_bytes())))
}

/// Reads a value that is written without quotes or brackets.
#[inline(always)]
fn literal(rest: &[u8], start: usize) -> Option<Token> {
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
    let (kind, length) = match rest {
        [b'0'..=b'9' | b'-', ..] => (Kind::Number, rest.iter().take_while(is_part).count()),
        _ if rest.starts_with(b"null") => (Kind::Null, 4),
        _ if rest.starts_with(b"false") => (Kind::Bool, 5),
        _ if rest.starts_with(b"true") => (Kind::Bool, 4),
        // Python writes the two words, although JSON has no such numbers.
        _ if rest.starts_with(b"NaN") => (Kind::Number, 3),
        _ if rest.starts_with(b"Infinity") => (Kind::Number, 8),
        _ => return None,
    };
    Some(Token::new(kind, start, start + length))
}

/// Logs have no blank between tokens, or one if Python wrote them.
#[inline(always)]
fn skip_space(bytes: &[u8], at: usize) -> usize {
    match bytes.get(at) {
        Some(b'!'..) => at,
        Some(b' ') if matches!(bytes.get(at + 1), Some(b'!'..)) => at + 1,
        _ => skip_any_space(bytes, at),
    }
}

#[cold]
#[inline(never)]
fn skip_any_space(bytes: &[u8], at: usize) -> usize {
    at + bytes.iter().skip(at).take_while(|byte| byte.is_ascii_whitespace()).count()
}
