//! The listening socket: taken over from systemd, or bound and removed by us.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};

use crate::platform::files::LONGEST_SOCKET_PATH;
use crate::platform::systemd;
use crate::rpc::{self, Handler};
use crate::util::files::FileId;

const CHECK_EVERY: Duration = Duration::from_millis(500);

/// Removes the socket's file when dropped, if we bound it.
pub struct Socket {
    /// `None` for an address that is no file.
    path: Option<PathBuf>,
    file: Option<FileId>,
    is_systemds: bool,
}

impl Socket {
    pub fn open(path: &Path) -> anyhow::Result<(Self, UnixListener)> {
        let passed = systemd::passed_socket().context("cannot use the socket from systemd")?;
        // systemd passes the same descriptor for good, even if its file has been deleted since.
        let address = passed.as_ref().map(UnixListener::local_addr).transpose()?;
        let own_path = address.as_ref().and_then(|address| address.as_pathname());
        let passed = passed.filter(|_| own_path.is_none_or(|it| UnixStream::connect(it).is_ok()));
        let path = own_path.unwrap_or(path);
        let is_systemds = passed.is_some();
        let listener = passed
            .map_or_else(|| bind(path), Ok)
            .with_context(|| format!("cannot listen on {}", path.display()))?;
        let path = listener.local_addr()?.as_pathname().map(Path::to_owned);
        Ok((Self { file: path.as_deref().and_then(FileId::at), path, is_systemds }, listener))
    }

    pub fn describe(&self) -> String {
        let own = self.path.as_ref().filter(|_| !self.is_systemds);
        own.map_or("the socket from systemd".into(), |path| path.display().to_string())
    }

    /// Returns only if it fails.
    pub async fn serve(
        &mut self,
        mut listener: UnixListener,
        handler: Arc<impl Handler>,
    ) -> io::Result<()> {
        loop {
            listener.set_nonblocking(true)?;
            listener = tokio::select! {
                never = rpc::serve(listener.try_into()?, handler.clone()) => never,
                new = self.bind_again() => new,
            };
        }
    }

    /// Waits until the file is gone and its place is free.
    async fn bind_again(&mut self) -> UnixListener {
        let mut has_failed = false;
        loop {
            tokio::time::sleep(CHECK_EVERY).await;
            let Some(path) = self.path.as_deref().filter(|path| FileId::at(path) != self.file)
            else {
                continue;
            };
            match bind(path) {
                Ok(listener) => {
                    tracing::warn!("the socket {} was deleted, and is bound again", path.display());
                    self.file = FileId::at(path);
                    self.is_systemds = false;
                    return listener;
                }
                Err(_) if has_failed => {}
                Err(error) => {
                    tracing::error!("cannot listen on {} again: {error:#}", path.display())
                }
            }
            has_failed = true;
        }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if let Some(path) =
            self.path.as_ref().filter(|path| !self.is_systemds && FileId::at(path) == self.file)
        {
            // If this fails, the next start finds a stale socket and removes it.
            let _ = fs::remove_file(path);
        }
    }
}

fn bind(path: &Path) -> anyhow::Result<UnixListener> {
    let length = path.as_os_str().len();
    ensure!(
        length <= LONGEST_SOCKET_PATH,
        "the path has {length} bytes, and a socket's may have {LONGEST_SOCKET_PATH}; \
         pass a shorter --socket"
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
