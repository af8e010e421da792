//! What the daemon itself lacks. Under systemd, its environment and its rights are not a shell's.

use std::net::{Ipv4Addr, UdpSocket};
use std::path::Path;

use crate::config::Config;
use crate::judge::Judge;

pub fn obstacles(config: &Config, store: &Path) -> Vec<String> {
    let mut found = Vec::new();
    let judge = config.judge.as_ref();
    let programs =
        [("the judge", judge.and_then(|it| it.program())), ("on_alarm", config.on_alarm.as_ref())];
    for (user, program) in programs {
        let missing = program.and_then(|program| program.missing());
        found.extend(missing.map(|name| format!("the daemon cannot find {name}, for {user}")));
    }
    let key = judge.and_then(|settings| Judge::new(settings, store).err());
    found.extend(key.map(|failure| format!("the daemon {failure}, for the judge")));
    // Binding sends nothing, and fails where the unit forbids the network.
    if (judge.is_some() || config.on_alarm.is_some())
        && let Err(error) = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))
        && error.kind() != std::io::ErrorKind::AddrNotAvailable
    {
        found.push(format!(
            "the daemon may not use the network, for the judge or on_alarm: {error}"
        ));
    }
    found
}
