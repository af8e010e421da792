//! Reading, backing up and replacing a file that other programs use too.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tempfile::NamedTempFile;

use crate::platform::files::open_regular;

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

pub fn read(path: &Path) -> io::Result<String> {
    io::read_to_string(open_regular(path)?)
}

/// Reads a file, or returns `None` if there is no such file.
pub fn content(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    match open_regular(path).and_then(|mut file| file.read_to_end(&mut bytes)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(|_| Some(bytes)),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Backup {
    Keep,
    Skip,
}

/// Puts `new` in the place of `old` in one step, unless the file no longer holds `old`. A link
/// stays a link. Returns the backup's path.
pub fn replace(
    path: &Path,
    old: Option<&[u8]>,
    new: &str,
    backup: Backup,
) -> anyhow::Result<Option<PathBuf>> {
    let target = follow_links(&std::path::absolute(path)?);
    let folder = target.parent().context("it is not a file")?;
    fs::create_dir_all(folder)?;
    let staged = stage(folder, &target, new.as_bytes())?;
    let backup = match old.filter(|_| backup == Backup::Keep) {
        Some(old) => Some(back_up(stage(folder, &target, old)?, &target)?),
        None => None,
    };
    File::open(folder)?.sync_all()?;
    ensure!(content(&target)?.as_deref() == old, "another program changed it meanwhile");
    staged.persist(&target)?;
    File::open(folder)?.sync_all()?;
    Ok(backup)
}

/// Unlike `canonicalize`, this also follows a link to a file that does not exist yet.
fn follow_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), next);
    chain.take(MAX_LINKS).last().unwrap_or_default()
}

/// A complete file with the mode and owner of `like`. It is removed unless it is given a name.
fn stage(folder: &Path, like: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut staged = NamedTempFile::with_prefix_in(".banditd-", folder)?;
    staged.write_all(bytes)?;
    if let Ok(like) = like.metadata() {
        // Only root may give a file away, and for anyone else their own ownership will do.
        let _ = std::os::unix::fs::fchown(staged.as_file(), Some(like.uid()), Some(like.gid()));
        staged.as_file().set_permissions(like.permissions())?;
    }
    staged.as_file().sync_all()?;
    Ok(staged)
}

/// Takes the first free name of `FILE.bak`, `FILE.bak.1`, `FILE.bak.2`, …
fn back_up(mut staged: NamedTempFile, target: &Path) -> anyhow::Result<PathBuf> {
    let first = target.with_added_extension("bak");
    let mut name = first.clone();
    let mut taken = 0_u64;
    loop {
        match staged.persist_noclobber(&name) {
            Ok(_) => return Ok(name),
            Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => {
                taken += 1;
                staged = failure.file;
                name = first.with_added_extension(taken.to_string());
            }
            Err(failure) => return Err(failure.error).context("cannot back it up"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_changed_meanwhile_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state.json");
        fs::write(&path, "theirs").unwrap();
        assert!(replace(&path, Some(b"as read"), "ours", Backup::Skip).is_err());
        assert_eq!(read(&path).unwrap(), "theirs");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
