//! Files, and the limits on watching them.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::fs::{Access, FlockOperation, OFlags, access, fcntl_lock};
use rustix::io::Errno;

/// What `sun_path` holds.
pub const LONGEST_SOCKET_PATH: usize = 107;

/// Opens a file to read. Anything but a regular file is refused, and a FIFO is not waited for.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let flags = OFlags::NONBLOCK.bits().cast_signed();
    let file = File::options().read(true).custom_flags(flags).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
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
