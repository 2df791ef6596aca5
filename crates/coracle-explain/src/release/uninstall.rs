//! What `helm uninstall` would take, and what it would leave behind.

use coracle_object::resources::CRDS;
use coracle_object::time::Timestamp;
use coracle_object::{GroupResource, Value, value};
use coracle_ownership::Propagation;
use rustc_hash::FxHashSet;

use super::{Release, Role};
use crate::preview::play;
use crate::words::{count, sampled};
use crate::{Cause, Effect, Id, Model, Object, Preview};

/// Helm deletes these kinds in this order, and then all others by name.
const ORDER: &str = "ValidatingWebhookConfiguration MutatingWebhookConfiguration APIService Ingress IngressClass \
    Service CronJob Job StatefulSet HorizontalPodAutoscaler Deployment ReplicaSet ReplicationController Pod DaemonSet \
    RoleBinding Role ClusterRoleBinding ClusterRole CustomResourceDefinition PersistentVolumeClaim PersistentVolume \
    StorageClass ConfigMap Secret ServiceAccount PodDisruptionBudget PodSecurityPolicy LimitRange ResourceQuota \
    NetworkPolicy Namespace PriorityClass";

#[derive(Clone, Debug, PartialEq)]
pub struct Uninstall {
    pub preview: Preview,
    pub left_behind: Vec<LeftBehind>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LeftBehind {
    /// It has no UID if the uninstall makes it.
    pub object: Id,
    pub reason: &'static str,
    pub detail: String,
}

pub fn uninstall(model: &Model, release: &Release, policy: Propagation, now: Timestamp) -> Uninstall {
    let parts: Vec<_> = release.present(model).filter(|_| !release.is_uninstalled()).collect();
    let tidied_after = |event: &str| {
        let hooks =
            parts.iter().filter(|(object, role)| runs_at(role, event) && is_tidied(&object.resource.name, role));
        hooks.map(|(object, _)| *object).collect::<Vec<_>>()
    };
    let mut templates: Vec<_> = parts.iter().filter(|(_, role)| **role == Role::Template).map(|it| it.0).collect();
    templates.sort_by_key(|object| place_in_order(object));
    let mut batches = vec![tidied_after("pre-delete")];
    batches.extend(templates.chunk_by(|a, b| a.resource.kind == b.resource.kind).map(<[_]>::to_vec));
    let before_the_end = batches.len();
    batches.extend([tidied_after("post-delete"), release.records.iter().collect()]);

    let mut preview = play(model, release.id(), &batches, policy, now);
    let asked: FxHashSet<_> = templates.iter().map(|object| object.uid()).collect();
    let is_refused = |effect: &Effect| {
        let refuses = |cause: &Cause| matches!(cause, Cause::Refused(refusal) if refusal.finalizer.is_none());
        asked.contains(effect.object.uid.as_str()) && effect.causes.iter().any(refuses)
    };
    if preview.effects.iter().any(is_refused) {
        preview = play(model, release.id(), &batches[..before_the_end], policy, now);
        preview.notes.push("Helm would fail at the delete that is refused, and keep its record of the release.".into());
    }
    for effect in preview.effects.iter_mut().filter(|it| it.detail.is_empty()) {
        let is_record = release.records.iter().any(|record| effect.object.uid == record.uid());
        let role = parts.iter().find(|(object, _)| effect.object.uid == object.uid()).map(|(_, role)| role);
        effect.detail = match is_record {
            true => "Helm's record of the release".into(),
            false => role.and_then(|role| role.note()).unwrap_or_else(|| "in the manifest".into()),
        };
    }
    preview.notes.extend(notes(release));
    let doomed: FxHashSet<_> = preview.effects.iter().filter(|it| it.is_doomed()).map(|it| &it.object.uid).collect();
    let mut left_behind = left_behind(model, release);
    left_behind.retain(|it| !doomed.contains(&it.object.uid));
    Uninstall { preview, left_behind }
}

fn place_in_order(object: &Object) -> (usize, &str) {
    let kind = object.resource.kind.as_str();
    (ORDER.split_whitespace().position(|it| it == kind).unwrap_or(usize::MAX), kind)
}

fn runs_at(role: &Role, event: &str) -> bool {
    matches!(role, Role::Hook { events, .. } if events.iter().any(|it| it == event))
}

fn runs_at_uninstall(role: &Role) -> bool {
    runs_at(role, "pre-delete") || runs_at(role, "post-delete")
}

/// Whether Helm deletes a hook once it has run. It never deletes one that is a CRD.
fn is_tidied(resource: &GroupResource, role: &Role) -> bool {
    matches!(role, Role::Hook { is_deleted_on_success: true, .. }) && *resource != CRDS
}

fn left_behind(model: &Model, release: &Release) -> Vec<LeftBehind> {
    let mut left = Vec::new();
    for part in &release.parts {
        let is_made = |id: &Id| {
            runs_at_uninstall(&part.role) && !is_tidied(&id.resource.name, &part.role) && !release.is_uninstalled()
        };
        let found = part.find(model).map(Object::id).or_else(|| part.id(model).filter(is_made));
        let (Some(object), Some(note)) = (found, part.role.note()) else { continue };
        let (reason, detail) = match &part.role {
            Role::Crd => {
                let objects = model.list(&GroupResource::parse(&part.name), "").count();
                ("CRD", format!("{note}; it has {} now", count(objects, "object")))
            }
            Role::Hook { .. } if object.uid.is_empty() => ("Hook", format!("{note}, which the uninstall creates")),
            Role::Hook { .. } => ("Hook", note),
            _ => ("ResourcePolicy", note),
        };
        left.push(LeftBehind { object, reason, detail });
    }
    left.extend(release.claims(model).into_iter().map(|(claim, set)| LeftBehind {
        object: claim.id(),
        reason: "Claim",
        detail: format!("made by {}, and keeps its data", set.id()),
    }));
    left
}

fn notes(release: &Release) -> Vec<String> {
    if release.is_uninstalled() {
        return vec!["The release is uninstalled already, and only its history is left to delete.".into()];
    }
    let mut notes = Vec::new();
    let hooks = release.parts.iter().filter(|part| runs_at_uninstall(&part.role));
    let running = hooks.filter(|part| matches!(part.kind.as_str(), "Job" | "Pod"));
    let running: Vec<_> = running.map(|part| format!("{}/{}", part.kind, part.name)).collect();
    if !running.is_empty() {
        notes.push(format!("Helm also runs {}. What a hook does is not foreseen.", sampled(running)));
    }
    if release.has_subcharts {
        notes.push(
            "CRDs from a subchart's crds/ stay too. Helm keeps no record of them, so they are not listed.".into(),
        );
    }
    notes
}

impl Uninstall {
    pub fn to_value(&self) -> Value {
        let left = |it: &LeftBehind| it.object.to_value_with(value!({ "reason": it.reason, "detail": &it.detail }));
        let mut value = self.preview.to_value();
        value.set("leftBehind", self.left_behind.iter().map(left).collect::<Value>());
        value
    }
}
