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
fn the_shell_operator_loop_launches_each_task_and_reports() {
    let daemon = Daemon::start();
    let mut script = daemon.home.program(project_file("examples/operator-loop.sh"));
    script.env("TMPDIR", daemon.home.path()).current_dir(project_file(""));
    script.stdin(std::fs::File::open(daemon.home.write("tasks", "one\n--two\n\nthree\n")).unwrap());
    let output =
        script.args(["--config", "examples/pretend.toml", "--category", "code"]).output().unwrap();
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stdout).contains("3 runs from"),
        "{output:?}"
    );
    assert!(
        daemon
            .sessions()
            .iter()
            .all(|entry| entry["counted"] == true && entry["context"] == "code")
    );
}
