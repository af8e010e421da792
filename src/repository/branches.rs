//! Finds the branches that may be the default one.
//!
//! A clone does not know its remote's default branch for sure: `origin/HEAD` is never updated, and
//! `origin` may be a fork or a deploy target. So there may be several candidates.

use git2::Oid;

use super::error::{Error, Result};
use super::fetches::Freshness;
use super::open::Repository;
use super::remotes::Remote;

const USUAL_NAMES: [&str; 3] = ["main", "master", "trunk"];
/// A branch with one of these names is the default in some projects, and only a stage in others.
const DEVELOPMENT_NAMES: [&str; 3] = ["develop", "development", "dev"];
/// The remotes on which work is normally merged.
const USUAL_REMOTES: [&str; 2] = ["origin", "upstream"];
/// How many of the latest other branches are offered as the place that the default moved to.
const MAX_ALTERNATIVES: usize = 8;

#[derive(Clone, Debug)]
pub struct Branch {
    /// The full name, as in `refs/remotes/origin/main`.
    pub(super) reference: String,
    pub(super) tip: Oid,
    /// The remote that it is a copy from.
    pub remote: Option<String>,
    pub freshness: Freshness,
}

#[derive(Clone, Debug, Default)]
pub struct DefaultBranches {
    /// Never empty. The one with the latest commit comes first.
    pub candidates: Vec<Branch>,
    /// How fresh the usual remotes are of which we have no default branch. Work may be merged there.
    pub unseen_remotes: Vec<Freshness>,
}

impl Branch {
    /// The name as people write it, such as `origin/main`.
    pub fn name(&self) -> &str {
        let prefixes = ["refs/remotes/", "refs/heads/"];
        let short = prefixes.iter().find_map(|prefix| self.reference.strip_prefix(prefix));
        short.unwrap_or(&self.reference)
    }

    pub fn tip(&self) -> String {
        self.tip.to_string()
    }
}

impl Repository {
    pub(super) fn default_branches(&self, now: i64) -> Result<DefaultBranches> {
        let remotes = self.remotes();
        let local_names = self.default_names("refs/heads/", self.bare_head(), &[]);
        let mut found = DefaultBranches::default();
        let mut is_merged_remotely = false;
        for remote in remotes.iter().filter(|remote| remote.has_tracking_refs) {
            let is_usual = self.is_usual_remote(remote, &local_names);
            let branches = self.remote_defaults(remote, &local_names, now);
            if !branches.is_empty() {
                is_merged_remotely |= is_usual;
            } else if is_usual && !remote.fetches_all_branches {
                return Err(no_default_branch(Some(remote)));
            } else if is_usual && !remote.is_skipped {
                found.unseen_remotes.push(self.last_fetch(remote, now));
            }
            if is_usual || !remote.is_skipped {
                found.candidates.extend(branches);
            }
        }
        if !is_merged_remotely {
            let source = remotes.iter().find(|it| !it.has_tracking_refs && !self.has_worktree());
            let local = |name: &String| self.branch("refs/heads/", name, source, now);
            found.candidates.extend(local_names.iter().filter_map(local));
        }
        if found.candidates.is_empty() {
            return Err(no_default_branch(remotes.first()));
        }
        found.candidates.sort_by_key(|branch| std::cmp::Reverse(self.date_of(branch.tip)));
        Ok(found)
    }

    /// The branches that may have taken the default's place, if no candidate has had a commit
    /// since `start`. `own_commit` tells the session's own branch, which is none of them.
    pub(super) fn alternative_branches(
        &self,
        defaults: &DefaultBranches,
        own_commit: Option<Oid>,
        start: i64,
        now: i64,
    ) -> Vec<Branch> {
        let is_active = |branch: &Branch| self.date_of(branch.tip) >= start;
        if defaults.candidates.iter().any(is_active) {
            return Vec::new();
        }
        let mut branches = Vec::new();
        for remote in self.remotes() {
            let prefix = format!("refs/remotes/{}/", remote.name);
            for name in self.names_below(&prefix) {
                let Ok(tip) = self.git.refname_to_id(&format!("{prefix}{name}")) else { continue };
                let is_own = || own_commit.is_none_or(|commit| self.contains(tip, commit));
                if self.date_of(tip) >= start && (DEVELOPMENT_NAMES.contains(&&*name) || !is_own())
                {
                    branches.extend(self.branch(&prefix, &name, Some(&remote), now));
                }
            }
        }
        // Where the repository is no clone, its remote may be a mere backup or deploy target.
        if !self.is_clone() {
            let names = USUAL_NAMES.iter().chain(&DEVELOPMENT_NAMES);
            let local = names.filter_map(|name| self.branch("refs/heads/", name, None, now));
            branches.extend(local.filter(is_active));
        }
        branches.sort_by_key(|branch| std::cmp::Reverse(self.date_of(branch.tip)));
        branches.truncate(MAX_ALTERNATIVES);
        branches
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub(super) fn contains(&self, tip: Oid, commit: Oid) -> bool {
        tip == commit || self.git.graph_descendant_of(tip, commit).unwrap_or(false)
    }

    fn is_usual_remote(&self, remote: &Remote, local_names: &[String]) -> bool {
        let tracks_it = |branch: &String| {
            self.setting(&format!("branch.{branch}.remote")).as_ref() == Some(&remote.name)
        };
        USUAL_REMOTES.contains(&&*remote.name) || local_names.iter().any(tracks_it)
    }

    fn remote_defaults(&self, remote: &Remote, local_names: &[String], now: i64) -> Vec<Branch> {
        let prefix = format!("refs/remotes/{}/", remote.name);
        let head = self.target_below(&format!("{prefix}HEAD"), &prefix);
        let names = self.default_names(&prefix, head, local_names);
        names.iter().filter_map(|name| self.branch(&prefix, name, Some(remote), now)).collect()
    }

    /// The branches below `prefix` that `head` names or that have a usual name. Where there is
    /// none, the first that a weaker sign points to.
    fn default_names(&self, prefix: &str, head: Option<String>, hints: &[String]) -> Vec<String> {
        let exists = |name: &String| self.git.refname_to_id(&format!("{prefix}{name}")).is_ok();
        let usual = USUAL_NAMES.into_iter().filter(|&name| head.as_deref() != Some(name));
        let names: Vec<String> =
            head.iter().cloned().chain(usual.map(str::to_owned)).filter(exists).collect();
        if !names.is_empty() {
            return names;
        }
        let weaker = (hints.iter().cloned())
            .chain(self.setting("init.defaultBranch"))
            .chain(self.first_local_branch())
            .chain(["develop".to_owned()]);
        weaker.filter(exists).take(1).collect()
    }

    /// `HEAD` says only what is checked out, unless the repository is bare.
    fn bare_head(&self) -> Option<String> {
        self.target_below("HEAD", "refs/heads/").filter(|_| !self.has_worktree())
    }

    /// The branch of the first commit, or the only branch of a repository that is no clone.
    fn first_local_branch(&self) -> Option<String> {
        let names = self.names_below("refs/heads/");
        let has_first_commit = |name: &&String| {
            let log = self.moves_of(&format!("refs/heads/{name}"));
            log.first().is_some_and(|first| first.message.starts_with("commit (initial)"))
        };
        let only = names.first().filter(|_| names.len() == 1 && !self.is_clone());
        names.iter().find(has_first_commit).or(only).cloned()
    }

    /// Whether the repository began as a clone. Its reflog may have expired, so a remote's `HEAD`
    /// or a single fetched branch counts too.
    fn is_clone(&self) -> bool {
        match self.moves_of("HEAD").first() {
            Some(first) if first.message.starts_with("commit (initial)") => false,
            Some(first) if first.message.starts_with("clone: ") => true,
            _ => self.remotes().iter().any(|remote| {
                let head = format!("refs/remotes/{}/HEAD", remote.name);
                !remote.fetches_all_branches || self.git.find_reference(&head).is_ok()
            }),
        }
    }

    fn branch(
        &self,
        prefix: &str,
        short: &str,
        source: Option<&Remote>,
        now: i64,
    ) -> Option<Branch> {
        let reference = format!("{prefix}{short}");
        let tip = self.git.refname_to_id(&reference).ok()?;
        let freshness = match source {
            Some(remote) => self.freshness(remote, &reference, short, tip, now),
            None => Freshness::Original,
        };
        Some(Branch { reference, tip, remote: source.map(|it| it.name.clone()), freshness })
    }

    fn names_below(&self, prefix: &str) -> Vec<String> {
        let references = self.git.references_glob(&format!("{prefix}*")).into_iter().flatten();
        let short = |reference: git2::Reference<'_>| {
            Some(str::from_utf8(reference.name_bytes()).ok()?.strip_prefix(prefix)?.to_owned())
        };
        references.flatten().filter_map(short).filter(|name| name != "HEAD").collect()
    }

    /// What a symbolic reference points to, without `prefix`.
    fn target_below(&self, symbolic: &str, prefix: &str) -> Option<String> {
        let reference = self.git.find_reference(symbolic).ok()?;
        let target = str::from_utf8(reference.symbolic_target_bytes()?).ok()?;
        target.strip_prefix(prefix).map(str::to_owned)
    }

    fn date_of(&self, commit: Oid) -> i64 {
        self.git.find_commit(commit).map_or(i64::MIN, |commit| commit.time().seconds())
    }
}

fn no_default_branch(remote: Option<&Remote>) -> Error {
    let remedy = match remote {
        Some(Remote { name, fetches_all_branches: true, .. }) => {
            format!("git fetch {name} && git remote set-head {name} --auto")
        }
        Some(Remote { name, .. }) => format!(
            "git remote set-branches {name} '*' && git fetch {name} \
             && git remote set-head {name} --auto"
        ),
        None => "git config init.defaultBranch BRANCH".to_owned(),
    };
    Error::NoDefaultBranch { remedy }
}
