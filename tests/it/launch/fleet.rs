//! A daemon, a repository, and arms whose work is a few lines of shell.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::result;
use crate::support::{Daemon, eventually};

/// Notes its prompt and its folder, and does what its model's script says between the start and the
/// end of a log. A script calls `provider_fails` to end in a provider error.
const AGENT: &str = r#"
printf '%s\0' "$3" >> "$HOME/prompts"
pwd > "$HOME/folder"
mkdir -p "$HOME/.local/share/banditd/events"
exec 3> "$HOME/.local/share/banditd/events/$1.jsonl"
echo '{"type":"session","banditd":1,"harness":"agent","session":"'$1'","cwd":"'$PWD'"}' >&3
echo '{"type":"reply","model":"'$2'","cost":0.5}' >&3
provider_fails() {
    echo '{"type":"end","ending":"provider_error","status":429}' >&3
    exit 1
}
. "$HOME/$2.sh"
echo '{"type":"end","ending":"completed"}' >&3
"#;

pub const WRITES: &str = "echo right > answer";
pub const COMMITS: &str = "echo right > answer; git add -A; git commit -qm work";
pub const CHECK: &str = "grep -q right answer";
/// It leaves its process id in the file `child`.
pub const HANGS: &str = "sleep 1000 & echo $! > \"$HOME/child\"; wait";

pub struct Fleet {
    pub daemon: Daemon,
}

impl Fleet {
    /// One arm, `agent:m`, that runs this script.
    pub fn of(script: &str) -> Self {
        Self::with(&[("m", script)], "")
    }

    /// Each model with its script. The repository has one commit, with the file `README`.
    pub fn with(models: &[(&str, &str)], config: &str) -> Self {
        let arms = json!(Vec::from_iter(models.iter().map(|(model, _)| format!("agent:{model}"))));
        let mut daemon = Daemon::prepare("");
        let agent = daemon.home.write("agent", AGENT);
        let command = json!(["sh", agent, "{session}", "{model}", "{prompt}"]);
        daemon.configure(&format!("arms = {arms}\nlaunch.commands.agent = {command}\n{config}"));
        daemon.launch();
        for (model, script) in models {
            daemon.home.write(format!("{model}.sh"), script);
        }
        daemon.home.write(".gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n");
        daemon.home.write("project/README", "start\n");
        let fleet = Self { daemon };
        fleet.sh("git init -q -b main; git add -A; git commit -qm start");
        fleet
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.daemon.home.path().join(relative)
    }

    /// Runs shell text in the operator's checkout, and returns what it printed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let mut shell = self.daemon.home.program("sh");
        let output =
            shell.args(["-ec", script]).current_dir(self.path("project")).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    pub fn command(&self, options: &[&str]) -> Command {
        let mut command = self.daemon.home.banditd();
        command.args(["launch", "--json"]).args(options).args(["--", "Work."]);
        command.current_dir(self.path("project")).stdout(Stdio::piped());
        command
    }

    pub fn begin(&self, options: &[&str]) -> Child {
        self.command(options).spawn().unwrap()
    }

    pub fn launch(&self, options: &[&str]) -> (i32, Value) {
        result(self.begin(options))
    }

    /// Makes one attempt, and returns what is printed of it.
    pub fn attempt(&self, check: &str) -> Value {
        self.launch(&["--check", check, "--attempts", "1"]).1["attempts"][0].take()
    }

    /// The files on the branch of a launch or an attempt, with a space between them.
    #[track_caller]
    pub fn files(&self, owner: &Value) -> String {
        self.sh(&format!("git ls-tree -r --name-only {}", branch(owner))).replace('\n', " ")
    }

    pub fn branches(&self) -> Vec<String> {
        let listed = self.sh("git branch --list 'banditd*' --format='%(refname:short)'");
        listed.lines().map(String::from).collect()
    }

    pub fn prompts(&self) -> Vec<String> {
        let noted = fs::read_to_string(self.path("prompts")).unwrap_or_default();
        noted.split_terminator('\0').map(String::from).collect()
    }

    /// The folder that the last agent worked in.
    pub fn folder(&self) -> PathBuf {
        Path::new(fs::read_to_string(self.path("folder")).unwrap().trim_end()).to_owned()
    }

    /// Waits until [`HANGS`] runs.
    pub fn await_the_child(&self) {
        let read = || fs::read_to_string(self.path("child")).ok();
        eventually("it runs", || read().filter(|pid| pid.ends_with('\n')));
    }

    #[track_caller]
    pub fn assert_no_worktree_is_left(&self) {
        assert_eq!(self.sh("git worktree list").lines().count(), 1);
        assert_eq!(self.sh("find ~/.local/state/banditd -name .git -o -name '*.record'"), "");
    }

    #[track_caller]
    pub fn assert_no_arm_is_blamed(&self) {
        self.daemon.sync();
        for arm in self.daemon.arms("harness") {
            assert_eq!((&arm["observations"], &arm["cooldown_until"]), (&json!(0), &Value::Null));
        }
    }
}

#[track_caller]
pub fn branch(owner: &Value) -> &str {
    owner["branch"].as_str().unwrap_or_else(|| panic!("no branch in {owner}"))
}

/// One field of each of a launch's attempts.
pub fn each(launched: &Value, field: &str) -> Value {
    launched["attempts"].as_array().unwrap().iter().map(|attempt| attempt[field].clone()).collect()
}
