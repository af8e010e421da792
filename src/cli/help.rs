//! Groups the commands in `--help` by what people want to do.

use std::fmt::Write;

use clap::Command;

const GROUPS: [(&str, &[&str]); 8] = [
    ("Every day", &["launch", "tasks", "show", "report", "status"]),
    ("Set up", &["init", "service", "run", "doctor", "demo"]),
    ("See what was learned, and steer it", &["arms", "lessons", "dashboard", "disable", "enable"]),
    ("Watch the daemon", &["sessions", "tail", "metrics", "ping", "sync"]),
    (
        "Question a grade",
        &["grade", "audit", "alarms", "dismiss", "fix", "override", "judge", "regrade"],
    ),
    ("Start agents yourself", &["select", "heartbeat", "finish", "reward", "outcome", "hook"]),
    ("Look after the store", &["backup", "verify", "import", "export", "consolidate"]),
    ("Read more", &["man", "completions"]),
];

/// Clap has only one heading for all commands, so the list is written into its template.
pub fn grouped(command: Command) -> Command {
    let (header, literal) =
        (*command.get_styles().get_header(), *command.get_styles().get_literal());
    let mut template = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for (heading, names) in GROUPS {
        let _ = writeln!(template, "\n{header}{heading}:{header:#}");
        for member in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let about = member.get_about().cloned().unwrap_or_default();
            let _ = writeln!(template, "  {literal}{:<12}{literal:#} {about}", member.get_name());
        }
    }
    let _ = write!(template, "\n{header}Options:{header:#}\n{{options}}{{after-help}}");
    command.help_template(template)
}
