//! Works out a session's lines from its logged edits and its own commits.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use super::paths::Tops;
use super::{Error, Run, Tracker};
use crate::lines::{LineCounts, is_generated};
use crate::outcome::{Claim, ClaimedFile, Explained};
use crate::repository::{OwnCommit, Repository, Snapshot};
use crate::sessions::work::Made;
use crate::sessions::work::edits::{FileEdit, MAX_FILE_LINES, MAX_LINES};
use crate::sessions::work::paths::{is_inside, is_journal};
use crate::sessions::{Changes, Place};

/// What a session did in one repository.
#[derive(Default)]
struct Share<'a> {
    files: Vec<(&'a String, &'a FileEdit)>,
    commits: Vec<&'a Made>,
}

/// The session's own commits, added up.
#[derive(Default)]
struct Committed {
    /// Each with the second of its last commit.
    files: BTreeMap<String, (LineCounts, i64)>,
    found: usize,
    missing: usize,
}

impl Tracker {
    pub fn claim(&mut self, changes: &Changes, run: Run) -> Result<Claim, Error> {
        if changes.edits.is_over_limit {
            return Err(Error::OverLimit);
        }
        let mut claim = Claim { has_unseen: changes.is_incomplete, ..Claim::default() };
        for (repository, share) in self.shares(changes)? {
            self.claim_share(&mut claim, &repository, &share, changes, run)?;
        }
        claim.repositories.retain(|_, files| !files.is_empty());
        if claim.lines() > MAX_LINES as u64 { Err(Error::OverLimit) } else { Ok(claim) }
    }

    /// What lies in no known checkout is tried in the session's own, if its folder is gone.
    fn shares<'a>(&self, changes: &'a Changes) -> Result<BTreeMap<String, Share<'a>>, Error> {
        let place_of = |path: &str| {
            changes
                .places
                .iter()
                .filter(|it| is_inside(path, &it.top))
                .max_by_key(|it| it.top.len())
        };
        let own = changes.dir.as_deref().and_then(place_of);
        let repository_of = |folder: &str| {
            let place = place_of(folder).or(own.filter(|_| !Path::new(folder).exists()));
            self.named.clone().or(place.map(|place| place.repository.clone()))
        };
        let mut shares = BTreeMap::<String, Share<'a>>::new();
        for (path, edit) in &changes.edits.files {
            if let Some(repository) = repository_of(folder_of(path)) {
                shares.entry(repository).or_default().files.push((path, edit));
            }
        }
        for commit in &changes.commits {
            if let Some(repository) = repository_of(&commit.dir) {
                shares.entry(repository).or_default().commits.push(commit);
            }
        }
        if shares.is_empty() && own.is_none() { Err(Error::NoRepository) } else { Ok(shares) }
    }

    fn claim_share(
        &mut self,
        claim: &mut Claim,
        name: &str,
        share: &Share<'_>,
        changes: &Changes,
        run: Run,
    ) -> Result<(), Error> {
        let (span, is_named) = (self.span(run), self.named.is_some());
        let history = self.history(name)?;
        let committed = Committed::find(&history.repository, &share.commits, run);
        let [before, after] = history.snapshots(&span)?;
        let has =
            |path: &str| committed.files.contains_key(path) || after.has(path) || before.has(path);
        let places = Vec::from_iter(changes.places.iter().filter(|place| place.repository == name));
        let (tops, has_fit) = tops(share, &places, changes.dir.as_deref(), has);
        // A folder that is gone may have been a repository of its own.
        let is_gone = changes
            .dir
            .as_ref()
            .is_some_and(|dir| !Path::new(dir).exists() && !places.iter().any(|it| it.top == *dir));
        if is_gone && !is_named && !has_fit && committed.found == 0 {
            return Err(Error::NoRepository);
        }
        before.repository.adopt_ignores(&after)?;
        let counts =
            |path: &&str| !is_generated(path) && (has(path) || !before.repository.ignores(path));
        let mut logged = BTreeMap::<&str, FileEdit>::new();
        for &(path, edit) in &share.files {
            match tops.relative(path) {
                Some(path) if counts(&path) => logged.entry(path).or_default().merge(edit),
                Some(_) => {}
                None => claim.has_unseen = true,
            }
        }
        claim.has_unseen |= committed.missing > 0;
        committed.explain(&logged, &mut claim.explained);
        let mut files = BTreeMap::new();
        for (path, edit) in &logged {
            // A later commit has the file as it came to be, after formatters and scripts.
            let is_committed = committed.missing == 0
                && committed.files.get(*path).is_some_and(|&(_, at)| at >= edit.at - 1);
            let is_only_committed =
                edit.has_unseen && edit.lines.is_empty() && committed.files.contains_key(*path);
            if !is_committed && !is_only_committed {
                claim.has_unseen |= edit.has_unseen;
                files.insert((*path).to_owned(), claimed(edit, path, &before)?);
            }
        }
        for (path, (lines, _)) in committed.files {
            if let Entry::Vacant(slot) = files.entry(path) {
                let file =
                    claimed(&FileEdit { lines, ..FileEdit::default() }, slot.key(), &before)?;
                slot.insert(file);
            }
        }
        files.retain(|_, file: &mut ClaimedFile| !file.lines.is_empty());
        claim.repositories.insert(name.to_owned(), files);
        Ok(())
    }
}

fn folder_of(file: &str) -> &str {
    file.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Also returns whether some file fitted one that the repository has.
fn tops(
    share: &Share<'_>,
    places: &[&Place],
    start: Option<&str>,
    has: impl Fn(&str) -> bool,
) -> (Tops, bool) {
    let mut tops = Tops::known(places.iter().map(|place| &place.top));
    let is_in_place = |file: &str| places.iter().any(|place| is_inside(file, &place.top));
    let is_settled = |file: &str| is_in_place(file) && Path::new(folder_of(file)).exists();
    let unsettled =
        Vec::from_iter(share.files.iter().map(|(file, _)| file).filter(|file| !is_settled(file)));
    let mut has_fit = false;
    for file in &unsettled {
        has_fit |= tops.learn(file, start, &has);
    }
    // The session's folder was a worktree, unless it is known to lie in one.
    if let Some(start) = start
        && (tops.relative(start).is_none() || !has_fit && !Path::new(start).exists())
    {
        tops.add(start);
    }
    for file in unsettled {
        if tops.relative(file).is_none() {
            tops.learn(file, None, |path| has(folder_of(path)));
        }
    }
    (tops, has_fit)
}

fn claimed(edit: &FileEdit, path: &str, before: &Snapshot<'_>) -> Result<ClaimedFile, Error> {
    let mut file = ClaimedFile { lines: edit.lines.clone(), doubtful: edit.partial.clone() };
    if edit.is_whole || edit.lines.iter().any(|(_, count)| count < 0) {
        let old = LineCounts::between(b"", &before.text(path)?);
        if edit.is_whole {
            file.lines.add_all(&old, -1);
        }
        let absent = file.lines.iter().filter(|&(line, count)| count < 0 && old.count(line) == 0);
        absent.for_each(|(line, _)| file.doubtful.add(line, 1));
    }
    Ok(file)
}

impl Committed {
    fn find(repository: &Repository, commits: &[&Made], run: Run) -> Self {
        let made = std::cell::LazyCell::new(|| {
            repository.commits_made(&(run.started.as_second()..=run.ended.as_second() + 1))
        });
        let look_up = |commit: &Made| match (&commit.hash, &commit.subject) {
            (Some(hash), _) => repository.own_commit(hash),
            (None, subject) => {
                let mut fitting = made
                    .iter()
                    .filter(|it| subject.is_none() || it.subject.as_deref() == subject.as_deref());
                repository.own_commit(&fitting.next().filter(|_| fitting.next().is_none())?.hash)
            }
        };
        let (mut all, mut own) = (Self::default(), Vec::<OwnCommit>::new());
        for commit in commits {
            match (look_up(commit), commit.is_uncounted) {
                (Some(found), false) => own.push(found),
                (None, false) => all.missing += 1,
                // An amend stands for the commit that it replaced, if that was the session's.
                (Some(found), true) => {
                    if let Some(replaced) = own.iter_mut().rfind(|it| it.parent == found.parent) {
                        *replaced = found;
                    }
                }
                (None, true) => {}
            }
        }
        all.found = own.len();
        for OwnCommit { files, second, .. } in own {
            for (path, lines) in files
                .into_iter()
                .filter(|(path, lines)| lines.len() <= MAX_FILE_LINES && !is_journal(path, ""))
            {
                let (sum, at) = all.files.entry(path).or_default();
                sum.add_all(&lines, 1);
                *at = second.max(*at);
            }
        }
        all
    }

    fn explain(&self, logged: &BTreeMap<&str, FileEdit>, explained: &mut Option<Explained>) {
        let mut net = LineCounts::default();
        self.files.values().for_each(|(lines, _)| net.add_all(lines, 1));
        for (line, _) in net.iter().filter(|&(_, count)| count > 0) {
            let sum = explained.get_or_insert_default();
            sum.committed += 1;
            sum.logged += u64::from(logged.values().any(|edit| edit.lines.count(line) > 0));
        }
    }
}
