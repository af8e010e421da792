//! One self-contained HTML page. Pure: the facts and the time are passed in.

mod html;
mod judges;
mod parts;
mod tables;
mod timeline;

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

use crate::ledger::audit::{self, Alarm};
use crate::policy::Posterior;
use crate::policy::names::HARNESS_BANDIT;
use crate::sessions::Status;
use crate::store::{Entry, Milestone, Score, SessionKey};
use crate::text::percent;
use html::{Html, html};
use parts::{Palette, minute};

/// What the page shows, under canonical names.
pub struct Facts {
    /// Newest first.
    pub entries: Vec<Entry>,
    /// By bandit, the best arm first.
    pub posteriors: BTreeMap<String, Vec<Posterior>>,
    /// The harness bandit's picks that are still kept.
    pub picks: Vec<(Timestamp, String)>,
    pub milestones: Vec<Milestone>,
    pub scores: HashMap<SessionKey, Vec<Score>>,
    pub audit: audit::report::Report,
    pub lessons: audit::lessons::Report,
}

/// `facts` is `None` where there is no store.
pub fn page(facts: Option<&Facts>, now: Timestamp) -> Html {
    let facts = facts.filter(|facts| !(facts.entries.is_empty() && facts.posteriors.is_empty()));
    html!(
        r#"<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>banditd</title><style>{}</style></head>
<body><header><h1>banditd</h1><p>As of {} UTC</p></header>
<main>{}</main></body></html>
"#,
        Html::stylesheet(),
        minute(now),
        facts.map_or_else(welcome, |facts| report(facts, now)),
    )
}

fn welcome() -> Html {
    html!(
        r#"<section class="wide welcome"><h2>No sessions yet</h2>
<p>Start the daemon with <code>banditd run</code>, let an agent finish a session, and write this page again.</p>
<p>It will show which arm leads, how sure that is, and whether the grades can be believed.</p></section>"#
    )
}

fn report(facts: &Facts, now: Timestamp) -> Html {
    let palette = Palette::of(facts);
    let others = facts.posteriors.iter().filter(|(bandit, _)| *bandit != HARNESS_BANDIT);
    let arms = facts.posteriors.get(HARNESS_BANDIT).map_or(&[][..], Vec::as_slice);
    Html::from_iter([
        facts.audit.alarms.iter().map(alarm).collect(),
        figures(facts),
        tables::posteriors(HARNESS_BANDIT, arms, &palette),
        timeline::charts(facts, &palette, now),
        judges::plots(facts),
        tables::coverage(&facts.audit.versions),
        tables::lessons(&facts.lessons),
        others.map(|(bandit, arms)| tables::posteriors(bandit, arms, &palette)).collect(),
        tables::sessions(&facts.entries),
    ])
}

fn alarm(alarm: &Alarm) -> Html {
    html!(
        r#"<p class="wide banner"><b>Not learning from {} since {}.</b> {}. Run <code>banditd audit</code>.</p>"#,
        &alarm.harness,
        minute(alarm.opened),
        alarm.to_string(),
    )
}

fn figures(Facts { entries, audit, .. }: &Facts) -> Html {
    let counted = entries.iter().filter(|entry| entry.counted).count();
    let held = entries.iter().filter(|entry| entry.record.status == Status::Held).count();
    let read: u64 = audit.versions.iter().map(|version| version.sessions).sum();
    let unread: u64 = audit.versions.iter().map(|version| version.held).sum();
    let coverage = (read > 0).then(|| percent(1.0 - unread as f64 / read as f64));
    let figures = [
        (entries.len().to_string(), "Sessions"),
        (counted.to_string(), "Learned from"),
        (held.to_string(), "Held"),
        (coverage.unwrap_or("–".into()), "Read in full"),
        (audit.alarms.len().to_string(), "Open alarms"),
    ];
    let tiles =
        figures.map(|(value, name)| html!("<div><dt>{}</dt><dd>{}</dd></div>", name, value));
    html!(r#"<dl class="wide">{}</dl>"#, Html::from_iter(tiles))
}
