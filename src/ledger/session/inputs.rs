//! What a decision about a session goes by.

use jiff::Timestamp;

use crate::ledger::entry::{Entry, Finish};
use crate::ledger::observations::InForce;
use crate::ledger::overrides::Override;
use crate::ledger::score::Score;
use crate::outcome::{Changes, Outcome};
use crate::sessions::{Assessment, SessionKey};

/// What the store holds about a session, and about its harness.
#[derive(Clone, Debug)]
pub struct Stored {
    pub key: SessionKey,
    pub entry: Option<Entry>,
    pub observations: InForce,
    pub scores: Vec<Score>,
    /// Imported entries that name the same log.
    pub imported: Vec<SessionKey>,
    /// The harness's present epoch, if the store has met it.
    pub epoch: Option<u32>,
    /// The oldest open alarm that holds the harness's grades.
    pub alarm: Option<u32>,
    /// The outcomes of its sessions that ended before this do not count: an alarm is open, or was right.
    pub distrusted_until: Option<Timestamp>,
    /// When the store was made.
    pub created: Timestamp,
    /// Sessions that ended before this are history.
    pub counts_from: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub enum Happening {
    /// Its files have changed, and it is not yet due.
    Changed(Assessment),
    /// It has been quiet for long enough.
    Due(Assessment, Changes),
    /// A caller says that the run is over.
    Finished(Assessment, Changes, Box<Finish>),
    /// No file holds its main thread.
    Vanished,
    Scored(Score),
    Overridden(Override),
    /// Its lines were looked for in its repositories.
    Measured(Outcome),
    /// A caller says what share of its work was kept.
    KeptReported(f64),
    /// An alarm on its harness was dismissed.
    Released,
    /// gptme-sessions graded it, and perhaps had it judged.
    Imported(Box<Entry>, Option<Score>),
}
