//! Damaged logs. What can be recovered grades as the clean log does; a real loss never gives a
//! wrong grade that counts.

use std::fs;
use std::path::{Path, PathBuf};

use rand::prelude::*;
use serde_json::{Value, json};

use crate::support::{Home, Rollout, copy_tree, fixture, fixtures};

const OVER_THE_LIMIT: usize = (64 << 20) + 1;

type Lines<'a> = &'a [&'a str];
/// What was done to a log, and its bytes afterwards.
type Mutant = (String, Vec<u8>);

fn joined(lines: Lines) -> Vec<u8> {
    lines.iter().flat_map(|line| [line, "\n"]).collect::<String>().into_bytes()
}

fn grade(home: &Home, folders: &[&PathBuf]) -> Vec<Value> {
    let output = home.banditd().args(["grade", "--json"]).args(folders).output().unwrap();
    assert!(matches!(output.status.code(), Some(0 | 1)), "{output:?}");
    serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect()
}

fn within<'a>(folder: &Path, sessions: &'a [Value]) -> Vec<&'a Value> {
    let lies_within = |log: &Value| Path::new(log.as_str().unwrap()).starts_with(folder);
    sessions.iter().filter(|session| lies_within(&session["log"])).collect()
}

/// Damages each log of each fixture, and asks `accept` about the case's sessions and its clean
/// ones. A process grades one mutant of every case, since two of one would be merged as copies.
fn try_on_fixtures(
    mutate: impl Fn(Lines, &mut StdRng) -> Vec<Mutant>,
    accept: impl Fn(&[&Value], &[&Value]) -> bool,
) {
    let home = Home::new();
    let folders: Vec<PathBuf> = fixtures().iter().map(|case| home.path().join(case)).collect();
    copy_tree(&fixture(""), home.path());
    let clean = grade(&home, &Vec::from_iter(&folders));
    let mutants_of = |folder: &PathBuf| {
        let sessions = within(folder, &clean);
        let logs = sessions.iter().flat_map(|session| session["logs"].as_array().unwrap());
        let mut mutants = Vec::new();
        for log in logs.map(|log| log.as_str().unwrap()) {
            let text = fs::read_to_string(log).unwrap();
            let mut random = StdRng::seed_from_u64(text.len() as u64);
            let made = mutate(&Vec::from_iter(text.lines()), &mut random);
            mutants.extend(made.into_iter().map(|mutant| (log.to_owned(), mutant)));
        }
        assert!(!mutants.is_empty(), "{folder:?}");
        mutants
    };
    let mut queues: Vec<_> = folders.iter().map(|folder| (folder, mutants_of(folder))).collect();
    let mut tried = 0;
    let mut wrong = 0;
    while !queues.is_empty() {
        let round: Vec<_> = queues.iter_mut().flat_map(|(_, queue)| queue.pop()).collect();
        let originals: Vec<_> = round.iter().map(|(log, _)| fs::read(log).unwrap()).collect();
        for (log, (_, bytes)) in &round {
            fs::write(log, bytes).unwrap();
        }
        let folders: Vec<_> = queues.iter().map(|(folder, _)| *folder).collect();
        let sessions = grade(&home, &folders);
        for ((folder, (log, (label, _))), original) in folders.iter().zip(round).zip(originals) {
            let found = within(folder, &sessions);
            if !accept(&found, &within(folder, &clean)) {
                let verdicts =
                    found.iter().map(|session| json!([session["grade"], session["unread"]]));
                println!("{label} in {log}: {}", Value::from_iter(verdicts));
                wrong += 1;
            }
            tried += 1;
            fs::write(log, original).unwrap();
        }
        queues.retain(|(_, queue)| !queue.is_empty());
    }
    println!("{tried} tried");
    assert_eq!(wrong, 0);
}

fn is_as_clean(found: &[&Value], clean: &[&Value]) -> bool {
    let fields = ["session", "status", "grade", "signals", "arm", "lessons", "ending"];
    let same = |(a, b): (&&Value, &&Value)| fields.iter().all(|field| a[field] == b[field]);
    found.len() == clean.len() && found.iter().zip(clean).all(same)
}

fn is_held_or_right(found: &[&Value], clean: &[&Value]) -> bool {
    found.iter().filter(|session| session["status"] == "graded").all(|session| {
        clean
            .iter()
            .any(|right| right["log"] == session["log"] && right["grade"] == session["grade"])
    })
}

/// The same record, with its keys sorted and other spacing.
fn respelt(line: &str) -> String {
    let mut record: Value = serde_json::from_str(line).unwrap();
    record.sort_all_objects();
    format!("{record:#}").replace('\n', "\t")
}

fn cut<'a>(line: &'a str, random: &mut StdRng) -> &'a [u8] {
    let longest = if random.random() { line.len() } else { line.len().min(80) };
    &line.as_bytes()[..random.random_range(1..longest)]
}

#[test]
fn damage_between_and_around_records_changes_nothing() {
    let mutate = |lines: Lines, _: &mut StdRng| {
        let each =
            |change: &dyn Fn(&str) -> Vec<u8>| lines.iter().flat_map(|l| change(l)).collect();
        let ended = |end: &[u8]| each(&|line| [line.as_bytes(), end].concat());
        let noted = |note: &[u8]| {
            each(&|line| [b"{\"note\":\"", note, b"\",", &line.as_bytes()[1..], b"\n"].concat())
        };
        let mutants: [(&str, Vec<u8>); 12] = [
            ("lone surrogates", noted(br"\ud83d and \udc00")),
            ("invalid UTF-8", noted(b"\xff\xf0\x9f")),
            ("NULs before records", ended(&[b"\n", &[0; 300][..]].concat())),
            ("NULs for newlines", ended(&[0; 300])),
            ("no newlines", ended(b"")),
            ("CRLF", ended(b"\r\n")),
            ("CR", ended(b"\r")),
            ("blank lines", ended(b"\n \n\n")),
            ("a byte-order mark", [b"\xef\xbb\xbf", &*joined(lines)].concat()),
            ("a first line of text", [b"starting...\n", &*joined(lines)].concat()),
            ("no last newline", lines.join("\n").into()),
            ("other spelling", each(&|line| (respelt(line) + "\n").into())),
        ];
        mutants.map(|(label, bytes)| (label.to_owned(), bytes)).into()
    };
    try_on_fixtures(mutate, is_as_clean);
}

#[test]
fn a_cut_copy_of_a_whole_record_changes_nothing() {
    let mutate = |lines: Lines, random: &mut StdRng| {
        // A cut after the last record may be the result of a call that the clean log leaves open.
        let places = (0..lines.len()).flat_map(|at| [(at, at), (at, at + 1)]);
        let mutant = |(at, before): (usize, usize)| {
            let cut = cut(lines[at], random);
            let gap: &[u8] = [&b""[..], b"", b"\n", b"\0\0\0"].choose(random).unwrap();
            let label =
                format!("{} bytes of line {} before line {}", cut.len(), at + 1, before + 1);
            (label, [&joined(&lines[..before]), cut, gap, &joined(&lines[before..])].concat())
        };
        places.filter(|(_, before)| *before < lines.len()).map(mutant).collect()
    };
    try_on_fixtures(mutate, is_as_clean);
}

#[test]
fn a_lost_record_never_gives_a_wrong_grade_that_counts() {
    let mutate = |lines: Lines, random: &mut StdRng| {
        let mutant = |at: usize| {
            let mut cut = cut(lines[at], random);
            // In our own format one record is a whole action, and nothing else betrays its loss.
            if lines[0].starts_with(r#"{"type":"session""#) {
                cut = &lines[at].as_bytes()[..cut.len().max(r#"{"type":"command""#.len())];
            }
            let label = format!("line {} cut to {}", at + 1, String::from_utf8_lossy(cut));
            (label, [&joined(&lines[..at]), cut, &joined(&lines[at + 1..])].concat())
        };
        (0..lines.len()).chain(0..lines.len()).map(mutant).collect()
    };
    try_on_fixtures(mutate, is_held_or_right);
}

/// Grades a fixture's only log with `tail` appended.
fn with_tail(case: &str, tail: &str) -> Value {
    let home = Home::new();
    copy_tree(&fixture(case), home.path());
    let log = home.grade(home.path())[0]["log"].as_str().unwrap().to_owned();
    fs::write(&log, fs::read_to_string(&log).unwrap() + tail).unwrap();
    home.grade(log).remove(0)
}

const ECHOES: [(&str, &str); 3] = [
    ("claude-code", r#"{"cwd":"/{\"","type":"progress","data":{"type":"tool_use","text":""#),
    ("claude-code", r#"{"type": "api-request-blob", "body": {"type":"tool_result","text":""#),
    ("codex", r#"{"timestamp":"","type":"compacted","payload":{"call_id":"c","text":""#),
];
const WORK: [(&str, &str); 3] = [
    ("claude-code", r#"{"x":{"type":"progress"},"message":{"content":[{"type":"tool_use","id":""#),
    ("codex", r#"{"type":"response_item","payload":{"type":"function_call","arguments":""#),
    ("gptme", r#"{"role": "system", "content": "Ran command: `git commit -am again"#),
];

#[test]
fn a_cut_or_overlong_record_is_reported_and_holds_only_if_it_may_be_work() {
    let talk = [
        ("claude-code", r#"{"type":"assistant","message":{"content":[{"type":"text","text":"{}"#),
        ("gptme", r#"{"role": "assistant", "content": "That is all {}"#),
    ];
    let verdicts = [(&ECHOES[..], "graded"), (&talk, "graded"), (&WORK, "held")];
    let overlong = "x".repeat(OVER_THE_LIMIT) + "\"}}\n";
    let ends = [("unfinished-line", ""), ("damaged-line", "\n"), ("line-too-long", &overlong)];
    for (heads, status) in verdicts {
        for ((harness, head), (kind, end)) in
            heads.iter().flat_map(|head| ends.map(|end| (head, end)))
        {
            let session = with_tail(&format!("{harness}/edit-commit"), &format!("{head}{end}"));
            assert_eq!(session["status"], status, "{kind}: {head}");
            assert_eq!(session["unread"][kind], 1, "{kind}: {head}");
        }
    }
}

#[test]
fn long_lines_are_read_and_so_is_what_follows_an_overlong_one() {
    let home = Home::new();
    let mut run = Rollout::begin_with(&home, "gpt-5.5", json!({ "note": "x".repeat(100_000) }));
    run.raw(ECHOES[2].1).raw("x".repeat(OVER_THE_LIMIT)).raw("\"}}\n");
    run.run("git commit -am work", &format!("{}\n[main abc1234] work\n", "x".repeat(16 << 20)));
    let session = &home.grade(&run.end().path)[0];
    assert_eq!(
        (&session["grade"], &session["unread"]),
        (&json!(0.6), &json!({"line-too-long": 1}))
    );
}

#[test]
fn whole_records_before_a_cut_on_the_last_line_are_read() {
    let home = Home::new();
    let mut run = Rollout::begin(&home);
    let text = fs::read_to_string(&run.commit().end().path).unwrap();
    fs::write(&run.path, text.replace('\n', "") + "{\"timest").unwrap();
    assert_eq!(home.grade(&run.path)[0]["grade"], 0.6);
}

#[test]
fn grading_a_folder_names_the_logs_that_cannot_be_read() {
    let home = Home::new();
    let mut run = Rollout::begin(&home);
    let log = fs::read(&run.commit().end().path).unwrap();
    let packed = zstd::encode_all(&*log, 0).unwrap();
    home.write("elsewhere/headless.jsonl", &log[20..]);
    home.write(".codex/sessions/cut.jsonl.zst", &packed[..packed.len() - 9]);
    home.write(".claude/projects/-p/novel.jsonl", "{\"format\":2}\n");
    home.write(".claude/projects/-p/quiet-empty.jsonl", "");
    home.write("elsewhere/quiet-data.jsonl", "{\"format\":2}\n");

    let output = home.run(&["grade", "--json", "."]);
    let records = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let mut statuses: Vec<_> =
        records.map(|record| record.unwrap()["status"].to_string()).collect();
    statuses.sort();
    assert_eq!(statuses, ["\"graded\"", "\"held\""]);
    let complaints = String::from_utf8(output.stderr).unwrap();
    for name in ["cut.jsonl.zst", "novel.jsonl"] {
        assert!(complaints.contains(name), "{complaints}");
    }
    assert!(!complaints.contains("quiet") && !output.status.success(), "{complaints}");
}

#[test]
fn an_unreadable_sub_agent_log_holds_its_session() {
    for case in
        fixtures().iter().filter(|case| case.ends_with("/subagent") && *case != "pi/subagent")
    {
        let home = Home::new();
        copy_tree(&fixture(case), home.path());
        let clean = home.grade(home.path()).remove(0);
        let child = clean["logs"][1].as_str().unwrap();
        let packed = zstd::encode_all(fs::File::open(child).unwrap(), 0).unwrap();
        fs::write(child, &packed[..packed.len() / 2]).unwrap();
        assert_eq!(home.grade(clean["log"].as_str().unwrap())[0]["status"], "held", "{case}");
    }
}

#[test]
fn a_side_chain_that_replays_its_parent_adds_nothing() {
    let home = Home::new();
    copy_tree(&fixture("claude-code/edit-commit"), home.path());
    let clean = home.grade(home.path());
    let log = Path::new(clean[0]["log"].as_str().unwrap());
    let replay = fs::read_to_string(log).unwrap();
    let replay = replay.replace(r#""isSidechain":false"#, r#""isSidechain":true,"agentId":"a1""#);
    home.write(log.with_extension("").join("subagents/agent-aside_question-1.jsonl"), replay);
    assert_eq!(home.grade(home.path()), clean);
}

#[test]
fn a_side_file_that_links_out_of_the_harnesss_folders_is_not_read() {
    let home = Home::new();
    copy_tree(&fixture("claude-code/huge-output"), home.path());
    let grade = || home.grade(home.path().join(".claude")).remove(0);
    let clean = grade();
    let side = Path::new(clean["log"].as_str().unwrap()).with_extension("").join("tool-results");
    let outside = home.path().join("outside");
    fs::rename(&side, &outside).unwrap();
    let without = grade();
    assert_ne!(without, clean);
    std::os::unix::fs::symlink(outside, side).unwrap();
    assert_eq!(grade(), without);
}

#[test]
fn a_configuration_saved_on_windows_is_read() {
    let home = Home::new();
    home.configure("\u{feff}[grade]\r\ncommit = 2.5\r\n");
    assert_eq!(home.grade(fixture("codex/edit-commit"))[0]["grade"], 0.78);
}
