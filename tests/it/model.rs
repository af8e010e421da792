//! Whatever happens to the logs and to the daemon, the store ends up as if the final files had
//! been graded from scratch.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use rand::prelude::*;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Daemon, Home, Rollout};

const SEEDS: u64 = 6;
const STEPS: usize = 80;

/// A file that holds the first `written` bytes of a run.
struct Log {
    path: PathBuf,
    text: Vec<u8>,
    written: usize,
}

impl Log {
    fn is_compressed(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "zst")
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

    /// Keeps the first line, since a log that names no session leaves its old verdict standing.
    fn shorten(&mut self, random: &mut StdRng) {
        let first_line = self.text.iter().position(|&byte| byte == b'\n').unwrap();
        self.written = random.random_range(first_line..=self.written);
    }
}

struct World {
    daemon: Daemon,
    /// Holds deleted logs, whose sessions must stay as they were.
    attic: Home,
    logs: Vec<Log>,
    random: StdRng,
}

impl World {
    fn fresh_path(&mut self, like: &Path) -> PathBuf {
        let root =
            [".codex/sessions", ".codex/archived_sessions"].choose(&mut self.random).unwrap();
        let folder = self.daemon.home.path().join(format!("{root}/{}", self.random.random::<u8>()));
        fs::create_dir_all(&folder).unwrap();
        folder.join(like.file_name().unwrap())
    }

    fn create(&mut self) {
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
        let log = Log { path: self.fresh_path(&run.path), text, written };
        fs::write(&log.path, log.content()).unwrap();
        self.logs.push(log);
    }

    fn step(&mut self) {
        if self.logs.len() < 3 {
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
                let new = self.fresh_path(&log.path);
                fs::rename(std::mem::replace(&mut log.path, new), &log.path).unwrap();
            }
            4 => log.convert(),
            5 => {
                self.daemon.sync();
                self.attic.write(log.path.file_name().unwrap(), log.content());
                return fs::remove_file(log.path).unwrap();
            }
            6 => {
                self.daemon.stop(Signal::KILL);
                log.append(&mut self.random);
                self.daemon.launch();
            }
            7 => self.daemon.restart(),
            8..=10 => self.daemon.sync(),
            _ => log.append(&mut self.random),
        }
        self.logs.push(log);
    }

    fn check(&self, seed: u64) {
        self.daemon.sync();
        let mut graded = self.daemon.home.grade(self.daemon.home.path().join(".codex"));
        graded.extend(self.attic.grade(self.attic.path()));
        assert_eq!(verdicts(&self.daemon.sessions()), verdicts(&graded), "seed {seed}");
        let counting = graded.iter().filter(|session| session["status"] == "graded").count();
        let observed = self.daemon.arm("codex:gpt-5.5")["observations"].as_u64().unwrap_or(0);
        assert_eq!(observed, counting as u64, "seed {seed}");
    }
}

fn verdicts(sessions: &[Value]) -> BTreeMap<String, [Value; 5]> {
    let fields = ["status", "grade", "signals", "unread", "records"];
    let verdict = |it: &Value| (it["session"].to_string(), fields.map(|field| it[field].clone()));
    sessions.iter().map(verdict).collect()
}

#[test]
fn the_store_equals_grading_the_final_files() {
    for seed in 0..SEEDS {
        let mut world = World {
            daemon: Daemon::with("idle = \"0s\"\nbackfill = true"),
            attic: Home::new(),
            logs: Vec::new(),
            random: StdRng::seed_from_u64(seed),
        };
        for step in 1..=STEPS {
            world.step();
            if step % 20 == 0 {
                world.check(seed);
            }
        }
        world.daemon.home.stdout(&["verify"]);
    }
}
