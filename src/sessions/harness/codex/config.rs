//! Finds Codex's configuration, and reads the sandbox settings that hold in the operator's checkout.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::sessions::harness::environment::Environment;
use crate::sessions::harness::options::Options;
use crate::sessions::harness::worktree::WorktreeRun;

pub const PROJECT_CONFIG: &str = ".codex/config.toml";
pub const SYSTEM_CONFIG: &str = "/etc/codex/config.toml";

pub fn home(environment: &Environment<'_>) -> PathBuf {
    environment.folder("CODEX_HOME").unwrap_or(environment.home.join(".codex"))
}

/// One source of settings: a file, or a `--config` option.
struct Layer {
    table: Table,
    /// Its relative paths start here.
    folder: PathBuf,
}

pub struct Config<'a> {
    options: Options<'a>,
    /// A later layer overrides an earlier one.
    layers: Vec<Layer>,
}

impl<'a> Config<'a> {
    pub fn read(run: &WorktreeRun<'_>, options: Options<'a>) -> Self {
        let read_file = |file: PathBuf| {
            let table = (run.read)(&file)?.parse().ok()?;
            Some(Layer { table, folder: file.parent()?.to_owned() })
        };
        let home = home(run.environment);
        let mut files = vec![PathBuf::from(SYSTEM_CONFIG)];
        if !options.has("--ignore-user-config") {
            files.push(home.join("config.toml"));
        }
        if let Some(profile) = options.last_value(&["--profile", "-p"]) {
            files.push(home.join(format!("{profile}.config.toml")));
        }
        let mut config =
            Self { options, layers: files.into_iter().filter_map(read_file).collect() };

        // Anyone may have written a project's file, so Codex reads it only in a trusted project.
        let start = run.folders.start_in_checkout();
        if config.trusts_project(run) {
            let inside = |folder: &&Path| folder.starts_with(&run.folders.checkout);
            let folders: Vec<&Path> = start.ancestors().take_while(inside).collect();
            let files = folders.into_iter().rev().map(|folder| folder.join(PROJECT_CONFIG));
            config.layers.extend(files.filter_map(read_file));
        }
        for value in options.values(&["--config", "-c"]) {
            if let Some(table) = parse_override(value.text) {
                config.layers.push(Layer { table, folder: start.clone() });
            }
        }
        config
    }

    /// The sandbox's `writable_roots` as they are written, and the folder that they start from.
    pub fn writable_roots(&self) -> Option<(Vec<&str>, &Path)> {
        let (roots, folder) = self.find(&["sandbox_workspace_write", "writable_roots"])?;
        Some((roots.as_array()?.iter().filter_map(Value::as_str).collect(), folder))
    }

    pub fn has_sandbox(&self) -> bool {
        let configured = || self.text(&["sandbox_mode"]);
        let mode = self.options.last_value(&["--sandbox", "-s"]).or_else(configured);
        mode != Some("danger-full-access")
            && !self.options.has("--dangerously-bypass-approvals-and-sandbox")
            && !self.options.has("--yolo")
    }

    /// The trust of a main checkout holds in all its worktrees.
    fn trusts_project(&self, run: &WorktreeRun<'_>) -> bool {
        let main_checkout = run.folders.common_git.parent();
        let mut projects = [run.folders.checkout.as_path()].into_iter().chain(main_checkout);
        let level = |project: &Path| self.text(&["projects", project.to_str()?, "trust_level"]);
        projects.find_map(level) == Some("trusted")
    }

    fn text(&self, keys: &[&str]) -> Option<&str> {
        self.find(keys)?.0.as_str()
    }

    fn find(&self, keys: &[&str]) -> Option<(&Value, &Path)> {
        let (first, rest) = keys.split_first()?;
        self.layers.iter().rev().find_map(|layer| {
            let value =
                rest.iter().try_fold(layer.table.get(*first)?, |value, key| value.get(key))?;
            Some((value, layer.folder.as_path()))
        })
    }
}

/// Parses `key=value`. Codex takes a value that is not TOML for a string.
fn parse_override(text: &str) -> Option<Table> {
    let (key, value) = text.split_once('=')?;
    text.parse().or_else(|_| format!("{key} = {}", Value::from(value.trim())).parse()).ok()
}
