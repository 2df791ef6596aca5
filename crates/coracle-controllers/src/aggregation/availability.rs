//! Keeps the Available condition of each APIService.

use coracle_object::resources::{API_SERVICES, ENDPOINT_SLICES, ENDPOINTS, SERVICES};
use coracle_object::time::{SignedDuration, Timestamp};
use coracle_object::well_known::SERVICE_NAME;
use coracle_object::{Key, Value, conditions, value};
use rustc_hash::FxHashMap;

use crate::cluster::Change;
use crate::engine::{Context, Controller, Inquiry, Plan, Question, Queue, Spec};

const WHILE_AVAILABLE: SignedDuration = SignedDuration::from_secs(30);
const FIRST_RETRY: SignedDuration = SignedDuration::from_millis(125);
/// Up to eight seconds.
const MOST_DOUBLINGS: u32 = 6;

pub static SPEC: Spec = Spec::of_api_server("api-service-availability", |_| Box::<Availability>::default());

/// Holds the APIServices that name a Service.
#[derive(Default)]
struct Availability(FxHashMap<Key, Watched>);

#[derive(Default)]
struct Watched {
    service: Key,
    check: Option<Inquiry>,
    failures: u32,
}

impl Controller for Availability {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        let item = change.item;
        if change.is(&API_SERVICES) {
            let service = change.new.map_or(Value::null(), |new| new.at("spec.service"));
            if service.is_null() {
                self.0.remove(&item.key);
            } else if change.touches(&["spec"]) {
                let service = Key::new(service["namespace"].str(), service["name"].str());
                self.0.insert(item.key.clone(), Watched { service, ..Watched::default() });
            } else {
                return;
            }
            queue.add(&item.key);
        } else if !self.0.is_empty() && [&SERVICES, &ENDPOINTS, &ENDPOINT_SLICES].contains(&&item.resource) {
            let label = item.at("metadata.labels")[SERVICE_NAME].as_str();
            let service = item.sibling(label.filter(|_| change.is(&ENDPOINT_SLICES)).unwrap_or(item.name()));
            for (key, watched) in self.0.iter_mut().filter(|(_, watched)| watched.service == service) {
                (watched.check, watched.failures) = (None, 0);
                queue.add(key);
            }
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(item) = context.cluster.get(&API_SERVICES, key) else { return };
        let condition = match self.0.get_mut(key) {
            None => conditions::new("Available", true, "Local", "Local APIServices are always available"),
            Some(watched) => {
                let Some(check) = watched.check.take() else {
                    watched.check = Some(plan.ask(item, Question::Availability, context.now));
                    return;
                };
                let failed = |refusal: coracle_object::Status| value!({ "reason": "FailedDiscoveryCheck", "message": refusal.to_string() });
                let problem = check.answer().unwrap_or_else(failed);
                let retry = FIRST_RETRY * (1 << watched.failures.min(MOST_DOUBLINGS));
                watched.failures = if problem.is_null() { 0 } else { watched.failures.saturating_add(1) };
                let next = context.now.checked_add(if problem.is_null() { WHILE_AVAILABLE } else { retry });
                match next.unwrap_or(Timestamp::MAX) {
                    next if problem.is_null() && check.lasts() => plan.wake_routinely_at(next),
                    next => plan.wake_at(next),
                }
                match problem {
                    Value::Null => conditions::new("Available", true, "Passed", "all checks passed"),
                    _ => conditions::new("Available", false, problem["reason"].str(), problem["message"].str()),
                }
            }
        };
        let mut status = item["status"].clone();
        conditions::set(&mut status, condition, context.now);
        plan.report(item, status);
    }
}
