//! A quick look at a script's words, which spares most scripts from being parsed.

use std::cell::LazyCell;

use super::words::is_name_char;
use crate::sessions::work::args::among;
use crate::sessions::work::gh;
use crate::sessions::work::reach::{self, Reach};

/// Whether the script redirects to a file, or names something that can write or deliver.
pub fn may_deliver(script: &str) -> bool {
    may_write_in_passing(script) || telling_words(script).next().is_some()
}

/// Whether the script surely changes nothing. Unlike [`may_deliver`], this also knows the uses of
/// those words that only look something up.
pub fn only_looks(script: &str) -> bool {
    let gh_acts = LazyCell::new(|| gh::may_act(script));
    let adds = LazyCell::new(|| script.contains("add"));
    let runs_python = LazyCell::new(|| script.contains("python"));
    let may_change = |word: &[u8]| match word {
        b"gh" => *gh_acts,
        b"remote" | b"worktree" => *adds,
        b"open" => *runs_python,
        _ => true,
    };
    !telling_words(script).any(may_change) && !may_write_in_passing(script)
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
                among(program, "cat cd echo head ls pwd sed tail true") || reach::is_viewer(program)
            }
        }
    })
}

/// By a redirection, or by `sed -i`.
fn may_write_in_passing(script: &str) -> bool {
    let redirects = script.split('>').skip(1).any(|target| {
        !(target.starts_with("&1")
            || target.starts_with("&2")
            || target.trim_start().starts_with("/dev/null"))
    });
    let in_place =
        || script.split([' ', '"', '\'']).any(|word| word.starts_with('-') && word.contains('i'));
    redirects || script.contains("sed") && in_place()
}

fn telling_words(script: &str) -> impl Iterator<Item = &[u8]> {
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
    fn looking_up_is_told_from_acting() {
        for script in [
            "gh pr view 7 --json comments,reviews 2>&1 | head",
            "gh api repos/o/r/pulls/7/comments --jq '.[].body' --paginate",
            "gh api graphql -f query='{ repository { id } }'",
            "git remote -v && git worktree list",
            "gh issue list --state open",
        ] {
            assert!(only_looks(script), "{script}");
        }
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
            assert!(!only_looks(script), "{script}");
        }
    }
}
