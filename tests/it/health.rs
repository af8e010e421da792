//! The daemon never looks healthy while it loses data.

use std::fs;
use std::os::unix::net::UnixStream;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Daemon, Rollout, eventually};

const ARM: &str = "a:b";

fn reward(daemon: &Daemon) {
    daemon.call("reward", json!({ "arm": ARM, "reward": 1 }));
}

/// `ping`, `status`, `doctor` and the metrics all name `cause`, in `part`.
#[track_caller]
pub fn assert_unhealthy(daemon: &Daemon, part: &str, cause: &str) {
    let printed =
        |arguments: &[&str]| String::from_utf8(daemon.home.run(arguments).stdout).unwrap();
    assert!(!daemon.home.run(&["ping", "--health"]).status.success());
    for command in ["ping", "status"] {
        let answer: Value = serde_json::from_str(&printed(&[command, "--json"])).unwrap();
        let named = answer["health"]["problems"][part].as_str().unwrap_or_default();
        assert!(named.contains(cause), "{command}: {answer}");
    }
    assert!(!daemon.home.run(&["doctor"]).status.success());
    assert!(printed(&["doctor", "--json"]).contains(cause));
    let metrics = printed(&["metrics"]);
    assert!(metrics.contains("banditd_healthy 0"), "{metrics}");
    assert!(metrics.contains(&format!("banditd_failing{{part=\"{part}\"}} 1")), "{metrics}");
}

#[test]
fn a_deleted_store_is_put_back_with_all_that_was_acknowledged() {
    for doomed in ["banditd.db", "banditd.db-wal", "banditd.db-shm", ""] {
        let mut daemon = Daemon::start();
        reward(&daemon);
        let path = daemon.store().with_file_name(doomed);
        if doomed.is_empty() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
        reward(&daemon);
        daemon.await_problems(&[]);
        assert!(daemon.log().contains("put back"), "{doomed}");
        daemon.stop(Signal::KILL);
        daemon.launch();
        assert_eq!(daemon.arm(ARM)["observations"], 2, "{doomed}");
        daemon.home.stdout(&["verify"]);
    }
}

#[test]
fn a_file_that_takes_the_stores_place_is_left_alone_and_writes_are_refused() {
    for is_copied_over in [false, true] {
        let mut daemon = Daemon::start();
        reward(&daemon);
        daemon.home.stdout(&["backup", "older.db"]);
        reward(&daemon);
        let older = daemon.home.path().join("older.db");
        let content = fs::read(&older).unwrap();
        if is_copied_over {
            fs::write(daemon.store(), &content)
        } else {
            fs::rename(older, daemon.store())
        }
        .unwrap();

        let refusal = daemon.refusal("reward", json!({ "arm": ARM, "reward": 1 }));
        assert!(refusal.contains("changed under the running daemon"), "{refusal}");
        assert_unhealthy(&daemon, "store", "changed under the running daemon");
        daemon.stop(Signal::TERM);
        assert!(fs::read(daemon.store()).unwrap() == content, "the file changed");
        if !is_copied_over {
            let (_, saved) = refusal.rsplit_once("saved as ").unwrap();
            assert!(daemon.home.stdout(&["verify", "--store", saved]).contains("2 observations"));
        }
        daemon.launch();
        assert_eq!(daemon.arm(ARM)["observations"], 1);
    }
}

#[test]
fn a_deleted_socket_is_bound_again() {
    let daemon = Daemon::start();
    fs::remove_dir_all(daemon.home.path().join("run")).unwrap();
    eventually("it listens again", || UnixStream::connect(daemon.socket()).ok());
    reward(&daemon);
}

#[test]
fn a_full_disk_shows_everywhere_until_there_is_room() {
    let daemon = Daemon::start();
    daemon.home.stdout(&["ping", "--health"]);
    daemon.limit_files_to(Some(0));
    daemon.refusal("reward", json!({ "arm": ARM, "reward": 1 }));
    assert_unhealthy(&daemon, "store", "takes no writes");
    daemon.limit_files_to(None);
    daemon.await_problems(&[]);
    assert!(daemon.home.stdout(&["metrics"]).contains("banditd_healthy 1"));
}

#[test]
fn a_typo_in_the_configuration_leaves_no_healthy_metrics_behind() {
    let mut daemon = Daemon::start();
    daemon.home.stdout(&["metrics", "-o", "banditd.prom"]);
    daemon.reload("idel = '1m'");
    assert_unhealthy(&daemon, "config", "idel");
    daemon.stop(Signal::TERM);
    assert!(daemon.home.stderr(&["metrics", "-o", "banditd.prom"]).contains("idel"));
    let metrics = fs::read_to_string(daemon.home.path().join("banditd.prom")).unwrap();
    assert!(metrics.contains("banditd_up 0") && metrics.contains("banditd_healthy 0"), "{metrics}");
}

#[test]
fn an_unreadable_log_is_listed_only_until_it_is_mended_or_gone() {
    let daemon = Daemon::start();
    let sound = fs::read(&Rollout::begin(&daemon.home).commit().end().path).unwrap();
    let packed = zstd::encode_all(&sound[..], 1).unwrap();
    let write =
        |name, content| daemon.home.write(format!(".codex/sessions/{name}.jsonl.zst"), content);
    let [_, gone] = ["mended", "gone"].map(|name| write(name, &packed[..packed.len() / 2]));
    daemon.sync();
    assert_unhealthy(&daemon, "logs", "cannot read 2 paths");
    write("mended", &packed);
    fs::remove_file(gone).unwrap();
    daemon.await_problems(&[]);
}
