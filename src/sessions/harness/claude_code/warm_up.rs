//! Spots the sub-agents that 2.0 starts only to fill the provider's cache.

use super::record::{Record, Role, texts};
use crate::json::Json;
use crate::sessions::harness::calls::Seen;

#[derive(Default)]
pub struct WarmUps {
    records: Seen,
}

impl WarmUps {
    /// Whether a record belongs to a warm-up agent. Its id is remembered, to recognise its
    /// children.
    pub fn is_warm_up(&mut self, record: &Record<'_>) -> bool {
        if !record.sidechain {
            return false;
        }
        let parent = record.json.get("parentUuid").str();
        let warming = match (parent, record.role) {
            (Some(parent), _) => self.records.contains(&parent),
            (None, Some(Role::User)) => texts(record.content()).eq(["Warmup"]),
            // Where prompts are not logged, a real sub-agent can open the same way. Its reply's
            // later records repeat all that matters in this one.
            (None, Some(Role::Assistant)) => {
                let is_text = |block: Json<'_>| block.get("type").is("text");
                return record.json.get("agentId").exists()
                    && record.has_block("text")
                    && record.content().items().all(is_text);
            }
            (None, None) => false,
        };
        if warming && let Some(uuid) = &record.uuid {
            self.records.insert(uuid);
        }
        warming
    }
}
