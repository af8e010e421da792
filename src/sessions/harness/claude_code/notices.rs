//! The records, system messages and attachments that are known to carry no work.

use std::sync::LazyLock;

use crate::util::hash;

const RECORDS: &str = "agent-color agent-name agent-setting ai-title api-request api-request-blob \
    api-request-route api-request-shape atis-latch attribution-snapshot auth_status \
    bridge-session call-started content-replacement control_request control_response custom-title \
    file-history-delta file-history-snapshot keep_alive last-prompt mode permission-mode pr-link \
    progress prompt_suggestion rate_limit_event relocated stream_event summary tag tool_progress \
    tool_use_summary tools-used worktree-state";

const SYSTEM_MESSAGES: &str = "api_error api_retry away_summary background_tasks_changed \
    bridge_status compact_boundary files_persisted hook_progress hook_response hook_started \
    informational local_command memory_saved microcompact_boundary permission_denied \
    scheduled_task_fire session_state_changed status stop_hook_summary task_progress task_started \
    task_updated thinking_tokens turn_duration vcs_state_changed";

const ATTACHMENTS: &str = "agent_listing_delta agent_mention async_hook_response auto_mode \
    auto_mode_exit budget_usd command_permissions compact_file_reference date date_change \
    deferred_tools_delta deferred_tools_record diagnostics directory dynamic_skill \
    edited_text_file environment file hook_blocking_error hook_cancelled \
    hook_error_during_execution hook_non_blocking_error hook_permission_decision \
    hook_stopped_continuation hook_system_message invoked_skills mcp_instructions_delta \
    mcp_resource nested_memory opened_file_in_ide output_style plan_file_reference plan_mode \
    plan_mode_exit plan_mode_reentry prompt_snapshot relevant_memories remote_session_change \
    selected_lines_in_ide session_context skill_listing structured_output task_reminder \
    task_status todo_reminder token_usage total_tokens_reminder \
    goal_status ultra_effort_enter ultra_effort_exit";

type Names = LazyLock<hash::Set<&'static str>>;

pub fn is_record(kind: &str) -> bool {
    static KNOWN: Names = Names::new(|| RECORDS.split(' ').collect());
    KNOWN.contains(kind)
}

/// 1.0 gives its system messages no subtype.
pub fn is_system_message(subtype: &str) -> bool {
    static KNOWN: Names = Names::new(|| SYSTEM_MESSAGES.split(' ').collect());
    subtype.is_empty() || KNOWN.contains(subtype)
}

pub fn is_attachment(kind: &str) -> bool {
    static KNOWN: Names = Names::new(|| ATTACHMENTS.split(' ').collect());
    KNOWN.contains(kind)
}
