//! Tells a run of held sessions from the odd one.

use super::onset;
use crate::sessions::Record;

/// How many of a harness's latest sessions are looked at.
pub const WINDOW: u32 = 10;
/// With 2% held by chance, this many in the window happens about once in two million sessions.
const RUN: usize = 5;

/// The alarm's message, if too many of these sessions (newest first) have unread work.
pub fn run_of_holds(latest: &[Record]) -> Option<String> {
    let held: Vec<&Record> = latest.iter().filter(|record| record.is_unread()).collect();
    let (newest, oldest) = held.first().zip(held.last()).filter(|_| held.len() >= RUN)?;
    Some(format!(
        "{} of the last {} sessions could not be read; {}. The latest: {}",
        held.len(),
        latest.len(),
        onset(oldest),
        newest.reason.as_deref().unwrap_or_default()
    ))
}
