//! Checks a JSON text and notes where each value lies, without recursion and without copying.

use super::Json;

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
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
    /// This node and its descendants, counted in nodes.
    pub size: u32,
}

/// Room for one record's index, reused from record to record.
#[derive(Default)]
pub struct Index {
    nodes: Vec<Node>,
    open: Vec<usize>,
}

impl Index {
    /// Reads a text that holds exactly one value.
    pub fn parse<'a>(&'a mut self, source: &'a str) -> Option<Json<'a>> {
        let (value, rest) = self.parse_prefix(source)?;
        rest.trim_ascii().is_empty().then_some(value)
    }

    /// Reads the value at the start of a text, and returns it with what follows.
    pub fn parse_prefix<'a>(&'a mut self, source: &'a str) -> Option<(Json<'a>, &'a str)> {
        u32::try_from(source.len()).ok()?;
        self.nodes.clear();
        self.open.clear();
        let end = self.scan(source.as_bytes())?;
        Some((Json { source, nodes: &self.nodes }, source.get(end..)?))
    }

    fn scan(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut at = 0;
        loop {
            at = skip_space(bytes, at);
            if self.inside() == Some(Kind::Object) {
                at = skip_space(bytes, self.string(bytes, at)?);
                (*bytes.get(at)? == b':').then_some(())?;
                at = skip_space(bytes, at + 1);
            }
            at = match *bytes.get(at)? {
                bracket @ (b'{' | b'[') => {
                    self.open.push(self.nodes.len());
                    self.push(if bracket == b'{' { Kind::Object } else { Kind::Array }, at, at);
                    let next = skip_space(bytes, at + 1);
                    if !matches!(bytes.get(next)?, b'}' | b']') {
                        at = next;
                        continue;
                    }
                    next
                }
                b'"' => self.string(bytes, at)?,
                _ => self.scalar(bytes, at)?,
            };
            // A value has ended: close containers until one goes on with a comma.
            loop {
                let Some(inside) = self.inside() else { return Some(at) };
                at = skip_space(bytes, at) + 1;
                match (*bytes.get(at - 1)?, inside) {
                    (b',', _) => break,
                    (b'}', Kind::Object) | (b']', Kind::Array) => self.close(at)?,
                    _ => return None,
                }
            }
        }
    }

    fn inside(&self) -> Option<Kind> {
        self.open.last().map(|&at| self.nodes[at].kind)
    }

    fn push(&mut self, kind: Kind, start: usize, end: usize) {
        self.nodes.push(Node { kind, start: start as u32, end: end as u32, size: 1 });
    }

    fn close(&mut self, end: usize) -> Option<()> {
        let at = self.open.pop()?;
        self.nodes[at].size = (self.nodes.len() - at) as u32;
        self.nodes[at].end = end as u32;
        Some(())
    }

    fn string(&mut self, bytes: &[u8], start: usize) -> Option<usize> {
        (*bytes.get(start)? == b'"').then_some(())?;
        let (mut at, mut kind) = (start + 1, Kind::Plain);
        loop {
            at += find_quote_or_backslash(bytes.get(at..)?)?;
            if bytes[at] == b'"' {
                self.push(kind, start, at + 1);
                return Some(at + 1);
            }
            kind = Kind::Escaped;
            at += 2;
        }
    }

    fn scalar(&mut self, bytes: &[u8], start: usize) -> Option<usize> {
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let end = start + bytes[start..].iter().take_while(is_part).count();
        let kind = match &bytes[start..end] {
            b"null" => Kind::Null,
            b"true" | b"false" => Kind::Bool,
            // Python writes the two words, although JSON has no such numbers.
            [b'0'..=b'9' | b'-', ..] | b"NaN" | b"Infinity" => Kind::Number,
            _ => return None,
        };
        self.push(kind, start, end);
        Some(end)
    }
}

fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at).is_some_and(u8::is_ascii_whitespace) {
        at += 1;
    }
    at
}

/// Most strings are short keys, for which a call into `memchr` costs more than it saves.
fn find_quote_or_backslash(bytes: &[u8]) -> Option<usize> {
    const ONES: u128 = u128::MAX / 255;
    let Some((head, tail)) = bytes.split_first_chunk::<16>() else {
        return memchr::memchr2(b'"', b'\\', bytes);
    };
    let word = u128::from_le_bytes(*head);
    let matches = |byte: u8| {
        let difference = word ^ (ONES * u128::from(byte));
        difference.wrapping_sub(ONES) & !difference & (ONES << 7)
    };
    match matches(b'"') | matches(b'\\') {
        0 => memchr::memchr2(b'"', b'\\', tail).map(|at| at + head.len()),
        found => Some(found.trailing_zeros() as usize / 8),
    }
}
