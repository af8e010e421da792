//! The `import` method.

use super::handlers::Reply;
use super::state::State;
use crate::exchange::Cargo;
use crate::rpc::Error;
use crate::rpc::methods::Import;
use crate::store::Durability;

impl State {
    pub(super) fn import(&self, Import { file, bandit }: Import) -> Reply<Import> {
        if !file.is_absolute() {
            return Err(Error::parameter("file", "must be an absolute path"));
        }
        let cargo = Cargo::read(&file, bandit.as_deref(), &self.config().names)
            .map_err(|error| Error::parameter("file", format!("{error:#}")))?;
        Ok(self.write(Durability::Synced, |write| {
            write.evidence_imported = true;
            write.ledger.import(cargo, &write.config.names, write.now)
        })?)
    }
}
