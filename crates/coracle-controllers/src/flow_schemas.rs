//! Tells each FlowSchema whether the priority level that it names exists.

use coracle_object::text::quote;
use coracle_object::{GroupResource, Key, conditions};

use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};

static SCHEMAS: GroupResource = GroupResource::of("flowcontrol.apiserver.k8s.io", "flowschemas");
static LEVELS: GroupResource = GroupResource::of("flowcontrol.apiserver.k8s.io", "prioritylevelconfigurations");

const MANAGER: &str = "api-priority-and-fairness-config-consumer-v1";

pub static SPEC: Spec = Spec::of_api_server("flow-schemas", |_| Box::new(FlowSchemas));

struct FlowSchemas;

fn level(schema: &Item) -> &str {
    schema.at("spec.priorityLevelConfiguration.name").str()
}

impl Controller for FlowSchemas {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        if change.is(&SCHEMAS) {
            queue.add(&change.item.key);
        } else if change.is(&LEVELS) && change.touches(&[]) {
            let naming = context.cluster.all(&SCHEMAS).filter(|schema| level(schema) == change.item.name());
            naming.for_each(|schema| queue.add(&schema.key));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(schema) = context.cluster.get(&SCHEMAS, key) else { return };
        let dangles = context.cluster.named(&LEVELS, level(schema)).is_none();
        let (reason, outcome) =
            if dangles { ("NotFound", "but there is no such object") } else { ("Found", "and it exists") };
        let message = format!(
            "This FlowSchema references the PriorityLevelConfiguration object named {} {outcome}",
            quote(level(schema))
        );
        let condition = conditions::new("Dangling", dangles, reason, &message);
        plan.extend(Action::apply_condition(schema, MANAGER, condition, context.now));
    }
}
