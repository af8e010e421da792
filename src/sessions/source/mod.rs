//! Where records come from. A source does not know what a record means.
//!
//! A source is one file, and holds one *stream* of records or many: a log has one, and a database
//! has one for each of its sessions.

mod damage;
mod database;
mod document;
mod head;
mod interface;
mod lines;
mod log;
pub use damage::top_level_type;
pub use database::{Database, Layout, Query, Schema, database_stamp};
pub use document::Document;
pub use head::Head;
pub use interface::{Cursor, Damage, Detection, Progress, Records, Source};
pub use lines::{Line, LogFile};
pub use log::Log;
