//! The real daemon in a scratch home, and connections to it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, prlimit};
use serde_json::{Value, json};

use super::Home;

const TIMEOUT: Duration = Duration::from_secs(60);

/// Polls until `probe` gives something.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub fn assert_close(actual: &Value, expected: f64) {
    assert!((actual.as_f64().unwrap() - expected).abs() < 1e-6, "{actual} is not {expected}");
}

pub struct Daemon {
    pub home: Home,
    /// Added to its environment when it is next launched.
    pub variables: Vec<(&'static str, OsString)>,
    process: Option<Child>,
}

impl Daemon {
    /// Grades a run as soon as its log shows that it ended.
    pub fn start() -> Self {
        Self::with("")
    }

    /// As `start`, with more configuration.
    pub fn with(config: &str) -> Self {
        let mut daemon = Self::prepare(config);
        daemon.launch();
        daemon
    }

    /// Not yet running.
    pub fn prepare(config: &str) -> Self {
        let daemon = Self { home: Home::new(), variables: Vec::new(), process: None };
        daemon.configure(config);
        daemon
    }

    pub fn configure(&self, config: &str) {
        let settle = if config.contains("settle =") { "" } else { "settle = \"0s\"\n" };
        self.home.configure(&format!("{settle}{config}"));
    }

    pub fn launch(&mut self) {
        let mut command = self.home.banditd();
        command.arg("run").envs(self.variables.clone());
        self.launch_as(command);
    }

    pub fn launch_as(&mut self, mut command: Command) {
        let log = File::options().append(true).create(true).open(self.home.path().join("stderr"));
        self.await_start(command.stderr(log.unwrap()).spawn().unwrap());
    }

    pub fn await_start(&mut self, mut process: Child) {
        eventually("the daemon listens", || {
            assert!(process.try_wait().unwrap().is_none(), "the daemon quit: {}", self.log());
            UnixStream::connect(self.socket()).ok()
        });
        self.process = Some(process);
        self.call("ping", json!({}));
    }

    /// Lets [`Self::set_clock`] move the daemon's clock, from its next launch on.
    pub fn fake_clock(&mut self) {
        let library =
            format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
        assert!(fs::exists(&library).unwrap(), "install libfaketime");
        self.set_clock(0);
        self.variables.extend([
            ("LD_PRELOAD", library.into()),
            ("FAKETIME_TIMESTAMP_FILE", self.home.path().join("clock").into()),
            ("FAKETIME_NO_CACHE", "1".into()),
            ("FAKETIME_DONT_FAKE_MONOTONIC", "1".into()),
            ("NO_FAKE_STAT", "1".into()),
        ]);
    }

    pub fn set_clock(&self, days_ahead: i64) {
        let setting = self.home.write("clock.new", format!("{days_ahead:+}d\n"));
        fs::rename(&setting, setting.with_extension("")).unwrap();
    }

    /// No file of the daemon's may grow past `bytes`, as on a full disk.
    pub fn limit_files_to(&self, bytes: Option<u64>) {
        let limit = Rlimit { current: bytes, maximum: None };
        prlimit(Pid::from_raw(self.pid() as i32), Resource::Fsize, limit).unwrap();
    }

    /// Waits until exactly these parts are failing.
    #[track_caller]
    pub fn await_problems(&self, parts: &[&str]) {
        eventually(&format!("the problems are {parts:?}"), || {
            let pong = self.call("ping", json!({}));
            pong["health"]["problems"].as_object()?.keys().eq(parts).then_some(())
        });
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().unwrap().id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.pid() as i32).unwrap(), signal).unwrap();
    }

    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        self.process.take().unwrap().wait().unwrap()
    }

    pub fn restart(&mut self) {
        assert!(self.stop(Signal::TERM).success());
        self.launch();
    }

    /// Changes the configuration of the running daemon, and waits until it has answered.
    pub fn reload(&self, config: &str) {
        let answers = || self.log().matches(" configuration").count();
        let before = answers();
        self.configure(config);
        self.signal(Signal::HUP);
        eventually("the daemon has reloaded", || (answers() > before).then_some(()));
    }

    pub fn socket(&self) -> PathBuf {
        self.home.path().join("run/banditd/banditd.sock")
    }

    pub fn store(&self) -> PathBuf {
        self.home.path().join(".local/state/banditd/banditd.db")
    }

    /// Standard error so far.
    pub fn log(&self) -> String {
        fs::read_to_string(self.home.path().join("stderr")).unwrap_or_default()
    }

    pub fn connect(&self) -> Link {
        let stream = UnixStream::connect(self.socket()).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        Link(BufReader::new(stream))
    }

    #[track_caller]
    pub fn call(&self, method: &str, params: Value) -> Value {
        self.connect().call(method, params)
    }

    /// The message of a call that must fail.
    #[track_caller]
    pub fn refusal(&self, method: &str, params: Value) -> String {
        let reply = self.connect().request(method, params);
        reply["error"]["message"].as_str().unwrap_or_else(|| panic!("not refused: {reply}")).into()
    }

    pub fn sync(&self) {
        self.call("sync", json!({}));
    }

    pub fn sessions(&self) -> Vec<Value> {
        serde_json::from_value(self.call("sessions", json!({}))).unwrap()
    }

    /// Null if it is not listed.
    pub fn session(&self, id: &str) -> Value {
        self.sessions().into_iter().find(|entry| entry["session"] == id).unwrap_or_default()
    }

    /// Waits, without asking for a `sync`, until the session's `field` has `value`.
    #[track_caller]
    pub fn await_session(&self, id: &str, field: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        let what = format!("{id} has {field} = {value}");
        eventually(&what, || Some(self.session(id)).filter(|entry| entry[field] == value))
    }

    pub fn arms(&self, bandit: &str) -> Vec<Value> {
        serde_json::from_value(self.call("arms", json!({ "bandit": bandit }))).unwrap()
    }

    /// An arm of the harness bandit; null if it is not listed.
    pub fn arm(&self, name: &str) -> Value {
        self.arms("harness").into_iter().find(|arm| arm["arm"] == name).unwrap_or_default()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
            if std::thread::panicking() {
                eprintln!("the daemon's log:\n{}", self.log());
            }
        }
    }
}

pub struct Link(pub BufReader<UnixStream>);

impl Link {
    pub fn send(&mut self, line: &str) {
        self.0.get_mut().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// The whole reply.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(
            &json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string(),
        );
        self.receive()
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let mut reply = self.request(method, params);
        assert!(reply["error"].is_null(), "{method}: {reply}");
        reply["result"].take()
    }
}
