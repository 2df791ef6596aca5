//! Deleting a Pod only if its disruption budget allows.

use coracle_object::resources::PDBS;
use coracle_object::selector::Selector;
use coracle_object::{Cause, GroupResource, Status, Value, conditions, value};
use coracle_store::Object;

use super::{amend, approve};
use crate::{Api, DeleteOptions, Reply, Request};

/// Evictions that the budget's controller has yet to confirm.
const MOST_DISRUPTED_PODS: usize = 2000;

pub(super) async fn evict(api: &Api, request: &Request, eviction: Value) -> Result<Reply, Status> {
    if eviction.meta().name() != request.name {
        return Err(Status::bad_request("name in URL does not match name in Eviction object"));
    }
    approve(api, request, &eviction).await?;
    let (options, dry_run) = DeleteOptions::parse(&eviction["deleteOptions"])?;
    let mut of_pod = request.about(&request.namespace, &request.name);
    of_pod.options.dry_run |= dry_run;
    while let Err(refusal) = spend_budget(api, &of_pod).await {
        if !refusal.is_conflict() {
            return Err(refusal);
        }
    }
    if !of_pod.options.dry_run {
        let condition = value!({
            "type": "DisruptionTarget", "status": "True", "reason": "EvictionByEvictionAPI", "message": "Eviction API: evicting",
        });
        let mark = |pod: &mut Value| {
            options.check_preconditions(&of_pod, pod)?;
            conditions::set(&mut pod["status"], condition.clone(), api.now());
            Ok(())
        };
        amend(&api.storage, &of_pod, mark).await?;
    }
    // The condition has just moved the version that a precondition would name.
    let resource_version = options.resource_version.clone().filter(|_| of_pod.options.dry_run);
    let deleted = api.delete_admitted(&of_pod, &DeleteOptions { resource_version, ..options }).await?;
    Ok(Reply::done(request, deleted.revision))
}

/// Takes one disruption from the Pod's budget, if it has one and the Pod counts against it.
async fn spend_budget(api: &Api, of_pod: &Request) -> Result<(), Status> {
    let pod = of_pod.live()?;
    if matches!(pod.value.at("status.phase").str(), "Succeeded" | "Failed" | "Pending") || pod.meta().is_terminating() {
        return Ok(());
    }
    let covers = |budget: &std::sync::Arc<Object>| {
        Selector::from_label_selector(budget.value.at("spec.selector"))
            .is_ok_and(|selector| selector.matches(pod.meta().labels()))
    };
    let budgets: Vec<_> = api.store.collection(&PDBS).all(&of_pod.namespace).into_iter().filter(covers).collect();
    let mut budget = match budgets.as_slice() {
        [] => return Ok(()),
        [only] => only.value.clone(),
        _ => {
            let problem =
                "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.";
            return Err(Status::unexplained(problem));
        }
    };
    if is_free_to_go(&pod.value, &budget) {
        return Ok(());
    }
    check_room(&budget)?;
    if of_pod.options.dry_run {
        return Ok(());
    }
    let (left, generation) =
        (budget.at("status.disruptionsAllowed").int() - 1, budget.at("status.observedGeneration").clone());
    budget["status"].set("disruptionsAllowed", left);
    budget.at_mut("status.disruptedPods").set(&of_pod.name, api.now());
    if left == 0 {
        let exhausted = value!({
            "type": "DisruptionAllowed", "status": "False", "reason": "InsufficientPods", "message": "", "observedGeneration": generation,
        });
        conditions::set(&mut budget["status"], exhausted, api.now());
    }
    let of_budget = api.own_request(&PDBS, &of_pod.namespace, budget.meta().name())?.through("status");
    Box::pin(api.update(&of_budget, budget)).await.map(drop)
}

/// An unready Pod is no loss to a budget that is met without it.
fn is_free_to_go(pod: &Value, budget: &Value) -> bool {
    let is_ready = conditions::any_is_true(&pod["status"], "Ready");
    let (healthy, desired) = (budget.at("status.currentHealthy").int(), budget.at("status.desiredHealthy").int());
    !is_ready && (budget.at("spec.unhealthyPodEvictionPolicy") == "AlwaysAllow" || (healthy >= desired && desired > 0))
}

fn check_room(budget: &Value) -> Result<(), Status> {
    let (name, status) = (budget.meta().name(), &budget["status"]);
    let refuse = |why: String| {
        let cause = Cause {
            reason: "DisruptionBudget".into(),
            message: format!("The disruption budget {name} {why}"),
            ..Cause::default()
        };
        Status::new(429, "TooManyRequests", "Cannot evict pod as it would violate the pod's disruption budget.")
            .with_cause(cause)
    };
    let forbid = |why: &str| Status::forbidden(&GroupResource::of("policy", "poddisruptionbudget"), name, why);
    match status["disruptionsAllowed"].int() {
        _ if status["observedGeneration"].int() < budget.meta().generation() => {
            Err(refuse("is still being processed by the server.".to_owned()).retry_after(10))
        }
        ..0 => Err(forbid("pdb disruptions allowed is negative")),
        _ if status["disruptedPods"].map().len() > MOST_DISRUPTED_PODS => {
            Err(forbid("DisruptedPods map too big - too many evictions not confirmed by PDB controller"))
        }
        0 => {
            let (desired, healthy) = (status["desiredHealthy"].int(), status["currentHealthy"].int());
            Err(refuse(format!("needs {desired} healthy pods and has {healthy} currently")))
        }
        _ => Ok(()),
    }
}
