//! Small tools that know nothing of the domain.

pub mod address;
pub mod bounded;
pub mod files;
pub mod hash;
pub mod lines;
pub mod pool;
pub mod process;
pub mod program;
pub mod secrets;
pub mod text;
pub mod timeout;
