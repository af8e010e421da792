//! What a line of output says by the way that it opens.

use std::sync::LazyLock;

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

/// The first that fits counts.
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

/// For each first byte, a bit for each second byte with which a line may have a known opening.
static BEGINNINGS: [u64; 256] = {
    let (mut table, mut kind) = ([0; 256], 0);
    while kind < OPENINGS.len() {
        let mut texts = OPENINGS[kind].1;
        while let [text, rest @ ..] = texts {
            match text.as_bytes() {
                [first, second, ..] => table[*first as usize] |= 1 << (*second % 64),
                other => table[other[0] as usize] = u64::MAX,
            }
            texts = rest;
        }
        kind += 1;
    }
    table
};

static BY_FIRST_LETTER: LazyLock<[Vec<(Opening, &str)>; 128]> = LazyLock::new(|| {
    let all = OPENINGS.iter().flat_map(|&(kind, texts)| texts.iter().map(move |&it| (kind, it)));
    std::array::from_fn(|letter| {
        all.clone().filter(|(_, text)| text.starts_with(char::from(letter as u8))).collect()
    })
});

/// False for most lines, by their first two bytes.
#[inline(always)]
pub fn may_have_one(line: &str) -> bool {
    let [first, rest @ ..] = line.as_bytes() else { return false };
    BEGINNINGS[usize::from(*first)] >> (rest.first().unwrap_or(&0) % 64) & 1 == 1
}

/// How the line opens, and what follows.
pub fn of(line: &str) -> Option<(Opening, &str)> {
    let first = line.bytes().next().filter(|_| may_have_one(line))?;
    let candidates = BY_FIRST_LETTER.get(usize::from(first))?;
    candidates.iter().find_map(|&(kind, text)| Some((kind, line.strip_prefix(text)?)))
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
