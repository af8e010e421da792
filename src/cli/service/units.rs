//! The text of the systemd units, fitted to this binary and this environment.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, ensure};

use crate::config::{self, Config, Overrides};
use crate::judge::network_variables;
use crate::sessions::harness::{self, Environment};

const SERVICE: &str = include_str!("../../../systemd/banditd.service");
const SOCKET: &str = include_str!("../../../systemd/banditd.socket");
const JUDGE: &str = include_str!("../../../systemd/judge.conf");

pub fn service(binary: &Path, overrides: &Overrides) -> anyhow::Result<String> {
    // systemd expands no variable in a program's path, and refuses these characters there.
    let program = literal(binary.as_os_str())?;
    ensure!(!program.contains(['"', '\'', '\\']), "systemd cannot run {binary:?}; move it");
    let mut lines = String::new();
    for (name, folder) in folder_variables()? {
        lines += &assignment(&name, folder.as_os_str())?;
    }
    lines += &format!("ExecStart={} run", quoted(&program));
    let Overrides { config, store, socket } = overrides;
    for (flag, path) in [("config", config), ("store", store), ("socket", socket)] {
        if let Some(path) = path {
            let word = quoted(&literal(absolute(path)?.as_os_str())?).replace('$', "$$");
            lines += &format!(" --{flag} {word}");
        }
    }
    Ok(replace_line(SERVICE, "ExecStart=", &lines))
}

pub fn socket(overrides: &Overrides) -> anyhow::Result<String> {
    let Some(path) = &overrides.socket else { return Ok(SOCKET.to_owned()) };
    // This setting takes no quotes.
    let address = literal(absolute(path)?.as_os_str())?;
    ensure!(!address.ends_with([' ', '\\']), "systemd cannot listen on {path:?}");
    Ok(replace_line(SOCKET, "ListenStream=", &format!("ListenStream={address}")))
}

/// `None` if the daemon has no need of the network.
pub fn judge(config: &Config) -> anyhow::Result<Option<String>> {
    let runs_commands = config.on_alarm.is_some()
        || config.judge.as_ref().is_some_and(|judge| judge.program().is_some());
    if config.judge.is_none() && !runs_commands {
        return Ok(None);
    }
    // The manager's idea of the configuration's folder may not be this shell's.
    let keys = literal(config::config_home()?.join("banditd/judge.env").as_os_str())?;
    let mut settings = String::new();
    for (name, value) in
        network_variables().filter_map(|name| Some((name, std::env::var_os(name)?)))
    {
        settings += &assignment(name, &value)?;
    }
    let mut text =
        replace_line(JUDGE, "EnvironmentFile=", &format!("EnvironmentFile=-{keys}\n{settings}"));
    if !runs_commands {
        return Ok(Some(text));
    }
    if let Some(path) = std::env::var_os("PATH") {
        text = replace_line(&text, "#Environment=PATH=", assignment("PATH", &path)?.trim());
    }
    let enabled = text.split_inclusive('\n').map(|line| match line.strip_prefix('#') {
        Some(setting) if setting.starts_with(char::is_uppercase) => setting,
        _ => line,
    });
    Ok(Some(enabled.collect()))
}

/// The variables that are set here and move our files or a harness's logs.
fn folder_variables() -> anyhow::Result<BTreeMap<String, PathBuf>> {
    let asked = RefCell::new(Vec::new());
    let variable = |name: &str| {
        asked.borrow_mut().push(name.to_owned());
        std::env::var_os(name)
    };
    let environment = Environment { home: &crate::util::bounded::home()?, variable: &variable };
    // Finding the roots shows which variables each harness asks for.
    for harness in harness::ALL {
        (harness.roots)(&environment);
    }
    let mut folders = BTreeMap::new();
    for name in asked.take() {
        if let Some(folder) = environment.folder(&name) {
            // opencode takes this one as relative to its own folder, not to this shell's.
            let folder = if name == "OPENCODE_DB" { folder } else { absolute(folder)? };
            folders.insert(name, folder);
        }
    }
    for name in ["XDG_CONFIG_HOME", "XDG_STATE_HOME"] {
        folders.extend(config::xdg(name).map(|folder| (name.to_owned(), folder)));
    }
    Ok(folders)
}

fn replace_line(template: &str, opening: &str, new: &str) -> String {
    template
        .lines()
        .flat_map(|line| [if line.starts_with(opening) { new } else { line }, "\n"])
        .collect()
}

fn assignment(name: &str, value: &OsStr) -> anyhow::Result<String> {
    Ok(format!("Environment={}\n", quoted(&format!("{name}={}", literal(value)?))))
}

/// Text that stays on its line, and in which systemd finds no specifier.
fn literal(value: &OsStr) -> anyhow::Result<String> {
    let text = value.to_str().filter(|text| !text.contains(char::is_control));
    Ok(text.with_context(|| format!("a unit cannot hold {value:?}"))?.replace('%', "%%"))
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
