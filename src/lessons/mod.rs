//! Lesson files: the operator's settings for them, and which ones exist.

mod catalog;
pub mod check;
mod settings;
pub mod text;

pub use catalog::Catalog;
pub use settings::Settings;
