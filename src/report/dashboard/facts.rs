//! What the page shows.

use std::collections::BTreeMap;

use super::History;
use crate::ledger::audit::coverage::Audit;
use crate::ledger::audit::lessons::LessonEffects;
use crate::ledger::audit::period::Report;
use crate::ledger::overview::{Counts, Milestone};
use crate::policy::Names;
use crate::report::arms::ArmSummary;

pub struct Facts {
    pub names: Names,
    pub counts: Counts,
    pub history: History,
    /// By bandit, the best arm first.
    pub posteriors: BTreeMap<String, Vec<ArmSummary>>,
    pub milestones: Vec<Milestone>,
    pub audit: Audit,
    /// The last seven days.
    pub report: Report,
    pub lessons: LessonEffects,
}
