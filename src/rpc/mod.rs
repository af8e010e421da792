//! The socket's protocol: JSON-RPC 2.0, one object per line.

pub mod body;
mod client;
mod envelope;
mod error;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;
mod lines;
pub mod methods;
mod notice;
mod queries;
mod record;
mod selecting;
mod server;
pub mod start_failure;

pub use client::{Client, Disconnected};
pub use envelope::parse_params;
pub use error::Error;
pub use notice::{Notice, Stamped};
pub use record::{ListedSession, SessionRecord};
pub use server::{Handler, serve};
