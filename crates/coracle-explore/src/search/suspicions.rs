//! Which suspicions share a cause, and so which are worth confirming.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::baseline::Baseline;
use crate::judges::{Symptom, leading};
use crate::plan::Plan;
use crate::record::Record;
use crate::report::Finding;
use crate::story::Samples;

pub enum Standing {
    Waiting,
    Confirming,
    /// The second run has ended, and is yet to be judged.
    Repeated(Arc<Record>),
    Confirmed(Arc<Record>, Vec<Symptom>),
    Cleared,
}

pub struct Suspicion {
    pub plan: Arc<Plan>,
    pub first: Arc<Record>,
    pub standing: Standing,
    causes: BTreeSet<String>,
}

impl Suspicion {
    pub fn decide(&mut self, second: Arc<Record>, symptoms: Vec<Symptom>) {
        let is_same =
            symptoms.iter().any(|symptom| self.first.symptoms.iter().any(|first| first.cause() == symptom.cause()));
        self.standing = if is_same { Standing::Confirmed(second, symptoms) } else { Standing::Cleared };
    }

    fn is_open(&self) -> bool {
        matches!(self.standing, Standing::Confirming | Standing::Repeated(_))
    }

    fn is_confirmed(&self) -> bool {
        matches!(self.standing, Standing::Confirmed(..))
    }

    fn is_like(&self, other: &Suspicion) -> bool {
        !self.causes.is_disjoint(&other.causes)
    }

    fn size(&self) -> (usize, usize) {
        (self.plan.perturbations, self.plan.stages.len())
    }
}

#[derive(Default)]
pub struct Suspicions {
    pub all: Vec<Suspicion>,
}

impl Suspicions {
    pub fn add(&mut self, plan: Arc<Plan>, first: Arc<Record>) {
        let causes = leading(&first.symptoms).map(Symptom::cause).collect();
        self.all.push(Suspicion { plan, first, standing: Standing::Waiting, causes });
    }

    pub fn open(&self) -> impl Iterator<Item = &Suspicion> {
        self.all.iter().filter(|suspicion| suspicion.is_open())
    }

    /// The simplest that no other stands for. Once one of a kind has been cleared, the rest need not wait their turn.
    pub fn next_to_confirm(&self) -> Option<usize> {
        let is_wanted = |(_, it): &(usize, &Suspicion)| {
            let alike = || self.all.iter().filter(|other| other.is_like(it));
            let is_doubtful = alike().any(|other| matches!(other.standing, Standing::Cleared));
            let stands_for_it = |other: &Suspicion| {
                other.plan.perturbations <= it.plan.perturbations
                    && (other.is_confirmed() || (other.is_open() && !is_doubtful))
            };
            matches!(it.standing, Standing::Waiting) && !alike().any(stands_for_it)
        };
        self.all.iter().enumerate().filter(is_wanted).min_by_key(|(_, it)| it.size()).map(|(index, _)| index)
    }

    /// The simplest confirmed suspicion of each cause.
    pub fn findings(&self) -> Vec<&Suspicion> {
        let mut confirmed: Vec<_> = self.all.iter().filter(|it| it.is_confirmed()).collect();
        confirmed.sort_by_key(|it| it.size());
        let mut findings: Vec<&Suspicion> = Vec::new();
        for suspicion in confirmed {
            // A run that shows two causes at once ties them together.
            let is_tied = |finding: &&Suspicion| self.standing().any(|it| it.is_like(finding) && it.is_like(suspicion));
            if !findings.iter().any(is_tied) {
                findings.push(suspicion);
            }
        }
        findings
    }

    fn standing(&self) -> impl Iterator<Item = &Suspicion> {
        self.all.iter().filter(|it| !matches!(it.standing, Standing::Cleared))
    }

    pub fn report(&self, baseline: &Baseline, samples: &Samples) -> Vec<Finding> {
        let mut reported = Vec::new();
        for main in self.findings() {
            let Standing::Confirmed(record, symptoms) = &main.standing else { continue };
            let Some(mut finding) = Finding::of(&main.plan, record, symptoms, baseline, samples) else { continue };
            let near: Vec<_> = self.standing().filter(|it| it.is_like(main)).collect();
            for other in self.standing().filter(|it| near.iter().any(|near| near.is_like(it))) {
                finding.accept.extend(leading(&other.first.symptoms).map(Symptom::key));
                finding.similar.extend((other.plan.name != main.plan.name).then(|| other.plan.name.clone()));
            }
            reported.push((symptoms[0].judge, finding));
        }
        reported.sort_by_key(|(judge, _)| *judge);
        reported.into_iter().map(|(_, finding)| finding).collect()
    }
}
