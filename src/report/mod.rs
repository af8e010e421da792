//! Every view: tables, the dashboard and the metrics. Pure: plain data in, text out.

pub mod arms;
pub mod audit;
pub mod dashboard;
pub mod doctor;
pub mod exchange;
pub mod kept;
pub mod lessons;
pub mod metrics;
pub mod period;
pub mod regrade;
mod screen;
pub mod sessions;
pub mod status;
mod table;
pub mod tasks;

pub use screen::Screen;
