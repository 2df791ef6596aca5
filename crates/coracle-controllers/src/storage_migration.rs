//! Carries out a StorageVersionMigration: writes each object of a resource as it is, which stores it in today's version.

use coracle_kinds::apiextensions::storage_version;
use coracle_object::resources::CRDS;
use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{GroupResource, Key, Value, conditions, value};
use coracle_release::Gate;

use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};

static MIGRATIONS: GroupResource = GroupResource::of("storagemigration.k8s.io", "storageversionmigrations");
/// How long a resource has to appear, since its CRD may have been created together with the migration.
const PATIENCE_SECONDS: i64 = 60;
const ON_CRD: &str = "StorageMigrating";

pub static SPEC: Spec = Spec::new("storage-migration", "storage-version-migrator-controller", |_| Box::new(Migrator));

struct Migrator;

impl Controller for Migrator {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        if change.is(&MIGRATIONS) {
            queue.add(&change.item.key);
        } else if change.is(&CRDS) {
            context.cluster.all(&MIGRATIONS).for_each(|migration| queue.add(&migration.key));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let (cluster, now) = (context.cluster, context.now);
        let Some(migration) =
            cluster.get(&MIGRATIONS, key).filter(|_| context.release.has(Gate::StorageVersionMigrator))
        else {
            return;
        };
        let (named, status) = (migration.at("spec.resource"), &migration["status"]);
        if conditions::is_true(status, "Succeeded") || conditions::is_true(status, "Failed") {
            return;
        }
        let resource = GroupResource::new(named["group"].str(), named["resource"].str());
        let crd = cluster.named(&CRDS, &resource.to_string());
        let marked_crd = crd.filter(|_| context.release.has(Gate::MigrationTrimsStoredVersions));
        let is_refused = context.failure.is_some_and(|it| it.action.resource == resource && it.refusal.code < 500);
        if !context.kinds.serves(&resource) {
            if plan.has_reached(add_seconds(migration.meta().created(), PATIENCE_SECONDS), now) {
                plan.add(finish(migration, Some("resource does not exist in discovery"), context));
            }
        } else if !conditions::is_true(status, "Running") || status["resourceVersion"].is_null() {
            let running = conditions::new(ON_CRD, true, "MigrationRunning", &format!("Migration {key} is running"));
            plan.extend(marked_crd.map(|crd| Action::update_status(crd, crd_status(crd, running, now))));
            plan.then().add(begin(migration, now));
        } else if is_refused {
            let failed = conditions::new(ON_CRD, false, "MigrationFailed", "The migration has failed");
            plan.extend(marked_crd.map(|crd| Action::update_status(crd, crd_status(crd, failed, now))));
            plan.then().add(finish(migration, Some("migration encountered unhandled error"), context));
        } else {
            // What has been written since the migration began, and since the CRD last changed, is stored rightly.
            let began: u64 = status["resourceVersion"].str().parse().unwrap_or(u64::MAX);
            let since = began.max(crd.map_or(0, |crd| crd.revision));
            let older = cluster
                .all(&resource)
                .filter(|object| object.revision <= since && !context.kinds.is_aggregated(&resource));
            plan.extend(older.map(|object| Action::patch(object, value!({})).at_any_revision()));
            plan.then().extend(marked_crd.and_then(|crd| trim(crd, now)));
            plan.then().add(finish(migration, None, context));
        }
    }
}

/// The alpha version's conditions have another name for their time.
fn set_condition(migration: &Item, status: &mut Value, mut condition: Value, now: Timestamp) {
    let is_alpha = migration["apiVersion"].str().ends_with("alpha1");
    condition.set(if is_alpha { "lastUpdateTime" } else { "lastTransitionTime" }, now);
    conditions::remove(status, condition["type"].str());
    status["conditions"].items_mut().push(condition);
}

fn running(holds: bool) -> Value {
    conditions::new("Running", holds, "StorageVersionMigrationInProgress", "")
}

fn begin(migration: &Item, now: Timestamp) -> Action {
    let mut status = migration["status"].clone();
    status.set_default("resourceVersion", migration.revision.to_string());
    set_condition(migration, &mut status, running(true), now);
    Action::update_status(migration, status)
}

fn finish(migration: &Item, failure: Option<&str>, context: &Context) -> Action {
    let mut status = migration["status"].clone();
    if context.release.has(Gate::MigrationTrimsStoredVersions) {
        conditions::remove(&mut status, "Running");
    } else if conditions::is_true(&status, "Running") {
        set_condition(migration, &mut status, running(false), context.now);
    }
    let outcome = if failure.is_some() { "Failed" } else { "Succeeded" };
    let condition =
        conditions::new(outcome, true, &format!("StorageVersionMigration{outcome}"), failure.unwrap_or_default());
    set_condition(migration, &mut status, condition, context.now);
    Action::update_status(migration, status)
}

fn crd_status(crd: &Item, mut condition: Value, now: Timestamp) -> Value {
    let mut status = crd["status"].clone();
    condition.set("observedGeneration", crd.meta().generation());
    conditions::set(&mut status, condition, now);
    status
}

/// Only a CRD that has not changed since the migration began loses its former versions.
fn trim(crd: &Item, now: Timestamp) -> Option<Action> {
    let mark = Some(conditions::find(&crd["status"], ON_CRD)).filter(|mark| mark["status"] == "True")?;
    let is_unchanged = mark["observedGeneration"].int() == crd.meta().generation();
    let message = match is_unchanged {
        true => "The migration has succeeded and the stored versions have been updated",
        false => {
            "The migration has succeeded but the stored versions have not been updated due to a generation mismatch"
        }
    };
    let mut status = crd_status(crd, conditions::new(ON_CRD, false, "MigrationSucceeded", message), now);
    if is_unchanged {
        status.set("storedVersions", value!([&storage_version(crd)["name"]]));
    }
    Some(Action::update_status(crd, status))
}
