//! Views.

pub mod dashboard;
