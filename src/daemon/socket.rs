//! The listening socket: taken over from systemd, or bound and removed by us.

use std::fs::{self, DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::platform::files::LONGEST_SOCKET_PATH;
use crate::platform::systemd;

/// Removes the socket's file when dropped, unless systemd owns it.
pub struct Socket {
    bound: Option<PathBuf>,
}

impl Socket {
    pub fn open(path: &Path) -> anyhow::Result<(Self, UnixListener)> {
        let passed = systemd::passed_socket();
        let (bound, listener) = match passed.context("cannot use the socket from systemd")? {
            Some(listener) => (None, listener),
            None => {
                let listener =
                    bind(path).with_context(|| format!("cannot listen on {}", path.display()))?;
                (Some(path.to_owned()), listener)
            }
        };
        listener.set_nonblocking(true)?;
        Ok((Self { bound }, listener))
    }

    pub fn describe(&self) -> String {
        self.bound
            .as_ref()
            .map_or("the socket from systemd".into(), |path| path.display().to_string())
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if let Some(path) = &self.bound {
            // If this fails, the next start finds a stale socket and removes it.
            let _ = fs::remove_file(path);
        }
    }
}

fn bind(path: &Path) -> anyhow::Result<UnixListener> {
    let length = path.as_os_str().len();
    ensure!(
        length <= LONGEST_SOCKET_PATH,
        "the path has {length} bytes, and a socket's may have {LONGEST_SOCKET_PATH}; pass a shorter --socket"
    );
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    if let Ok(metadata) = path.symlink_metadata() {
        ensure!(metadata.file_type().is_socket(), "something that is not a socket is there");
        ensure!(UnixStream::connect(path).is_err(), "another daemon is already listening there");
        fs::remove_file(path)?;
    }
    // The umask keeps others out between these two calls.
    let listener = UnixListener::bind(path)?;
    fs::set_permissions(path, Permissions::from_mode(0o600))?;
    Ok(listener)
}
