//! Why the daemon last failed, in a file beside its socket. systemd keeps the socket open while the
//! daemon cannot start, so a client would otherwise learn nothing but that no answer comes.

use std::fs;
use std::path::{Path, PathBuf};

use crate::util::files::{self, with_suffix};

fn note(socket: &Path) -> PathBuf {
    with_suffix(socket, ".failure")
}

pub fn read(socket: &Path) -> Option<String> {
    files::read(&note(socket)).ok()
}

/// The cause is in the journal too, so it is no loss if this fails.
pub fn write(socket: &Path, cause: &str) {
    let _ = fs::write(note(socket), cause);
}

pub fn clear(socket: &Path) {
    let _ = fs::remove_file(note(socket));
}
