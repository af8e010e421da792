//! Gives a reader access to the files near its log, and to no others.

use std::collections::BTreeSet;
use std::io::Read;
use std::ops::ControlFlow;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;
use parking_lot::Mutex;

use crate::sessions::event::Output;
use crate::sessions::harness::SideFiles;
use crate::sessions::source::LogFile;

const MAX_TEXT: u64 = 1 << 20;
const MAX_LEVELS_UP: usize = 5;
const MAX_AWAITED: usize = 32;

pub struct LogFolder {
    folder: PathBuf,
    missing: Mutex<BTreeSet<PathBuf>>,
}

impl LogFolder {
    pub fn of(log: &Path) -> Self {
        Self { folder: log.parent().unwrap_or(log).to_owned(), missing: Mutex::default() }
    }

    pub fn missing(&self) -> Vec<PathBuf> {
        self.missing.lock().iter().cloned().collect()
    }

    /// A few leading `..` are allowed, since a sub-agent's log lies some folders below its side
    /// files.
    fn open(&self, relative: &Path) -> Option<LogFile> {
        let levels_up = relative
            .components()
            .take(MAX_LEVELS_UP)
            .take_while(|&part| part == Component::ParentDir)
            .count();
        let base = self.folder.ancestors().nth(levels_up)?;
        let below = PathBuf::from_iter(relative.components().skip(levels_up));
        if !below.components().all(|part| matches!(part, Component::Normal(_))) {
            return None;
        }
        let path = base.join(&below);
        if !path.exists() {
            let mut missing = self.missing.lock();
            if missing.len() < MAX_AWAITED {
                missing.insert(path);
            }
            return None;
        }
        if !path.ancestors().take(below.components().count()).any(Path::is_symlink) {
            return LogFile::open(&path).ok();
        }
        let real = path.canonicalize().ok()?;
        if !real.starts_with(base.canonicalize().ok()?) {
            return None;
        }
        LogFile::open(&real).ok()
    }
}

impl SideFiles for LogFolder {
    fn exists(&self, relative: &Path) -> bool {
        self.open(relative).is_some()
    }

    fn read(&self, relative: &Path) -> Option<String> {
        let mut bytes = Vec::new();
        self.open(relative)?.file.take(MAX_TEXT).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn output(&self, relative: &Path) -> Option<Box<dyn Output>> {
        Some(Box::new(Spilled { file: self.open(relative)?, failed: false.into() }))
    }
}

struct Spilled {
    file: LogFile,
    failed: std::cell::Cell<bool>,
}

impl Output for Spilled {
    fn each_line(&self, visit: &mut dyn FnMut(&str)) {
        let read = self.file.each_line(0, |line| {
            visit(line.bytes.to_str_lossy().trim_end_matches('\r'));
            ControlFlow::Continue(())
        });
        self.failed.set(read.is_err());
    }

    fn is_clipped(&self) -> bool {
        self.failed.get()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_link_is_followed_only_within_the_folder() {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        fs::create_dir_all(at("logs/outputs")).unwrap();
        fs::write(at("logs/outputs/own"), "own").unwrap();
        fs::write(at("other"), "other").unwrap();
        for (target, link) in [
            ("outputs/own", "logs/near"),
            ("../other", "logs/far"),
            ("..", "logs/above"),
            ("gone", "logs/dangling"),
            ("logs", "moved"),
        ] {
            symlink(target, at(link)).unwrap();
        }
        let folder = LogFolder::of(&at("moved/log.jsonl"));
        let read = |path| folder.read(Path::new(path));
        assert_eq!(["outputs/own", "near"].map(read), [Some("own".into()), Some("own".into())]);
        assert_eq!(["far", "above/other", "dangling"].map(read), [None, None, None]);
        assert_eq!(folder.missing(), [at("moved/dangling")]);
    }
}
