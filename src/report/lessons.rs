//! Which lessons help, and where their arms and files disagree.

use unicode_width::UnicodeWidthStr;

use super::screen::Screen;
use crate::lessons::check::Check;
use crate::queries::lessons::{Basis, Finding, LessonEffects, Verdict};
use crate::util::text::{count, percent, printable};

/// What the figures leave of 80 columns.
const NAME_WIDTH: usize = 41;

pub fn effects(effects: &LessonEffects, screen: &mut Screen) {
    if effects.lessons.is_empty() {
        return screen.line("no counted session has had a lesson");
    }
    let sessions = count(effects.sessions as u64, "counted session");
    screen.line(match effects.helpful_share.zip(effects.harmful_share) {
        Some((helpful, harmful)) => format!(
            "{} measured in {sessions}: {} helpful, {} harmful",
            count(effects.measured as u64, "lesson"),
            percent(helpful),
            percent(harmful)
        ),
        None => format!("no lesson can be measured yet in {sessions}"),
    });
    for group in effects.lessons.chunk_by(|a, b| (a.verdict, a.basis) == (b.verdict, b.basis)) {
        show_group(group, screen);
    }
    for note in notes(&effects.lessons) {
        screen.line("");
        for line in note.lines() {
            screen.line(line);
        }
    }
}

fn show_group(group: &[Finding], screen: &mut Screen) {
    let Some(first) = group.first() else { return };
    let (title, estimate) = match first.estimate {
        Some(_) => {
            (format!("{}, {}", first.verdict.name(), first.basis.name()), "EFFECT    95% INTERVAL")
        }
        None => (first.verdict.name().to_owned(), ""),
    };
    screen.line("");
    row(&title.to_uppercase(), &format!("  WITH  WITHOUT  {estimate}"), screen);
    for Finding { lesson, with, without, estimate, entangled, .. } in group {
        let estimate = estimate.map_or(String::new(), |estimate| {
            let [low, high] = estimate.interval;
            format!("{:+6.2}  {low:+.2} to {high:+.2}", estimate.effect)
        });
        let name = format!("{lesson}{}", if *entangled { " *" } else { "" });
        row(&name, &format!("{with:6}  {without:7}  {estimate}"), screen);
    }
}

/// A long name gets a line of its own, so that it is never cut.
fn row(name: &str, figures: &str, screen: &mut Screen) {
    let figures = figures.trim_end();
    match NAME_WIDTH.checked_sub(printable(name).width()) {
        Some(padding @ 1..) => screen.line(format!("{name}{:padding$}{figures}", "")),
        _ => {
            screen.line(name);
            row("", figures, screen);
        }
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

pub fn check(check: &Check, screen: &mut Screen) {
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
        return screen.line("every arm has one file, and every file an arm");
    }
    for (index, (title, lines)) in sections.iter().enumerate() {
        if index > 0 {
            screen.line("");
        }
        screen.line(format!("{title}:"));
        for line in lines {
            screen.line(format!("  {line}"));
        }
    }
}
