//! Asks a model or a command for a second opinion on a session. It never sees signals or grades.

mod api;
mod backend;
mod connection;
mod digest;
mod failure;
mod prompt;
mod question;
mod reply;
mod settings;

pub use backend::Judge;
pub use connection::network_variables;
pub use failure::Failure;
pub use question::Question;
pub use settings::Settings;
