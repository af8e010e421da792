//! `banditd service`, `completions` and `man`.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use crate::support::Home;

const UNITS: &str = ".config/systemd/user";
const DROP_IN: &str = "banditd.service.d/judge.conf";
const INSTALL: &[&str] = &["service", "install"];

fn unit(home: &Home, name: &str) -> Option<String> {
    fs::read_to_string(home.path().join(UNITS).join(name)).ok()
}

#[test]
fn units_carry_the_binary_the_places_and_the_variables() {
    let home = Home::new();
    let mut install = home.banditd();
    install.args(INSTALL).args(["--store", "a b/$x%.db", "--socket", "5%.sock"]);
    let output = install.env("CODEX_HOME", "/c \"%$").env("XDG_STATE_HOME", "/s").output().unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().contains("enable --now banditd"));

    let binary = fs::canonicalize(env!("CARGO_BIN_EXE_banditd")).unwrap();
    let here = home.path().canonicalize().unwrap();
    let here = here.display();
    let expected = format!(
        r#"
Environment="CODEX_HOME=/c \"%%$"
Environment="XDG_STATE_HOME=/s"
ExecStart={binary:?} run --store "{here}/a b/$$x%%.db" --socket "{here}/5%%.sock"
"#
    );
    let service = unit(&home, "banditd.service").unwrap();
    assert!(service.contains(&expected), "{service}");
    assert!(unit(&home, "banditd.socket").unwrap().contains(&format!("={here}/5%%.sock\n")));
    assert_eq!(unit(&home, DROP_IN), None);
}

#[test]
fn one_file_in_the_way_stops_everything() {
    let home = Home::new();
    home.write(format!("{UNITS}/banditd.socket"), "mine");
    assert!(home.stderr(INSTALL).contains("--force"));
    assert_eq!(unit(&home, "banditd.service"), None);
    home.stdout(&["service", "uninstall"]);
    assert_eq!(unit(&home, "banditd.socket").unwrap(), "mine");
    home.stdout(&["service", "install", "--force"]);
    assert!(!home.stdout(INSTALL).contains("wrote"));
}

#[test]
fn the_drop_in_lifts_only_what_is_needed() {
    let lifts = |config: &str| {
        let home = Home::new();
        home.configure(config);
        home.stdout(INSTALL);
        let text = unit(&home, DROP_IN).unwrap();
        ["\nSystemCallFilter=\n", "\nMemoryDenyWriteExecute=no\n"].map(|line| text.contains(line))
    };
    assert_eq!(
        lifts("[judge]\nbackend = 'openai'\nurl = 'http://127.0.0.1:1'\nmodel = 'm'"),
        [false; 2]
    );
    assert_eq!(lifts("on_alarm = 'true'"), [true; 2]);
    assert_eq!(lifts("[judge]\nbackend = 'command'\ncommand = 'true'"), [true; 2]);
}

#[test]
fn the_proxy_is_kept_where_only_its_owner_can_read_it() {
    let home = Home::new();
    home.configure("on_alarm = 'true'");
    home.banditd().args(INSTALL).env("https_proxy", "http://me:50%@proxy:3128").output().unwrap();
    assert!(unit(&home, DROP_IN).unwrap().contains("\"https_proxy=http://me:50%%@proxy:3128\""));
    assert_eq!(home.path().join(UNITS).join(DROP_IN).metadata().unwrap().mode() & 0o777, 0o600);
}

#[test]
fn units_go_where_the_manager_looks() {
    for (manager_reads, expected) in [("other", ".config"), ("shells", "shells")] {
        let home = Home::new();
        let script =
            format!("#!/bin/sh\necho /etc/systemd/user $HOME/{manager_reads}/systemd/user");
        let systemctl = home.write("bin/systemctl", script);
        fs::set_permissions(systemctl, fs::Permissions::from_mode(0o755)).unwrap();
        let mut install = home.banditd();
        install
            .env("PATH", home.path().join("bin"))
            .env("XDG_CONFIG_HOME", home.path().join("shells"));
        install.args(INSTALL).output().unwrap();
        let service =
            fs::read_to_string(home.path().join(expected).join("systemd/user/banditd.service"));
        assert!(service.unwrap().contains("XDG_CONFIG_HOME="));
    }
}

#[test]
fn uninstall_removes_only_what_is_ours() {
    let home = Home::new();
    home.configure("on_alarm = 'true'");
    home.stdout(INSTALL);
    let others = [".local/state/banditd/banditd.db", &format!("{UNITS}/banditd.service.d/my.conf")];
    let others = others.map(|path| home.write(path, ""));
    let link = home.path().join(UNITS).join("default.target.wants/banditd.service");
    fs::create_dir(link.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink("../banditd.service", &link).unwrap();
    home.stdout(&["service", "uninstall"]);
    for name in ["banditd.service", "banditd.socket", DROP_IN] {
        assert_eq!(unit(&home, name), None);
    }
    assert!(!link.is_symlink() && others.iter().all(|path| path.exists()));
}

#[test]
fn the_man_page_and_the_completions_know_the_commands() {
    let home = Home::new();
    let page = home.stdout(&["man"]);
    assert!(page.contains(".SS \"banditd service install\"") && page.contains(r"\-\-force"));
    assert_eq!(page.matches(".TH ").count(), 1);
    for shell in ["bash", "zsh", "fish"] {
        assert!(home.stdout(&["completions", shell]).contains("uninstall"), "{shell}");
    }
}
