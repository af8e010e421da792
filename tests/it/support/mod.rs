mod daemon;
mod home;
pub mod provider;
mod rollout;

pub use daemon::{Daemon, assert_close, eventually};
pub use home::{Home, fixture, fixtures, grade, grade_one, project_file};
pub use rollout::{Rollout, copy_tree};
