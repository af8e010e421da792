//! A real repository, and logs of sessions in it, laid out on a clock of whole seconds.

use std::cell::Cell;
use std::ops::Range;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::Daemon;

const DAY_ONE: i64 = 1_750_000_000;

/// A command and its output.
pub type Call = (String, String);

pub struct Project {
    pub daemon: Daemon,
    /// Where sessions start, and where git runs.
    pub cwd: PathBuf,
    pub committer: &'static str,
    pub version: &'static str,
    serial: Cell<u64>,
}

/// The first minute of a ten-minute slot.
pub fn slot(number: i64) -> Range<i64> {
    number * 600..number * 600 + 60
}

impl Project {
    pub fn new() -> Self {
        Self::with("backfill = true\nidle = \"0s\"")
    }

    pub fn with(config: &str) -> Self {
        let daemon = Daemon::with(config);
        let cwd = daemon.home.write("project/README", "").parent().unwrap().to_owned();
        let project =
            Self { daemon, cwd, committer: "dev", version: "0.125.0", serial: Cell::new(0) };
        project.git(-9000, &["init", "-b", "main"]);
        project.commit(-9000);
        project
    }

    fn next(&self) -> u64 {
        self.serial.replace(self.serial.get() + 1)
    }

    pub fn git(&self, second: i64, arguments: &[&str]) -> String {
        let mut git = self.daemon.home.program("git");
        git.current_dir(&self.cwd).env("GIT_CONFIG_NOSYSTEM", "1");
        git.env("GIT_COMMITTER_DATE", format!("{} +0100", DAY_ONE + second));
        git.args(["-c", &format!("user.name={}", self.committer), "-c", "user.email=a@b.example"]);
        let output = git.args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Commits, and returns the call as an agent would have typed it.
    pub fn commit(&self, second: i64) -> Call {
        let subject = format!("change {:04}", self.next());
        let file = subject.replace(' ', "-");
        std::fs::write(self.cwd.join(&file), &subject).unwrap();
        self.git(second, &["add", &file]);
        (format!("git commit -m '{subject}'"), self.git(second, &["commit", "-m", &subject]))
    }

    /// A Codex session that ran to its end. Returns its log.
    pub fn codex(&self, span: Range<i64>, calls: &[Call]) -> PathBuf {
        let end = json!({ "type": "task_complete", "last_agent_message": "Done." });
        self.codex_until(span, calls, end)
    }

    pub fn codex_until(&self, span: Range<i64>, calls: &[Call], last_event: Value) -> PathBuf {
        let id = format!("01a2ac71-0000-7000-8000-{:012x}", self.next());
        let meta = json!({ "id": id, "cwd": self.cwd, "originator": "codex_exec",
                           "cli_version": self.version, "source": "exec" });
        let mut records = vec![
            ("session_meta", meta),
            ("turn_context", json!({ "model": "gpt-5.5", "cwd": self.cwd })),
            ("event_msg", json!({ "type": "task_started" })),
        ];
        for (command, output) in calls {
            let id = format!("call_{}", self.next());
            let arguments = json!({ "cmd": command }).to_string();
            let output = format!(
                "Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n{output}"
            );
            let call = json!({ "type": "function_call", "name": "exec_command",
                               "arguments": arguments, "call_id": id });
            let result = json!({ "type": "function_call_output", "call_id": id, "output": output });
            records.extend([("response_item", call), ("response_item", result)]);
        }
        let reply = json!({ "type": "message", "role": "assistant",
                            "content": [{ "type": "output_text", "text": "Done." }] });
        records.extend([("response_item", reply), ("event_msg", last_event)]);
        let records =
            records.into_iter().map(|(kind, payload)| json!({ "type": kind, "payload": payload }));
        let log = format!(".codex/sessions/2025/06/15/rollout-2025-06-15T09-00-00-{id}.jsonl");
        self.log(Path::new(&log), span, records.collect())
    }

    /// A Claude Code session that only talks.
    pub fn claude(&self, span: Range<i64>) {
        let id = format!("fe47dd10-8cc0-4e65-a17d-{:012x}", self.next());
        let record = |kind: &str, message: Value| {
            json!({ "type": kind, "message": message, "uuid": format!("{kind}-{id}"),
                    "parentUuid": null, "isSidechain": false, "entrypoint": "sdk-cli",
                    "cwd": self.cwd, "sessionId": id, "version": "2.1.358" })
        };
        let reply = json!({ "id": id, "role": "assistant", "model": "claude-sonnet-4-6",
                            "content": [{ "type": "text", "text": "Done." }], "stop_reason": "end_turn" });
        let prompt = json!({ "role": "user", "content": "Look around." });
        let records = vec![record("user", prompt), record("assistant", reply)];
        self.log(Path::new(&format!(".claude/projects/project/{id}.jsonl")), span, records);
    }

    fn log(&self, path: &Path, span: Range<i64>, mut records: Vec<Value>) -> PathBuf {
        for (at, record) in records.iter_mut().enumerate() {
            let second = DAY_ONE + if at == 0 { span.start } else { span.end };
            record["timestamp"] = json!(Timestamp::from_millisecond(second * 1000 + 500).unwrap());
        }
        self.daemon.home.write_log(path, &records)
    }

    pub fn alarms(&self) -> Vec<Value> {
        self.daemon.sync();
        serde_json::from_value(self.daemon.call("alarms", json!({}))).unwrap()
    }

    /// Plays up to 12 slots, and says how many it took to open an alarm.
    pub fn slots_until_alarm(&self, first: i64, play: impl Fn(Range<i64>)) -> Option<usize> {
        let alarmed = (first..first + 12).position(|number| {
            play(slot(number));
            !self.alarms().is_empty()
        });
        alarmed.map(|at| at + 1)
    }

    /// As `slots_until_alarm`, for graded sessions that must raise none.
    #[track_caller]
    pub fn stays_quiet(&self, play: impl Fn(Range<i64>)) {
        assert_eq!(self.slots_until_alarm(1, play), None, "{:?}", self.alarms());
        let graded = self.daemon.sessions().into_iter().filter(|entry| entry["status"] == "graded");
        assert!(graded.count() >= 12, "{:#?}", self.daemon.sessions());
    }

    /// A commit of which the session's log has no trace.
    pub fn untraced(&self, span: Range<i64>) {
        self.commit(span.start + 30);
        self.codex(span, &[]);
    }
}
