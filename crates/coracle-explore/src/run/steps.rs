//! Doing what a step of the story says.

use std::sync::Arc;
use std::time::Duration;

use coracle::internals;
use coracle_api::{DeleteOptions, FieldValidation, Patch, Request};
use coracle_object::resources::{NAMESPACES, PODS};
use coracle_object::{Status, User, Value, value};
use tokio::time::Instant;

use super::observer::STORY_USER;
use super::{Pace, Run, Stop};
use crate::plan::{Perturbation, Stage, Variation};
use crate::planner::varied;
use crate::record::Event;
use crate::report::{Failure, Reason};
use crate::state::{OTHER_CONTROLLER, show_path};
use crate::story::{Step, moved_elsewhere, namespace_of};

/// For a webhook to come up, or a CRD that the operator installs.
const TIME_TO_SERVE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy)]
enum Action {
    Apply,
    /// With its propagation policy.
    Delete(&'static str),
}

pub(super) fn cannot(what: impl ToString) -> Stop {
    Stop::Failure(Failure::new(Reason::Story, what))
}

pub fn describe(variation: &Variation) -> String {
    match &variation.value {
        Some(value) => format!("The sample has {} set to {value}.", show_path(&variation.path)),
        None => format!("The sample lacks {}.", show_path(&variation.path)),
    }
}

impl Run {
    /// Says whether the script has ended.
    pub(super) async fn act(&mut self, stage: &Stage) -> Result<bool, Stop> {
        let setup = self.setup.clone();
        let samples = &setup.samples;
        let as_planned = |object: &Value| match &stage.perturbation {
            Some(Perturbation::Vary(variation)) if samples.subjects().nth(variation.subject) == Some(object) => {
                varied(object, variation)
            }
            _ => object.clone(),
        };
        let subjects: Vec<_> = samples.subjects().map(as_planned).collect();
        match stage.step {
            Step::Start => {}
            Step::Apply(sample) => self.apply(&samples.files[sample].objects).await?,
            Step::Create => self.apply(&Vec::from_iter(samples.last.iter().map(as_planned))).await?,
            Step::CreateElsewhere => self.apply(&Vec::from_iter(samples.last.iter().map(moved_elsewhere))).await?,
            Step::Reapply => self.apply(&subjects).await?,
            Step::Restart if stage.perturbation.is_some() => {}
            Step::Restart => {
                self.kill().await;
                self.observer.add(&self.api, Event::Perturbation("The operator is killed while at rest.".into()));
            }
            Step::Delete => self.delete(&subjects, "Background").await?,
            Step::DeleteInForeground => self.delete_in_foreground(&subjects).await?,
            Step::Recreate => self.recreate(&subjects).await?,
            Step::DeleteNamespace => self.delete_namespaces(&subjects).await?,
            Step::Script | Step::ScriptEnd => return self.advance_script(stage.step).await,
        }
        self.activity.restart_quiet_time();
        Ok(false)
    }

    fn request(&self, user: &str, object: &Value) -> Result<Request, Status> {
        let (api_version, kind) = (object["apiVersion"].str(), object["kind"].str());
        let missing =
            || Status::new(503, "", format!("no {kind} is served in {api_version} (is its CRD missing from --apply?)"));
        let resource = self.api.catalog().for_kind(api_version, kind).ok_or_else(missing)?;
        let user = Arc::new(User::new(user, &["system:masters", "system:authenticated"]));
        let mut request =
            Request::new(user, resource, namespace_of(object), object.meta().name()).managed_by("kubectl");
        request.options.field_validation = Some(FieldValidation::Strict);
        Ok(request)
    }

    async fn send_once(&self, user: &str, action: Action, object: &Value) -> Result<(), Status> {
        let request = self.request(user, object)?;
        match action {
            Action::Apply => {
                let patch = Patch::Apply { configuration: object.clone().into(), force: true };
                self.api.patch(&request, &patch).await.map(drop)
            }
            Action::Delete(policy) => {
                let (options, _) = DeleteOptions::parse(&value!({ "propagationPolicy": policy }))?;
                let outcome = self.api.delete(&request, &options).await;
                outcome.map(drop).or_else(|refusal| if refusal.is_not_found() { Ok(()) } else { Err(refusal) })
            }
        }
    }

    async fn send(&mut self, user: &str, action: Action, object: &Value) -> Result<(), Stop> {
        let since = self.activity.idle;
        loop {
            let Err(refusal) = self.send_once(user, action, object).await else { return Ok(()) };
            if refusal.code >= 500 && !self.operator.is_up() {
                return Err(cannot("that step needs the operator's webhook, and the operator is down"));
            } else if refusal.code < 500 || self.activity.idle - since > TIME_TO_SERVE {
                let verb = if matches!(action, Action::Apply) { "apply" } else { "delete" };
                return Err(cannot(format!(
                    "cannot {verb} {} {}: {refusal}",
                    object["kind"].str(),
                    object.meta().name()
                )));
            }
            self.tick().await?;
            self.activity.restart_quiet_time();
        }
    }

    async fn make_namespace_of(&mut self, object: &Value) -> Result<(), Stop> {
        let name = namespace_of(object);
        if self.api.stored(&NAMESPACES, "", name).is_none() {
            self.send(STORY_USER, Action::Apply, &namespace(name)).await?;
            internals::controllers_idle(&self.cluster).await;
        }
        Ok(())
    }

    async fn apply(&mut self, objects: &[Value]) -> Result<(), Stop> {
        for object in objects {
            self.make_namespace_of(object).await?;
            self.send(STORY_USER, Action::Apply, object).await?;
        }
        Ok(())
    }

    async fn delete(&mut self, objects: &[Value], policy: &'static str) -> Result<(), Stop> {
        for object in objects.iter().rev() {
            self.send(STORY_USER, Action::Delete(policy), object).await?;
        }
        Ok(())
    }

    /// The collector waits until the operator has surely heard of the delete, so that it has no excuse. Then a dependent
    /// keeps each sample for a while, as a Pod's grace period would, so that the operator sees the others go.
    async fn delete_in_foreground(&mut self, objects: &[Value]) -> Result<(), Stop> {
        let slow: Vec<_> = objects.iter().filter_map(|it| Some(slow_dependent(&self.stored(it)?.value))).collect();
        for mut dependent in slow.iter().cloned() {
            dependent["metadata"].set("finalizers", value!(["simulated.coracle/slow"]));
            self.send(OTHER_CONTROLLER, Action::Apply, &dependent).await?;
        }
        self.pause_controllers();
        self.delete(objects, "Foreground").await?;
        let quiet = if self.pace == Pace::Quick { self.timing.brief } else { self.timing.quiet };
        if self.operator.is_up() {
            self.let_operator_work(quiet).await?;
            self.observer.record(&self.api, |record| record.knows_of_deletion = Some(record.entries.len()));
        }
        self.cluster.clear_faults();
        if self.operator.is_up() {
            self.let_operator_work(quiet).await?;
        }
        for dependent in &slow {
            self.send(OTHER_CONTROLLER, Action::Apply, dependent).await?;
        }
        Ok(())
    }

    async fn recreate(&mut self, objects: &[Value]) -> Result<(), Stop> {
        self.delete(objects, "Background").await?;
        self.activity.restart_quiet_time();
        let began = Instant::now();
        while objects.iter().any(|object| self.stored(object).is_some()) {
            self.tick().await?;
            // The finalizer may be waiting for what is held back.
            if self.activity.quiet_for() > self.timing.quiet {
                self.cluster.clear_faults();
                self.observer.release();
            }
            let is_given_up = self.activity.quiet_for() > 2 * self.timing.quiet + Duration::from_secs(2);
            if is_given_up || began.elapsed() > self.timing.patience.max(TIME_TO_SERVE) {
                return Err(cannot("the deleted samples did not go"));
            }
        }
        self.apply(objects).await
    }

    fn stored(&self, object: &Value) -> Option<Arc<coracle_store::Object>> {
        let stored =
            |request: Request| self.api.stored(request.resource.stored_name(), &request.namespace, &request.name);
        self.request(STORY_USER, object).ok().and_then(stored)
    }

    async fn delete_namespaces(&mut self, objects: &[Value]) -> Result<(), Stop> {
        let requests = objects.iter().filter_map(|object| self.request(STORY_USER, &moved_elsewhere(object)).ok());
        let mut names: Vec<_> = requests.map(|request| request.namespace).filter(|name| !name.is_empty()).collect();
        names.sort();
        names.dedup();
        let (has_acted, mut homes) = self.observer.record(&self.api, |record| {
            let pods = record.rests[0].objects.keys().filter(|id| id.resource == PODS);
            (record.has_operator_acted(), pods.cloned().collect::<Vec<_>>())
        });
        homes.extend(self.observer.locks());
        if names.is_empty() {
            return Err(cannot("the samples have no namespace"));
        } else if !has_acted {
            return Err(cannot("the operator ignores the samples outside the namespace default"));
        } else if homes.iter().any(|id| names.iter().any(|name| name == id.key.namespace())) {
            return Err(cannot("the operator itself lives in the samples' namespace"));
        }
        self.delete(&Vec::from_iter(names.iter().map(|name| namespace(name))), "Background").await
    }

    /// Says what it has done.
    pub(super) async fn occupy(&mut self, object: &Value) -> Result<String, Stop> {
        self.make_namespace_of(object).await?;
        let metadata = value!({ "name": OTHER_CONTROLLER, "namespace": namespace_of(object) });
        let owner = value!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata });
        self.send(OTHER_CONTROLLER, Action::Apply, &owner).await?;
        let request = self.request(OTHER_CONTROLLER, &owner).map_err(cannot)?;
        let stored = self.api.get(&request).await.map_err(cannot)?;
        let reference = value!({
            "apiVersion": "v1", "kind": "ConfigMap", "name": OTHER_CONTROLLER, "uid": stored.meta().uid(), "controller": true,
        });
        let mut object = object.clone();
        object["metadata"].set("ownerReferences", vec![reference]);
        self.send(OTHER_CONTROLLER, Action::Apply, &object).await?;
        self.let_operator_work(self.timing.brief).await?;
        Ok(format!(
            "The {} {} is there already, and another controller owns it.",
            object["kind"].str(),
            object.meta().name()
        ))
    }
}

fn slow_dependent(owner: &Value) -> Value {
    let meta = owner.meta();
    let reference = value!({
        "apiVersion": &owner["apiVersion"], "kind": &owner["kind"], "name": meta.name(), "uid": meta.uid(),
        "blockOwnerDeletion": true,
    });
    let name = format!("slow-dependent-{}", meta.uid());
    let metadata = value!({ "name": name, "namespace": namespace_of(owner), "ownerReferences": [reference] });
    value!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata })
}

fn namespace(name: &str) -> Value {
    value!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } })
}
