//! Lesson files: which ones exist, what they say, and which fit a task.

mod catalog;
pub mod check;
mod front_matter;
mod index;
mod lesson;
mod settings;
mod triggers;
mod words;

pub use catalog::Catalog;
pub use index::{Index, Task};
pub use lesson::Lesson;
pub use settings::Settings;
