//! The dashboard in headless Chromium, with 30 arms and a year of generated sessions. `CHROMIUM`
//! names the program. The page is left in `target/tmp/dashboard.html`.

use std::fs;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use rand::prelude::*;
use serde_json::{Value, json};

use crate::support::{Daemon, Home};

const HARNESSES: [&str; 3] = ["aider", "goose", "cline"];
const SESSIONS: i64 = 1200;

/// The page allows no script, so it is measured from a frame around it.
const MEASURE: &str = r#"<script>onload = () => {
    const page = frames[0].document, style = (it) => frames[0].getComputedStyle(it);
    const rgb = (colour) => colour.match(/\d+/g).slice(0, 3).map(Number);
    document.body.textContent = JSON.stringify({
        width: page.documentElement.scrollWidth,
        answers: [...page.querySelectorAll(".answers section")].map((it) => [it.innerText, it.getBoundingClientRect().bottom]),
        narrowest: Math.min(...[...page.querySelectorAll("td:first-child:not(.tight)")].map((it) => it.offsetWidth || Infinity)),
        card: rgb(style(page.querySelector("section")).backgroundColor),
        inks: [...page.querySelectorAll("p, strong, th, td, small, summary")].map((it) => rgb(style(it).color)),
    });
}</script>"#;

/// Model 29 does the best work.
fn a_year_of_sessions() -> Daemon {
    let (daemon, mut random) = (Daemon::with("backfill = true"), StdRng::seed_from_u64(1));
    let mut link = daemon.connect();
    for id in 0..SESSIONS {
        let favoured = random.random_bool(0.6 * id as f64 / SESSIONS as f64);
        let model: usize =
            if favoured { random.random_range(25..30) } else { random.random_range(0..30) };
        let skill = if model == 29 { 0.95 } else { 0.2 + model as f64 / 50.0 };
        let time = Timestamp::now() - SignedDuration::from_mins((SESSIONS - id) * 438);
        let commits = (0..3).filter(|_| random.random_bool(skill)).count();
        let output = String::from_iter((0..commits).map(|at| format!("[main {id:06}{at}] work\n")));
        let command =
            Vec::from_iter(std::iter::repeat_n("git commit -m work", commits).chain(["ls"]))
                .join(" && ");
        let log = daemon.home.write_log(format!("logs/{id}.jsonl"), &[
            json!({ "type": "session", "banditd": 1, "harness": HARNESSES[model % 3], "session": format!("run-{id}"), "cwd": "/p", "time": time }),
            json!({ "type": "lesson", "path": format!("lessons/tools/lesson-{}.md", random.random_range(0..12)) }),
            json!({ "type": "reply", "model": format!("generated-model-{model}"), "cost": random.random_range(0.2..3.0) }),
            json!({ "type": "command", "command": command, "exit_code": 0, "output": output }),
            json!({ "type": "end", "ending": "completed" }),
        ]);
        let score = 0.25 + 0.17 * commits as f64 + random.random_range(-0.1..0.2);
        link.call("finish", json!({ "log": log, "judge": score }));
        if commits > 0 {
            link.call(
                "outcome",
                json!({ "log": log, "kept": u8::from(random.random_bool(skill)) }),
            );
        }
    }
    daemon
}

fn measure(home: &Home, [width, height]: [u32; 2], scheme: &str) -> Value {
    let style = format!("width: {width}px; height: {height}px; color-scheme: {scheme}");
    let frame = home
        .write("frame.html", format!("<iframe src='page.html' style='{style}'></iframe>{MEASURE}"));
    let mut browser = home.program(std::env::var("CHROMIUM").unwrap_or("chromium".into()));
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]);
    browser.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--user-data-dir=profile",
    ]);
    browser.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    let output =
        browser.args(["--allow-file-access-from-files", "--dump-dom"]).arg(frame).output().unwrap();
    let dom = String::from_utf8(output.stdout).unwrap();
    serde_json::from_str(&dom[dom.find('{').unwrap()..=dom.rfind('}').unwrap()]).unwrap()
}

/// As WCAG defines it, with the 0.05 that its contrast ratio adds.
fn luminance(colour: &Value) -> f64 {
    let linear = |at: usize| match colour[at].as_f64().unwrap() / 255.0 {
        dark @ ..=0.04045 => dark / 12.92,
        level => ((level + 0.055) / 1.055).powf(2.4),
    };
    0.05 + 0.2126 * linear(0) + 0.7152 * linear(1) + 0.0722 * linear(2)
}

#[test]
#[ignore = "needs Chromium"]
fn the_first_screen_answers_three_questions_at_any_width_in_either_scheme() {
    let daemon = a_year_of_sessions();
    daemon.home.stdout(&["dashboard", "-o", "page.html"]);
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dashboard.html");
    fs::copy(daemon.home.path().join("page.html"), kept).unwrap();
    for (size, scheme) in
        [[1280, 720], [360, 640]].into_iter().flat_map(|size| [(size, "light"), (size, "dark")])
    {
        let page = measure(&daemon.home, size, scheme);
        assert!(page["width"].as_u64() <= Some(size[0].into()), "{size:?} scrolls sideways");
        assert!(page["narrowest"].as_u64() >= Some(100), "{size:?}: a name is squeezed");
        for (at, expected) in
            ["cline:generated-model-29", "$", "No alarm is open"].iter().enumerate()
        {
            let answer = &page["answers"][at];
            assert!(answer[0].as_str().unwrap().contains(expected), "{answer}");
            assert!(answer[1].as_f64().unwrap() <= size[1].into(), "{size:?}: {answer}");
        }
        let card = luminance(&page["card"]);
        assert_eq!(card < 0.5, scheme == "dark");
        for ink in page["inks"].as_array().unwrap().iter().map(luminance) {
            assert!(ink.max(card) / ink.min(card) >= 4.5, "{scheme}: too little contrast");
        }
    }
}
