//! Tells where in an object to start looking for a key, and that most absent keys are absent.
//!
//! On the published logs `grade` takes 6% more CPU time if each lookup goes through the members.

use super::node::Token;

/// A hash of a key's length and last byte, which tells most of an object's keys apart.
#[derive(Clone, Copy)]
pub(super) struct Digest(u8);

impl Digest {
    #[inline(always)]
    pub fn of(key: &[u8]) -> Self {
        Self::new(key.len(), *key.last().unwrap_or(&b'"'))
    }

    /// The digest of a key without escapes, read straight from the text.
    #[inline(always)]
    pub fn at(bytes: &[u8], key: Token) -> Option<Self> {
        Some(Self::new((key.end - key.start) as usize - 2, *bytes.get(key.end as usize - 2)?))
    }

    #[inline(always)]
    fn new(length: usize, last: u8) -> Self {
        Self((length as u8).wrapping_mul(9).wrapping_add(last))
    }
}

const SLOTS: usize = 128;

/// For each digest, how many nodes after the object its first such member comes; 0 if none does.
pub(super) struct KeyTable([u8; SLOTS]);

impl KeyTable {
    pub const EMPTY: Self = Self([0; SLOTS]);

    #[inline(always)]
    pub fn insert(&mut self, digest: Digest, distance: usize) {
        let slot = &mut self.0[usize::from(digest.0) % SLOTS];
        if *slot == 0 {
            // A member that is too far away is searched for from the object's first member on.
            *slot = distance.try_into().unwrap_or(1);
        }
    }

    /// The distance from which to search for the key, or `None` if no member has it.
    #[inline(always)]
    pub fn start_for(&self, key: &str) -> Option<usize> {
        let slot = self.0[usize::from(Digest::of(key.as_bytes()).0) % SLOTS];
        (slot != 0).then_some(slot.into())
    }
}
