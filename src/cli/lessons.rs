//! `banditd lessons` and `banditd lessons check`.

use std::collections::BTreeSet;

use anyhow::Context;
use unicode_width::UnicodeWidthStr;

use super::output::Output;
use crate::config::{Config, Places};
use crate::ledger::audit::lessons::{Basis, Case, Coin, Finding, Report, Stratum, Verdict};
use crate::lessons::Catalog;
use crate::lessons::check::Check;
use crate::policy::names::LESSON_BANDIT;
use crate::policy::{Bandits, Names};
use crate::store::{self, Entry, Filter, Ledger, Store};
use crate::text::{count, percent, printable};

/// What the figures leave of 80 columns.
const NAME_WIDTH: usize = 41;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List arms without a file, files without an arm, and files that share a name
    Check,
}

pub fn run(arguments: &Arguments, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let config = Config::load(places)?;
    let catalog = Catalog::scan(&config);
    match arguments.action {
        None => {
            let report = Store::open_to_read(&places.store)?
                .read(|ledger| report(ledger, &config.names, catalog.as_ref()))?;
            if out.wants_json { out.json(&report) } else { show(&report, out) }
        }
        Some(Action::Check) => {
            let catalog = catalog.context("no lesson folder is configured: set lessons.folders")?;
            let arms =
                Store::open_to_read(&places.store)?.read(|ledger| arms(ledger, &config.names))?;
            let check = Check::of(&arms, &catalog);
            if out.wants_json { out.json(&check) } else { show_check(&check, out) }
        }
    }
}

/// Without a catalog, no lesson is missing.
pub fn report(
    ledger: &Ledger<'_>,
    names: &Names,
    catalog: Option<&Catalog>,
) -> store::Result<Report> {
    let mut entries = ledger.entries(Filter::default())?;
    entries.retain(|entry| entry.counted);
    entries.iter_mut().for_each(|entry| entry.record.derive_names(names));
    let cases: Vec<_> = entries.iter().filter_map(|entry| case(entry, names)).collect();
    let is_missing = |name: &str| catalog.is_some_and(|catalog| !catalog.files.contains_key(name));
    Ok(Report::of(&cases, &arms(ledger, names)?, is_missing))
}

fn arms(ledger: &Ledger<'_>, names: &Names) -> store::Result<BTreeSet<String>> {
    Ok(Bandits::new(ledger.snapshot(names)?, names).get(LESSON_BANDIT).seen().cloned().collect())
}

fn case<'a>(Entry { record, epoch, .. }: &'a Entry, names: &Names) -> Option<Case<'a>> {
    let withheld = record.trial.withheld.iter().map(|raw| (names.lesson(raw), Coin::Withheld));
    let given = record.trial.given.iter().map(|raw| (names.lesson(raw), Coin::Given));
    Some(Case {
        stratum: Stratum {
            harness: &record.harness,
            model: record.model.as_deref(),
            category: record.context.as_deref(),
            epoch: *epoch,
        },
        grade: record.grade?,
        lessons: &record.lessons,
        coins: withheld.chain(given).collect(),
        share: record.trial.share,
    })
}

fn show(report: &Report, out: &mut Output) -> anyhow::Result<()> {
    if report.lessons.is_empty() {
        return out.line("no counted session has had a lesson");
    }
    let sessions = count(report.sessions as u64, "counted session");
    out.line(match report.helpful_share.zip(report.harmful_share) {
        Some((helpful, harmful)) => format!(
            "{} measured in {sessions}: {} helpful, {} harmful",
            count(report.measured as u64, "lesson"),
            percent(helpful),
            percent(harmful)
        ),
        None => format!("no lesson can be measured yet in {sessions}"),
    })?;
    for group in report.lessons.chunk_by(|a, b| (a.verdict, a.basis) == (b.verdict, b.basis)) {
        show_group(group, out)?;
    }
    for note in notes(&report.lessons) {
        out.line("")?;
        note.lines().try_for_each(|line| out.line(line))?;
    }
    Ok(())
}

fn show_group(group: &[Finding], out: &mut Output) -> anyhow::Result<()> {
    let Some(first) = group.first() else { return Ok(()) };
    let (title, estimate) = match first.estimate {
        Some(_) => {
            (format!("{}, {}", first.verdict.name(), first.basis.name()), "EFFECT    95% INTERVAL")
        }
        None => (first.verdict.name().to_owned(), ""),
    };
    out.line("")?;
    row(&title.to_uppercase(), &format!("  WITH  WITHOUT  {estimate}"), out)?;
    for Finding { lesson, with, without, estimate, entangled, .. } in group {
        let estimate = estimate.map_or(String::new(), |estimate| {
            let [low, high] = estimate.interval;
            format!("{:+6.2}  {low:+.2} to {high:+.2}", estimate.effect)
        });
        let name = format!("{lesson}{}", if *entangled { " *" } else { "" });
        row(&name, &format!("{with:6}  {without:7}  {estimate}"), out)?;
    }
    Ok(())
}

/// A long name gets a line of its own, so that it is never cut.
fn row(name: &str, figures: &str, out: &mut Output) -> anyhow::Result<()> {
    let figures = figures.trim_end();
    match NAME_WIDTH.checked_sub(printable(name).width()) {
        Some(padding @ 1..) => out.line(format!("{name}{:padding$}{figures}", "")),
        _ => out.line(name).and_then(|()| row("", figures, out)),
    }
}

fn notes(findings: &[Finding]) -> impl Iterator<Item = &'static str> {
    let any = |test: &dyn Fn(&Finding) -> bool| findings.iter().any(test);
    let rests_on = |basis| any(&|finding| finding.basis == basis && finding.estimate.is_some());
    let notes = [
        (true, "Only sessions of the same harness, model, category and epoch are compared."),
        (
            rests_on(Basis::Observational),
            "Observational: lessons about failures fire in bad sessions, so one that helps\n\
             can look harmful. Set lessons.withhold to measure its effect causally.",
        ),
        (rests_on(Basis::Randomised), "Randomised: given against withheld, as the coin said."),
        (
            any(&|finding| finding.entangled),
            "* It comes and goes with other lessons, and the effect may be theirs.",
        ),
        (
            any(&|finding| finding.verdict == Verdict::Missing),
            "Missing: the arm has no file. `banditd lessons check` looks for its twin.",
        ),
    ];
    notes.into_iter().filter_map(|(applies, note)| applies.then_some(note))
}

fn show_check(check: &Check, out: &mut Output) -> anyhow::Result<()> {
    let orphans = check.arms_without_file.iter().flat_map(|orphan| {
        let twin = orphan.twin.iter().map(|twin| format!("  likely twin: {twin}"));
        std::iter::once(orphan.arm.clone()).chain(twin)
    });
    let renames = check.arms_without_file.iter().filter_map(|orphan| orphan.rename.clone());
    let collisions = check.collisions.iter().flat_map(|(name, paths)| {
        std::iter::once(name.clone()).chain(paths.iter().map(|path| format!("  {path}")))
    });
    let mut sections: Vec<(&str, Vec<String>)> = vec![
        ("Arms without a file", orphans.collect()),
        ("To join an arm to its twin, add under [lessons.renames]", renames.collect()),
        ("Files without an arm", check.files_without_arm.clone()),
        ("Different files that share a name", collisions.collect()),
    ];
    sections.retain(|(_, lines)| !lines.is_empty());
    if sections.is_empty() {
        return out.line("every arm has one file, and every file an arm");
    }
    for (index, (title, lines)) in sections.iter().enumerate() {
        if index > 0 {
            out.line("")?;
        }
        out.line(format!("{title}:"))?;
        lines.iter().try_for_each(|line| out.line(format!("  {line}")))?;
    }
    Ok(())
}
