//! Keeps what one selection worked out for the next.

use std::sync::Arc;

use super::evidence::BanditEvidence;
use super::plan::{Model, Planner, Question};
use super::sampler::Sampler;
use super::selection::{Candidate, Query};

/// The beliefs of the last selection, since a loop that starts several runs asks the same thing.
/// It must be dropped when the evidence changes.
#[derive(Clone, Default)]
pub struct SamplerCache {
    sampler: Option<(Query, Arc<Sampler>)>,
    model: Option<(Query, Arc<Model>)>,
    /// It belongs to `model`.
    planner: Option<Arc<Planner>>,
}

impl SamplerCache {
    pub(super) fn sampler(&mut self, query: Query, evidence: &BanditEvidence) -> Arc<Sampler> {
        if let Some((_, sampler)) = self.sampler.as_ref().filter(|(last, _)| *last == query) {
            return sampler.clone();
        }
        let candidates = query.candidates.clone();
        let sampler =
            Arc::new(query.policy.sampler(evidence, candidates, query.context.as_deref()));
        self.sampler = Some((query, sampler.clone()));
        sampler
    }

    pub(super) fn model(
        &mut self,
        query: Query,
        named: &[Candidate],
        evidence: &BanditEvidence,
    ) -> Arc<Model> {
        if let Some((_, model)) = self.model.as_ref().filter(|(last, _)| *last == query) {
            return model.clone();
        }
        let model = Arc::new(Model::new(&query, named, evidence));
        self.model = Some((query, model.clone()));
        self.planner = None;
        model
    }

    pub(super) fn planner(
        &mut self,
        model: Arc<Model>,
        question: Question,
        evidence: &BanditEvidence,
    ) -> Arc<Planner> {
        self.planner.take_if(|planner| !planner.answers(&question));
        self.planner
            .get_or_insert_with(|| Arc::new(Planner::new(model, question, evidence)))
            .clone()
    }
}
