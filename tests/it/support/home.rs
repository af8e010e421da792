//! A scratch home folder, and the binary confined to it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, relative: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Writes one record a line.
    pub fn write_log(&self, relative: impl AsRef<Path>, records: &[Value]) -> PathBuf {
        self.write(relative, records.iter().map(|record| format!("{record}\n")).collect::<String>())
    }

    pub fn configure(&self, text: &str) {
        self.write(".config/banditd/config.toml", text);
    }

    /// Any program, with an environment that leads nowhere but here.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        let binary = Path::new(env!("CARGO_BIN_EXE_banditd"));
        let path =
            format!("{}:{}", binary.parent().unwrap().display(), std::env::var("PATH").unwrap());
        command.env_clear().env("PATH", path).env("HOME", self.path()).env("TZ", "UTC");
        command.env("XDG_RUNTIME_DIR", self.path().join("run")).current_dir(self.path());
        command
    }

    pub fn banditd(&self) -> Command {
        self.program(env!("CARGO_BIN_EXE_banditd"))
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.banditd().args(arguments).output().unwrap()
    }

    /// The standard output of a command that must succeed.
    pub fn stdout(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        assert!(
            output.status.success(),
            "{arguments:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    /// The standard error of a command that must fail.
    pub fn stderr(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        assert!(!output.status.success(), "{arguments:?} succeeded");
        String::from_utf8(output.stderr).unwrap()
    }

    /// The records of the sessions under `path`, oldest first, graded with this home's settings.
    pub fn grade(&self, path: impl AsRef<Path>) -> Vec<Value> {
        let lines = self.stdout(&["grade", "--json", path.as_ref().to_str().unwrap()]);
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// A folder under `tests/fixtures`, such as `codex/edit-commit`.
pub fn fixture(case: &str) -> PathBuf {
    project_file("tests/fixtures").join(case)
}

/// Every case, as `harness/case`.
pub fn fixtures() -> Vec<String> {
    let root = fixture("");
    let cases = walkdir::WalkDir::new(&root).min_depth(2).max_depth(2).sort_by_file_name();
    let folders = cases.into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_dir());
    folders.map(|entry| entry.path().strip_prefix(&root).unwrap().display().to_string()).collect()
}

pub fn project_file(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

pub fn grade(path: impl AsRef<Path>) -> Vec<Value> {
    Home::new().grade(path)
}

#[track_caller]
pub fn grade_one(path: impl AsRef<Path>) -> Value {
    let mut records = grade(path);
    assert_eq!(records.len(), 1, "{records:#?}");
    records.remove(0)
}
