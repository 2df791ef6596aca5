//! Removes a request an hour after it is answered, a day after it is not, or when its certificate expires.
//! A PodCertificateRequest goes after a quarter of an hour, whatever has come of it.

use coracle_object::text::from_base64;
use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{GroupResource, Key, conditions};

use super::{ACCOUNT, REQUESTS, is_issued};
use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};

const HOUR: i64 = 3600;

static POD_REQUESTS: GroupResource = GroupResource::of("certificates.k8s.io", "podcertificaterequests");

pub static SPEC: Spec = Spec::new("csr-cleaner", ACCOUNT, |_| Box::new(Cleaner { resource: &REQUESTS, end_of }));

pub static POD_SPEC: Spec = Spec::new("pod-certificate-cleaner", "podcertificaterequestcleaner", |_| {
    Box::new(Cleaner {
        resource: &POD_REQUESTS,
        end_of: |request| Some(add_seconds(request.meta().created(), HOUR / 4)),
    })
});

struct Cleaner {
    resource: &'static GroupResource,
    end_of: fn(&Item) -> Option<Timestamp>,
}

fn end_of(request: &Item) -> Option<Timestamp> {
    let after = |condition, seconds| {
        conditions::find(&request["status"], condition)["lastUpdateTime"].time().map(|time| add_seconds(time, seconds))
    };
    let certificate = from_base64(request.at("status.certificate").str()).and_then(|pem| coracle_auth::validity(&pem));
    let ends = [
        request.at("status.conditions").is_zero().then(|| add_seconds(request.meta().created(), 24 * HOUR)),
        after("Approved", if is_issued(request) { HOUR } else { 24 * HOUR }),
        after("Denied", HOUR),
        after("Failed", HOUR),
        // Upstream sweeps once a minute, and its clients count on having that long to fetch what they asked for.
        certificate.map(|validity| validity.end).max(after("Approved", 60)).filter(|_| is_issued(request)),
    ];
    ends.into_iter().flatten().min()
}

impl Controller for Cleaner {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if change.is(self.resource) {
            queue.add(&change.item.key);
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(request) = context.cluster.get(self.resource, key).filter(|request| !request.is_terminating()) else {
            return;
        };
        if (self.end_of)(request).is_some_and(|end| plan.has_reached(end, context.now)) {
            plan.add(Action::delete(request));
        }
    }
}
