//! The `rollbackTo` of the old API versions, which is stored as an annotation.

use coracle_object::Map;
use coracle_object::text::quote;

use super::Rollout;
use super::revisions::{has_template_of, is_shared, revision, template_without_hash};
use crate::engine::{Action, Context, Plan};
use crate::events::Event;

pub const REQUEST: &str = "deprecated.deployment.rollback.to";

impl Rollout<'_> {
    /// The revision to return to, where 0 is the one before the latest.
    pub(super) fn rollback_request(&self) -> Option<i64> {
        self.deployment.meta().annotation(REQUEST)?.parse().ok()
    }

    pub(super) fn roll_back(&mut self, requested: i64, context: &Context, plan: &mut Plan) {
        if self.new.is_none() {
            return self.create_replica_set(context, plan);
        }
        let (deployment, name) = (self.deployment, quote(self.deployment.name()));
        let target = match requested {
            0 => self.old.iter().copied().filter(|set| revision(set) > 0).max_by_key(|set| revision(set)),
            _ => self.sets().find(|set| revision(set) == requested),
        };
        let not_found = |message| Event::warning(deployment, "DeploymentRollbackRevisionNotFound", message);
        let mut updated = deployment.value.clone();
        let event = match target {
            None if requested == 0 => not_found("Unable to find last revision."),
            None => not_found("Unable to find the revision to rollback to."),
            Some(set) if has_template_of(set, deployment) => {
                let message = format!("The rollback revision contains the same template as current deployment {name}");
                Event::warning(deployment, "DeploymentRollbackTemplateUnchanged", message)
            }
            Some(set) => {
                let own = deployment.meta().annotations().iter().filter(|(key, _)| !is_shared(key));
                let restored = set.meta().annotations().iter().filter(|(key, _)| is_shared(key));
                let annotations: Map = own.chain(restored).map(|(key, text)| (key.clone(), text)).collect();
                updated["metadata"].set("annotations", annotations);
                updated["spec"].set("template", template_without_hash(set));
                let message = format!("Rolled back deployment {name} to revision {}", revision(set));
                Event::normal(deployment, "DeploymentRollback", message)
            }
        };
        updated["metadata"]["annotations"].remove(REQUEST);
        plan.add(Action::update(deployment, updated).noting_success(event));
        self.report = deployment.value.clone();
    }
}
