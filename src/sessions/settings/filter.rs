//! The operator's rules for excluding sessions.

use std::path::Path;

use serde::Deserialize;

use crate::sessions::event::Mode;
use crate::sessions::record::Record;
use crate::util::bounded::UserPath;

/// The `[filter]` table of the configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    pub only_dirs: Vec<UserPath>,
    pub skip_dirs: Vec<UserPath>,
    mode: Option<Mode>,
    finished_only: bool,
}

/// What a caller has said of a session through `finish`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reported {
    Nothing,
    Finished,
    /// It ran on a branch of its own, in a worktree that may lie outside the operator's folders.
    OnOwnBranch,
}

impl Filter {
    /// Why a session is excluded, if a filter matches.
    pub fn exclusion_reason(&self, record: &Record, reported: Reported) -> Option<&'static str> {
        let cwd = record.cwd.as_deref().map(Path::new);
        let is_in = |dirs: &[UserPath]| {
            cwd.is_some_and(|cwd| dirs.iter().any(|dir| cwd.starts_with(&dir.0)))
        };
        let goes_by_folder = reported != Reported::OnOwnBranch;
        if goes_by_folder && is_in(&self.skip_dirs) {
            Some("filter.skip_dirs: the session started in one of these folders")
        } else if goes_by_folder && !self.only_dirs.is_empty() && !is_in(&self.only_dirs) {
            Some(match cwd {
                Some(_) => "filter.only_dirs: the session started outside these folders",
                None => "filter.only_dirs: the log names no working directory",
            })
        } else if let Some((wanted, mode)) = self.mode.zip(record.mode)
            && wanted != mode
        {
            Some(match mode {
                Mode::Headless => "filter.mode: the session was headless",
                Mode::Interactive => "filter.mode: the session was interactive",
            })
        } else if self.finished_only && reported == Reported::Nothing {
            Some("filter.finished_only: the session was not reported through `finish`")
        } else {
            None
        }
    }
}
