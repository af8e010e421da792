//! A quick look at a script's words, which spares most scripts from being parsed.
//!
//! On the published logs `grade` takes 7% more CPU time if every script is parsed.

use std::cell::LazyCell;

use super::words::is_name_char;
use crate::sessions::work::reach::{self, Reach};
use crate::sessions::work::{gh, programs};

/// Whether the script redirects to a file, or names something that can write or deliver.
pub fn may_deliver(script: &str) -> bool {
    may_redirect_or_edit(script) || changing_words(script).next().is_some()
}

/// Whether the script surely changes nothing. Unlike [`may_deliver`], this also knows the uses of
/// those words that only look something up.
pub fn is_read_only(script: &str) -> bool {
    let gh_acts = LazyCell::new(|| gh::may_act(script));
    let adds = LazyCell::new(|| script.contains("add"));
    let runs_python = LazyCell::new(|| script.contains("python"));
    let may_change = |word: &[u8]| match word {
        b"gh" => *gh_acts,
        b"remote" | b"worktree" => *adds,
        b"open" => *runs_python,
        _ => true,
    };
    !changing_words(script).any(may_change) && !may_redirect_or_edit(script)
}

/// Whether each command surely runs a program that is known to change no file of its own accord.
pub fn runs_only_viewers(script: &str) -> bool {
    let mut quote = None;
    let mut commands = script.split(|c| {
        match (quote, c) {
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            _ => {}
        }
        quote.is_none() && matches!(c, ';' | '|' | '&' | '(' | '\n')
    });
    commands.all(|command| {
        let mut words = command.split_ascii_whitespace();
        match words.next() {
            // The number is what is left of `2>&1`.
            None | Some("1" | "2") => true,
            Some("git") => words
                .next()
                .is_some_and(|verb| verb != "add" && reach::of_git(verb) == Reach::Nothing),
            Some("find") => !command.contains(" -exec"),
            Some("awk" | "yq") => !command.contains(" -i"),
            Some(program) => {
                ["cat", "cd", "echo", "head", "ls", "pwd", "sed", "tail", "true"].contains(&program)
                    || programs::is_viewer(program)
            }
        }
    })
}

/// Whether the script may write a file by a redirection or by `sed -i`.
fn may_redirect_or_edit(script: &str) -> bool {
    let redirects = script.split('>').skip(1).any(|target| {
        !(target.starts_with("&1")
            || target.starts_with("&2")
            || target.trim_start().starts_with("/dev/null"))
    });
    let in_place =
        || script.split([' ', '"', '\'']).any(|word| word.starts_with('-') && word.contains('i'));
    redirects || script.contains("sed") && in_place()
}

/// The words of the script that name a way to change files or to deliver.
fn changing_words(script: &str) -> impl Iterator<Item = &[u8]> {
    script.as_bytes().split(|&byte| !is_name_char(byte.into())).filter(|&word| match word {
        b"merge" | b"pull" | b"cherry" | b"revert" | b"apply" | b"am" | b"gh" => true,
        b"restore" | b"checkout" | b"init" | b"clone" | b"worktree" | b"reset" | b"remote" => true,
        b"rm" | b"jj" | b"gt" | b"glab" => true,
        b"Content" | b"File" | b"Item" | b"Tee" => true,
        b"tee" | b"cp" | b"mv" | b"touch" | b"dd" | b"install" | b"perl" | b"ruby" => true,
        b"write_text" | b"write_bytes" | b"open" | b"Patch" => true,
        _ => word.ends_with(b"patch") || word.ends_with(b"commit"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_that_only_looks_things_up_is_read_only() {
        for script in [
            "gh pr view 7 --json comments,reviews 2>&1 | head",
            "gh api repos/o/r/pulls/7/comments --jq '.[].body' --paginate",
            "gh api graphql -f query='{ repository { id } }'",
            "git remote -v && git worktree list",
            "gh issue list --state open",
        ] {
            assert!(is_read_only(script), "{script}");
        }
    }

    #[test]
    fn a_script_that_acts_is_not_read_only() {
        for script in [
            "gh pr view 7 && gh pr comment 7 -b done",
            "verb=close; gh issue $verb 7",
            "gh run view 9 --log-failed",
            "gh api repos/o/r/actions/jobs/9/logs",
            "gh api repos/o/r/issues/7/comments -ifbody=done",
            "gh api repos/o/r/issues/7/comments --raw-field body=done",
            "gh api --method=post repos/o/r/pulls/7/reviews",
            "gh api repos/o/r/pulls --input pull.json",
            "gh api -XPOST repos/o/r/pulls/7/reviews",
            "gh repo create o/r",
            "gh pr view 7 > notes.md",
            "git remote add origin git@example.com:o/r",
            "git worktree add /tmp/other",
            "python3 -c \"open('a', 'w')\"",
        ] {
            assert!(!is_read_only(script), "{script}");
        }
    }
}
