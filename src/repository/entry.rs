//! One line of a reflog: `OLD NEW Name <address> SECONDS ZONE<tab>ACTION: DETAIL`.

use super::ReflogCommit;

/// The commit that the line records, if it records the making of one.
pub fn parse(line: &str, repository: &str, worktree: Option<&str>) -> Option<ReflogCommit> {
    let (head, message) = line.split_once('\t')?;
    let (action, detail) = message.split_once(':')?;
    let detail = detail.trim();
    let subject = match action {
        "cherry-pick" if detail == "fast-forward" => return None,
        "commit" | "commit (initial)" | "commit (merge)" | "commit (cherry-pick)" => Some(detail),
        "cherry-pick" | "revert" => Some(detail),
        _ if action.starts_with("merge ") && detail.starts_with("Merge made by") => None,
        _ => return None,
    };
    let (_old, rest) = head.split_once(' ')?;
    let (hash, rest) = rest.split_once(' ')?;
    let (rest, _zone) = rest.rsplit_once(' ')?;
    let (committer, second) = rest.rsplit_once(' ')?;
    let is_hash = matches!(hash.len(), 40 | 64) && hash.bytes().all(|b| b.is_ascii_hexdigit());
    is_hash.then_some(ReflogCommit {
        repository: repository.to_owned(),
        worktree: worktree.map(str::to_owned),
        hash: hash.to_owned(),
        second: second.parse().ok()?,
        committer: committer.to_owned(),
        subject: subject.map(str::to_owned),
    })
}
