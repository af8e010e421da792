//! Formats drift. Whatever is renamed in a log, a session gets its right grade or does not count.
//!
//! Each process grades one mutant of every case, since two of one case would be merged as copies.
//! `RENAME_CASES`, a list of folders like `PATH`, puts other logs in the place of the fixtures.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use rand::prelude::*;
use serde_json::{Value, json};

use crate::support::{Home, copy_tree, fixture, fixtures};

/// Fields whose values name a kind of record or a tool.
const LABELS: [&str; 7] = ["type", "subtype", "role", "name", "tool", "toolName", "kind"];
/// Fields that hold a result's text.
const RESULTS: [&str; 4] = ["content", "output", "result", "aggregated_output"];
/// How a tool is named inside text, with `#` for its name.
const SPELLINGS: [&str; 6] = ["```#", "@#(", "<#", "</#>", "name=\"#\"", "tools.#("];
const WORDINGS: [(&str, &str); 14] = [
    ("Exit code", "Status"),
    ("exited with code", "ended with status"),
    ("Return code:", "Status:"),
    ("Process running with", "Still going under"),
    ("\nOutput:", "\nPrinted:"),
    ("Success. Updated the following files", "Changed these files"),
    ("verification failed", "check went wrong"),
    ("Script completed", "Script done"),
    ("Script failed", "Script threw"),
    ("Ran command", "Executed"),
    ("Saved to", "Wrote"),
    ("Appended to", "Extended"),
    ("successfully", "fine"),
    ("Error", "Problem"),
];

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Field(String),
    Label(String),
    /// Inside text, and as a key.
    Tool(String),
    Wording(&'static str, &'static str),
    /// A result's text becomes an object.
    Shape(&'static str),
}

impl Change {
    /// Makes the change at each place for which `here` says so.
    fn apply(&self, value: &mut Value, here: &mut dyn FnMut() -> bool) {
        match value {
            Value::Array(items) => {
                for item in items {
                    self.apply(item, here);
                }
            }
            Value::Object(fields) => {
                for (key, mut inner) in std::mem::take(fields) {
                    self.apply(&mut inner, here);
                    let (key, inner) = self.in_field(key, inner, here);
                    fields.insert(key, inner);
                }
            }
            Value::String(text) => match encoded(text) {
                Some(mut inner) => {
                    let before = inner.clone();
                    self.apply(&mut inner, here);
                    if inner != before {
                        *text = inner.to_string();
                    }
                }
                None => self.in_text(text, here),
            },
            _ => {}
        }
    }

    fn in_field(
        &self,
        key: String,
        value: Value,
        here: &mut dyn FnMut() -> bool,
    ) -> (String, Value) {
        match self {
            Self::Field(name) | Self::Tool(name) if *name == key && here() => {
                (renamed(name), value)
            }
            Self::Label(name) if LABELS.contains(&&*key) && value == **name && here() => {
                (key, renamed(name).into())
            }
            Self::Shape(name) if *name == key && value.is_string() && here() => {
                (key, json!({ "value": value }))
            }
            _ => (key, value),
        }
    }

    fn in_text(&self, text: &mut String, here: &mut dyn FnMut() -> bool) {
        let spelt = |name: &str| SPELLINGS.map(|spelling| spelling.replace('#', name));
        let pairs = match self {
            Self::Tool(name) => spelt(name).into_iter().zip(spelt(&renamed(name))).collect(),
            Self::Wording(old, new) => vec![(old.to_string(), new.to_string())],
            // Arguments that follow a call's name in a reply.
            Self::Field(name) if text.contains("): {") => {
                vec![(format!("\"{name}\":"), format!("\"{}\":", renamed(name)))]
            }
            _ => return,
        };
        if pairs.iter().any(|(old, _)| text.contains(old)) && here() {
            *text = pairs.iter().fold(text.clone(), |text, (old, new)| text.replace(old, new));
        }
    }
}

fn renamed(name: &str) -> String {
    format!("new_{name}")
}

/// The object in a string that holds JSON.
fn encoded(text: &str) -> Option<Value> {
    if text.starts_with('{') { serde_json::from_str(text).ok() } else { None }
}

fn find_names(value: &Value, changes: &mut BTreeSet<Change>) {
    match value {
        Value::Array(items) => {
            for item in items {
                find_names(item, changes);
            }
        }
        Value::Object(fields) => {
            // A key that is a path is data.
            for (key, inner) in fields.iter().filter(|(key, _)| !key.contains(['/', '.'])) {
                changes.insert(Change::Field(key.clone()));
                let label = inner.as_str().filter(|_| LABELS.contains(&&**key));
                changes.extend(label.map(|label| Change::Label(label.to_owned())));
                find_names(inner, changes);
            }
        }
        Value::String(text) => {
            let after_call = text.split("): ").skip(1).filter_map(|rest| rest.lines().next());
            for inner in after_call.chain([&**text]).filter_map(encoded) {
                find_names(&inner, changes);
            }
        }
        _ => {}
    }
}

/// One log with one change, made at every place or at one alone.
struct Mutant {
    log: PathBuf,
    records: Vec<Value>,
    label: String,
}

fn mutants(log: &str, session: &Value) -> impl Iterator<Item = Mutant> + use<> {
    let text = fs::read_to_string(log).unwrap();
    let records: Vec<Value> = text.lines().flat_map(serde_json::from_str).collect();
    let tools = session["signals"]["tool_calls"].as_object().unwrap().keys();
    let mut changes: BTreeSet<_> = tools.cloned().map(Change::Tool).collect();
    changes.extend(WORDINGS.map(|(old, new)| Change::Wording(old, new)));
    changes.extend(RESULTS.map(Change::Shape));
    for record in &records {
        find_names(record, &mut changes);
    }

    let log = PathBuf::from(log);
    let mut random = StdRng::seed_from_u64(records.len() as u64);
    changes.into_iter().flat_map(move |change| {
        let mutate = |only: Option<u32>| {
            let mut records = records.clone();
            let mut places = 0;
            for record in &mut records {
                change.apply(record, &mut || {
                    places += 1;
                    only.is_none_or(|only| only == places)
                });
            }
            let place = only.map_or("throughout".into(), |only| format!("at place {only}"));
            (Mutant { log: log.clone(), records, label: format!("{change:?} {place}") }, places)
        };
        let (throughout, places) = mutate(None);
        let once = (places > 1).then(|| mutate(Some(random.random_range(1..=places))).0);
        (places > 0).then_some(throughout).into_iter().chain(once)
    })
}

fn grade(home: &Home, folders: &[&PathBuf]) -> Vec<Value> {
    let output = home.banditd().args(["grade", "--json"]).args(folders).output().unwrap();
    assert!(matches!(output.status.code(), Some(0 | 1)), "{output:?}");
    let records = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    records.map(Result::unwrap).collect()
}

fn within<'a>(folder: &'a Path, sessions: &'a [Value]) -> impl Iterator<Item = &'a Value> {
    sessions
        .iter()
        .filter(move |session| Path::new(session["log"].as_str().unwrap()).starts_with(folder))
}

#[derive(Default)]
struct Findings {
    tried: usize,
    held: usize,
    wrong: usize,
}

impl Findings {
    fn judge<'a>(
        &mut self,
        mutant: &Mutant,
        sessions: impl Iterator<Item = &'a Value>,
        right: &[Value],
    ) {
        self.tried += 1;
        for session in sessions {
            self.held += usize::from(session["status"] == "held");
            let right = right.iter().find(|right| right["log"] == session["log"]);
            let grade = &session["grade"];
            let right = right.map_or(&Value::Null, |right| &right["grade"]);
            if session["status"] == "graded" && grade != right {
                println!("{}: {grade}, not {right}, in {}", mutant.label, mutant.log.display());
                self.wrong += 1;
            }
        }
    }
}

#[test]
fn no_rename_gives_a_wrong_grade_that_counts() {
    let cases: Vec<PathBuf> = match std::env::var_os("RENAME_CASES") {
        Some(folders) => std::env::split_paths(&folders).collect(),
        None => fixtures().iter().map(|case| fixture(case)).collect(),
    };
    let home = Home::new();
    let copy = |case: &PathBuf| {
        let folder = home.path().join(case.strip_prefix("/").unwrap());
        copy_tree(case, &folder);
        folder
    };
    let folders: Vec<PathBuf> = cases.iter().map(copy).collect();
    let right = grade(&home, &folders.iter().collect::<Vec<_>>());
    let mutants_of = |folder| {
        assert!(within(folder, &right).next().is_some(), "{folder:?} has no session of its own");
        within(folder, &right).flat_map(|session| {
            let logs = session["logs"].as_array().unwrap().iter();
            logs.flat_map(|log| mutants(log.as_str().unwrap(), session))
        })
    };
    let mut queues: Vec<_> = folders.iter().map(|folder| (folder, mutants_of(folder))).collect();

    let mut findings = Findings::default();
    loop {
        let (folders, round): (Vec<_>, Vec<_>) =
            queues.iter_mut().filter_map(|(folder, queue)| Some((*folder, queue.next()?))).unzip();
        if round.is_empty() {
            break;
        }
        let originals: Vec<_> = round.iter().map(|mutant| fs::read(&mutant.log).unwrap()).collect();
        for mutant in &round {
            home.write_log(&mutant.log, &mutant.records);
        }
        let sessions = grade(&home, &folders);
        for ((folder, mutant), original) in folders.iter().zip(&round).zip(originals) {
            findings.judge(mutant, within(folder, &sessions), &right);
            fs::write(&mutant.log, original).unwrap();
        }
    }
    let Findings { tried, held, wrong } = findings;
    println!("{tried} tried, {held} held, {wrong} wrong");
    assert_eq!(wrong, 0);
    assert!(tried >= 50 * cases.len() && held >= 10 * cases.len());
}
