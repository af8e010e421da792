//! Some releases end a command's result with `[rerun: b1]`, and `Bash {rerun: "b1"}` then repeats it.

use crate::sessions::event::{Event, Operation, Sink};
use crate::sessions::harness::calls::Waiting;
use crate::sessions::harness::tools::Call;

pub const ALIAS_OPENING: &str = "[rerun: ";

/// The latest scripts, by their aliases.
#[derive(Default)]
pub struct Reruns(Waiting<String>);

impl Reruns {
    pub fn remember(&mut self, alias: &str, script: &str) {
        // A call that names a displaced alias is unread work.
        let _ = self.0.insert(alias, script.to_owned());
    }

    /// The script that a call repeats.
    pub fn script(&self, call: Call<'_>) -> Option<&str> {
        let wanted = call.arguments.get("rerun").str().filter(|_| is_rerun(call))?;
        self.0.iter().find(|(alias, _)| *alias == wanted).map(|(_, script)| script.as_str())
    }

    pub fn operation(&self, call: Call<'_>, sink: &mut dyn Sink) -> Operation {
        let Some(script) = self.script(call) else {
            sink.emit(Event::unread_work(&format!("field:{}.rerun", call.tool)));
            return call.other();
        };
        call.with_script(script.to_owned())
    }
}

pub fn is_rerun(call: Call<'_>) -> bool {
    call.arguments.get("rerun").is_string() && call.arguments.get("command").text().is_empty()
}

/// Splits a result into what comes before its alias, and the alias.
pub fn split_alias(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_end();
    let (earlier, last_line) = text.rsplit_once('\n').unwrap_or(("", text));
    Some((earlier, last_line.strip_prefix(ALIAS_OPENING)?.strip_suffix(']')?))
}
