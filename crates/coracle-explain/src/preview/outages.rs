//! The webhooks and APIs that nothing answers for, at one moment of a simulation.

use coracle_object::resources::{API_SERVICES, CRDS, NAMESPACES, SERVICES};
use coracle_object::{GroupResource, Value, join_api_version, split_api_version};

use crate::overlay::Overlay;
use crate::why::webhooks;
use crate::{DEEPEST, Gap, Model, Object, Refusal};

/// A server that the API server calls through a Service.
#[derive(Clone, Copy)]
pub(crate) struct Callee<'a> {
    /// A webhook configuration, a CRD or an APIService.
    pub registration: &'a Object,
    /// Only for an admission webhook.
    pub webhook: Option<&'a Value>,
    pub service: &'a Value,
}

#[derive(Clone)]
pub(super) struct Outage<'a> {
    pub callee: Callee<'a>,
    pub problem: String,
}

pub(crate) fn callees(model: &Model) -> Vec<Callee<'_>> {
    let admission = webhooks::all(model).map(|(it, webhook)| (it, Some(webhook), webhook.at("clientConfig.service")));
    let conversion = model.list(&CRDS, "").map(|it| (it, None, it.at("spec.conversion.webhook.clientConfig.service")));
    let apis = model.list(&API_SERVICES, "").map(|it| (it, None, it.at("spec.service")));
    let all = admission.chain(conversion).chain(apis).filter(|(.., service)| service.is_set());
    all.map(|(registration, webhook, service)| Callee { registration, webhook, service }).collect()
}

pub(super) fn outages<'a>(overlay: &Overlay, callees: &[Callee<'a>]) -> Vec<Outage<'a>> {
    let registered = callees.iter().filter(|callee| overlay.get(callee.registration.uid()).is_some());
    registered.filter_map(|&callee| Some(Outage { callee, problem: problem(overlay, callee.service)? })).collect()
}

/// Why nothing answers at a Service, if the model shows that.
fn problem(overlay: &Overlay, called: &Value) -> Option<String> {
    let (model, namespace, name) = (overlay.model, called["namespace"].str(), called["name"].str());
    if let Some(problem) = webhooks::service_outage(model, namespace, name) {
        return Some(problem);
    }
    let service = model.named(&SERVICES, namespace, name).filter(|_| !model.facts.is_routed(namespace, name))?;
    if overlay.get(service.uid()).is_none() {
        return Some(format!("its Service {namespace}/{name} is deleted"));
    }
    let ready = webhooks::ready_endpoints(model, service);
    let has_lost_pod =
        |endpoint: &&Value| model.get(endpoint.at("targetRef.uid").str()).is_some_and(|pod| is_lost(overlay, pod));
    let loses_all = !ready.is_empty() && ready.iter().all(has_lost_pod);
    loses_all.then(|| format!("its Service {namespace}/{name} loses its last ready Pod"))
}

/// Whether an object has been deleted, and no controller is left to make it again.
pub(super) fn is_lost(overlay: &Overlay, object: &Object) -> bool {
    let model = overlay.model;
    let is_deleted = |it: &Object| overlay.get(it.uid()).is_none_or(|it| it.meta().is_terminating());
    let mut with_controllers = std::iter::successors(Some(object), |it| model.controller(it)).take(DEEPEST);
    // Nothing can be made in a namespace that is going.
    let is_in_closed_namespace = model.named(&NAMESPACES, "", object.namespace()).is_some_and(is_deleted);
    is_deleted(object) && (is_in_closed_namespace || with_controllers.all(is_deleted))
}

impl Outage<'_> {
    pub fn is_of(&self, other: &Outage) -> bool {
        std::ptr::eq(self.callee.service, other.callee.service)
    }

    /// The API that discovery then lacks.
    pub fn gap(&self) -> Option<Gap> {
        let api = self.callee.registration;
        let what = join_api_version(api["spec"]["group"].str(), api["spec"]["version"].str());
        api.is(&API_SERVICES).then(|| Gap { what: what.to_string(), problem: self.problem.clone() })
    }

    /// How it fails a delete of the object, or an update. `finalizer` is what the update removes.
    pub fn refusal(&self, model: &Model, object: &Object, operation: &str, finalizer: Option<&str>) -> Option<Refusal> {
        match self.callee.webhook {
            Some(webhook) => {
                let refuses =
                    webhook["failurePolicy"] != "Ignore" && webhooks::is_called(model, webhook, object, operation);
                refuses.then(|| webhooks::dead(self.callee.registration, webhook, finalizer, self.problem.clone()))
            }
            None => self.converts(object).then(|| self.failed_conversion(finalizer)),
        }
    }

    /// The namespace controller cannot list a kind that could not be listed here.
    pub fn refusal_to_empty(&self, model: &Model, namespace: &Object) -> Option<Refusal> {
        let definition = Some(self.callee.registration).filter(|it| it.is(&CRDS))?;
        let resource = model.catalog.get(&GroupResource::parse(definition.name()))?;
        (resource.namespaced && !model.covers(&resource.name, namespace.name())).then(|| self.failed_conversion(None))
    }

    /// Controllers ask for the preferred version, as the scan did.
    fn converts(&self, object: &Object) -> bool {
        let definition = self.callee.registration;
        let version = split_api_version(&object.resource.api_version).1;
        let is_stored_otherwise = |it: &Value| it["storage"].bool() && it["name"] != version;
        definition.is(&CRDS)
            && object.is(&GroupResource::parse(definition.name()))
            && definition["spec"]["versions"].items().iter().any(is_stored_otherwise)
    }

    fn failed_conversion(&self, finalizer: Option<&str>) -> Refusal {
        let definition = self.callee.registration.id();
        Refusal {
            finalizer: finalizer.map(Into::into),
            webhook: None,
            is_dead: true,
            problem: format!("the conversion webhook of {definition} is dead: {}", self.problem),
            configuration: Some(definition),
        }
    }
}
