//! The gptme reader, on recordings and on logs built for what no recording shows.

mod calls;
mod sessions;
mod tools;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::Home;

const LOGS: &str = ".local/share/gptme/logs";
const COMMITTED: &str = "[main abc1234] feat: x\n 1 file changed, 1 insertion(+)";

/// A conversation in the making.
#[derive(Clone)]
struct Log(Vec<Value>);

impl Log {
    fn new() -> Self {
        Self::with_prompt("You are gptme v0.35.1\n**Working Directory:** /work/project")
    }

    fn with_prompt(prompt: &str) -> Self {
        let prompt = json!({"role": "system", "content": prompt, "pinned": true, "hide": true});
        Self(Vec::new()).push(prompt).user("Do the task.")
    }

    fn push(mut self, mut message: Value) -> Self {
        message["timestamp"] = format!("2026-12-25T09:00:{:02}", self.0.len()).into();
        self.0.push(message);
        self
    }

    fn user(self, text: &str) -> Self {
        self.push(json!({"role": "user", "content": text}))
    }

    /// A reply, and the tools that were dispatched for it.
    fn reply(self, text: &str, ran: &[&str]) -> Self {
        let mut metadata = json!({"model": "openai/gpt-5.5", "timings": {}});
        for tool in ran {
            metadata["timings"]["tool_ms_by_name"][tool] = 1.into();
        }
        self.push(json!({"role": "assistant", "content": text, "metadata": metadata}))
    }

    fn system(self, text: &str) -> Self {
        self.push(json!({"role": "system", "content": text}))
    }

    fn result(self, id: &str, text: &str) -> Self {
        self.push(json!({"role": "system", "content": text, "call_id": id}))
    }

    /// A reply with one block that runs, and its result.
    fn block(self, info: &str, body: &str, result: &str) -> Self {
        let tool = info.split(' ').next().unwrap();
        self.reply(&format!("```{info}\n{body}\n```"), &[tool]).system(result)
    }

    fn write(&self, home: &Home, session: &str) -> PathBuf {
        home.write_log(format!("{LOGS}/{session}/conversation.jsonl"), &self.0)
    }

    fn grade_in(&self, home: &Home) -> Value {
        let [record] = home.grade(self.write(home, "session")).try_into().unwrap();
        record
    }

    fn grade(&self) -> Value {
        self.grade_in(&Home::new())
    }

    /// The signals of a log that must be read in full.
    #[track_caller]
    fn signals(&self) -> Value {
        let record = self.grade();
        assert_eq!(record["unread"], json!({}));
        record["signals"].clone()
    }
}

fn ran(command: &str, output: &str) -> String {
    format!("Ran command: `{command}`\n\n```stdout\n{output}\n```\n\n")
}

fn hashes(signals: &Value) -> Value {
    signals["commits"].as_array().unwrap().iter().map(|commit| commit["hash"].clone()).collect()
}
