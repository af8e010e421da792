//! The marks that identify a session which banditd's own judge command started.

/// Every prompt for a judge contains this text. It is written in two halves, so that a session
/// which reads this file does not contain the marker.
pub const JUDGE_MARKER: &str = concat!("banditd-judge-", "request-5c1e97d2");
/// A judge command runs in a folder of this name.
pub const JUDGE_FOLDER: &str = ".banditd-judge-runs";
