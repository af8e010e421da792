//! The surroundings in which a harness looks for its folders.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The user's home and environment variables.
pub struct Environment<'a> {
    pub home: &'a Path,
    pub variable: &'a dyn Fn(&str) -> Option<OsString>,
}

impl Environment<'_> {
    /// The folder that a variable names, unless it is unset or empty.
    pub fn folder(&self, name: &str) -> Option<PathBuf> {
        (self.variable)(name).filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    pub fn data_home(&self) -> PathBuf {
        self.folder("XDG_DATA_HOME").unwrap_or_else(|| self.home.join(".local/share"))
    }
}
