//! The daemon's own log: one line per event, on standard error and in an optional file.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tracing::Level;
use tracing_subscriber::layer::{self, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

use crate::config::{self, LogFormat};
use crate::platform::files::write_within;
use crate::platform::systemd;
use crate::rpc::Stamped;
use crate::util::text::{clock, printable, printable_json};

const STDERR_TIMEOUT: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Log(Arc<Mutex<Target>>);

struct Target {
    format: LogFormat,
    file: Option<File>,
    /// journald adds the time itself, and reads a priority prefix.
    stderr_is_journald: bool,
    /// Lines that standard error has not taken, since it last took one.
    dropped: u64,
}

impl Log {
    /// Opens the log, and sends this process's `tracing` events there.
    pub fn install(settings: &config::Log) -> anyhow::Result<Self> {
        let log = Self(Arc::new(Mutex::new(Target::open(settings)?)));
        tracing_subscriber::registry().with(log.clone()).try_init()?;
        Ok(log)
    }

    /// On failure the present target stays.
    pub fn reopen(&self, settings: &config::Log) -> anyhow::Result<()> {
        *self.0.lock() = Target::open(settings)?;
        Ok(())
    }

    pub fn notice(&self, stamped: &Stamped) {
        let level = if stamped.notice.is_warning() { Level::WARN } else { Level::INFO };
        self.0.lock().write(stamped.time, level, &stamped.notice.to_string(), &|| json!(stamped));
    }
}

impl Target {
    fn open(settings: &config::Log) -> anyhow::Result<Self> {
        let file = settings.file.as_ref().map(|path| {
            let open = || {
                path.0.parent().map_or(Ok(()), std::fs::create_dir_all)?;
                File::options().append(true).create(true).open(&path.0)
            };
            open().with_context(|| format!("cannot open the log file {}", path.0.display()))
        });
        let stderr_is_journald = systemd::stderr_is_journal();
        Ok(Self {
            format: settings.format,
            file: file.transpose()?,
            stderr_is_journald,
            dropped: 0,
        })
    }

    fn write(&mut self, time: Timestamp, level: Level, message: &str, fields: &dyn Fn() -> Value) {
        let (name, label, priority) = match level {
            Level::ERROR => ("error", "error    ", 3),
            Level::WARN => ("warning", "warning  ", 4),
            _ => ("info", "", 6),
        };
        let (bare, timed) = match self.format {
            LogFormat::Plain => {
                let bare = format!("{label}{}", printable(message));
                let timed = format!("{} {bare}\n", clock(time));
                (bare, timed)
            }
            LogFormat::Json => {
                let mut object = fields();
                object["level"] = name.into();
                object["message"] = message.into();
                let bare = printable_json(&object.to_string()).into_owned();
                (bare.clone(), bare + "\n")
            }
        };
        // A log that cannot be written must not stop the grading.
        if let Some(file) = &mut self.file {
            let _ = file.write_all(timed.as_bytes());
        }
        let line = if self.stderr_is_journald { format!("<{priority}>{bare}\n") } else { timed };
        let timeout = if self.dropped == 0 { STDERR_TIMEOUT } else { Duration::ZERO };
        if write_within(std::io::stderr(), line.as_bytes(), timeout).is_err() {
            self.dropped += 1;
        } else if let dropped @ 1.. = std::mem::take(&mut self.dropped) {
            let message = format!("nothing read standard error, which lacks {dropped} lines");
            self.write(time, Level::WARN, &message, &|| json!({ "time": time }));
        }
    }
}

impl<S: tracing::Subscriber> layer::Layer<S> for Log {
    fn enabled(&self, metadata: &tracing::Metadata<'_>, _: layer::Context<'_, S>) -> bool {
        metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn on_event(&self, event: &tracing::Event<'_>, _: layer::Context<'_, S>) {
        let mut message = String::new();
        event.record(&mut |_: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            message += &format!("{value:?}");
        });
        let time = Timestamp::now();
        self.0.lock().write(time, *event.metadata().level(), &message, &|| json!({ "time": time }));
    }
}
