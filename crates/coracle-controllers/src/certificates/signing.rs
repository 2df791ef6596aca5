//! Gives an approved request its certificate, or says why its signer will not.

use std::sync::Arc;

use coracle_auth::YEAR;
use coracle_object::text::to_base64;
use coracle_object::{Key, conditions};

use super::signers::Signer;
use super::{ACCOUNT, CsrAuthority, REQUESTS, asked_in, has, is_issued};
use crate::cluster::Change;
use crate::engine::{Context, Controller, Plan, Queue, Spec};

pub static SPEC: Spec = Spec::new("csr-signing", ACCOUNT, |config| Box::new(Signing(config.csr_authority.clone())));

struct Signing(Option<Arc<CsrAuthority>>);

impl Controller for Signing {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if change.is(&REQUESTS) {
            queue.add(&change.item.key);
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some((request, csr_authority)) = context.cluster.get(&REQUESTS, key).zip(self.0.as_ref()) else { return };
        let (spec, is_due) =
            (&request["spec"], has(request, "Approved") && !has(request, "Failed") && !is_issued(request));
        let Some(signer) = Signer::of(spec).filter(|_| is_due) else { return };
        let usages: Vec<_> = spec["usages"].strings().collect();
        let seconds = spec["expirationSeconds"].as_int().map_or(YEAR, |asked| asked.min(YEAR));
        let signed = asked_in(request).ok_or_else(|| "unable to parse csr".to_owned()).and_then(|asked| {
            signer.check(spec, &asked)?;
            let now = csr_authority.api.clock().real_now();
            csr_authority.authority.sign(&asked, &usages, seconds, now).map_err(|error| error.to_string())
        });
        let mut status = request["status"].clone();
        match signed {
            Ok(certificate) => status.set("certificate", to_base64(certificate)),
            Err(why) => conditions::set(
                &mut status,
                conditions::new("Failed", true, "SignerValidationFailure", &why),
                context.now,
            ),
        }
        plan.report(request, status);
    }
}
