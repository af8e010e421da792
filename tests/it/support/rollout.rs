//! Writes Codex logs step by step, stamped with the present time.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Home;

fn unique() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub struct Rollout {
    pub id: String,
    pub path: PathBuf,
    /// Kept open, as Codex keeps it.
    file: File,
}

impl Rollout {
    /// A headless run of `gpt-5.5` whose first turn has begun.
    pub fn begin(home: &Home) -> Self {
        Self::begin_with(home, "gpt-5.5", json!({}))
    }

    /// `meta` overrides fields of the first record.
    pub fn begin_with(home: &Home, model: &str, meta: Value) -> Self {
        let id = format!("01a2ac71-0000-7000-8000-{:012x}", unique());
        let path = home.write(
            format!(".codex/sessions/2026/12/25/rollout-2026-12-25T09-00-00-{id}.jsonl"),
            "",
        );
        let mut rollout =
            Self { file: File::options().append(true).open(&path).unwrap(), id, path };
        let mut payload = json!({
            "id": rollout.id, "cwd": "/home/dev/project", "originator": "codex_exec",
            "cli_version": "0.125.0", "source": "exec",
        });
        payload.as_object_mut().unwrap().extend(meta.as_object().unwrap().clone());
        let context = json!({ "model": model, "cwd": payload["cwd"] });
        rollout
            .record("session_meta", payload)
            .record("turn_context", context)
            .prompt("Do the work.");
        rollout
    }

    pub fn raw(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.file.write_all(bytes.as_ref()).unwrap();
        self
    }

    pub fn record(&mut self, kind: &str, payload: Value) -> &mut Self {
        self.raw(format!(
            "{}\n",
            json!({ "timestamp": Timestamp::now(), "type": kind, "payload": payload })
        ))
    }

    /// Opens a turn.
    pub fn prompt(&mut self, text: &str) -> &mut Self {
        self.record("event_msg", json!({ "type": "task_started" }))
            .record("event_msg", json!({ "type": "user_message", "message": text }))
    }

    pub fn tool(&mut self, name: &str, arguments: Value, code: i32, output: &str) -> &mut Self {
        let id = format!("call_{}", unique());
        let call = json!({ "type": "function_call", "name": name, "arguments": arguments.to_string(), "call_id": id });
        let output = format!(
            "Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n{output}"
        );
        self.record("response_item", call).record(
            "response_item",
            json!({ "type": "function_call_output", "call_id": id, "output": output }),
        )
    }

    pub fn run(&mut self, command: &str, output: &str) -> &mut Self {
        self.tool("exec_command", json!({ "cmd": command }), 0, output)
    }

    pub fn commit(&mut self) -> &mut Self {
        self.run("git commit -am work", &format!("[main {:07x}] work\n", 0xa00_0000 + unique()))
    }

    /// Ends the turn well.
    pub fn end(&mut self) -> &mut Self {
        let reply = json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": "Done." }] });
        self.record("response_item", reply)
            .record("event_msg", json!({ "type": "task_complete", "last_agent_message": "Done." }))
    }

    /// Ends the turn with a provider error.
    pub fn fail(&mut self) -> &mut Self {
        let error =
            json!({ "message": "out of quota", "codex_error_info": "usage_limit_exceeded" });
        self.record(
            "event_msg",
            json!({ "type": "task_complete", "last_agent_message": null, "error": error }),
        )
    }
}

/// Copies a folder's content into another.
pub fn copy_tree(from: &Path, to: &Path) {
    for entry in walkdir::WalkDir::new(from).sort_by_file_name() {
        let entry = entry.unwrap();
        let target = to.join(entry.path().strip_prefix(from).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir_all(target).unwrap();
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}
