//! Tells whether a run changed the operator's own checkout, without writing to it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::time::SystemTime;

use super::checkout::Checkout;
use super::git::Git;

/// Two are equal if no commit was made between them, and no file that git would list was written.
#[derive(PartialEq, Eq)]
pub struct Fingerprint {
    head: Option<String>,
    status: Vec<u8>,
    /// The status does not show a further change to a file that was changed already.
    modified: Vec<Option<SystemTime>>,
}

impl Fingerprint {
    /// `None` if git cannot read the checkout.
    pub fn of(checkout: &Checkout) -> Option<Self> {
        let git = Git::around(&checkout.root);
        let [head] = git.resolve(["HEAD"]).ok()?;
        let status = git
            .run(&["--no-optional-locks", "status", "--porcelain", "-z", "-uall", "--no-renames"])
            .ok()?;
        let paths = status.split(|&byte| byte == 0).filter_map(|entry| entry.get("XY ".len()..));
        let modified = paths
            .map(|path| checkout.root.join(OsStr::from_bytes(path)))
            .map(|path| path.symlink_metadata().and_then(|file| file.modified()).ok())
            .collect();
        Some(Self { head, status, modified })
    }
}
