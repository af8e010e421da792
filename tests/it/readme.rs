//! The README's commands run, and the manual's links lead somewhere.

use std::fs;

use crate::support::{Daemon, project_file};

#[test]
fn every_command_in_the_readme_succeeds() {
    let readme = fs::read_to_string(project_file("README.md")).unwrap();
    let blocks = readme.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    // The `cargo` lines are what built and started this test.
    let commands: Vec<&str> =
        blocks.flat_map(str::lines).filter(|line| !line.starts_with("cargo ")).collect();
    assert!(commands.len() > 5);

    // With a store of its own, as the README advises.
    let mut daemon = Daemon::prepare("");
    let mut run = daemon.home.banditd();
    run.args(["run", "--store", "trial.db"]);
    daemon.launch_as(run);
    std::os::unix::fs::symlink(project_file("examples"), daemon.home.path().join("examples"))
        .unwrap();
    for command in commands {
        let output = daemon
            .home
            .program("sh")
            .args(["-c", command])
            .env("TMPDIR", daemon.home.path())
            .output()
            .unwrap();
        assert!(output.status.success(), "{command}: {output:?}");
    }
}

#[test]
fn every_link_in_the_manual_leads_to_a_file() {
    let docs = walkdir::WalkDir::new(project_file("docs"))
        .into_iter()
        .map(|entry| entry.unwrap().path().to_owned());
    for page in docs
        .chain([project_file("README.md")])
        .filter(|path| path.extension() == Some("md".as_ref()))
    {
        let text = fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(page.with_file_name(target).exists(), "{}: {target}", page.display());
        }
    }
}
