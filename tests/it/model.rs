//! Whatever happens to the logs and to the daemon, the store ends up as if the final files had
//! been graded from scratch. Logs are written, forked, resumed, moved and compressed, and the
//! daemon is restarted and killed, all in a seeded order. The soak tests add faults and a year.
//! `SOAK_SEEDS` and `SOAK_STEPS` make them longer.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rand::prelude::*;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Daemon, Home, Rollout, eventually, fixture};

const SEEDS: u64 = 8;
const STEPS: usize = 100;
const FAMILY: &str = "f0000000-0000-4000-8000-";
const CODEX_ROOTS: &[&str] = &[".codex/sessions", ".codex/archived_sessions"];
/// Codex's runs are generated, and those of the other harnesses are fixtures.
const RECORDED: [(&str, &[&str]); 4] = [
    ("claude-code", &[".claude/projects"]),
    ("copilot", &[".copilot/session-state"]),
    ("gemini", &[".gemini/tmp"]),
    ("gptme", &[".local/share/gptme/logs"]),
];

/// A file that holds the first `written` bytes of a run.
struct Log {
    path: PathBuf,
    /// The watched folders that it may move within.
    roots: &'static [&'static str],
    text: Vec<u8>,
    written: usize,
}

impl Log {
    fn is_compressed(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "zst")
    }

    /// Its session's id, if it is one of the family.
    fn member(&self) -> Option<String> {
        Some(self.path.file_stem()?.to_str()?.to_owned()).filter(|id| id.starts_with(FAMILY))
    }

    fn content(&self) -> Vec<u8> {
        let plain = &self.text[..self.written];
        if self.is_compressed() { zstd::encode_all(plain, 1).unwrap() } else { plain.to_vec() }
    }

    /// Writes the new file before removing the old, as Codex does.
    fn convert(&mut self) {
        let new = match self.is_compressed() {
            true => self.path.with_extension(""),
            false => self.path.with_extension("jsonl.zst"),
        };
        let old = std::mem::replace(&mut self.path, new);
        fs::write(&self.path, self.content()).unwrap();
        fs::remove_file(old).unwrap();
    }

    fn append(&mut self, random: &mut StdRng) {
        if self.is_compressed() {
            self.convert();
        }
        let end = self.text.len().min(self.written + random.random_range(1..2500));
        let mut file = File::options().append(true).open(&self.path).unwrap();
        file.write_all(&self.text[self.written..end]).unwrap();
        self.written = end;
    }

    /// Claude Code's records go on where they stopped, with one more commit.
    fn resume(&mut self, id: &str, clock: &mut i64) {
        let call = format!("toolu_{clock}");
        let command = json!({ "command": "git commit -m x" });
        let answer = format!("[main {clock:07x}] x");
        let messages = [
            json!({ "role": "user", "content": "More." }),
            json!({ "role": "assistant", "model": "m", "content": [{ "type": "tool_use", "id": call, "name": "Bash", "input": command }] }),
            json!({ "role": "user", "content": [{ "type": "tool_result", "tool_use_id": call, "content": answer }] }),
            json!({ "role": "assistant", "model": "m", "content": [{ "type": "text", "text": "Done." }] }),
        ];
        for message in messages {
            let record =
                json!({ "type": message["role"], "message": message, "uuid": format!("u{clock}") });
            self.text.extend(stamped(record, id, clock));
        }
    }

    /// Keeps the opening, since a log that names no session leaves its old verdict standing.
    fn shorten(&mut self, random: &mut StdRng) {
        self.written = random.random_range(opening(&self.text)..=self.written);
    }
}

/// As a line of the session `id`, one second after the last.
fn stamped(mut record: Value, id: &str, clock: &mut i64) -> Vec<u8> {
    *clock += 1;
    record["timestamp"] = json!(jiff::Timestamp::from_second(*clock).unwrap());
    record["sessionId"] = json!(id);
    record["isSidechain"] = json!(false);
    format!("{record}\n").into_bytes()
}

/// The length of the first three lines.
fn opening(text: &[u8]) -> usize {
    text.split_inclusive(|&byte| byte == b'\n').take(3).map(<[u8]>::len).sum()
}

/// A log's name with its folder's, which names the session in gptme.
fn ending(log: &Path) -> &Path {
    log.strip_prefix(log.ancestors().nth(2).unwrap()).unwrap()
}

struct World {
    daemon: Daemon,
    /// Holds deleted logs, whose sessions must stay as they were.
    attic: Home,
    logs: Vec<Log>,
    /// The fixtures that have yet to be played.
    recordings: Vec<(PathBuf, &'static [&'static str])>,
    /// Members of one family of forks that are written, but have yet to reach a watched folder.
    late: Vec<Log>,
    clock: i64,
    /// How many the daemon has acknowledged.
    rewards: u64,
    random: StdRng,
}

impl World {
    fn new(seed: u64, has_fake_clock: bool) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let mut daemon = Daemon::prepare("idle = \"0s\"\nbackfill = true");
        if has_fake_clock {
            daemon.fake_clock();
        }
        daemon.launch();
        Self {
            daemon,
            attic: Home::new(),
            logs: Vec::new(),
            late: Vec::new(),
            clock: 1_700_000_000,
            recordings: recordings(&mut random),
            rewards: 0,
            random,
        }
    }

    fn fresh_path(&mut self, like: &Path, roots: &[&str]) -> PathBuf {
        let folder =
            format!("{}/{}", roots.choose(&mut self.random).unwrap(), self.random.random::<u8>());
        let path = self.daemon.home.path().join(folder).join(ending(like));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn create(&mut self) {
        let is_recorded = self.random.random_ratio(2, 3);
        let log = match self.recordings.pop_if(|_| is_recorded) {
            Some((recording, roots)) => {
                let text = fs::read(&recording).unwrap();
                Log {
                    path: self.fresh_path(&recording, roots),
                    roots,
                    written: opening(&text),
                    text,
                }
            }
            None => self.codex_run(),
        };
        fs::write(&log.path, log.content()).unwrap();
        self.logs.push(log);
    }

    fn codex_run(&mut self) -> Log {
        let scratch = Home::new();
        let mut run = Rollout::begin(&scratch);
        if self.random.random_ratio(1, 4) {
            // Long enough for the daemon to read only what is appended.
            run.run("cat data", &"x".repeat(1 << 20));
        }
        let written = fs::metadata(&run.commit().path).unwrap().len() as usize;
        for _ in 0..8 {
            match self.random.random_range(0..6) {
                0 => run.fail().prompt("Again."),
                1 => run.end().prompt("More."),
                2 => run.tool("exec_command", json!({ "cmd": "make" }), 2, "no rule"),
                _ => run.commit(),
            };
        }
        let text = fs::read(&run.end().path).unwrap();
        Log { path: self.fresh_path(&run.path, CODEX_ROOTS), roots: CODEX_ROOTS, text, written }
    }

    /// Copies a member of the family as `--fork-session` does, unmarked and stamped anew, or founds it.
    fn fork(&mut self) {
        let id = format!("{FAMILY}{:012x}", self.clock);
        let members =
            Vec::from_iter(self.logs.iter().chain(&self.late).filter(|log| log.member().is_some()));
        let copied = members.choose(&mut self.random).map_or(Vec::new(), |log| log.text.clone());
        let records = serde_json::Deserializer::from_slice(&copied).into_iter().map(Result::unwrap);
        let text = records.flat_map(|record| stamped(record, &id, &mut self.clock)).collect();
        let roots = RECORDED[0].1;
        let path = self.fresh_path(&Path::new("/p").join(&id).with_extension("jsonl"), roots);
        let mut log = Log { path, roots, text, written: 0 };
        log.resume(&id, &mut self.clock);
        log.written = log.text.len();
        self.late.push(log);
    }

    fn step(&mut self) {
        match self.random.random_range(0..8) {
            0 => return self.fork(),
            1 if !self.late.is_empty() => {
                let log = self.late.swap_remove(self.random.random_range(0..self.late.len()));
                fs::write(&log.path, log.content()).unwrap();
                self.logs.push(log);
                return self.daemon.sync();
            }
            _ => {}
        }
        if self.logs.len() < 4 {
            return self.create();
        }
        let mut log = self.logs.swap_remove(self.random.random_range(0..self.logs.len()));
        match self.random.random_range(0..16) {
            0 => {
                log.shorten(&mut self.random);
                fs::write(&log.path, log.content()).unwrap();
            }
            1 => {
                log.text.insert(1, b' ');
                log.written += 1;
                fs::rename(self.daemon.home.write("replacement", log.content()), &log.path)
                    .unwrap();
            }
            2 => {
                fs::write(&log.path, "").unwrap();
                self.daemon.sync();
                fs::write(&log.path, log.content()).unwrap();
            }
            3 => {
                let new = self.fresh_path(&log.path, log.roots);
                fs::rename(std::mem::replace(&mut log.path, new), &log.path).unwrap();
            }
            4 if log.roots == CODEX_ROOTS => log.convert(),
            // A fork whose log is gone cannot be read again when its original comes, and is held.
            5 if log.member().is_none() => {
                self.daemon.sync();
                self.attic.write(ending(&log.path), log.content());
                return fs::remove_file(log.path).unwrap();
            }
            6 => {
                self.daemon.stop(Signal::KILL);
                log.append(&mut self.random);
                self.daemon.launch();
            }
            7 => self.daemon.restart(),
            11 | 12 if log.member().is_some() => {
                log.resume(&log.member().unwrap(), &mut self.clock);
                log.append(&mut self.random);
            }
            8..=10 => self.daemon.sync(),
            _ => log.append(&mut self.random),
        }
        self.logs.push(log);
    }

    /// An operator's turn, during which something breaks and is mended.
    fn fault(&mut self, today: i64) {
        let daemon = &self.daemon;
        let mut link = daemon.connect();
        let mut operate = || {
            link.call("select", json!({ "bandit": "soak", "arms": ["a", "b"] }));
            let reply =
                link.request("reward", json!({ "bandit": "soak", "arm": "a", "reward": 1 }));
            self.rewards += u64::from(reply["error"].is_null());
        };
        match self.random.random_range(0..6) {
            0 => fs::remove_file(daemon.store()).unwrap(),
            1 => fs::remove_file(daemon.store().with_extension("db-wal")).unwrap(),
            2 => {
                fs::remove_file(daemon.socket()).unwrap();
                eventually("it listens again", || UnixStream::connect(daemon.socket()).ok());
            }
            3 => {
                daemon.limit_files_to(Some(self.random.random_range(0..200_000)));
                operate();
                daemon.limit_files_to(None);
            }
            4 => {
                let intruder = rusqlite::Connection::open(daemon.store()).unwrap();
                intruder.execute_batch("BEGIN IMMEDIATE").unwrap();
                daemon.call("select", json!({ "bandit": "soak", "arms": ["a", "b"], "k": 2 }));
            }
            _ => {
                daemon.set_clock(self.random.random_range(-4000..4000));
                operate();
                daemon.set_clock(today);
            }
        }
        operate();
        daemon.await_problems(&[]);
    }

    fn check(&self, seed: u64) {
        self.daemon.sync();
        let mut graded = self.daemon.home.grade(self.daemon.home.path());
        graded.extend(self.attic.grade(self.attic.path()));
        assert_eq!(verdicts(&self.daemon.sessions()), verdicts(&graded), "seed {seed}");
        let counting = graded.iter().filter(|session| session["status"] == "graded").count();
        let observed = self
            .daemon
            .arms("harness")
            .iter()
            .map(|arm| arm["observations"].as_u64().unwrap())
            .sum::<u64>();
        assert_eq!(observed, counting as u64, "seed {seed}");
    }
}

fn verdicts(sessions: &[Value]) -> BTreeMap<String, [Value; 5]> {
    let fields = ["status", "grade", "signals", "unread", "records"];
    let verdict = |it: &Value| (it["session"].to_string(), fields.map(|field| it[field].clone()));
    sessions.iter().map(verdict).collect()
}

fn recordings(random: &mut StdRng) -> Vec<(PathBuf, &'static [&'static str])> {
    let mut found = Vec::new();
    for (harness, roots) in RECORDED {
        for case in ["edit-commit", "failed-edit", "buried-commit"] {
            let files = walkdir::WalkDir::new(fixture(harness).join(case)).into_iter();
            let mut paths = files.map(|entry| entry.unwrap().into_path());
            let log = paths.find(|path| path.extension().is_some_and(|end| end == "jsonl"));
            found.push((log.unwrap(), roots));
        }
    }
    found.shuffle(random);
    found
}

#[test]
fn the_store_equals_grading_the_final_files() {
    for seed in 0..SEEDS {
        let mut world = World::new(seed, false);
        for step in 1..=STEPS {
            world.step();
            if step % 20 == 0 {
                world.check(seed);
            }
        }
        world.daemon.home.stdout(&["verify"]);
    }
}

fn soak(has_fake_clock: bool) {
    let setting = |name, usual| std::env::var(name).map_or(usual, |it| it.parse().unwrap());
    let steps: u64 = setting("SOAK_STEPS", 120);
    for seed in 0..setting("SOAK_SEEDS", 2) {
        let mut world = World::new(seed, has_fake_clock);
        for step in 1..=steps {
            let today = (step * 365 / steps) as i64;
            world.daemon.set_clock(today);
            world.clock += (365 * 86_400 / steps) as i64;
            world.step();
            if world.random.random_ratio(1, 4) {
                world.fault(today);
            }
        }
        world.daemon.stop(Signal::KILL);
        world.daemon.launch();
        world.check(seed);
        let arms = world.daemon.arms("soak");
        let stored: u64 = arms.iter().map(|arm| arm["observations"].as_u64().unwrap()).sum();
        assert_eq!(stored, world.rewards, "seed {seed}");
        world.daemon.home.stdout(&["verify"]);
    }
}

#[test]
fn soak_among_faults_nothing_acknowledged_is_lost() {
    soak(false);
}

#[test]
#[ignore = "needs libfaketime"]
fn soak_while_the_daemons_clock_runs_through_a_year() {
    soak(true);
}
