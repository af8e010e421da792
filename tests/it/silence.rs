//! A socket that accepts and never answers, as systemd's does while the daemon cannot start.

use std::os::unix::net::UnixListener;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Daemon, eventually};

fn silent_socket(daemon: &Daemon) -> UnixListener {
    std::fs::create_dir_all(daemon.socket().parent().unwrap()).unwrap();
    UnixListener::bind(daemon.socket()).unwrap()
}

#[test]
fn every_client_gives_up_and_says_why_the_daemon_failed() {
    let daemon = Daemon::prepare("");
    let _listener = silent_socket(&daemon);
    daemon.home.write("run/banditd/banditd.sock.failure", "the store is corrupt");
    let commands =
        [&["ping"][..], &["select"], &["status"], &["doctor"], &["launch", "--wait=0s", "Work."]];
    let start = |command: &[&str]| {
        let mut client = daemon.home.banditd();
        client.args(command).env("COLUMNS", "1000").stdout(Stdio::piped()).stderr(Stdio::piped());
        client.spawn().unwrap()
    };
    for client in commands.map(start) {
        let output = client.wait_with_output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(!output.status.success() && said.contains("the store is corrupt"), "{said}");
    }
}

#[test]
fn a_launch_that_waits_for_an_answer_ends_on_a_signal() {
    let daemon = Daemon::prepare("");
    let listener = silent_socket(&daemon);
    let mut launch = daemon.home.banditd().args(["launch", "Work."]).spawn().unwrap();
    let _connection = listener.accept().unwrap();
    kill_process(Pid::from_child(&launch), Signal::TERM).unwrap();
    assert_eq!(eventually("it ends", || launch.try_wait().unwrap()).code(), Some(1));
}
