//! One fast hash that is the same in every release, since fingerprints are stored.

pub fn of(text: &str) -> u64 {
    of_bytes(text.as_bytes())
}

pub fn of_bytes(bytes: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes)
}

/// Hashes `text` together with an earlier hash.
pub fn chain(earlier: u64, text: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(text.as_bytes(), earlier)
}

/// A set that is quick to ask about every line or record.
pub type Set<T> = std::collections::HashSet<T, foldhash::fast::RandomState>;
pub type Map<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;
