//! Gathers and analyses what was stored. It writes nothing, and returns plain data that `report`
//! shows and `rpc` sends.

mod answers;
pub mod arms;
pub mod audit;
pub mod dashboard;
pub mod health;
pub mod history;
pub mod lessons;
pub mod lookup;
pub mod metrics;
pub mod period;
pub mod regrade;
pub mod status;
pub mod tasks;

pub use answers::{Error, Queries, SessionFilter};
