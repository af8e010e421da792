//! Finds files under a folder, using nothing but `stat`.
//!
//! `walkdir` would enter a folder once for each link to it, and a log would then be read as often.

use std::collections::HashSet;
use std::fs::{self, DirEntry, Metadata, ReadDir};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::platform::files::is_link_loop;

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
        crate::util::hash::of_bytes(fields.map(i64::to_le_bytes).as_flattened())
    }
}

pub enum Found {
    /// Reported before its entries are listed, so that a watch set now misses nothing.
    Folder(PathBuf, Stamp),
    File(PathBuf, Stamp),
    Unreadable(PathBuf, io::Error),
}

/// Visits `root` and what lies below it, following links but entering no folder twice. `wanted`
/// is asked about each entry below the root, and is told whether it is a folder.
pub fn walk(root: &Path, wanted: impl Fn(&Path, bool) -> bool, mut visit: impl FnMut(Found)) {
    let mut walk = Walk::new(root);
    while let Some(found) = walk.next(&wanted) {
        visit(found);
    }
}

/// A [`walk`] that can be paused and resumed. It spends one `stat` on a wanted entry and
/// none on any other, and goes depth first, so that a folder of many folders needs no list of them.
pub struct Walk {
    root: Option<PathBuf>,
    listings: Vec<(PathBuf, ReadDir)>,
    /// The folder that was just reported, and any that were too deep to open then.
    unlisted: Vec<PathBuf>,
    entered: HashSet<u64>,
}

const MAX_OPEN_FOLDERS: usize = 16;

impl Walk {
    pub fn new(root: &Path) -> Self {
        let root = Some(root.to_owned());
        Self { root, listings: Vec::new(), unlisted: Vec::new(), entered: HashSet::new() }
    }

    pub fn next(&mut self, wanted: impl Fn(&Path, bool) -> bool) -> Option<Found> {
        if let Some(root) = self.root.take() {
            return self.classify(root.metadata(), root);
        }
        loop {
            let has_room = self.listings.len() < MAX_OPEN_FOLDERS;
            let found = match self.unlisted.pop_if(|_| has_room) {
                Some(folder) => self.list(folder),
                None => match self.listings.last_mut()?.1.next() {
                    Some(Ok(entry)) => self.examine(&entry, &wanted),
                    Some(Err(error)) => {
                        let (folder, _) = self.listings.pop()?;
                        failure(folder, error)
                    }
                    None => {
                        self.listings.pop();
                        None
                    }
                },
            };
            if found.is_some() {
                return found;
            }
        }
    }

    fn list(&mut self, folder: PathBuf) -> Option<Found> {
        match fs::read_dir(&folder) {
            Ok(entries) => self.listings.push((folder, entries)),
            Err(error) => return failure(folder, error),
        }
        None
    }

    fn examine(&mut self, entry: &DirEntry, wanted: impl Fn(&Path, bool) -> bool) -> Option<Found> {
        let path = entry.path();
        let kind = entry.file_type().ok()?;
        let metadata = if kind.is_symlink() {
            let is_wanted = |is_folder| wanted(&path, is_folder);
            let metadata = (is_wanted(true) || is_wanted(false)).then(|| path.metadata())?;
            is_wanted(metadata.as_ref().is_ok_and(Metadata::is_dir)).then_some(metadata)?
        } else {
            wanted(&path, kind.is_dir()).then(|| entry.metadata())?
        };
        self.classify(metadata, path)
    }

    fn classify(&mut self, metadata: io::Result<Metadata>, path: PathBuf) -> Option<Found> {
        match metadata {
            Err(error) => failure(path, error),
            Ok(file) if file.is_file() => Some(Found::File(path, Stamp::of(&file))),
            Ok(folder)
                if folder.is_dir()
                    && self.entered.insert(folder.dev().reverse_bits() ^ folder.ino()) =>
            {
                self.unlisted.push(path.clone());
                Some(Found::Folder(path, Stamp::of(&folder)))
            }
            Ok(_) => None,
        }
    }
}

/// Reports an error, unless it is a loop, a dangling link or a deleted file, which hide no log.
fn failure(path: PathBuf, error: io::Error) -> Option<Found> {
    let is_harmless = is_link_loop(&error) || error.kind() == io::ErrorKind::NotFound;
    (!is_harmless).then_some(Found::Unreadable(path, error))
}

/// An absolute path without `..`, since readers take meaning from the names of a log's folders.
pub fn absolute(path: &Path) -> PathBuf {
    let climbs = path.components().any(|part| part == std::path::Component::ParentDir);
    let resolved = if climbs { path.canonicalize() } else { std::path::absolute(path) };
    resolved.unwrap_or_else(|_| path.to_owned())
}
