//! `banditd service`: writes and removes the systemd user units. It starts and stops nothing.

mod units;

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use serde::Serialize;

use super::output::Output;
use crate::config::{self, Config, Places};
use crate::util::program::Program;

const SERVICE: &str = "banditd.service";
const SOCKET: &str = "banditd.socket";
const DROP_IN: &str = "banditd.service.d/judge.conf";
/// Where `systemctl enable` links each unit.
const LINKS: [(&str, &str); 2] =
    [("default.target.wants", SERVICE), ("sockets.target.wants", SOCKET)];
const RELOAD: &str = "systemctl --user daemon-reload";

#[derive(clap::Subcommand)]
pub enum Action {
    /// Write the user units for this binary, and print the next steps
    Install {
        /// Replace units that differ
        #[arg(long)]
        force: bool,
    },
    /// Remove the units that `install` wrote; the store and the configuration stay
    Uninstall,
}

#[derive(Default, Serialize)]
struct Changes {
    written: Vec<PathBuf>,
    unchanged: Vec<PathBuf>,
    removed: Vec<PathBuf>,
    /// Files that were written or edited by someone else.
    kept: Vec<PathBuf>,
    next: Vec<&'static str>,
}

pub fn run(action: &Action, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let [usual, shells] = [crate::util::bounded::home()?.join(".config"), config::config_home()?]
        .map(|it| it.join("systemd/user"));
    let done = match *action {
        Action::Install { force } => {
            let is_shared = shells != usual && manager_reads(&shells);
            install(if is_shared { &shells } else { &usual }, places, force)?
        }
        Action::Uninstall => uninstall(&BTreeSet::from([usual, shells]))?,
    };
    if out.wants_json { out.json(&done) } else { done.show(out) }
}

/// The user manager starts before any shell, and seldom has its `XDG_CONFIG_HOME`.
fn manager_reads(folder: &Path) -> bool {
    let ask = Program::Words(
        ["systemctl", "--user", "show", "--property=UnitPath", "--value"].map(String::from).into(),
    );
    let folders =
        ask.run("", &[], None, Duration::from_secs(5)).ok().and_then(|it| shlex::split(&it));
    folders.into_iter().flatten().any(|read| Path::new(&read) == folder)
}

fn install(folder: &Path, places: &Places, force: bool) -> anyhow::Result<Changes> {
    let config = Config::load(places)?;
    let binary = std::env::current_exe().and_then(fs::canonicalize);
    let binary = binary.context("cannot find this binary's path")?;
    let wanted = [
        (SERVICE, Some(units::service(&binary, &places.named)?)),
        (SOCKET, Some(units::socket(&places.named)?)),
        (DROP_IN, units::judge(&config)?),
    ];
    let mut done = Changes::default();
    let mut changes = Vec::new();
    for (name, text) in wanted {
        let path = folder.join(name);
        match text.as_deref().map(sealed) {
            Some(text) if fs::read_to_string(&path).is_ok_and(|old| old == text) => {
                done.unchanged.push(path);
            }
            None if !is_ours(&path) => {}
            text => changes.push((path, text)),
        }
    }
    let in_the_way = changes.iter().filter(|(path, _)| is_there(path));
    let in_the_way: Vec<_> = in_the_way.map(|(path, _)| path.display().to_string()).collect();
    ensure!(
        force || in_the_way.is_empty(),
        "nothing was written, since it would change {}; pass --force to do so",
        in_the_way.join(" and ")
    );
    for (path, text) in changes {
        match text {
            Some(text) => done.write(path, &text)?,
            None => done.remove(path)?,
        }
    }
    done.next = vec![RELOAD, "systemctl --user enable --now banditd"];
    if !in_the_way.is_empty() || !(done.unchanged.is_empty() || done.written.is_empty()) {
        done.next.push("systemctl --user restart banditd");
    }
    done.next.extend(["loginctl enable-linger  # to run while logged out", "banditd doctor"]);
    Ok(done)
}

fn uninstall(folders: &BTreeSet<PathBuf>) -> anyhow::Result<Changes> {
    folders.iter().try_fold(Changes::default(), |done, folder| uninstall_from(folder, done))
}

fn uninstall_from(folder: &Path, mut done: Changes) -> anyhow::Result<Changes> {
    for path in [SERVICE, SOCKET, DROP_IN].map(|name| folder.join(name)) {
        if is_ours(&path) {
            done.remove(path)?;
        } else if is_there(&path) {
            done.kept.push(path);
        }
    }
    for (wants, unit) in LINKS {
        let link = folder.join(wants).join(unit);
        if link.is_symlink() && done.removed.contains(&folder.join(unit)) {
            done.remove(link)?;
        }
    }
    // This fails, as it should, if the folder holds the user's own drop-ins.
    let _ = fs::remove_dir(folder.join(DROP_IN).with_file_name(""));
    if !done.removed.is_empty() {
        done.next = vec!["systemctl --user stop banditd.socket banditd.service", RELOAD];
    }
    Ok(done)
}

/// Adds a first line by which a file is known to be ours, and unedited.
fn sealed(text: &str) -> String {
    let sum = crate::util::hash::of_bytes(text.as_bytes());
    format!("# Written by `banditd service install` ({sum:016x}).\n{text}")
}

fn is_ours(path: &Path) -> bool {
    let text = fs::read_to_string(path).unwrap_or_default();
    text.split_once('\n').is_some_and(|(_, rest)| sealed(rest) == text)
}

/// True of a dangling link too.
fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

impl Changes {
    /// A link at `path` is replaced, not followed.
    fn write(&mut self, path: PathBuf, text: &str) -> anyhow::Result<()> {
        let write = || {
            let folder = path.with_file_name("");
            fs::create_dir_all(&folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(text.as_bytes())?;
            // A proxy's address may hold a password.
            let mode = if text.to_lowercase().contains("_proxy=") { 0o600 } else { 0o644 };
            file.as_file().set_permissions(fs::Permissions::from_mode(mode))?;
            anyhow::Ok(file.persist(&path)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
        self.written.push(path);
        Ok(())
    }

    fn remove(&mut self, path: PathBuf) -> anyhow::Result<()> {
        fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        self.removed.push(path);
        Ok(())
    }

    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        let groups = [
            ("wrote", &self.written),
            ("up to date:", &self.unchanged),
            ("removed", &self.removed),
            ("kept, as it is not what `install` wrote:", &self.kept),
        ];
        for (verb, paths) in groups {
            for path in paths {
                out.line(format!("{verb} {}", path.display()))?;
            }
        }
        if self.next.is_empty() {
            return out.line("nothing was removed");
        }
        out.line("")?;
        out.line("Next:")?;
        self.next.iter().try_for_each(|step| out.line(format!("  {step}")))
    }
}
