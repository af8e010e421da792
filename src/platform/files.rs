//! Files, and the limits on watching them.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Access, FlockOperation, OFlags, access, fcntl_lock};
use rustix::io::Errno;

/// What `sun_path` holds.
pub const LONGEST_SOCKET_PATH: usize = 107;

/// Opens a file to read. Anything but a regular file is refused, and a FIFO is not waited for.
pub fn open_regular(path: &Path) -> io::Result<File> {
    Ok(open_with_metadata(path)?.0)
}

/// The same, with what `stat` said of it.
pub fn open_with_metadata(path: &Path) -> io::Result<(File, Metadata)> {
    let flags = OFlags::NONBLOCK.bits().cast_signed();
    let file = File::options().read(true).custom_flags(flags).open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() {
        Ok((file, metadata))
    } else {
        Err(io::Error::other("not a regular file"))
    }
}

/// Takes the kind of read lock that SQLite respects, until the file is closed.
pub fn lock_shared(file: &File, timeout: Duration) -> io::Result<()> {
    let deadline = Instant::now() + timeout;
    loop {
        match fcntl_lock(file, FlockOperation::NonBlockingLockShared) {
            Err(Errno::AGAIN | Errno::ACCESS) if Instant::now() < deadline => {
                std::thread::sleep(timeout / 200)
            }
            Err(Errno::AGAIN | Errno::ACCESS) => {
                return Err(io::Error::other("another program has locked it"));
            }
            locked => return Ok(locked?),
        }
    }
}

pub fn is_link_loop(error: &io::Error) -> bool {
    error.raw_os_error() == Some(Errno::LOOP.raw_os_error())
}

/// A folder must let its entries be looked at too.
pub fn is_readable(path: &Path) -> bool {
    access(path, if path.is_dir() { Access::READ_OK | Access::EXEC_OK } else { Access::READ_OK })
        .is_ok()
}

pub fn is_writable(path: &Path) -> bool {
    access(path, Access::WRITE_OK).is_ok()
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file() && access(path, Access::EXEC_OK).is_ok()
}

/// How many folders all of this user's programs may watch.
pub fn watch_limit() -> Option<usize> {
    fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok()?.trim().parse().ok()
}

/// How much this user may still write on the file system of `path`.
pub fn free_bytes(path: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(path).ok().filter(|disk| disk.f_blocks > 0)?;
    let blocks = if super::process::user_id() == 0 { disk.f_bfree } else { disk.f_bavail };
    Some(blocks.saturating_mul(disk.f_frsize))
}

/// Writes to a pipe, a socket or a terminal, but gives up if it takes nothing for `timeout`.
pub fn write_within(stream: impl AsFd, bytes: &[u8], timeout: Duration) -> io::Result<()> {
    let timeout = timeout.try_into().map_err(io::Error::other)?;
    let mut rest = bytes;
    while !rest.is_empty() {
        if poll(&mut [PollFd::new(&stream, PollFlags::OUT)], Some(&timeout))? == 0 {
            return Err(io::ErrorKind::TimedOut.into());
        }
        // A pipe that is ready has room for this much.
        rest = &rest[rustix::io::write(&stream, &rest[..rest.len().min(4096)])?..];
    }
    Ok(())
}

/// A path to a file that has no name.
pub fn path_to(file: &File) -> std::path::PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
