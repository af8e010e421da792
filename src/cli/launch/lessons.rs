//! Picks the lessons for an attempt, and gives them to its harness.

use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::Context;

use super::context::Launch;
use super::heartbeat::LEASE;
use super::waiting::{say, write_or_go_on};
use crate::cli::views::aside;
use crate::launch::{CommandLine, Delivered, LONGEST_PROMPT};
use crate::lessons::Lesson;
use crate::policy::Bandit;
use crate::rpc::methods::{Select, SelectionId};
use crate::sessions::harness::GivenLesson;
use crate::util::bounded::Name;

#[derive(Default)]
pub struct Lessons {
    pub selection: Option<SelectionId>,
    /// The picks that get no credit unless the log shows them.
    pub unconfirmed: Vec<Name>,
    /// The most relevant first.
    given: Vec<GivenLesson>,
    withheld: Vec<String>,
    delivered: Option<Delivered>,
}

impl Lessons {
    pub fn pick(launch: Launch<'_>, arm: &str) -> anyhow::Result<Self> {
        let Launch { arguments, config, waiter } = launch;
        let usual = if config.lessons.folders.is_empty() { 0 } else { config.launch.lessons };
        let wanted = arguments.lessons.or(arguments.select.k.map(usize::from)).unwrap_or(usual);
        let Some(k) = NonZeroUsize::new(wanted) else { return Ok(Self::default()) };
        let request = Select {
            bandit: Bandit::Lessons,
            arms: None,
            k: Some(k),
            lease: Some(LEASE),
            task: None,
            attempts: None,
            worth: None,
            repository: None,
            prompt: Some(arguments.prompt.clone()),
            harness: arm.split_once(':').and_then(|(harness, _)| harness.parse().ok()),
            ..arguments.select.clone()
        };
        let selection = waiter.select_lessons(&request).context("cannot pick lessons")?;
        let mut lessons = Self {
            selection: Some(SelectionId(selection.id)),
            withheld: selection.withheld.clone(),
            ..Self::default()
        };
        for path in selection.picks.iter().map(|pick| pick.arm.clone()) {
            match Lesson::read(Path::new(&path)) {
                Ok(lesson) => lessons.given.push(GivenLesson { path, body: lesson.body }),
                Err(error) => lessons.leave_out(path, &format!("{error:#}")),
            }
        }
        if request.explain {
            write_or_go_on(move || aside(&selection));
        }
        Ok(lessons)
    }

    /// `build` makes the harness's command for a prompt.
    pub fn command(
        &mut self,
        launch: Launch<'_>,
        prompt: &str,
        build: impl Fn(&str) -> anyhow::Result<CommandLine>,
    ) -> anyhow::Result<CommandLine> {
        let mut line = build(prompt)?;
        if !self.given.is_empty() {
            self.delivered = line.deliver(&self.given, &launch.arguments.dir);
            match &self.delivered {
                None => line = build(&self.appended_to(prompt))?,
                Some(delivered) if delivered.is_logged => {
                    self.unconfirmed.extend(self.given.iter().map(|it| Name(it.path.clone())));
                }
                Some(_) => {}
            }
        }
        // A withheld lesson must not come by another way, or its trial would measure nothing.
        let picked = self.given.iter().map(|lesson| &lesson.path).chain(&self.withheld);
        line.hold_out(&Vec::from_iter(picked.map(|path| launch.config.lessons.ending_of(path))));
        Ok(line)
    }

    fn appended_to(&mut self, prompt: &str) -> String {
        while !self.given.is_empty() {
            let whole = format!("{prompt}\n\n{}", GivenLesson::join(&self.given));
            if whole.len() <= LONGEST_PROMPT {
                return whole;
            }
            if let Some(last) = self.given.pop() {
                self.leave_out(last.path, "the prompt has no room for it");
            }
        }
        prompt.to_owned()
    }

    fn leave_out(&mut self, path: String, why: &str) {
        say(format!("the lesson {path} is left out: {why}"));
        self.unconfirmed.push(Name(path));
    }
}
