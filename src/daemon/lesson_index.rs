//! Keeps the index of lessons in step with their files.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};

use crate::config::Config;
use crate::lessons::Index;

/// Looking at no more files than this is quick enough to do for every selection.
const FEW_FILES: usize = 200;
/// More are looked at no more often than this, and for no more than one part in so many of the time.
const LOOKS: (Duration, u32) = (Duration::from_secs(5), 400);

#[derive(Default)]
pub struct LessonIndex {
    index: RwLock<Option<Arc<Index>>>,
    /// Whoever holds this lock looks at the files.
    next_look: Mutex<Option<Instant>>,
}

impl LessonIndex {
    /// For a selection. `None` if no lesson folder is configured.
    pub fn current(&self, config: &Config) -> Option<Arc<Index>> {
        let index = self.index.read().clone();
        index.filter(|it| it.catalog.files.len() > FEW_FILES).or_else(|| self.refresh(config))
    }

    pub fn refresh_if_due(&self, config: &Config) {
        if self.next_look.lock().is_none_or(|next| next <= Instant::now()) {
            self.refresh(config);
        }
    }

    /// For when the settings have changed, though the files may not have.
    pub fn forget(&self) {
        let mut next_look = self.next_look.lock();
        (*self.index.write(), *next_look) = (None, None);
    }

    /// Reads the lessons again if any file has changed.
    pub fn refresh(&self, config: &Config) -> Option<Arc<Index>> {
        let mut next_look = self.next_look.lock();
        let began = Instant::now();
        let catalog = config.lesson_catalog();
        *next_look = Some(Instant::now() + LOOKS.0.max(began.elapsed() * LOOKS.1));
        let old = self.index.read().clone();
        if old.as_ref().map(|index| &index.catalog) == catalog.as_ref() {
            return old;
        }
        let new = catalog.map(|it| Index::new(it, config.names(), config.lessons.budget));
        let new = match new.transpose() {
            Ok(new) => new.map(Arc::new),
            Err(error) => {
                tracing::error!("cannot index the lessons: {error:#}");
                return old;
            }
        };
        let known = Vec::from_iter(old.iter().flat_map(|index| &index.skipped));
        let skipped = new.iter().flat_map(|index| &index.skipped);
        for skipped in skipped.filter(|it| known.iter().all(|old| old.path != it.path)) {
            tracing::warn!("the lesson {} is skipped: {}", skipped.path, skipped.why);
        }
        self.index.write().clone_from(&new);
        new
    }
}
