//! Admission webhooks.

mod mutating;
mod review;

use std::sync::Arc;
use std::time::Duration;

use coracle_cel::{Environment, Input, Purpose};
use coracle_object::text::quote;
use coracle_object::{Status, Value};
use coracle_outbound::CallError;
use futures_util::future::join_all;

pub(super) use self::mutating::mutate;
use super::expressions::{Program, conditions_hold};
use super::scope::Scope;
use super::subject::Subject;
use crate::admission::{Attempt, Verdict};
use crate::{Assumption, Resource};

pub(super) struct Hook {
    /// An item of a configuration's `webhooks`.
    source: Value,
    pub scope: Scope,
    environment: Environment,
    conditions: Vec<Program>,
}

/// A write that is to be sent to a webhook.
struct Call<'a> {
    hook: &'a Hook,
    attempt: &'a Attempt<'a>,
    version: Arc<Resource>,
    shown: Input<'a>,
}

impl Hook {
    pub fn all(webhooks: &Value) -> Vec<Hook> {
        let compile = |source: &Value| {
            let mut environment = Environment::new(false);
            let conditions =
                Program::each(&mut environment, &source["matchConditions"], "expression", Purpose::Condition);
            Hook { source: source.clone(), scope: Scope::of_webhook(source), environment, conditions }
        };
        webhooks.items().iter().map(compile).collect()
    }

    fn name(&self) -> String {
        quote(self.source["name"].str())
    }

    fn fails_open(&self) -> bool {
        self.source["failurePolicy"] == "Ignore"
    }

    /// None if the write is none of this webhook's business.
    async fn prepare<'a>(&'a self, subject: Subject<'a>) -> Result<Option<Call<'a>>, Status> {
        let Some(version) = self.scope.select(subject)? else { return Ok(None) };
        let shown = subject.show(&version).await.map_err(Status::internal)?;
        match conditions_hold(&self.conditions, &self.environment, &shown) {
            Ok(true) => Ok(Some(Call { hook: self, attempt: subject.attempt, version, shown })),
            Err(why) if !self.fails_open() => {
                Err(Status::forbidden(&subject.attempt.request.resource.name, subject.name(), why))
            }
            _ => Ok(None),
        }
    }
}

impl Call<'_> {
    /// The JSON patch of a webhook that allows the write; null if it sends none, or fails open.
    /// `place` is its round and its index among the webhooks, as the audit log names them.
    async fn make(&self, mutating: bool, place: String) -> Result<Value, Status> {
        let (hook, request) = (self.hook, self.attempt.request);
        if request.options.dry_run && !matches!(hook.source["sideEffects"].str(), "None" | "NoneOnDryRun") {
            return Err(Status::bad_request(format!("admission webhook {} does not support dry run", hook.name())));
        }
        if self.is_assumed().await {
            return Ok(Value::Null);
        }
        let outcome = async {
            let response = self.exchange(mutating).await?;
            response["warnings"].strings().for_each(|warning| request.warn(warning));
            for (key, value) in response["auditAnnotations"].map().iter() {
                request.annotate(format_args!("{}/{key}", hook.source["name"].str()), value.str());
            }
            if !response["allowed"].bool() {
                return Ok(Err(review::denial(&hook.name(), &response["status"])));
            }
            if mutating { review::patch(&response).map(Ok) } else { Ok(Ok(Value::Null)) }
        };
        outcome.await.unwrap_or_else(|why: String| {
            let failure = format!("failed calling webhook {}: {why}", hook.name());
            if !hook.fails_open() {
                return Err(Status::internal(failure));
            }
            let phase = if mutating { "mutation" } else { "validating" };
            request.annotate(
                format_args!("failed-open.{phase}.webhook.admission.k8s.io/{place}"),
                hook.source["name"].str(),
            );
            tracing::warn!(?failure, "admitted without a webhook whose failurePolicy is Ignore");
            Ok(Value::Null)
        })
    }

    /// Simulated Pods cannot answer, so their webhook is taken to admit. Not beside a real kubelet: what a policy
    /// would have refused must never really run.
    async fn is_assumed(&self) -> bool {
        let api = self.attempt.api;
        let Some(why) = api.outbound.why_simulated(&self.hook.source["clientConfig"]) else { return false };
        if !api.assumptions.are_allowed() || api.outbound.has_real_kubelet() {
            return false;
        }
        let message = format!("is taken to admit without a change, because {why}");
        self.attempt.request.warn(format!("admission webhook {} was not called, and {message}", self.hook.name()));
        api.assumptions.add(&Assumption::new("Webhook", "", self.hook.source["name"].str(), message)).await;
        true
    }

    async fn exchange(&self, mutating: bool) -> Result<Value, String> {
        let (source, api) = (&self.hook.source, self.attempt.api);
        let sent = review::request(&source["admissionReviewVersions"], &api.entropy.uid(), &self.shown)?;
        let timeout = Duration::from_secs(source["timeoutSeconds"].int().unsigned_abs());
        let received =
            api.outbound.post(&source["clientConfig"], &sent, timeout).await.map_err(|error| match error {
                CallError::Configuration(why) => format!("could not get REST client: {why}"),
                CallError::Failed(why) => format!("failed to call webhook: {why}"),
            })?;
        review::response(&sent, &received, mutating)
    }
}

/// Calls the validating webhooks side by side. Of several refusals, the first in their order is reported.
pub(super) async fn validate(attempt: &Attempt<'_>, object: &Value) -> Verdict {
    let (configurations, mut calls) = (attempt.api.dynamic_admission.validating.current(), Vec::new());
    for configuration in configurations.iter() {
        for hook in configuration.compiled.iter() {
            calls.extend(hook.prepare(Subject { attempt, object }).await?);
        }
    }
    let pending: Vec<_> =
        calls.iter().enumerate().map(|(index, call)| call.make(false, format!("round_0_index_{index}"))).collect();
    join_all(pending).await.into_iter().try_for_each(|outcome| outcome.map(drop))
}
