//! Why a session's lines could not be looked for.

use super::record::Outcome;
use crate::repository;
use crate::sessions::work::edits::MAX_LINES;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{cause}")]
    Repository { repository: String, cause: repository::Error },
    #[error(
        "its folder is in no git repository, or is gone; \
         if there is a clone on this machine, add it to `repositories` under `[outcome]`"
    )]
    NoRepository,
    #[error("it changed more than {MAX_LINES} lines")]
    OverLimit,
}

impl Error {
    pub(super) fn in_repository(repository: &str, cause: repository::Error) -> Self {
        Self::Repository { repository: repository.to_owned(), cause }
    }
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        let outcome = Self::unknown(&error);
        match &error {
            Error::Repository { repository, cause } => {
                outcome.with_remedy(repository, cause.remedy())
            }
            Error::NoRepository | Error::OverLimit => outcome,
        }
    }
}
