//! The scan that each question needs.

use std::collections::BTreeSet;

use coracle_object::resources::{ENDPOINT_SLICES, ENDPOINTS, NAMESPACES};
use coracle_object::time::{SignedDuration, Timestamp};

use super::{Detail, Error, Record, Source};
use crate::check::subjects;
use crate::unready::{depends_on_others, involved, lacks_host_port};
use crate::{
    Checkup, Diagnosis, Model, Node, Object, Problem, Release, Tree, check, dependents, diagnose, references, tree,
};

impl Source {
    /// [`tree`], with the readiness of the kinds that the scan read only the metadata of.
    pub async fn tree(&self, model: &mut Model, object: &Object) -> Result<Tree, Error> {
        self.with_readiness(model, |model| tree(model, object)).await
    }

    /// The same for [`Release::tree`].
    pub async fn release_tree(&self, model: &mut Model, release: &Release) -> Result<Tree, Error> {
        self.with_readiness(model, |model| release.tree(model)).await
    }

    async fn with_readiness(&self, model: &mut Model, draw: impl Fn(&Model) -> Tree) -> Result<Tree, Error> {
        let first = draw(model);
        let tops = first.object.branches.iter().chain(&first.contents).chain(&first.owners);
        let nodes = tops.flat_map(Node::all).map(|node| &node.object);
        let has_more = |resource| Detail::Status.reads_whole(resource) && !Detail::Least.reads_whole(resource);
        let partial = nodes.filter(|id| has_more(&id.resource.name)).map(|id| id.uid.clone()).collect();
        self.refresh(model, partial, Detail::Status).await?;
        Ok(draw(model))
    }

    /// The workloads of an object's namespace, with their Pods and revisions: enough for its history.
    pub async fn scan_workloads(&self, object: &Object) -> Result<Model, Error> {
        let mut model = Model::new(self.catalog.clone());
        self.load_named(&mut model, dependents::resources(), object.namespace(), Detail::Least).await?;
        model.insert(object.clone());
        Ok(model)
    }

    /// [`diagnose`] on a fresh scan, which is returned for its gaps.
    pub async fn diagnose(&self, object: &Object) -> Result<(Diagnosis, Model), Error> {
        let mut model = Model::new(self.catalog.clone());
        if depends_on_others(&model, object) {
            // A webhook or an APIService leads into the namespace of its Service.
            let homes = references(&self.catalog, object).into_iter().map(|it| it.namespace);
            let homes: BTreeSet<_> = homes.chain([object.namespace().into()]).filter(|it| !it.is_empty()).collect();
            let home = homes.first().filter(|_| homes.len() == 1).map_or("", |it| it.as_str());
            model = self.scan(home, Detail::Least).await?;
            model.insert(object.clone());
            self.load_named(&mut model, [&ENDPOINTS, &ENDPOINT_SLICES], home, Detail::Status).await?;
            self.read_events(&mut model, home).await?;
            let subjects = involved(&model, object);
            if subjects.iter().any(lacks_host_port) {
                // Whatever has the port may be in any namespace.
                self.load_named(&mut model, dependents::resources(), "", Detail::Least).await?;
            }
            self.inquire(&mut model, &subjects).await?;
        }
        let diagnosis = diagnose(&model, object);
        Ok((Diagnosis { why: diagnosis.why.with_flags(&self.flags), ..diagnosis }, model))
    }

    /// [`check`] on a fresh scan, which is returned for its gaps.
    pub async fn check(
        &self,
        namespace: &str,
        patience: SignedDuration,
        now: Timestamp,
    ) -> Result<(Checkup, Model), Error> {
        let mut model = self.scan(namespace, Detail::Least).await?;
        let is_gone = model.covers(&NAMESPACES, "") && model.named(&NAMESPACES, "", namespace).is_none();
        if !namespace.is_empty() && is_gone && model.within(namespace).next().is_none() {
            return Err(Error::Unfit(format!(
                "there is no namespace {namespace}; choose another with -n, or all with -A"
            )));
        }
        let subjects: Vec<_> = subjects(&model, namespace).cloned().collect();
        self.inquire(&mut model, &subjects).await?;
        let record = self.contested_fields().await?;
        let contested = if let Record::Read(record) = &record { record["items"].items() } else { &[] };
        let mut checkup = check(&model, namespace, patience, contested, now);
        // A cascade that was under way during the scan is no fault.
        let dangling = checkup.findings.iter().filter(|it| it.problem == Problem::DanglingOwner);
        let dangling: Vec<_> = dangling.map(|it| it.object.uid.clone()).collect();
        if !dangling.is_empty() {
            self.refresh(&mut model, dangling, Detail::Least).await?;
            checkup = check(&model, namespace, patience, contested, now);
        }
        if record == Record::Forbidden {
            checkup
                .warnings
                .push("contested fields were not checked: you may not get /coracle/v1/contested-fields".into());
        }
        Ok((checkup, model))
    }
}
