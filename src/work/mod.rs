mod signals;
use crate::event::Action;
pub use signals::{Commit, Signals};
pub const REVISION: u32 = 1;
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Work {}
impl Work {
    pub fn call(&mut self, _tool: &str) {}
    pub fn add(&mut self, _action: Action<'_>, _start_dir: Option<&str>) -> Option<&'static str> {
        None
    }
    pub fn merge(&mut self, _later: &Self) {}
    pub fn signals(&self, _start_dir: Option<&str>) -> Signals {
        Signals::default()
    }
}
