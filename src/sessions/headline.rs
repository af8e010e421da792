//! A session's main signals in a few words.

use std::fmt;

use crate::sessions::work::Signals;
use crate::text::count;

impl fmt::Display for Signals {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let facts = [
            (self.commits.len() as u64, "commit", ""),
            (self.file_writes.len() as u64, "file", ""),
            (self.prs_opened, "PR", " opened"),
            (self.prs_merged, "PR", " merged"),
            (self.issues_closed, "issue", " closed"),
            (self.comments, "comment", ""),
        ];
        for (number, noun, verb) in facts.into_iter().filter(|&(number, ..)| number > 0) {
            write!(formatter, "{}{verb}, ", count(number, noun))?;
        }
        formatter.write_str(&count(self.actions, "action"))?;
        match self.failed_actions {
            0 => Ok(()),
            failed => write!(formatter, " ({failed} failed)"),
        }
    }
}
