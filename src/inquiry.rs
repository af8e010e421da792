//! Answers to the methods that only read. The daemon and the commands share them, so that a
//! command gives the same answer from the store when no daemon is running.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::config::Config;
use crate::policy::availability::Availability;
use crate::policy::{Bandit, Posterior, chances_of_being_best};
use crate::rpc::Error;
use crate::rpc::methods::{ArmReport, Arms, Overview, Sessions};
use crate::store::{self, Entry, Filter, Ledger, PickCounts};

pub struct Inquiry<'a> {
    pub ledger: &'a Ledger<'a>,
    pub config: &'a Config,
    pub now: Timestamp,
}

impl Inquiry<'_> {
    /// Best first. `evidence` is that of the bandit asked about.
    pub fn arms(
        &self,
        Arms { bandit, context }: &Arms,
        evidence: &Bandit,
    ) -> store::Result<Vec<ArmReport>> {
        let (canonical, context) =
            (|arm: &str| self.config.names.arm(bandit, arm), context.as_deref());
        let availability = self.availability()?;
        let mut picked = BTreeMap::<String, PickCounts>::new();
        for (arm, counts) in self.ledger.pick_counts(bandit, context)? {
            let sum = picked.entry(canonical(&arm)).or_default();
            sum.picks += counts.picks;
            sum.expired += counts.expired;
        }
        let mut names: BTreeSet<String> = availability.disabled_in(bandit);
        names.extend(evidence.seen().chain(picked.keys()).cloned());
        names.extend(self.config.arms_of(bandit).iter().map(|arm| canonical(arm)));

        let posterior = |arm: String| Posterior::new(arm.clone(), evidence.totals(&arm, context));
        let mut posteriors: Vec<Posterior> = names.into_iter().map(posterior).collect();
        posteriors.sort_by(|a, b| b.mean.total_cmp(&a.mean));
        let chances = chances_of_being_best(&posteriors);
        let report = |(posterior, best): (Posterior, f64)| ArmReport {
            counts: picked.get(&posterior.arm).copied().unwrap_or_default(),
            standing: availability.standing(bandit, &posterior.arm, self.now),
            posterior,
            best,
        };
        Ok(posteriors.into_iter().zip(chances).map(report).collect())
    }

    pub fn sessions(&self, request: &Sessions) -> Result<Vec<Entry>, Error> {
        let Sessions { harness, status, since, limit } = request;
        harness.as_deref().map(|harness| self.require_harness(harness)).transpose()?;
        let since = since.map(|since| since.0);
        let filter = Filter {
            harness: harness.as_deref(),
            status: *status,
            epoch: None,
            since,
            limit: *limit,
        };
        let mut entries = self.ledger.entries(filter)?;
        entries.iter_mut().for_each(|entry| entry.record.derive_names(&self.config.names));
        Ok(entries)
    }

    /// Without what only a running daemon knows.
    pub fn status(&self) -> store::Result<Overview> {
        let (ledger, availability) = (self.ledger, self.availability()?);
        let counts_by_harness = ledger.counts()?;
        Ok(Overview {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            started: None,
            watchers: Vec::new(),
            backlog: 0,
            counts: counts_by_harness.values().copied().sum(),
            counts_by_harness,
            cooldowns: availability.cooldowns(self.now),
            disabled: availability.disabled(),
            alarms: ledger.open_alarms()?,
            epochs: ledger.epochs()?,
            unrecognised: ledger.unrecognised_logs()?,
            unreadable: BTreeMap::new(),
            judge: self.config.judge.as_ref().map(|_| ledger.judge_status(self.now)).transpose()?,
        })
    }

    /// Refuses a harness that has no reader, and that no wrapper has named.
    pub fn require_harness(&self, harness: &str) -> Result<(), Error> {
        let epochs = self.ledger.epochs()?;
        if epochs.contains_key(harness) {
            return Ok(());
        }
        let known = Vec::from_iter(epochs.into_keys()).join(", ");
        Err(Error::parameter("harness", format!("{harness:?} is not one of {known}")))
    }

    pub fn availability(&self) -> store::Result<Availability> {
        let canonical = |bandit: &str, arm: &str| self.config.names.arm(bandit, arm);
        Ok(Availability::new(self.ledger.availability()?, self.config.cooldown, canonical))
    }
}
