//! MutatingAdmissionPolicies: one after another, each on what the last has made.

use std::sync::Arc;

use coracle_cel::{Environment, Purpose};
use coracle_object::text::quote;
use coracle_object::{Cause, Status, Value};
use coracle_patch::{mutate_by_configuration, mutate_by_json_patch};
use coracle_schema::normalize;

use super::judge::declare_variables;
use super::{Binding, namespace_object, params};
use crate::Resource;
use crate::admission::dynamic::expressions::{Program, conditions_hold};
use crate::admission::dynamic::scope::Scope;
use crate::admission::dynamic::subject::Subject;
use crate::admission::dynamic::{Entry, Reinvocation};
use crate::admission::{Attempt, Verdict};
use crate::write::Form;

pub(in crate::admission::dynamic) struct MutatingPolicy {
    scope: Scope,
    environment: Environment,
    conditions: Vec<Program>,
    mutations: Vec<(Purpose, Program)>,
}

impl MutatingPolicy {
    pub fn compile(spec: &Value) -> MutatingPolicy {
        let mut environment = declare_variables(Environment::new(spec["paramKind"].is_set()), spec);
        let mutation = |mutation: &Value| {
            let (purpose, patch) = match mutation["patchType"].str() {
                "JSONPatch" => (Purpose::JsonPatch, &mutation["jsonPatch"]),
                _ => (Purpose::ApplyConfiguration, &mutation["applyConfiguration"]),
            };
            (purpose, Program::compile(&mut environment, &patch["expression"], purpose))
        };
        MutatingPolicy {
            mutations: spec["mutations"].items().iter().map(mutation).collect(),
            conditions: Program::each(&mut environment, &spec["matchConditions"], "expression", Purpose::Condition),
            scope: Scope::of(&spec["matchConstraints"]),
            environment,
        }
    }
}

/// A policy under one binding, with one parameter object.
struct Invocation<'a> {
    policy: &'a Entry<MutatingPolicy>,
    binding: &'a Entry<Binding>,
    version: Arc<Resource>,
    params: Value,
}

/// The reason and the message of each error of a policy that fails closed.
#[derive(Default)]
struct Failures(Vec<(&'static str, String)>);

impl Failures {
    fn add(
        &mut self,
        policy: &Entry<MutatingPolicy>,
        binding: Option<&Entry<Binding>>,
        reason: &'static str,
        why: String,
    ) {
        let title = match binding {
            Some(binding) => format!("policy '{}' with binding '{}'", policy.name, binding.name),
            None => format!("policy {}", quote(&policy.name)),
        };
        if policy.source["failurePolicy"] != "Ignore" {
            self.0.push((reason, format!("{title} denied request: {why}")));
        }
    }

    fn verdict(self, attempt: &Attempt, object: &Value) -> Verdict {
        let Some((reason, first)) = self.0.first() else { return Ok(()) };
        let mut refusal = attempt.forbid(object, first);
        refusal.reason = (*reason).into();
        refusal.message = first.as_str().into();
        Err(self
            .0
            .into_iter()
            .fold(refusal, |refusal, (_, message)| refusal.with_cause(Cause { message, ..Cause::default() })))
    }
}

/// Upstream takes any second round for a change, so it runs every policy again that has run and asks for that.
pub(in crate::admission::dynamic) async fn mutate(
    attempt: &Attempt<'_>,
    object: &mut Value,
    state: &mut Reinvocation,
) -> Verdict {
    let stored = &attempt.api.dynamic_admission;
    let (policies, bindings) = (stored.mutating_policies.current(), stored.mutating_bindings.current());
    let (mut invocations, mut failures) = (Vec::new(), Failures::default());
    for policy in policies.iter() {
        invocations.extend(invocations_of(policy, &bindings, Subject { attempt, object }, &mut failures).await);
    }
    for invocation in invocations {
        let Invocation { policy, binding, params, .. } = &invocation;
        let mut fail = |why| failures.add(policy, Some(binding), "Invalid", why);
        let matches = invocation.matches(Subject { attempt, object }).await?;
        if matches.map_err(&mut fail) != Ok(true) {
            continue;
        }
        let names = [policy.name.clone(), binding.name.clone(), params.meta().uid().into()];
        if object.is_null() || (state.is_second_round && !state.policies.contains(&names)) {
            continue;
        }
        for (purpose, program) in &policy.compiled.mutations {
            match invocation.patched(*purpose, program, Subject { attempt, object }).await? {
                Ok(Some(patched)) => state.replace(attempt.request, object, patched)?,
                Ok(None) => {}
                Err(why) => fail(why),
            }
        }
        if policy.source["reinvocationPolicy"] == "IfNeeded" {
            state.policies.push(names);
        }
    }
    failures.verdict(attempt, object)
}

async fn invocations_of<'a>(
    policy: &'a Entry<MutatingPolicy>,
    bindings: &'a [Entry<Binding>],
    subject: Subject<'_>,
    failures: &mut Failures,
) -> Vec<Invocation<'a>> {
    let bindings: Vec<_> = bindings.iter().filter(|it| it.source["policyName"] == policy.name.as_str()).collect();
    let configured = match policy.compiled.scope.select(subject) {
        _ if bindings.is_empty() => return Vec::new(),
        Ok(None) => return Vec::new(),
        Ok(Some(version)) => params::resource(subject.attempt.api, &policy.source["paramKind"]).map(|it| (version, it)),
        Err(error) => Err(error.to_string()),
    };
    let (version, param_resource) = match configured {
        Ok(found) => found,
        Err(why) => {
            failures.add(policy, None, "Forbidden", format!("failed to configure policy: {why}"));
            return Vec::new();
        }
    };
    let mut invocations = Vec::new();
    for binding in bindings {
        let found = match binding.compiled.scope.select(subject) {
            Ok(None) => continue,
            Ok(Some(_)) => {
                params::find(param_resource.as_deref(), &binding.source["paramRef"], subject.namespace()).await
            }
            Err(error) => Err(error.to_string()),
        };
        match found {
            Ok(all) => invocations.extend(all.into_iter().map(|params| Invocation {
                policy,
                binding,
                version: version.clone(),
                params,
            })),
            Err(why) => failures.add(policy, Some(binding), "Forbidden", format!("failed to configure binding: {why}")),
        }
    }
    invocations
}

/// In what these return, the inner error is the policy's, and the outer one fails the write whatever the policy says.
impl Invocation<'_> {
    async fn matches(&self, subject: Subject<'_>) -> Result<Result<bool, String>, Status> {
        let policy = &self.policy.compiled;
        if policy.conditions.is_empty() {
            return Ok(Ok(true));
        }
        let mut input = subject.show(&self.version).await.map_err(Status::internal)?;
        input.params = self.params.clone();
        Ok(conditions_hold(&policy.conditions, &policy.environment, &input))
    }

    /// The object after one mutation, in the version that it came in; none if that changes nothing.
    async fn patched(
        &self,
        purpose: Purpose,
        program: &Program,
        subject: Subject<'_>,
    ) -> Result<Result<Option<Value>, String>, Status> {
        let mut input = subject.show(&self.version).await.map_err(Status::internal)?;
        input.params = self.params.clone();
        input.namespace = namespace_object(subject);
        let (request, shown) = (subject.attempt.request, &input.object);
        let form = Form::of(request)?;
        let shape = if shown["kind"] == self.version.info.kind.as_str() { &*self.version.shape } else { form.shape };
        let patched = program.build(&self.policy.compiled.environment, &input).and_then(|mut patch| {
            if purpose == Purpose::JsonPatch {
                return mutate_by_json_patch(shown, &patch);
            }
            ["apiVersion", "kind"].into_iter().for_each(|key| patch.set(key, &shown[key]));
            mutate_by_configuration(shape, shown, &patch)
        });
        let mut patched = match patched {
            Ok(patched) if patched != *shown => patched,
            other => return Ok(other.map(|_| None)),
        };
        // Unlike a webhook's patch, this may add no field that a built-in type lacks.
        if !request.resource.is_custom {
            let unknown = normalize(shape, &mut patched.clone(), shown).map_err(Status::internal)?;
            let unknown: Vec<_> = unknown.iter().map(|path| format!("unknown field {}", quote(path))).collect();
            if !unknown.is_empty() {
                return Err(Status::internal(format!("strict decoding error: {}", unknown.join(", "))));
            }
        }
        form.decoder.fill_mutated(&form, &self.version, &mut patched, shown)?;
        Ok(Ok(Some(request.resource.convert_unpruned(patched, subject.object["apiVersion"].str()).await?)))
    }
}
