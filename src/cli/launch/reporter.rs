//! Tells the daemon how an attempt ended.

use super::context::Launch;
use super::launched::Attempted;
use super::waiting::{has_code, say};
use crate::rpc::methods::{Finish, Finished, SelectionId};
use crate::rpc::{self, ListedSession};
use crate::runs::Ending;
use crate::util::bounded::Name;

pub struct Reporter<'a> {
    launch: Launch<'a>,
    /// That of the arm, and perhaps that of the lessons.
    pub selections: Vec<SelectionId>,
    /// The launcher's own commit.
    pub commit: Option<String>,
    pub effort_ignored: bool,
    /// The picked lessons that get no credit unless the log shows them.
    pub unconfirmed: Vec<Name>,
    /// Why a session could not be reported. Nothing more is sent after that.
    pub error: Option<anyhow::Error>,
}

impl<'a> Reporter<'a> {
    pub fn new(launch: Launch<'a>, selection: SelectionId) -> Self {
        Self {
            launch,
            selections: vec![selection],
            commit: None,
            effort_ignored: false,
            unconfirmed: Vec::new(),
            error: None,
        }
    }

    /// Has the session graded, if a log has this id.
    pub fn finish(&mut self, session: &str, attempted: &Attempted) -> Option<Box<ListedSession>> {
        if self.error.is_some() {
            return None;
        }
        let mut request = Finish {
            category: self.launch.arguments.category.clone(),
            effort_ignored: self.effort_ignored,
            unconfirmed: self.unconfirmed.clone(),
            passed: attempted.passed,
            branch: attempted.branch.clone().map(Name),
            commit: self.commit.clone().map(Name),
            ..Finish::of(session, self.selections.clone())
        };
        let mut reply = self.launch.waiter.report(&request);
        if reply.as_ref().is_err_and(is_about_selection) {
            // A daemon that crashed while its store was failing has lost the selection.
            request.selection.clear();
            reply = self.launch.waiter.report(&request);
        }
        match reply {
            Ok(Finished::Graded { session, mismatch }) => {
                if let Some(mismatch) = mismatch.filter(|_| attempted.session.is_none()) {
                    say(mismatch.to_string());
                }
                Some(session)
            }
            Err(error) if !has_code(&error, rpc::Error::PARAMETER) => {
                self.error = Some(error);
                None
            }
            Ok(Finished::Failed { .. }) | Err(_) => None,
        }
    }

    pub fn end(&self, ending: &Ending, attempted: &Attempted) {
        if self.error.is_some() {
            return;
        }
        let request = Finish {
            selection: self.selections.clone(),
            failure: Some(Name(ending.to_string())),
            passed: attempted.passed,
            branch: attempted.branch.clone().map(Name),
            ..Finish::default()
        };
        if let Err(error) = self.launch.waiter.report(&request) {
            say(format!("cannot close the selection: {error:#}"));
        }
    }
}

fn is_about_selection(error: &anyhow::Error) -> bool {
    error.downcast_ref::<rpc::Error>().is_some_and(|error| error.is_about("selection"))
}
