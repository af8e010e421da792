//! A real daemon, as a child process that knows of no folder but the scratch one.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, bail};
use serde_json::{Value, json};

use super::interrupt::Interrupt;
use crate::platform::process::{self, Signal};
use crate::rpc::Client;
use crate::rpc::methods::{Arms, Method, Status, Sync};

const TIMEOUT: Duration = Duration::from_secs(30);
const CONFIG_FILE: &str = ".config/banditd/config.toml";
/// Most of the sessions name a repository that is not there, and some are dated days ago.
const CONFIG: &str = "reflog = false\nbackfill = true\nprices = \"~/prices.json\"\n";
/// Keeps outcomes pending until the story is ready for them.
const LATE_DEADLINE: &str = "outcome.after = \"30d\"\n";

pub struct Sandbox<'a> {
    pub home: &'a Path,
    interrupt: &'a Interrupt,
    client: Client,
    daemon: Daemon,
}

impl<'a> Sandbox<'a> {
    pub fn start(home: &'a Path, interrupt: &'a Interrupt) -> anyhow::Result<Self> {
        write(&home.join(CONFIG_FILE), &[CONFIG, LATE_DEADLINE].concat())?;
        write(&home.join("prices.json"), &super::logs::prices().to_string())?;
        let socket = home.join("socket");
        let log = home.join("daemon.log");
        let mut daemon = Daemon::spawn(home, &socket, &log)?;
        let client = interrupt.wait_for(TIMEOUT, || match daemon.0.try_wait()? {
            Some(_) => bail!("the demo's daemon quit: {}", fs::read_to_string(&log)?.trim()),
            None => Ok(Client::connect(&socket).ok()),
        })?;
        let client = client.context("the demo's daemon did not start")?;
        Ok(Self { home, interrupt, client, daemon })
    }

    pub fn call<M: Method>(&mut self, params: Value) -> anyhow::Result<M::Reply> {
        self.interrupt.check()?;
        self.client.call(&serde_json::from_value::<M>(params)?)
    }

    pub fn write(&self, relative: &str, text: &str) -> anyhow::Result<PathBuf> {
        let path = self.home.join(relative);
        write(&path, text)?;
        Ok(path)
    }

    /// Adds a line to the configuration, reloads, and returns the epoch that opens for `harness`.
    pub fn mend(&mut self, harness: &str, line: &str) -> anyhow::Result<u32> {
        let before = self.epoch(harness)?;
        self.write(CONFIG_FILE, &format!("{line}\n{CONFIG}{LATE_DEADLINE}"))?;
        self.daemon.signal(Signal::HUP)?;
        let interrupt = self.interrupt;
        let epoch = interrupt
            .wait_for(TIMEOUT, || Ok(self.epoch(harness)?.filter(|&now| Some(now) != before)))?
            .context("the reload opened no epoch")?;
        // The epoch is stored before the reload ends, and `sync` waits for that end.
        self.call::<Sync>(json!({}))?;
        Ok(epoch)
    }

    /// Goes back to the usual deadline, and waits until an outcome is known.
    pub fn reach_deadlines(&mut self) -> anyhow::Result<()> {
        let config = fs::read_to_string(self.home.join(CONFIG_FILE))?;
        self.write(CONFIG_FILE, &config.replace(LATE_DEADLINE, ""))?;
        self.daemon.signal(Signal::HUP)?;
        let interrupt = self.interrupt;
        let known = || {
            self.call::<Sync>(json!({}))?;
            Ok(self
                .call::<Arms>(json!({}))?
                .iter()
                .any(|arm| arm.posterior.outcomes > 0)
                .then_some(()))
        };
        interrupt.wait_for(TIMEOUT, known)?.context("no outcome became known")
    }

    fn epoch(&mut self, harness: &str) -> anyhow::Result<Option<u32>> {
        Ok(self.call::<Status>(json!({}))?.epochs.remove(harness))
    }
}

fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, text))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Stops when dropped.
struct Daemon(Child);

impl Daemon {
    fn spawn(home: &Path, socket: &Path, log: &Path) -> anyhow::Result<Self> {
        Command::new(std::env::current_exe()?)
            .args(["run", "--socket"])
            .arg(socket)
            // With nothing else set, every XDG folder and every harness's folder is below HOME.
            .env_clear()
            .env("HOME", home)
            .current_dir(home)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(log)?)
            .spawn()
            .map(Self)
            .context("cannot start the demo's daemon")
    }

    fn signal(&self, signal: Signal) -> std::io::Result<()> {
        process::signal(&self.0, signal)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // Once the child has been reaped, its id may be another process's.
        if matches!(self.0.try_wait(), Ok(None)) && self.signal(Signal::TERM).is_ok() {
            let _ = self.0.wait();
        }
    }
}
