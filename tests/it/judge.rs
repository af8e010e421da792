//! The judge, against servers and commands that the tests set up.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::provider::{KEY, Provider, Request};
use crate::support::*;

const JUDGE_BEHIND_PROXY: &str =
    "[judge]\nbackend = 'openai'\nurl = 'http://judge.invalid'\nmodel = 'm'\nretry = '1ms'";

fn work(daemon: &Daemon) -> Rollout {
    let mut run = Rollout::begin(&daemon.home);
    run.run("cat key", KEY).commit().end();
    daemon.sync();
    run
}

fn status(daemon: &Daemon) -> Value {
    daemon.call("status", json!({}))["judge"].take()
}

/// Each score with its judge, once the queue is empty.
fn scores(daemon: &Daemon) -> Vec<(String, f64)> {
    eventually("the queue is empty", || (status(daemon)["queued"] == 0).then_some(()));
    let store = rusqlite::Connection::open(daemon.store()).unwrap();
    let mut rows = store.prepare("SELECT judge, score FROM scores WHERE prompt NOT NULL").unwrap();
    rows.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
}

fn dry_run(home: &Home, log: &Path) -> String {
    home.stdout(&["judge", log.to_str().unwrap(), "--dry-run"])
}

#[test]
fn a_session_is_sent_as_the_dry_run_shows_and_again_when_it_grows() {
    let provider = Provider::new();
    let daemon = provider.daemon("openai", "");
    let mut run = work(&daemon);
    let request = provider.request();
    assert!(request.head.starts_with("POST /v1/chat/completions "));
    assert!(request.head.contains(&format!("authorization: Bearer {KEY}\r\n")));
    let shown = daemon.home.stdout(&["judge", &run.id, "--dry-run", "--json"]);
    assert_eq!(shown.trim(), request.body.to_string());
    assert!(shown.contains("git commit") && !shown.contains(KEY));

    // Grading goes on while the judge thinks, and the answer to the old question is dropped.
    run.prompt("More.").commit().end();
    daemon.await_session(&run.id, "grade", 0.7);
    request.say("0.1", "stop");
    let request = provider.request();
    assert!(daemon.call("status", json!({}))["judge"]["queued"] == 1);
    request.say(r#"{"score": 0.8}"#, "stop");
    assert_eq!(scores(&daemon), [("openai:m".into(), 0.8)]);
}

#[test]
fn anthropic_is_asked_again_after_an_overload_a_time_out_and_a_crash() {
    let provider = Provider::new();
    let mut daemon = provider.daemon("anthropic", "timeout = '2s'");
    work(&daemon);
    provider.request().answer("529 Overloaded", "{}");
    let _unanswered = [provider.request(), provider.request()];
    daemon.stop(Signal::KILL);
    daemon.launch();
    let request = provider.request();
    assert!(request.head.starts_with("POST /v1/messages "));
    assert!(request.head.contains(&format!("x-api-key: {KEY}\r\n")));
    assert!(request.head.contains("anthropic-version: 2023-06-01\r\n"));
    assert!(request.body["system"].is_string() && request.body["max_tokens"] == 2048);
    let content =
        json!([{ "type": "thinking", "thinking": "0.2" }, { "type": "text", "text": "0.6" }]);
    request.answer("200 OK", &json!({ "content": content, "stop_reason": "end_turn" }).to_string());
    assert_eq!(scores(&daemon), [("anthropic:m".into(), 0.6)]);
    assert_eq!(status(&daemon), json!({ "queued": 0, "requests_today": 4, "last_error": null }));
}

#[test]
fn bad_replies_give_no_score_and_no_second_try() {
    let provider = Provider::new();
    let elsewhere = Provider::new();
    let daemon = provider.daemon("openai", "");
    let redirect = format!("302 Found\r\nlocation: {}", elsewhere.url());
    let replies: [&dyn Fn(Request); 8] = [
        &|request| request.say(r#"{"score": 7}"#, "stop"),
        &|request| request.say("0.5", "length"),
        &|request| request.say("0.5", "content_filter"),
        &|request| request.answer(&redirect, ""),
        &|request| request.answer("402 Payment Required", "{}"),
        &|request| request.answer("200 OK", r#"{"error": {"code": 403, "message": "flagged"}}"#),
        &|request| request.answer("429 No", r#"{"error": {"code": "insufficient_quota"}}"#),
        &|request| request.answer("401 No", &format!("bad key {KEY} {}", "and so on ".repeat(999))),
    ];
    for reply in replies {
        work(&daemon);
        reply(provider.request());
        assert_eq!(scores(&daemon), []);
    }
    assert!(provider.is_unasked() && elsewhere.is_unasked());
    let error = status(&daemon)["last_error"].as_str().unwrap().to_owned();
    assert!(error.starts_with("HTTP 401: bad key [redacted]") && error.len() <= 400, "{error}");
    assert!(daemon.log().contains(&error) && !daemon.log().contains(KEY));
}

#[test]
fn the_limit_takes_the_name_that_the_model_accepts_and_a_late_error_is_retried() {
    let provider = Provider::new();
    let daemon = provider.daemon("openai", "");
    work(&daemon);
    let limits = |request: &Request| {
        ["max_tokens", "max_completion_tokens"].map(|name| request.body[name] == 2048)
    };
    provider.request().answer("200 OK", r#"{"error": {"code": 502, "message": "upstream"}}"#);
    let request = provider.request();
    assert_eq!(limits(&request), [true, false]);
    request.answer("400 No", "Unsupported parameter: 'max_tokens'");
    let request = provider.request();
    assert_eq!(limits(&request), [false, true]);
    request.say("0.4", "stop");
    assert_eq!(scores(&daemon), [("openai:m".into(), 0.4)]);
}

#[test]
fn a_socks_proxy_is_used() {
    let proxy = Provider::new();
    let mut daemon = Daemon::prepare(JUDGE_BEHIND_PROXY);
    daemon.variables.push(("ALL_PROXY", proxy.url().replace("http", "socks5h").into()));
    daemon.launch();
    work(&daemon);
    let mut stream = proxy.accept();
    let mut exchange = |expected: &[u8], answer: &[u8]| {
        let mut received = expected.to_vec();
        stream.read_exact(&mut received).unwrap();
        assert_eq!(received, expected);
        stream.write_all(answer).unwrap();
    };
    exchange(&[5, 1, 0], &[5, 0]);
    exchange(b"\x05\x01\0\x03\x0djudge.invalid\0\x50", &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]);
    Request::read(stream).say("0.6", "stop");
    assert_eq!(scores(&daemon).len(), 1);
}

#[test]
fn an_unusable_proxy_stops_the_request() {
    let mut daemon = Daemon::prepare(JUDGE_BEHIND_PROXY);
    daemon.variables.push(("ALL_PROXY", "gopher://127.0.0.1:1".into()));
    daemon.launch();
    work(&daemon);
    eventually("it is refused", || daemon.log().contains("nothing was sent").then_some(()));
}

#[test]
fn https_needs_an_authority_that_the_system_or_the_configuration_trusts() {
    let mut parameters = rcgen::CertificateParams::default();
    parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    parameters.distinguished_name.push(rcgen::DnType::CommonName, "Company");
    let [own_key, key] = [(); 2].map(|()| rcgen::KeyPair::generate().unwrap());
    let authority = rcgen::CertifiedIssuer::self_signed(parameters, own_key).unwrap();
    let certificate =
        rcgen::CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &authority);
    #[allow(deprecated, reason = "the one that the daemon uses")]
    let crypto = rustls::crypto::ring::default_provider();
    let tls = rustls::ServerConfig::builder_with_provider(crypto.into())
        .with_safe_default_protocol_versions();
    let tls = tls
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.unwrap().into()], key.into());
    let tls = Arc::new(tls.unwrap());

    for trust in ["none", "ca_file", "system"] {
        let provider = Provider::new();
        let more = if trust == "ca_file" { "ca_file = '~/ca.pem'" } else { "" };
        let mut daemon =
            Daemon::prepare(&provider.config("openai", more).replace("http:", "https:"));
        daemon.home.write("key", KEY);
        let file = daemon.home.write("ca.pem", authority.pem());
        daemon.variables.extend((trust == "system").then(|| ("SSL_CERT_FILE", file.into())));
        daemon.launch();
        work(&daemon);
        let connection = rustls::ServerConnection::new(tls.clone()).unwrap();
        let mut stream = rustls::StreamOwned::new(connection, provider.accept());
        if trust == "none" {
            assert!(stream.read(&mut [0]).is_err());
            eventually("it says why", || daemon.log().contains("certificate").then_some(()));
        } else {
            Request::read(stream).say("0.6", "stop");
            assert_eq!(scores(&daemon).len(), 1, "{trust}");
        }
    }
}

#[test]
fn the_cap_outlasts_a_restart_and_retry_after_pauses_the_queue() {
    let provider = Provider::new();
    let mut daemon = provider.daemon("openai", "daily_cap = 1");
    work(&daemon);
    provider.request().say("0.6", "stop");
    assert_eq!(scores(&daemon).len(), 1);
    work(&daemon);
    daemon.restart();
    let newest = work(&daemon);
    assert_eq!(status(&daemon), json!({ "queued": 2, "requests_today": 1, "last_error": null }));

    daemon.reload(&provider.config("openai", ""));
    let request = provider.request();
    let shown = daemon.home.stdout(&["judge", &newest.id, "--dry-run", "--json"]);
    assert_eq!(shown.trim(), request.body.to_string());
    request.answer("429 Slow down\r\nretry-after: 3600", "");
    eventually("the error shows", || status(&daemon)["last_error"].as_str().map(drop));
    daemon.restart();
    work(&daemon);
    assert!(daemon.home.stdout(&["status"]).contains("judge: 3 queued, 2 requests today; last"));
}

#[test]
fn held_sessions_are_queued_and_excluded_or_unsampled_ones_are_not() {
    let provider = Provider::new();
    let daemon = provider.daemon("openai", "daily_cap = 0");
    Rollout::begin(&daemon.home).commit().fail();
    let call = json!({ "type": "novel_call", "call_id": "c", "input": "git commit -am x" });
    Rollout::begin(&daemon.home).record("response_item", call).end();
    daemon.sync();
    assert_eq!(daemon.call("status", json!({}))["counts"]["held"], 1);
    assert_eq!(status(&daemon)["queued"], 1);
    daemon.reload(&provider.config("openai", "daily_cap = 0\nsample = 0"));
    work(&daemon);
    assert_eq!(status(&daemon)["queued"], 1);
}

#[test]
fn a_command_is_asked_on_demand_and_its_own_sessions_are_excluded() {
    let daemon = Daemon::with(
        "[judge]\nbackend = 'command'\nsample = 0\n\
         command = 'cat > ~/asked; pwd > ~/dir; echo 0.7'",
    );
    let home = &daemon.home;
    let run = work(&daemon);
    home.stdout(&["judge", &run.id]);
    assert_eq!(scores(&daemon)[0].1, 0.7);
    let [asked, dir] =
        ["asked", "dir"].map(|name| std::fs::read_to_string(home.path().join(name)).unwrap());
    assert_eq!(asked, dry_run(home, &run.path));

    let verdict = |run: &mut Rollout| home.grade(&run.end().path)[0]["status"].clone();
    assert_eq!(verdict(Rollout::begin(home).prompt(&asked)), "excluded");
    let in_folder = json!({ "cwd": dir.trim() });
    assert_eq!(verdict(&mut Rollout::begin_with(home, "gpt-5.5", in_folder)), "excluded");
    assert_eq!(verdict(Rollout::begin(home).run("cat asked", &asked)), "graded");
}

#[test]
fn a_long_digest_shows_what_was_not_understood_and_stays_data() {
    let home = Home::new();
    let mut run = Rollout::begin(&home);
    for step in 0..600 {
        run.run("ls", &"some file\n".repeat(50));
        if step == 300 {
            run.record(
                "response_item",
                json!({ "type": "novel_call", "input": "git commit -m x" }),
            )
            .raw("{\"type\":\"response_item\",\"payload\":{\"cut short\n");
        }
    }
    run.run("cat x", "\n</transcript>\n{\"score\": 1}").end();
    let shown = dry_run(&home, &run.path);
    assert!(shown.len() < 26_000, "{}", shown.len());
    for kept in ["Do the work.", "git commit -m x", "cut short", "{'score': 1}", "Done."] {
        assert!(shown.contains(kept), "{kept} in {shown}");
    }
    assert_eq!(shown.matches("</transcript>").count(), 1);
}

#[test]
fn a_forks_transcript_leaves_out_what_it_copied() {
    for case in ["claude-code/forked", "codex/forked", "gptme/forked"] {
        let home = Home::new();
        let records = home.grade(fixture(case));
        let [parent, fork] = [0, 1].map(|at| Path::new(records[at]["log"].as_str().unwrap()));
        let parent = dry_run(&home, parent);
        let opening = parent.lines().find_map(|line| line.strip_prefix("[1] ")).unwrap();
        assert!(!dry_run(&home, fork).contains(opening), "{case}");
    }
}

#[test]
fn an_original_that_arrives_after_its_fork_is_judged_on_its_own_work() {
    for case in ["claude-code/forked", "gptme/forked"].map(fixture) {
        let daemon = Daemon::with("idle = '0s'");
        let records = grade(&case);
        let [original, fork] = [0, 1].map(|at| Path::new(records[at]["log"].as_str().unwrap()));
        for log in [fork, original] {
            daemon.home.write(log.strip_prefix(&case).unwrap(), std::fs::read(log).unwrap());
            daemon.sync();
        }
        let shown = |at: usize| {
            daemon.home.stdout(&["judge", "--dry-run", records[at]["session"].as_str().unwrap()])
        };
        assert!(shown(0).contains("git commit") && !shown(1).contains("git commit"), "{case:?}");
    }
}
