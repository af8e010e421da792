//! Ranks a session and its forks, since only the eldest is credited with the steps that they share.

use super::state::Write;
use super::verdict::Stored;
use crate::sessions::Session;
use crate::store::{self, Ledger, SessionKey};

/// A family's order is fixed as its members are met, so that no step changes hands as they grow.
/// But the original's log may arrive after its forks', and then it goes to the front.
pub fn elders(
    write: &mut Write<'_, '_>,
    key: &SessionKey,
    lineage: u64,
) -> store::Result<Vec<SessionKey>> {
    let mut family = write.ledger.family(&key.harness, lineage)?;
    let settled = family.len();
    if !family.contains(key) {
        for newcomer in newcomers(write.ledger, key, lineage, &family)? {
            write.ledger.join_family(&newcomer, lineage)?;
            family.push(newcomer);
        }
    }
    if let Some(at @ 1..) = original(write.ledger, &family)? {
        family[..=at].rotate_right(1);
        if at >= settled {
            family[1..=settled].iter().try_for_each(|fork| read_again(write, fork))?;
        }
    }
    Ok(family.into_iter().take_while(|member| member != key).collect())
}

/// Eldest first.
fn newcomers(
    ledger: &Ledger<'_>,
    key: &SessionKey,
    lineage: u64,
    family: &[SessionKey],
) -> store::Result<Vec<SessionKey>> {
    let mut newcomers = ledger.kin(&key.harness, lineage)?;
    newcomers.retain(|key| !family.contains(key));
    if newcomers.len() < 2 {
        return Ok(newcomers);
    }
    let rank = |key: SessionKey| Ok((session(ledger, &key)?.map(|it| it.seniority()), key));
    let mut ranked = newcomers.into_iter().map(rank).collect::<store::Result<Vec<_>>>()?;
    ranked.sort();
    Ok(ranked.into_iter().map(|(_, key)| key).collect())
}

/// The place of the first member that is not known to be a fork, where there is a choice.
fn original(ledger: &Ledger<'_>, family: &[SessionKey]) -> store::Result<Option<usize>> {
    for (at, member) in family.iter().enumerate().filter(|_| family.len() > 1) {
        if session(ledger, member)?.is_some_and(|session| !session.is_known_fork()) {
            return Ok(Some(at));
        }
    }
    Ok(None)
}

fn session(ledger: &Ledger<'_>, key: &SessionKey) -> store::Result<Option<Session>> {
    Ok(Stored::load(ledger, key.clone())?.session)
}

fn read_again(write: &mut Write<'_, '_>, fork: &SessionKey) -> store::Result<()> {
    for mut part in write.ledger.parts(fork)?.into_iter().filter(|part| part.is_main()) {
        part.summary.own_steps_only = false;
        write.ledger.save_part(&part, 0)?;
    }
    write.leaves_pending = true;
    Ok(())
}
