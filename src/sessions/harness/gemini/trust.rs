//! Gives a worktree the trust that the operator gave the checkout.
//!
//! Gemini CLI trusts folders by their paths, so it would refuse the worktree of a trusted project,
//! and accept that of any project if the operator trusts the home folder. The run gets a list of
//! its own. Unlike `--skip-trust`, that leaves the operator's other ways to decide in force.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::places;
use crate::sessions::harness::worktree::{Carried, SettingsFile, WorktreeRun};

const LIST_VARIABLE: &str = "GEMINI_CLI_TRUSTED_FOLDERS_PATH";
const TRUST_FOLDER: &str = "TRUST_FOLDER";
const TRUST_PARENT: &str = "TRUST_PARENT";
const DO_NOT_TRUST: &str = "DO_NOT_TRUST";

/// The level of trust, by path.
type Rules = BTreeMap<String, String>;

pub fn carry_permissions(run: &WorktreeRun<'_>) -> Carried {
    let usual_list = || places::home(run.environment).join("trustedFolders.json");
    let list = run.environment.folder(LIST_VARIABLE).unwrap_or_else(usual_list);
    let mut rules = (run.read)(&list).and_then(|text| parse(&text)).unwrap_or_default();
    if trusts_checkout(&rules, run) {
        rules.insert(run.folders.worktree.display().to_string(), TRUST_FOLDER.to_owned());
    } else {
        rules.retain(|_, level| level == DO_NOT_TRUST);
    }
    let text = serde_json::Value::from_iter(rules).to_string();
    Carried {
        settings_file: Some(SettingsFile { variable: LIST_VARIABLE, text }),
        ..Carried::default()
    }
}

/// Of the rules that cover a folder, the one with the longest path decides.
fn trusts_checkout(rules: &Rules, run: &WorktreeRun<'_>) -> bool {
    let start = run.folders.start_in_checkout();
    let covers = |(path, level): &(&String, &String)| {
        let path = Path::new(path);
        let folder = if *level == TRUST_PARENT { path.parent().unwrap_or(path) } else { path };
        start.starts_with((run.resolve)(folder))
    };
    let deciding = rules
        .iter()
        .filter(covers)
        .max_by_key(|(path, level)| (path.len(), *level == DO_NOT_TRUST));
    deciding.is_some_and(|(_, level)| level == TRUST_FOLDER || level == TRUST_PARENT)
}

/// The list is JSON that may have comments.
fn parse(text: &str) -> Option<Rules> {
    static STRING_OR_COMMENT: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"(?s-u)("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/"#).ok());
    serde_json::from_slice(&STRING_OR_COMMENT.as_ref()?.replace_all(text.as_bytes(), b"$1")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sessions::harness::worktree::tests::carried_by;

    fn list_for_run(operators: &str) -> Rules {
        let files = [("/home/.gemini/trustedFolders.json", operators)];
        let file = carried_by(carry_permissions, None, &files).settings_file.unwrap();
        serde_json::from_str(&file.text).unwrap()
    }

    #[test]
    fn the_worktree_of_a_trusted_checkout_is_trusted() {
        for list in [
            r#"{"/home/project": "TRUST_FOLDER"}"#,
            r#"{"/home/other": "TRUST_PARENT"}"#,
            r#"{"/home": "DO_NOT_TRUST", "/home/project": "TRUST_FOLDER"}"#,
            "{ // Mine.\n \"/home//project\": /* Yes. */ \"TRUST_FOLDER\"}",
        ] {
            assert_eq!(list_for_run(list)["/home/state/w"], TRUST_FOLDER, "{list}");
        }
    }

    #[test]
    fn the_worktree_of_any_other_checkout_is_not_trusted() {
        for list in [
            "{}",
            "not JSON",
            r#"{"/home/proj": "TRUST_FOLDER", "/home/project/sub": "TRUST_FOLDER"}"#,
            r#"{"/home": "TRUST_FOLDER", "/home/project": "DO_NOT_TRUST"}"#,
            r#"{"/home/state": "TRUST_FOLDER"}"#,
        ] {
            assert!(list_for_run(list).values().all(|level| level == DO_NOT_TRUST), "{list}");
        }
    }

    #[test]
    fn other_folders_keep_their_trust() {
        let list = list_for_run(r#"{"/home/project": "TRUST_FOLDER", "/lib": "TRUST_FOLDER"}"#);
        assert_eq!(list["/lib"], TRUST_FOLDER);
    }
}
