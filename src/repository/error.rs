//! Why a repository cannot answer.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the repository cannot be read: {}", .0.message())]
    Unreadable(#[from] git2::Error),
    #[error("the repository's default branch cannot be told")]
    NoDefaultBranch { remedy: String },
    #[error("the copy of the repository is too shallow to show the start of the session")]
    Shallow,
}

impl Error {
    /// What the operator can run in the repository to mend this.
    pub fn remedy(&self) -> Option<&str> {
        match self {
            Self::Unreadable(_) => None,
            Self::NoDefaultBranch { remedy } => Some(remedy),
            Self::Shallow => Some("git fetch --unshallow"),
        }
    }
}

pub type Result<T> = std::result::Result<T, Error>;
