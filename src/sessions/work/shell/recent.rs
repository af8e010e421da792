//! Remembers what was made of short scripts. Agents repeat their commands, and what was typed into
//! a shell is read again with every later keystroke.

use std::cell::RefCell;

use crate::util::hash;

const MOST: usize = 64;
const LONGEST: usize = 512;

pub struct Recent<T>(RefCell<hash::Map<u64, T>>);

impl<T: Clone> Recent<T> {
    pub fn new() -> Self {
        Self(RefCell::default())
    }

    /// `setting` is all else that `make` depends on.
    pub fn get<'a>(
        &self,
        script: &str,
        setting: impl IntoIterator<Item = &'a str>,
        make: impl FnOnce() -> T,
    ) -> T {
        if script.len() > LONGEST {
            return make();
        }
        let key = setting.into_iter().fold(hash::of(script), hash::chain);
        let mut known = self.0.borrow_mut();
        if known.len() == MOST && !known.contains_key(&key) {
            known.clear();
        }
        known.entry(key).or_insert_with(make).clone()
    }
}
