//! What the other threads ask of the ingest thread.

use tokio::sync::oneshot;

use crate::ledger::Score;
use crate::rpc::methods::{
    Ended, Finish, Finished, Judge, Outcome, OutcomeReply, Override, Synced,
};
use crate::rpc::{Error, ListedSession};

pub type Answer<T> = oneshot::Sender<Result<T, Error>>;

pub enum Message {
    Hint,
    Sync(Answer<Synced>),
    Finish(Finish, Answer<Finished>),
    Ended(Ended),
    Judge(Judge, Answer<Score>),
    Override(Override, Answer<ListedSession>),
    Outcome(Outcome, Answer<OutcomeReply>),
    /// The store has sessions to grade again, such as revisions that an alarm held back.
    Revisit,
    Reload,
    Stop(anyhow::Result<()>),
}
