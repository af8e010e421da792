//! Finds files under a folder, using nothing but `stat`.

use std::collections::HashSet;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use walkdir::WalkDir;

/// What `stat` says of a file. While it stays the same, the file is not opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    inode: u64,
    pub size: u64,
    modified: (i64, i64),
    /// Unlike the time of modification, no program can set this back.
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            inode: metadata.ino(),
            size: metadata.size(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    pub fn has_grown_from(self, before: Self) -> bool {
        self.inode == before.inode && self.size > before.size
    }

    pub fn modified(self) -> Timestamp {
        Timestamp::new(self.modified.0, self.modified.1 as i32).unwrap_or_default()
    }

    pub fn fingerprint(self) -> u64 {
        let Self { inode, size, modified, changed } = self;
        let (inode, size) = (inode.cast_signed(), size.cast_signed());
        let fields = [inode, size, modified.0, modified.1, changed.0, changed.1];
        crate::hash::of_bytes(fields.map(i64::to_le_bytes).as_flattened())
    }
}

pub enum Found {
    /// Reported before its entries are listed, so that a watch set now misses nothing.
    Folder(PathBuf, Stamp),
    File(PathBuf, Stamp),
    Unreadable(PathBuf, io::Error),
}

pub fn is_named_like_log(path: &Path) -> bool {
    let name = path.as_os_str().as_encoded_bytes();
    name.ends_with(b".jsonl") || name.ends_with(b".jsonl.zst")
}

/// Visits `root` and what lies below it, following links but entering no folder twice. `wanted`
/// is asked about each entry below the root, and is told whether it is a folder.
pub fn walk(root: &Path, wanted: impl Fn(&Path, bool) -> bool, mut visit: impl FnMut(Found)) {
    let mut entered = HashSet::new();
    let mut entries = WalkDir::new(root).follow_links(true).into_iter();
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                let path = error.path().unwrap_or(root).to_owned();
                // Loops, dangling links and files that have just gone hide nothing.
                if let Some(error) = error.into_io_error()
                    && error.kind() != io::ErrorKind::NotFound
                    && error.raw_os_error() != Some(rustix::io::Errno::LOOP.raw_os_error())
                {
                    visit(Found::Unreadable(path, error));
                }
                continue;
            }
        };
        let is_folder = entry.file_type().is_dir();
        let metadata = (entry.depth() == 0 || wanted(entry.path(), is_folder))
            .then(|| std::fs::metadata(entry.path()).ok())
            .flatten();
        match metadata {
            Some(metadata) if metadata.is_file() => {
                visit(Found::File(entry.into_path(), Stamp::of(&metadata)));
            }
            Some(metadata)
                if metadata.is_dir() && entered.insert((metadata.dev(), metadata.ino())) =>
            {
                visit(Found::Folder(entry.into_path(), Stamp::of(&metadata)));
            }
            _ if is_folder => entries.skip_current_dir(),
            _ => {}
        }
    }
}

/// An absolute path without `..`, since readers take meaning from the names of a log's folders.
pub fn absolute(path: &Path) -> PathBuf {
    let climbs = path.components().any(|part| part == std::path::Component::ParentDir);
    let resolved = if climbs { path.canonicalize() } else { std::path::absolute(path) };
    resolved.unwrap_or_else(|_| path.to_owned())
}
