//! Lets Codex commit in a worktree if the operator lets it commit in the checkout.
//!
//! Its sandbox keeps a git folder read-only unless that very folder is a writable root, and a
//! worktree has a git folder of its own. Whoever can write to a git folder can make git run
//! programs outside the sandbox, so only the operator may decide that.

use std::path::{Path, PathBuf};

use super::config::Config;
use crate::sessions::harness::options::Options;
use crate::sessions::harness::worktree::{Carried, WorktreeRun};

pub fn carry_permissions(run: &WorktreeRun<'_>) -> Carried {
    let Some(words) = run.words else { return Carried::default() };
    let options = Options::of(words);
    let config = Config::read(run, options);
    let mut carried = Carried::default();
    if !config.has_sandbox() {
        return carried;
    }
    let worktree_git = &run.folders.worktree_git;

    // Each grant is extended in its own form, so that it holds only when the operator's would.
    for value in options.values(&["--add-dir"]) {
        let root = Root::new(run, value.text, &run.folders.start_in_checkout());
        let word = format!("{}{}", value.prefix, root.in_worktree.display());
        carried.replacements.push((value.position, word));
        if root.is_git_folder {
            carried.options.push(format!("--add-dir={}", worktree_git.display()));
        }
    }
    if let Some((roots, folder)) = config.writable_roots() {
        let roots: Vec<Root> = roots.iter().map(|root| Root::new(run, root, folder)).collect();
        if roots.iter().any(|root| root.is_git_folder) {
            let paths = roots.iter().map(|root| &root.in_worktree).chain([worktree_git]);
            let list = toml::Value::from(Vec::from_iter(paths.map(|it| it.display().to_string())));
            carried.options.push(format!("--config=sandbox_workspace_write.writable_roots={list}"));
        }
    }
    if carried.options.is_empty() {
        carried.missing = Some(format!(
            "{} is not among Codex's `writable_roots`, so its sandbox may refuse to commit; \
             banditd commits what it leaves",
            run.folders.common_git.display()
        ));
    }
    carried
}

/// A folder that the operator made writable.
struct Root {
    /// The folder that stands for it when Codex runs in the worktree.
    in_worktree: PathBuf,
    is_git_folder: bool,
}

impl Root {
    fn new(run: &WorktreeRun<'_>, written: &str, relative_to: &Path) -> Self {
        let folders = run.folders;
        let path = match Path::new(written).strip_prefix("~") {
            Ok(rest) => run.environment.home.join(rest),
            Err(_) => PathBuf::from(written),
        };
        let resolved = (run.resolve)(&relative_to.join(&path));
        let moves_with_checkout = path.is_relative()
            && relative_to.starts_with(&folders.checkout)
            && !resolved.starts_with(&folders.common_git);
        let is_git_folder = resolved == folders.common_git;
        let in_worktree = match resolved.strip_prefix(&folders.checkout) {
            Ok(rest) if moves_with_checkout => folders.worktree.join(rest),
            _ => resolved,
        };
        Self { in_worktree, is_git_folder }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sessions::harness::worktree::tests::carried_by;

    const USER: &str = "/home/.codex/config.toml";
    const PROJECT: &str = "/home/project/.codex/config.toml";
    const GRANT: &str = "sandbox_workspace_write.writable_roots=['/home/project/.git']";
    const RELATIVE_GRANT: &str = "sandbox_workspace_write.writable_roots=['../.git']";
    const EXTENDED: &str = "--config=sandbox_workspace_write.writable_roots=\
        [\"/home/project/.git\", \"/home/project/.git/worktrees/w\"]";

    fn carried(command: &str, files: &[(&str, &str)]) -> Carried {
        let words: Vec<&str> = command.split(' ').collect();
        carried_by(carry_permissions, Some(&words), files)
    }

    #[test]
    fn workspace_write_alone_opens_no_git_folder() {
        let carried = carried("codex exec --sandbox workspace-write", &[]);
        assert!(carried.options.is_empty());
        assert!(carried.missing.unwrap().starts_with("/home/project/.git is not among"));
    }

    #[test]
    fn a_writable_git_folder_extends_to_the_worktrees_own() {
        for carried in [
            carried("codex exec", &[(USER, GRANT)]),
            carried("codex exec -p work", &[("/home/.codex/work.config.toml", GRANT)]),
            carried(&format!("codex -c {GRANT} exec"), &[]),
            carried("codex exec -csandbox_workspace_write={writable_roots=['.git']}", &[]),
            carried("codex exec", &[(USER, &GRANT.replace("/home", "~"))]),
        ] {
            assert_eq!(carried, Carried { options: vec![EXTENDED.into()], ..Carried::default() });
        }
    }

    #[test]
    fn a_grant_that_codex_would_not_use_is_not_extended() {
        for carried in [
            carried("codex exec --ignore-user-config", &[(USER, GRANT)]),
            carried("codex exec -c sandbox_workspace_write.writable_roots=[]", &[(USER, GRANT)]),
            carried("codex exec", &[(USER, &GRANT.replace("/home/project/", ""))]),
            carried("codex exec --add-dir /home/project --add-dir /home/other/.git", &[]),
            carried("codex exec -- --add-dir=.git", &[]),
        ] {
            assert_eq!(carried.options, [""; 0]);
        }
    }

    #[test]
    fn a_projects_own_grant_counts_only_if_the_project_is_trusted() {
        let options = |level: &str| {
            let trust = format!("projects.'/home/project'.trust_level = '{level}'");
            carried("codex exec", &[(USER, &trust), (PROJECT, RELATIVE_GRANT)]).options
        };
        assert_eq!(options("trusted"), [EXTENDED]);
        assert_eq!(options("untrusted"), [""; 0]);
        assert_eq!(carried("codex exec", &[(PROJECT, RELATIVE_GRANT)]).options, [""; 0]);
    }

    #[test]
    fn relative_folders_keep_their_meaning() {
        let carried = carried("codex exec --add-dir .git --add-dir=../cache --add-dir out", &[]);
        assert_eq!(
            carried.replacements,
            [
                (3, "/home/project/.git".into()),
                (4, "--add-dir=/home/cache".into()),
                (6, "/home/state/w/out".into())
            ]
        );
        assert_eq!(carried.options, ["--add-dir=/home/project/.git/worktrees/w"]);
    }

    #[test]
    fn nothing_is_missing_without_a_sandbox() {
        for command in ["codex exec --yolo", "codex exec -c sandbox_mode=danger-full-access"] {
            assert_eq!(carried(command, &[]), Carried::default());
        }
    }

    #[test]
    fn a_wrapper_is_given_no_options() {
        assert_eq!(carried_by(carry_permissions, None, &[(USER, GRANT)]), Carried::default());
    }
}
