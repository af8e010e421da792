//! The envelope that all records share, and the types that carry no work.

use std::borrow::Cow;

use jiff::Timestamp;

use crate::json::Json;
use crate::util::hash;

pub struct Record<'a> {
    pub kind: Cow<'a, str>,
    pub id: Option<Cow<'a, str>>,
    pub time: Option<Timestamp>,
    pub data: Json<'a>,
    /// The sub-agent that wrote the record, or `None` on the main thread.
    pub agent: Option<u64>,
}

impl<'a> Record<'a> {
    pub fn new(json: Json<'a>) -> Self {
        let data = json.get("data");
        let agent = json.get("agentId").or(data.get("parentToolCallId"));
        Self {
            kind: json.get("type").text(),
            id: json.get("id").str(),
            time: json.get("timestamp").time(),
            data,
            agent: agent.str().map(|id| hash::of(&id)),
        }
    }

    pub fn is_main_thread(&self) -> bool {
        self.agent.is_none()
    }
}

/// Whether Copilot wrote a record. Later records match too, so that they can be recovered after a
/// cut line.
pub fn recognises(record: Json<'_>) -> bool {
    let kind = record.get("type").text();
    let data = record.get("data");
    if kind == "session.start" {
        return data.get("copilotVersion").exists() || data.get("producer").is("copilot-agent");
    }
    let families = ["session.", "user.", "assistant.", "tool.", "system.", "subagent.", "abort"];
    (families.iter().any(|family| kind.starts_with(family)) || is_notice(&kind))
        && data.is_object()
        && record.get("id").is_string()
        && record.get("timestamp").is_string()
}

/// Whether records of this type are known to tell nothing that a grade depends on.
pub fn is_notice(kind: &str) -> bool {
    let Some((family, name)) = kind.split_once('.') else { return false };
    let names: &[&str] = match family {
        "assistant" => &["turn_end", "intent", "reasoning", "usage", "idle"],
        "hook" => &["start", "end", "progress"],
        "model" => &[
            "turn_started",
            "turn_ended",
            "model_call_started",
            "model_call_success",
            "message",
            "response",
            "messages_snapshot",
            "call_failure",
            "call_finished",
        ],
        "permission" | "user_input" | "elicitation" | "exit_plan_mode" | "external_tool" => {
            &["requested", "completed"]
        }
        "session" => &[
            "permissions_changed",
            "compaction_start",
            "compaction_complete",
            "truncation",
            "warning",
            "idle",
            "title_changed",
            "mode_changed",
            "mode_notice_delivered",
            "plan_changed",
            "todos_changed",
            "workspace_file_changed",
            "usage_checkpoint",
            "usage_info",
            "context_cleared",
            "snapshot_rewind",
            "remote_steerable_changed",
            "session_limits_changed",
            "auto_mode_resolved",
            "binary_asset",
            "schedule_created",
            "schedule_cancelled",
            "schedule_rearmed",
            "autopilot_objective_changed",
            "model_deselected",
            "completion_receipt",
        ],
        "skill" => &["invoked", "context_delivered_ref"],
        "subagent" => &["started", "configured", "completed", "failed", "selected", "deselected"],
        "tool" => &["execution_progress", "execution_partial_result"],
        "tool_search" => &["activated"],
        _ => return false,
    };
    names.contains(&name)
}
