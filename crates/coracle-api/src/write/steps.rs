//! The steps of every create, update and patch. Each is a part of its own; this is their order.

use coracle_object::{Status, Value};

use super::Form;
use super::create::{self, Naming};
use super::decode::{Sent, decode};
use super::effects::Reservation;
use super::metadata::merge_repeated_owners;
use super::storage::Committed;
use super::tracking::track;
use super::update::{self, Old};
use super::validation::prepare_and_validate;
use crate::Api;
use crate::admission::Attempt;
use crate::scheme::Finished;
use crate::subresource::scale;

/// Writes what was `sent` in place of `old`, which is empty for a create. `None` means that `old` is stale.
pub(super) async fn write(api: &Api, form: &Form<'_>, sent: Sent<'_>, old: &Old) -> Result<Option<Committed>, Status> {
    // 1. The caller has authenticated and authorized the request, and parsed its body.
    let request = form.request;

    let drafting = async {
        // 2. Decode: normalise and default the body by its type.
        let decoded = decode(form, sent, &old.served)?;

        // 3. Record who set what, or merge an apply.
        let mut object = track(form, decoded, &old.served, api.now()).await?;
        update::check_target(&api.authorizer, request, sent, old, &mut object)?;
        Ok(object)
    };
    let draft = request.resource.recent_drafts.recall_or(request, sent, api.now(), drafting).await?;

    // 4. Mutating admission.
    let attempt = Attempt::new(api, request, old.operation(), &old.admitted);
    let mut admitted = form.for_admission(draft.object.clone()).await?;
    request.resource.rules.default_times(&mut admitted, api.now());
    attempt.mutate(&mut admitted).await?;
    merge_repeated_owners(&mut admitted, request, true);
    let admitted = old.changed_to(form, admitted)?;
    api.authorizer.check_escalation(request, &admitted, &old.value)?;

    // A generated name that is taken is drawn again from here.
    let mut naming = Naming::of(sent, &admitted);
    loop {
        // 5. Set what the server owns, and let the kind prepare and validate the object.
        let mut object = admitted.clone();
        naming.draw(&api.entropy, &mut object);
        match &old.live {
            None => create::before_create(&api.store, &api.entropy, api.now(), request, sent, &mut object)?,
            Some(live) => update::before_update(request, live, &old.value, &mut object)?,
        }
        let trusted = if old.live.is_some() { &old.value } else { draft.trusted_for(&object) };
        let reservation = Reservation::take(api, request, &mut object, &old.value).await?;
        let storing = async {
            let normal = prepare_and_validate(&api.store, api.now(), request, &mut object, &old.value, trusted)?;
            let verb = if matches!(sent, Sent::Patch(_)) { "patch" } else { "update" };
            api.authorizer.check_status_write(request, verb, &object, &old.value)?;
            if old.live.is_none() {
                // Before quotas are charged. The commit asks again, since webhooks may take long.
                api.storage.ceiling.check(request, &object)?;
            }

            // 6. Validating admission.
            validate(attempt, &object, &old.value).await?;

            // 7. Commit, which publishes the change to watchers and controllers.
            let defaulted = old.live.as_ref().map_or(trusted, |live| &live.value);
            let finished = Finished { defaulted, normal: &normal };
            match &old.live {
                None => api.storage.create(request, object, finished).await,
                Some(live) => api.storage.update(request, object, live, &old.value, finished).await,
            }
        };
        let outcome = storing.await;
        reservation.settle(&outcome).await;

        match outcome? {
            Some(written) => {
                draft.has_led_to(&written.object.value);
                return Ok(Some(written));
            }
            // An edit begins again, from the object that got in its way.
            None if !matches!(sent, Sent::New(_)) => return Ok(None),
            None => naming.check_another_draw(request)?,
        }
    }
}

async fn validate(attempt: Attempt<'_>, object: &Value, old: &Value) -> Result<(), Status> {
    let request = attempt.request;
    if request.subresource != "scale" {
        return attempt.validate(object).await;
    }
    let (old, object) = (scale::for_validating(request, old)?, scale::for_validating(request, object)?);
    Attempt { old: &old, ..attempt }.validate(&object).await
}
