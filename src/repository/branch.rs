//! Finds the default branch, and how late our copy of it is known to be good.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use git2::{BranchType, Oid};

use super::{Error, Repository, Result};

const USUAL_NAMES: [&str; 4] = ["main", "master", "trunk", "develop"];
const LONGEST_FETCH_HEAD: u64 = 16 << 20;

pub struct Branch {
    /// As in `refs/remotes/origin/main`.
    pub(super) name: String,
    pub(super) tip: Oid,
    /// For a copy of a remote's branch: the latest second at which it is known to have been up to date.
    pub fetched: Option<i64>,
}

impl Repository {
    /// The remote's, where there is one.
    pub fn default_branch(&self) -> Result<Branch> {
        let local = self.local_default();
        let tracked =
            local.as_ref().and_then(|name| self.setting(&format!("branch.{name}.remote")));
        let remotes = self.git.remotes()?;
        let others = remotes.iter_bytes().map(|name| String::from_utf8_lossy(name).into_owned());
        for remote in tracked.into_iter().chain(["origin".to_owned()]).chain(others) {
            let prefix = format!("refs/remotes/{remote}/");
            let head = self
                .target_of(&format!("{prefix}HEAD"))
                .and_then(|name| Some(name.strip_prefix(&prefix)?.to_owned()));
            for short in head.iter().chain(&local).map(String::as_str).chain(USUAL_NAMES) {
                let name = format!("{prefix}{short}");
                if let Ok(tip) = self.git.refname_to_id(&name) {
                    let logged = [&name, &format!("{prefix}HEAD")].map(|name| {
                        Some(self.reflog(name, i64::MIN)?.get(0)?.committer().when().seconds())
                    });
                    let fetched =
                        logged.into_iter().flatten().fold(self.fetched(short, tip)?, i64::max);
                    return Ok(Branch { name, tip, fetched: Some(fetched) });
                }
            }
        }
        let short = local.ok_or(Error::NoDefaultBranch)?;
        let name = format!("refs/heads/{short}");
        let tip = self.git.refname_to_id(&name)?;
        // A bare clone keeps the remote's branches as its own, and wrote `HEAD` when it was made.
        let is_copy = !self.has_worktree() && self.setting("remote.origin.url").is_some();
        let cloned = || modified(&self.git.path().join("HEAD")).unwrap_or(i64::MIN);
        let fetched =
            is_copy.then(|| self.fetched(&short, tip).map(|at| at.max(cloned()))).transpose()?;
        Ok(Branch { name, tip, fetched })
    }

    /// `HEAD` says only what is checked out, unless the repository is bare.
    fn local_default(&self) -> Option<String> {
        let head = self
            .target_of("HEAD")
            .and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned()));
        let branches = self.git.branches(Some(BranchType::Local)).ok()?.flatten();
        let names =
            Vec::from_iter(branches.filter_map(|(branch, _)| {
                String::from_utf8(branch.name_bytes().ok()?.to_vec()).ok()
            }));
        let has_first_commit = |name: &&String| {
            let first = self.reflog(&format!("refs/heads/{name}"), i64::MIN);
            first.is_some_and(|log| {
                log.iter().next_back().is_some_and(|it| {
                    it.message_bytes().is_some_and(|why| why.starts_with(b"commit (initial)"))
                })
            })
        };
        let named =
            head.filter(|_| !self.has_worktree()).into_iter().chain(USUAL_NAMES.map(str::to_owned));
        let named =
            named.chain(self.setting("init.defaultBranch")).find(|name| names.contains(name));
        named.or_else(|| {
            names
                .iter()
                .find(has_first_commit)
                .or(names.first().filter(|_| names.len() == 1))
                .cloned()
        })
    }

    /// The latest sign, apart from reflogs, that the branch was heard of.
    fn fetched(&self, short: &str, tip: Oid) -> Result<i64> {
        let (common, entry) = (self.git.commondir(), format!("\tbranch '{short}' of "));
        let linked = common
            .join("worktrees")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let lists_branch = |file: &Path| {
            file.metadata().is_ok_and(|it| it.is_file() && it.len() <= LONGEST_FETCH_HEAD)
                && std::fs::read(file).is_ok_and(|text| {
                    String::from_utf8_lossy(&text)
                        .lines()
                        .any(|line| line.contains(&entry) && line.starts_with(&tip.to_string()))
                })
        };
        let files = linked.chain([common.to_owned()]).map(|folder| folder.join("FETCH_HEAD"));
        let fetches = files.filter(|file| lists_branch(file)).filter_map(|file| modified(&file));
        Ok(fetches.fold(self.git.find_commit(tip)?.time().seconds(), i64::max))
    }

    fn target_of(&self, name: &str) -> Option<String> {
        String::from_utf8(self.git.find_reference(name).ok()?.symbolic_target_bytes()?.to_vec())
            .ok()
    }

    fn setting(&self, name: &str) -> Option<String> {
        self.git.config().ok()?.get_string(name).ok()
    }
}

fn modified(file: &Path) -> Option<i64> {
    Some(file.metadata().ok()?.mtime())
}
