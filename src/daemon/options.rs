//! What the command line adds to the configuration.

use crate::config::{Config, LogFormat, Places};
use crate::util::bounded::UserPath;

#[derive(Clone, clap::Args)]
pub struct Options {
    /// How to write the log [default: as configured, else plain]
    #[arg(long, value_name = "FORMAT")]
    pub log_format: Option<LogFormat>,
    /// Append the log to this file too
    #[arg(long, value_name = "FILE")]
    pub log_file: Option<std::path::PathBuf>,
}

impl Options {
    pub(super) fn load_config(&self, places: &Places) -> anyhow::Result<Config> {
        let mut config = Config::load(places)?;
        config.log.format = self.log_format.unwrap_or(config.log.format);
        config.log.file = self.log_file.clone().map(UserPath).or(config.log.file);
        Ok(config)
    }
}
