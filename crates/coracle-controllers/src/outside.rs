//! The runner's answers to what plans ask of the world beyond the view.

use std::sync::Arc;

use coracle_api::{Api, Extension, Request};
use coracle_object::text::quote;
use coracle_object::{Key, Status, User, Value, split_api_version, value};
use coracle_outbound::bare_refusal;

use crate::engine::{Answer, Question};
use crate::nodes::makers;

/// How often a write to a Scale is tried, while others write to its object.
const TRIES: usize = 5;

pub async fn answer(api: &Api, user: Arc<User>, manager: &str, about: &Key, question: &Question) -> Answer {
    match question {
        Question::Availability => {
            let (version, group) = about.name().split_once('.').unwrap_or_default();
            let Some(extension) = api.aggregator().extension(group, version) else { return Ok(Value::Null) };
            let problem = api.aggregator().check(&extension).await.err();
            Ok(problem.map(|(reason, message)| value!({ "reason": reason, "message": message })).into())
        }
        Question::Sweep => Ok(api.aggregator().sweep_namespace(&user, about.name()).await),
        Question::Scale { target } => Scale::of(api, user, manager, about.namespace(), target).await?.get(api).await,
        Question::Rescale { target, replicas } => {
            Scale::of(api, user, manager, about.namespace(), target).await?.set(api, *replicas).await
        }
        Question::WouldBeMade(missing) => Ok(makers::assume_made(api, about.namespace(), missing).await.into()),
        Question::RememberMaker => {
            makers::remember(api, about).await;
            Ok(Value::Null)
        }
        Question::Run(runtime, orders) => {
            runtime.carry_out(orders).await;
            Ok(Value::Null)
        }
        Question::Assume(assumption) => {
            api.assumptions().add(assumption).await;
            Ok(Value::Null)
        }
        Question::Read { group, segments, parameters } => {
            let extension = api.aggregator().extensions().iter().find(|extension| extension.group() == *group).cloned();
            let extension = extension.ok_or_else(|| bare_refusal(404, ""))?;
            api.aggregator().call(&extension, &user, "GET", &extension.url(segments, parameters), Value::null()).await
        }
    }
}

/// Whether an answer follows from stored objects alone. Another server may answer differently at any time.
pub fn lasts(api: &Api, about: &Key, question: &Question, answer: &Answer) -> bool {
    let group = match question {
        Question::Availability => about.name().split_once('.').unwrap_or_default().1,
        Question::Scale { target } => split_api_version(target["apiVersion"].str()).0,
        Question::Read { group, .. } => group,
        _ => return false,
    };
    let extensions = api.aggregator().extensions();
    let mut serving = extensions.iter().filter(|extension| extension.group() == group);
    let is_mishap = answer.as_ref().is_err_and(|refusal| !matches!(refusal.code, 400 | 404));
    !is_mishap && serving.all(|extension| api.aggregator().stands_in_for(extension))
}

/// The way to a `scale` subresource.
enum Scale {
    Local(Request),
    Aggregated { extension: Extension, user: Arc<User>, url: String },
}

impl Scale {
    /// As upstream, it goes by the target's group and kind, and takes the first version that can scale.
    async fn of(api: &Api, user: Arc<User>, manager: &str, namespace: &str, target: &Value) -> Result<Scale, Status> {
        let (group, kind, name) =
            (split_api_version(target["apiVersion"].str()).0, target["kind"].str(), target["name"].str());
        for extension in api.aggregator().extensions().iter().filter(|extension| extension.group() == group) {
            let resources = api.aggregator().resources(extension).await;
            let is_it = |entry: &&Value| entry["kind"] == kind && !entry["name"].str().contains('/');
            if let Some(resource) = resources.items().iter().find(is_it) {
                let url = extension.url(&["namespaces", namespace, resource["name"].str(), name, "scale"], &[]);
                return Ok(Scale::Aggregated { extension: extension.clone(), user, url });
            }
        }
        let catalog = api.catalog();
        let mut versions = catalog.resources().iter().filter(|each| each.info.group == group && each.info.kind == kind);
        if versions.clone().next().is_none() {
            return Err(Status::bad_request(format!("no matches for kind {} in group {}", quote(kind), quote(group))));
        }
        let resource = versions.find(|each| each.info.namespaced && each.subresource("scale").is_some());
        let resource = resource.ok_or_else(|| bare_refusal(404, ""))?.clone();
        Ok(Scale::Local(Request::new(user, resource, namespace, name).through("scale").managed_by(manager)))
    }

    async fn get(&self, api: &Api) -> Answer {
        match self {
            Scale::Local(request) => Ok(api.get(request).await?.value.clone()),
            Scale::Aggregated { extension, user, url } => {
                api.aggregator().call(extension, user, "GET", url, Value::null()).await
            }
        }
    }

    async fn set(&self, api: &Api, replicas: i64) -> Answer {
        let mut tries = 1..TRIES;
        loop {
            let mut scale = self.get(api).await?;
            scale.set_at("spec.replicas", replicas);
            let written = match self {
                Scale::Local(request) => api.update(request, scale).await.map(|reply| reply.object.value.clone()),
                Scale::Aggregated { extension, user, url } => {
                    api.aggregator().call(extension, user, "PUT", url, &scale).await
                }
            };
            if !written.as_ref().is_err_and(Status::is_conflict) || tries.next().is_none() {
                return written;
            }
        }
    }
}
