//! What was done with gptme-sessions' files.

use serde::Serialize;

use super::screen::Screen;
use crate::exchange::Repairs;
use crate::util::text::count;

#[derive(Serialize)]
pub struct Consolidated {
    #[serde(flatten)]
    pub repairs: Repairs,
    /// `None` if nothing was written.
    pub backup: Option<String>,
}

pub fn consolidated(Consolidated { repairs, backup }: &Consolidated, screen: &mut Screen) {
    let Repairs { arms_before, arms_after, merged, renamed, contextual, .. } = repairs;
    let before = count(*arms_before as u64, "arm");
    screen.line(format!("{before} -> {arms_after}: {merged} merged, {renamed} renamed"));
    if *contextual > 0 {
        screen.line(format!("{} merged or renamed", count(*contextual as u64, "contextual arm")));
    }
    for name in &repairs.left_alone {
        screen.line(format!("left alone, as it is not a lesson's path: {name}"));
    }
    for (name, keys) in &repairs.disputed {
        for key in keys {
            screen.line(format!("{name}: its twins differ in `{key}`, and only one value is kept"));
        }
    }
    screen.line(match backup {
        Some(backup) => format!("written; the old file is kept as {backup}"),
        None if repairs.are_needed() => "dry run: nothing was written".to_owned(),
        None => "no changes to write".to_owned(),
    });
}
