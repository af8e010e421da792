//! What is in `examples/` works.

use crate::support::{Daemon, grade, project_file};

#[test]
fn the_sample_logs_get_the_same_grade_in_three_harnesses() {
    let records = grade(project_file("examples/logs"));
    for harness in ["claude-code", "codex", "gptme"] {
        assert!(
            records.iter().any(|record| record["harness"] == harness && record["grade"] == 0.6)
        );
    }
}

#[test]
fn the_shell_operator_loop_selects_runs_and_finishes() {
    let daemon = Daemon::start();
    let mut script = daemon.home.program(project_file("examples/operator-loop.sh"));
    script.env("TMPDIR", daemon.home.path());
    let output = script.arg("4").arg(project_file("examples/pretend-agent.sh")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let sessions = daemon.sessions();
    assert_eq!(sessions.len(), 4);
    assert!(sessions.iter().all(|entry| entry["counted"] == true && entry["context"] == "code"));
}

#[test]
fn the_shell_operator_loop_outlives_an_agent_that_does_not_start() {
    let daemon = Daemon::start();
    let mut script = daemon.home.program(project_file("examples/operator-loop.sh"));
    let output = script.env("TMPDIR", daemon.home.path()).args(["2", "false"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(String::from_utf8(output.stderr).unwrap().matches("left no log").count(), 2);
}
