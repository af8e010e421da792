//! Finds a harness's latest logs, for `doctor` and `init`.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::sessions::harness::Harness;
use crate::sessions::{Assessment, Format, SessionReader};
use crate::util::files::{Found, walk};

/// How many of a harness's logs are read, and how many sessions of each.
pub const RECENT: usize = 20;

#[derive(Default)]
pub struct Survey {
    pub folders: usize,
    pub sessions: Vec<Assessment>,
    /// The logs that no reader recognises.
    pub unknown: Vec<PathBuf>,
    /// The paths that cannot be read.
    pub closed: Vec<(PathBuf, io::Error)>,
}

impl Survey {
    pub fn of(harness: &Harness, roots: &[&Path], reader: &SessionReader) -> Self {
        let mut survey = Self::default();
        let mut known = Vec::new();
        for log in survey.latest_logs(harness, roots) {
            match reader.format(&log) {
                Ok(Format::Known | Format::Damaged) => known.push(log),
                Ok(Format::Unknown) => survey.unknown.push(log),
                Ok(Format::Empty) => {}
                Err(error) => survey.closed.push((log, error)),
            }
        }
        // A log that yields no session is no fault: its session may not have begun.
        let sessions = reader.search(&known, drop).sessions;
        survey.sessions = sessions.iter().map(|it| it.assess(&Default::default())).collect();
        survey
    }

    fn latest_logs(&mut self, harness: &Harness, roots: &[&Path]) -> Vec<PathBuf> {
        let mut logs = BTreeSet::<(Reverse<Timestamp>, PathBuf)>::new();
        let wanted = |path: &Path, is_folder: bool| harness.wants(path, is_folder);
        for root in roots {
            walk(root, wanted, |found| match found {
                Found::Folder(..) => self.folders += 1,
                Found::File(path, stamp) => {
                    logs.insert((Reverse(stamp.modified()), path));
                    if logs.len() > RECENT {
                        logs.pop_last();
                    }
                }
                Found::Unreadable(path, error) => self.closed.push((path, error)),
            });
        }
        logs.into_iter().map(|(_, log)| log).collect()
    }
}

/// The roots that belong to one harness.
pub fn roots_of<'a>(harness: &Harness, roots: &'a [(&Harness, PathBuf)]) -> Vec<&'a Path> {
    let own = roots.iter().filter(|(owner, _)| owner.name == harness.name);
    own.map(|(_, root)| root.as_path()).collect()
}
