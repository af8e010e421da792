//! Looks for a session's lines on the branches of one repository.

use jiff::Timestamp;

use crate::outcome::claim::{Identity, RepositoryClaim};
use crate::outcome::comparison::{BranchFile, Comparison};
use crate::outcome::period::Period;
use crate::outcome::record::Compared;
use crate::outcome::settings::Settings;
use crate::outcome::verdict::{CONVINCING, Candidate, Doubt, Evidence, Finding};
use crate::repository::{Branch, History, Mainline, Result, Snapshot};

pub struct Search<'a> {
    history: &'a mut History,
    claim: &'a RepositoryClaim,
    period: Period,
    deadline: i64,
    last_look: i64,
    now: i64,
}

impl<'a> Search<'a> {
    pub fn new(
        history: &'a mut History,
        claim: &'a RepositoryClaim,
        period: Period,
        settings: &Settings,
        now: Timestamp,
    ) -> Self {
        Self {
            history,
            claim,
            period,
            deadline: settings.deadline(period.ended).as_second(),
            last_look: settings.last_look(period.ended).as_second(),
            now: now.as_second(),
        }
    }

    pub fn evidence(&mut self, repository: &str) -> Result<Evidence> {
        let defaults = self.history.defaults.clone();
        let mut candidates = Vec::new();
        for branch in &defaults.candidates {
            let mainline = self.mainline(branch, self.last_look)?;
            let is_fresh = branch.freshness.covers(self.deadline);
            candidates.push(Candidate {
                remote: branch.remote.clone(),
                finding: is_fresh.then(|| self.find_on(branch)).transpose()?,
                is_active: !mainline.commits.is_empty(),
            });
        }
        let mut evidence = Evidence {
            repository: repository.to_owned(),
            candidates,
            has_unfetched_remote: defaults
                .unseen_remotes
                .iter()
                .any(|it| !it.covers(self.deadline)),
            doubt: None,
        };
        if evidence.best().is_none_or(|best| best.share() < CONVINCING) {
            evidence.doubt = self.doubt();
        }
        Ok(evidence)
    }

    fn find_on(&mut self, branch: &Branch) -> Result<Finding> {
        let at_deadline = self.mainline(branch, self.deadline)?;
        let (mut finding, _) = self.compare(branch, &at_deadline)?;
        if finding.share() < CONVINCING
            && let Some(extended) = self.extended(branch, &at_deadline)
        {
            let (with_older_commits, _) = self.compare(branch, &extended)?;
            if with_older_commits.share() >= CONVINCING {
                finding = with_older_commits;
            }
        }
        if finding.may_rise() {
            for later in self.find_later(branch, &at_deadline)? {
                finding = finding.or_later(later);
            }
        }
        Ok(finding)
    }

    /// Work that came after the deadline is judged as long after its arrival as the deadline is
    /// after a session, and also at the last look.
    fn find_later(&mut self, branch: &Branch, at_deadline: &Mainline) -> Result<Vec<Finding>> {
        let latest = self.mainline(branch, self.last_look)?;
        if latest == *at_deadline {
            return Ok(Vec::new());
        }
        let (at_last_look, brought) = self.compare(branch, &latest)?;
        let commits = latest.commits.iter().zip(brought).enumerate();
        let late = commits.skip(latest.shared_with(at_deadline));
        let arrival = late.filter(|&(_, (_, brought))| brought > 0).max_by_key(|(_, it)| it.1);
        let mut findings = Vec::new();
        if let Some((at, (commit, _))) = arrival {
            let wait = self.deadline - self.period.ended.as_second();
            let judged = commit.second.max(self.deadline).saturating_add(wait);
            let following = latest.commits[at + 1..].iter().take_while(|it| it.second <= judged);
            let count = at + 1 + following.count();
            if count < latest.commits.len() {
                findings.push(self.compare(branch, &latest.truncated(count))?.0);
            }
        }
        findings.push(at_last_look);
        Ok(findings)
    }

    /// Also returns how much of the session's work each commit brought.
    fn compare(&mut self, branch: &Branch, mainline: &Mainline) -> Result<(Finding, Vec<usize>)> {
        let mut comparison = Comparison::new(self.claim);
        let mut brought = Vec::new();
        for commit in &mainline.commits {
            let files = self.history.changes(commit)?;
            brought.push(comparison.add_commit(commit.second, files.as_deref()));
        }
        let [before, after] = self.history.snapshots(mainline)?;
        for path in self.claim.files.keys() {
            if before.version(path) != after.version(path) {
                let is_converted = self.history.repository.converts(path);
                let read = |snapshot: &Snapshot<'_>| BranchFile {
                    version: snapshot.version(path),
                    text: snapshot.text(path),
                    is_converted,
                };
                comparison.add_file(path, &read(&before), &read(&after));
            }
        }
        let absent = self.claim.files.iter().filter(|(path, _)| after.version(path).is_none());
        let absent: Vec<_> = absent.map(|(_, file)| file).collect();
        if !absent.is_empty() {
            for path in comparison.move_targets() {
                comparison.add_move_target(&after.text(&path).unwrap_or_default(), &absent);
            }
        }
        let compared = Compared {
            branch: branch.name().to_owned(),
            from: mainline.base(),
            commit: mainline.tip(),
        };
        Ok((Finding { kept: comparison.finish(), compared }, brought))
    }

    fn doubt(&mut self) -> Option<Doubt> {
        if !self.is_same_repository() {
            return Some(Doubt::OtherRepository);
        }
        let remotes = self.history.repository.addresses();
        Doubt::of_pull_requests(&self.claim.pull_requests, &remotes).or_else(|| {
            let own_commit = self.claim.first_commit.as_deref();
            let others =
                self.history.alternative_branches(own_commit, self.period.started.as_second());
            let has_work =
                |branch: &Branch| self.find_on(branch).is_ok_and(|it| it.share() >= CONVINCING);
            let branch = others.into_iter().find(has_work)?;
            Some(Doubt::OtherBranch { name: branch.name().to_owned(), remote: branch.remote })
        })
    }

    fn is_same_repository(&self) -> bool {
        let repository = &self.history.repository;
        match &self.claim.identity {
            Identity::Confirmed { commits, remotes } if !commits.is_empty() => {
                commits.iter().any(|hash| repository.commit_date(hash).is_some())
                    || repository.addresses().iter().any(|address| remotes.contains(address))
            }
            Identity::Confirmed { .. } | Identity::Unchecked => {
                repository.existed_at(self.period.ended.as_second())
            }
            Identity::Unconfirmed => false,
        }
    }

    /// From the session's start to the second `until`.
    fn mainline(&mut self, branch: &Branch, until: i64) -> Result<Mainline> {
        // Whatever is on the branch now has arrived in time, even if its date is ahead.
        let until = if until >= self.now { i64::MAX } else { until };
        self.history.mainline(branch, &(self.period.started.as_second()..=until))
    }

    fn extended(&mut self, branch: &Branch, mainline: &Mainline) -> Option<Mainline> {
        let start = self.claim.start.as_deref()?;
        self.history.extended_to(mainline, branch, start, &self.period.seconds())
    }
}
