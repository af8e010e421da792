//! Finds where in a repository a session's files lie, even if its worktree is gone.

use std::collections::BTreeSet;

use super::changes::folder_of;
use crate::sessions::work::paths::{is_inside, relative};

/// The folders that are taken for roots of worktrees.
pub struct WorktreeRoots {
    roots: BTreeSet<String>,
    /// Some root was inferred from a file that the repository has.
    pub has_matching_file: bool,
}

impl WorktreeRoots {
    /// `known` are the roots that were seen on the disk, and `start` is the session's own folder.
    /// Any other root is inferred from a file whose path ends in one that the repository `has`.
    pub fn infer(
        known: &[&str],
        files: &[&str],
        start: Option<&str>,
        has: impl Fn(&str) -> bool,
        exists: impl Fn(&str) -> bool,
    ) -> Self {
        let roots = known.iter().map(|&root| root.to_owned()).collect();
        let mut found = Self { roots, has_matching_file: false };
        let is_placed =
            |file: &str| known.iter().any(|root| is_inside(file, root)) && exists(folder_of(file));
        let unplaced: Vec<&str> = files.iter().copied().filter(|file| !is_placed(file)).collect();
        for file in &unplaced {
            found.has_matching_file |= found.learn_from(file, start, &has);
        }
        // The session's folder was a worktree, unless it is known to lie in one.
        if let Some(start) = start
            && (found.relative(start).is_none() || !found.has_matching_file && !exists(start))
        {
            found.roots.insert(start.to_owned());
        }
        for file in unplaced {
            if found.relative(file).is_none() {
                found.learn_from(file, None, |path| has(folder_of(path)));
            }
        }
        found
    }

    /// The path below the nearest root.
    pub fn relative<'a>(&self, file: &'a str) -> Option<&'a str> {
        self.roots.iter().rfind(|root| is_inside(file, root)).map(|root| relative(file, root))
    }

    /// Returns whether some ending of the path fits. A bare name fits too easily, unless the
    /// session started beside it.
    fn learn_from(&mut self, file: &str, start: Option<&str>, has: impl Fn(&str) -> bool) -> bool {
        let mut splits = file.match_indices('/').map(|(at, _)| (&file[..at], &file[at + 1..]));
        let found =
            splits.find(|&(root, rest)| (rest.contains('/') || Some(root) == start) && has(rest));
        self.roots.extend(found.map(|(root, _)| root.to_owned()));
        found.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn infer(known: &[&str], file: &str, start: &str) -> Option<String> {
        let has = |path: &str| ["src", "src/app.py", "README"].contains(&path);
        let exists = |folder: &str| folder.starts_with("/here") && !folder.contains("gone");
        let roots = WorktreeRoots::infer(known, &[file], Some(start), has, exists);
        roots.relative(file).map(str::to_owned)
    }

    #[test]
    fn a_file_gets_its_path_in_the_repository() {
        for (case, known, file, start, expected) in [
            ("in a known worktree", &["/here"][..], "/here/src/new.py", "/here/src", "src/new.py"),
            (
                "in a removed one inside it",
                &["/here"],
                "/here/gone/src/app.py",
                "/here",
                "src/app.py",
            ),
            ("from another machine", &[], "/far/p/src/app.py", "/far/p/src", "src/app.py"),
            ("new, where the session began", &[], "/far/p/lib/new.py", "/far/p", "lib/new.py"),
            ("new, in a folder that it has", &[], "/far/q/src/new.py", "/far/p", "src/new.py"),
        ] {
            assert_eq!(infer(known, file, start).as_deref(), Some(expected), "{case}");
        }
    }

    #[test]
    fn a_bare_name_elsewhere_is_not_taken_for_the_repositorys() {
        assert_eq!(infer(&[], "/far/other/README", "/far/p"), None);
    }
}
