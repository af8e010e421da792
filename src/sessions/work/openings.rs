//! What a line of output says by the way that it opens.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opening {
    /// It may be `[main 1a2b3c4] subject`.
    Bracket,
    /// It may be git's count of changed files.
    Digit,
    FileChange,
    /// A file change, if it ends with how much of the file stayed.
    FileLikeness,
    /// It stands between a summary and its count, if somebody else wrote the commit.
    Author,
    Applying,
    PatchFailed,
    NothingToCommit,
    Staged,
    Merged,
    NoMerge,
    Pushed,
    /// A push, if only an address follows.
    To,
    /// Something else that git says.
    Remark,
    WrapperFailed,
    WrapperConfirmed,
    WrapperRefused,
    JjWorkingCopy,
    JjParent,
    Patched,
    Traceback,
    Hook,
}

/// The prefixes of each opening. The first one that fits a line counts.
const OPENINGS: &[(Opening, &[&str])] = &[
    (Opening::Bracket, &["["]),
    (Opening::Digit, &["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"]),
    (Opening::FileChange, &["create mode ", "delete mode ", "mode change "]),
    (Opening::FileLikeness, &["rename ", "copy ", "rewrite "]),
    (Opening::Author, &["Author: "]),
    (Opening::Applying, &["Applying: "]),
    (Opening::PatchFailed, &["Patch failed at "]),
    (
        Opening::NothingToCommit,
        &["nothing to commit", "nothing added to commit", "no changes added to commit"],
    ),
    (Opening::Staged, &["Changes to be committed:"]),
    (Opening::Merged, &["Merge made by "]),
    (Opening::NoMerge, &["Already up", "Fast-forward", "Automatic merge"]),
    (
        Opening::Pushed,
        &[
            "Everything up-to-date",
            "error: failed to push",
            "error: src refspec",
            "fatal: No configured push",
            "fatal: The current branch",
            "fatal: Could not read from remote",
            "fatal: unable to access",
        ],
    ),
    (Opening::To, &["To "]),
    (Opening::Remark, &["On branch ", "Your branch ", "! [", "hint: ", "remote: "]),
    // What rtk, Graphite and jj print in git's place.
    (Opening::WrapperFailed, &["FAILED: git ", "ok (nothing to commit)"]),
    (Opening::WrapperConfirmed, &["ok "]),
    (Opening::WrapperRefused, &["No staged changes"]),
    (Opening::JjWorkingCopy, &["Working copy "]),
    (Opening::JjParent, &["Parent commit "]),
    (Opening::Patched, &["Success. Updated the following files"]),
    (Opening::Traceback, &["File \"<stdin>\", line", "File \"<string>\", line"]),
    (Opening::Hook, &["pre-commit", "husky", "commit-msg"]),
];

/// How the line opens, and what follows.
pub fn of(line: &str) -> Option<(Opening, &str)> {
    let first = line.bytes().next();
    for &(opening, prefixes) in OPENINGS {
        // Every line comes here, and the first byte rules out most prefixes without a call.
        for prefix in prefixes.iter().filter(|prefix| prefix.bytes().next() == first) {
            if let Some(rest) = line.strip_prefix(prefix) {
                return Some((opening, rest));
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_opening_hides_another() {
        for &(kind, texts) in OPENINGS {
            for text in texts {
                assert_eq!(of(&format!("{text}rest")), Some((kind, "rest")));
            }
        }
    }
}
