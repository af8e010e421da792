//! A tool call inside a code-mode script.

use serde_json::{Value, json};

use super::completion::Subject;
use super::origin::EventCoverage;
use super::script::CallSite;
use super::tool_names::{COMMAND, INPUT, PATCH};
use crate::json::with_json;
use crate::sessions::event::{Outcome, ToolMapping};
use crate::sessions::harness::tools::ToolMap;
use crate::sessions::work::github_tools;
use crate::sessions::work::patch::holds_patch;

#[derive(Clone)]
pub struct NestedCall {
    pub site: CallSite,
    /// The outcome that an event gave.
    pub event: Option<Outcome>,
    is_on_github: bool,
}

/// What became of a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallResult {
    Returned,
    Threw(Outcome),
    NoSuchTool,
    CutOff,
    NotReached,
    Unsure,
}

impl NestedCall {
    /// Creates a call. A mapped tool is rewritten as the built-in one, so that its events and
    /// errors match it.
    pub fn new(mut site: CallSite, tools: &ToolMap) -> Self {
        let given = |name: &Option<String>| {
            name.as_ref().map_or(&site.argument, |name| &site.argument[name]).clone()
        };
        match tools.get(&site.tool) {
            Some(ToolMapping::Command { argument }) => {
                let mut arguments = json!({ "cmd": given(argument) });
                if let Some(dir) = site.argument.get("workdir") {
                    arguments["workdir"] = dir.clone();
                }
                site.tool = COMMAND.to_owned();
                site.argument = arguments;
            }
            Some(ToolMapping::Patch { argument }) => {
                site.tool = PATCH.to_owned();
                site.argument = given(argument);
            }
            _ => {}
        }
        let is_on_github = !tools.contains(&site.tool)
            && site.tool.starts_with("mcp__")
            && with_json(&site.argument.to_string(), |arguments| {
                github_tools::is_known(&site.tool, arguments)
            });
        Self { site, event: None, is_on_github }
    }

    pub fn label(&self) -> &str {
        if self.site.tool.is_empty() { "tools" } else { &self.site.tool }
    }

    pub fn command(&self) -> Option<&str> {
        self.site.argument["cmd"].as_str().filter(|_| self.site.tool == COMMAND)
    }

    /// A patch given to the patch tool, or one that Codex would catch on its way to the shell.
    pub fn patch_text(&self) -> Option<&str> {
        let direct = self.site.argument.as_str().filter(|_| self.site.tool == PATCH);
        direct.or(self.command().filter(|cmd| holds_patch(cmd)))
    }

    pub fn matches_event(&self, subject: &Subject) -> bool {
        match subject {
            Subject::Command { script, .. } => self.command() == Some(script),
            Subject::Patch { touched, .. } => self.patch_text().is_some_and(|text| {
                let mut file_names = touched.iter().filter_map(|path| path.rsplit('/').next());
                file_names.all(|name| text.contains(name))
            }),
            Subject::Mcp { tool, .. } => {
                self.site.tool.starts_with("mcp__") && self.site.tool.ends_with(tool)
            }
        }
    }

    pub fn may_cause(&self, subject: &Subject) -> bool {
        match subject {
            Subject::Command { .. } => self.site.tool == COMMAND && self.command().is_none(),
            Subject::Patch { .. } => self.site.tool == PATCH,
            Subject::Mcp { .. } => false,
        }
    }

    /// Whether the script's error says that the model made this tool up.
    pub fn is_missing_by(&self, error: &str) -> bool {
        error.starts_with(&format!("TypeError: tools.{} is not a function", self.site.tool))
    }

    /// Whether its event has already been sent as an action.
    pub fn is_reported(&self) -> bool {
        self.event.is_some() && (matches!(&*self.site.tool, COMMAND | PATCH) || self.is_on_github)
    }

    pub fn has_output(&self) -> bool {
        matches!(&*self.site.tool, COMMAND | INPUT)
    }

    /// Whether every argument that matters is spelled out in the script.
    pub fn is_readable(&self) -> bool {
        let argument = &self.site.argument;
        let spelled = |key| !argument.get(key).is_some_and(Value::is_null);
        match &*self.site.tool {
            "" => false,
            PATCH => !argument.is_null(),
            COMMAND | INPUT | "shell" | "shell_command" => {
                !argument.is_null()
                    && ["cmd", "command", "workdir", "chars"].into_iter().all(spelled)
            }
            _ => true,
        }
    }

    /// Whether the script cannot tell what this call did, but events will if it did anything.
    pub fn is_left_to_events(&self, result: CallResult, coverage: EventCoverage) -> bool {
        let covered = match &*self.site.tool {
            PATCH => coverage.patches,
            COMMAND | "" => coverage.commands,
            _ => self.is_on_github && coverage.patches,
        };
        covered && (result == CallResult::Unsure || !self.is_readable())
    }

    pub fn may_hide_work(&self) -> bool {
        match &*self.site.tool {
            INPUT => {
                !self.is_readable()
                    || self.site.argument["chars"].as_str().is_some_and(|chars| !chars.is_empty())
            }
            tool => {
                self.is_on_github
                    || matches!(tool, "" | COMMAND | PATCH | "shell" | "shell_command")
            }
        }
    }
}
