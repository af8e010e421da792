//! Which view shows each method's reply.

use super::output::{Output, complain};
use crate::launch::is_installed;
use crate::ledger::{Alarm, Score};
use crate::policy::Posterior;
use crate::queries::arms::ArmSummary;
use crate::queries::status::Overview;
use crate::queries::tasks::ListedTask;
use crate::report::{Screen, arms, sessions, status, tasks};
use crate::rpc::ListedSession;
use crate::rpc::methods::{
    Dismissed, Finished, Fixed, OutcomeReply, Pong, Selection, Switched, Synced,
};
use crate::sessions::harness;
use crate::util::text::count;

pub trait View {
    fn show(&self, screen: &mut Screen);
}

impl View for Pong {
    fn show(&self, screen: &mut Screen) {
        screen.line(format!("banditd {}", self.version));
        status::health(&self.health, screen);
    }
}

/// Standard output gets only the arms, so that `$(banditd select)` works.
impl View for Selection {
    fn show(&self, screen: &mut Screen) {
        aside(self);
        for pick in &self.picks {
            screen.line(&pick.arm);
        }
    }
}

/// Prints a selection's warnings and explanation on standard error.
pub fn aside(selection: &Selection) {
    for warning in &selection.warnings {
        complain(warning);
    }
    if !selection.explanation.is_empty() {
        // With standard error gone there is nobody left to tell.
        let _ =
            Output::standard_error().show(|aside| arms::explanation(&selection.explanation, aside));
    }
}

impl View for Vec<ListedSession> {
    fn show(&self, screen: &mut Screen) {
        if self.is_empty() {
            return screen.line("no sessions");
        }
        sessions::table(self.iter().map(ListedSession::row), screen);
    }
}

impl View for Vec<ListedTask> {
    fn show(&self, screen: &mut Screen) {
        tasks::table(self, screen);
    }
}

impl View for ListedSession {
    fn show(&self, screen: &mut Screen) {
        sessions::table([self.row()], screen);
    }
}

impl View for Finished {
    fn show(&self, screen: &mut Screen) {
        match self {
            Self::Graded { session, mismatch } => {
                if let Some(mismatch) = mismatch {
                    complain(&mismatch.to_string());
                }
                session.show(screen);
            }
            Self::Failed { arms, .. } => {
                for arm in arms {
                    arm.show(screen);
                }
            }
        }
    }
}

impl View for OutcomeReply {
    fn show(&self, screen: &mut Screen) {
        match self {
            Self::Session(session) => session.show(screen),
            Self::Reward(arm) => arm.show(screen),
        }
    }
}

impl View for Posterior {
    fn show(&self, screen: &mut Screen) {
        arms::posterior(self, screen);
    }
}

impl View for Vec<ArmSummary> {
    fn show(&self, screen: &mut Screen) {
        arms::table(self, screen);
    }
}

impl View for Overview {
    fn show(&self, screen: &mut Screen) {
        let installed = harness::ALL.iter().filter(|it| is_installed(it));
        let installed = Vec::from_iter(installed.map(|it| it.name));
        status::overview(self, &installed, std::env::home_dir().as_deref(), screen);
    }
}

impl View for Switched {
    fn show(&self, screen: &mut Screen) {
        screen.line(format!("{} is {}", self.arm, self.standing));
    }
}

impl View for crate::rpc::methods::Noted {
    fn show(&self, _: &mut Screen) {}
}

impl View for Synced {
    fn show(&self, screen: &mut Screen) {
        screen.line(format!("up to date; {} not yet due", count(self.waiting as u64, "session")));
    }
}

impl View for Fixed {
    fn show(&self, screen: &mut Screen) {
        screen.line(format!("opened epoch {}", self.epoch));
    }
}

impl View for Score {
    fn show(&self, screen: &mut Screen) {
        screen.line(sessions::score(self));
    }
}

impl View for Vec<Alarm> {
    fn show(&self, screen: &mut Screen) {
        if self.is_empty() {
            complain("no alarm is open");
        }
        status::alarms(self, screen);
    }
}

impl View for Dismissed {
    fn show(&self, screen: &mut Screen) {
        screen.line(format!("dismissed; {} released", count(self.counted as u64, "held session")));
    }
}
