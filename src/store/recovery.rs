//! Saves what the store holds when its files are deleted or replaced under their writer.

use std::ops::DerefMut;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use jiff::Timestamp;
use rusqlite::Connection;
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;

use super::connection::Store;
use super::file::free_name;
use super::open::make_folder_for;
use super::placement::{Mishap, Placement};
use super::transaction::Result;

impl Store {
    /// Sees that what is written next will be found at the store's path. A deleted store is put
    /// back. Once another file is there, all writes are refused. `reader` gives the process's other
    /// connection.
    pub fn keep_in_place<R: DerefMut<Target = Self>>(
        &mut self,
        reader: impl FnOnce() -> R,
    ) -> Result<()> {
        let Some(mut placement) = self.placement.take() else { return Ok(()) };
        let Some(mishap) = placement.mishap(&self.connection) else {
            self.placement = Some(placement);
            return Ok(());
        };
        let path = placement.path.clone();
        let shown = path.display();
        let copy = match self.save(&placement, mishap) {
            Ok(copy) => copy,
            Err(error) => {
                self.placement = Some(placement);
                return Err(self.fail(format!("{shown} is gone, and cannot be saved: {error:#}")));
            }
        };
        let advice = match (mishap, copy) {
            (Mishap::Replaced, Some(copy)) => {
                format!("what it held is saved as {}", copy.display())
            }
            (Mishap::Replaced | Mishap::Overwritten, _) => "what it held is lost".to_owned(),
            (Mishap::Deleted | Mishap::LogDeleted, _) => {
                match self.reopen(&mut reader(), placement, &path) {
                    Ok(()) => {
                        tracing::warn!(
                            "files of the store {shown} were deleted, and have been put back"
                        );
                        return Ok(());
                    }
                    Err(error) => format!("{error:#}"),
                }
            }
        };
        self.refusal = Some(format!(
            "the store {shown} was changed under the running daemon, \
             which writes nothing until it is restarted; {advice}"
        ));
        Ok(())
    }

    /// Returns where the copy went, if the store's own path is taken.
    fn save(&self, placement: &Placement, mishap: Mishap) -> anyhow::Result<Option<PathBuf>> {
        if mishap == Mishap::LogDeleted {
            ensure!(self.checkpoint()?, "another program is reading it");
            return Ok(None);
        }
        self.connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        placement.remove_own_logs();
        match mishap {
            Mishap::Deleted => {
                // If the file was only moved, this makes it whole where it is now.
                let _ = self.checkpoint();
                make_folder_for(&placement.path)?;
                self.back_up(&placement.path)?;
                Ok(None)
            }
            Mishap::Replaced => {
                let copy = free_name(&placement.path, "displaced")?;
                self.back_up(&copy)?;
                Ok(Some(copy))
            }
            Mishap::Overwritten | Mishap::LogDeleted => Ok(None),
        }
    }

    /// A process's connections to one file share their state, so all must close before any opens.
    fn reopen(&mut self, reader: &mut Self, old: Placement, path: &Path) -> anyhow::Result<()> {
        reader.connection = Connection::open_in_memory()?;
        self.connection = Connection::open_in_memory()?;
        drop(old);
        self.lock = None;
        let address = self.address.take();
        *self = Self::open(path, Timestamp::now())?;
        *reader = Self::open_to_read(path)?;
        if let Some(address) = address {
            self.leave_address(address)?;
        }
        Ok(())
    }
}
