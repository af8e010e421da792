//! Where the configuration, the store and the socket are.

use std::path::PathBuf;

use crate::util::bounded::home;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Places")]
pub struct Overrides {
    /// The configuration [default: $XDG_CONFIG_HOME/banditd/config.toml]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The store [default: $XDG_STATE_HOME/banditd/banditd.db]
    #[arg(long, global = true, value_name = "FILE")]
    pub store: Option<PathBuf>,
    /// The daemon's socket [default: $XDG_RUNTIME_DIR/banditd/banditd.sock]
    #[arg(long, global = true, value_name = "FILE")]
    pub socket: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Places {
    pub config: PathBuf,
    pub store: PathBuf,
    pub socket: PathBuf,
    /// Those that the command line gave.
    pub named: Overrides,
}

impl Places {
    pub fn resolve(overrides: &Overrides) -> anyhow::Result<Self> {
        let place =
            |named: &Option<PathBuf>, variable, usual, name: &str| match (named, xdg(variable)) {
                (Some(path), _) => Ok(std::path::absolute(path)?),
                (None, Some(base)) => Ok(base.join("banditd").join(name)),
                (None, None) => home().map(|home| home.join(usual).join("banditd").join(name)),
            };
        let config = place(&overrides.config, "XDG_CONFIG_HOME", ".config", "config.toml")?;
        let store = place(&overrides.store, "XDG_STATE_HOME", ".local/state", "banditd.db")?;
        let socket = match (&overrides.socket, xdg("XDG_RUNTIME_DIR")) {
            (Some(path), _) => path.clone(),
            (None, Some(base)) => base.join("banditd/banditd.sock"),
            (None, None) => store.with_file_name("banditd.sock"),
        };
        Ok(Self { config, store, socket, named: overrides.clone() })
    }
}

/// The XDG specification says to ignore a relative path.
pub fn xdg(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

pub fn state_home() -> anyhow::Result<PathBuf> {
    xdg("XDG_STATE_HOME").map_or_else(|| Ok(home()?.join(".local/state")), Ok)
}

pub fn config_home() -> anyhow::Result<PathBuf> {
    xdg("XDG_CONFIG_HOME").map_or_else(|| Ok(home()?.join(".config")), Ok)
}
