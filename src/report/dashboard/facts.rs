//! What the page shows.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

use crate::ledger::audit::coverage::Audit;
use crate::ledger::audit::lessons::LessonEffects;
use crate::ledger::audit::period::Report;
use crate::ledger::overview::Milestone;
use crate::ledger::{Entry, Score};
use crate::policy::Names;
use crate::report::arms::ArmSummary;
use crate::sessions::SessionKey;

pub struct Facts {
    pub names: Names,
    /// Newest first.
    pub entries: Vec<Entry>,
    /// By bandit, the best arm first.
    pub posteriors: BTreeMap<String, Vec<ArmSummary>>,
    /// The harness bandit's picks that are still kept.
    pub picks: Vec<(Timestamp, String)>,
    pub milestones: Vec<Milestone>,
    pub scores: HashMap<SessionKey, Vec<Score>>,
    pub audit: Audit,
    /// The last seven days.
    pub report: Report,
    pub lessons: LessonEffects,
}
