//! Which lessons help, and where their arms and files disagree.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::screen::Screen;
use crate::lessons::check::Check;
use crate::queries::lessons::{Advice, Basis, Finding, LessonEffects, Review, Verdict};
use crate::util::text::{count, percent, printable};

/// What the figures leave of 80 columns.
const NAME_WIDTH: usize = 41;

pub fn review(review: &Review, screen: &mut Screen) {
    effects(&review.effects, screen);
    advice(&review.advice, screen);
}

fn advice(Advice { tasks, retire, never_fit, fit_nearly_all }: &Advice, screen: &mut Screen) {
    let retire = Vec::from_iter(retire.iter().map(|it| {
        let (lesson, tokens, runs) = (&it.lesson, it.tokens, count(it.with as u64, "run"));
        format!("{lesson}: about {tokens} tokens in each request of {runs}")
    }));
    let tasks = count(*tasks as u64, "task");
    let never = format!("These fitted none of the last {tasks}. Reword or retire them:");
    let lists = [
        ("These do harm. Retire them, with `status: archived`:", &retire),
        (&never, never_fit),
        ("These fit nearly all tasks. Narrow them, or move them to AGENTS.md:", fit_nearly_all),
    ];
    screen.line("");
    screen.line("WHAT TO DO");
    if lists.iter().all(|(_, lessons)| lessons.is_empty()) {
        screen.line(format!("Nothing, going by the {tasks} for which lessons were picked."));
    }
    for (title, lessons) in lists.into_iter().filter(|(_, lessons)| !lessons.is_empty()) {
        screen.paragraph(0, title, Style::new());
        for lesson in lessons {
            screen.line(format!("  {lesson}"));
        }
    }
}

fn effects(effects: &LessonEffects, screen: &mut Screen) {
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
        (
            rests_on(Basis::Fitting),
            "Fitting: given against not given, among the tasks that it fitted.",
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
    let skipped = check.skipped.iter().flat_map(|it| [it.path.clone(), format!("  {}", it.why)]);
    let renames = check.arms_without_file.iter().filter_map(|orphan| orphan.rename.clone());
    let collisions = check.collisions.iter().flat_map(|(name, paths)| {
        std::iter::once(name.clone()).chain(paths.iter().map(|path| format!("  {path}")))
    });
    let mut sections: Vec<(&str, Vec<String>)> = vec![
        ("Files that cannot be used", skipped.collect()),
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
