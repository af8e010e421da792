//! The real daemon in a scratch home, and connections to it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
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
        let daemon = Self { home: Home::new(), process: None };
        daemon.configure(config);
        daemon
    }

    pub fn configure(&self, config: &str) {
        let settle = if config.contains("settle =") { "" } else { "settle = \"0s\"\n" };
        self.home.configure(&format!("{settle}{config}"));
    }

    pub fn launch(&mut self) {
        let mut command = self.home.banditd();
        command.arg("run");
        self.launch_as(command);
    }

    pub fn launch_as(&mut self, mut command: Command) {
        let log = File::options().append(true).create(true).open(self.home.path().join("stderr"));
        let mut process = command.stderr(log.unwrap()).spawn().unwrap();
        eventually("the daemon listens", || {
            assert!(process.try_wait().unwrap().is_none(), "the daemon quit: {}", self.log());
            UnixStream::connect(self.socket()).ok()
        });
        self.process = Some(process);
        self.call("ping", json!({}));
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
        fs::read_to_string(self.home.path().join("stderr")).unwrap()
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
