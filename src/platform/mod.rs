//! The only calls that are particular to Linux or systemd. A port begins here.

pub mod files;
pub mod process;
pub mod systemd;
