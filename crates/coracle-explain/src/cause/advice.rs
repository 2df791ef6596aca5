//! The safe next step for each cause.

use coracle_object::resources::PODS;
use coracle_object::text::shell_word;
use coracle_object::{Value, value};

use super::{Cause, FinalizerWork, Refusal};
use crate::words::listed;
use crate::{Id, Object};

/// A sentence, and perhaps the command that it leads up to.
#[derive(Clone, Debug, PartialEq)]
pub struct Advice {
    pub text: String,
    pub command: Option<String>,
}

impl Advice {
    pub fn to_value(&self) -> Value {
        value!({ "text": &self.text, "command": self.command.as_ref() })
    }
}

pub(crate) fn say(text: impl Into<String>) -> Advice {
    Advice { text: text.into(), command: None }
}

pub(crate) fn run(text: impl Into<String>, command: String) -> Advice {
    Advice { text: text.into(), command: Some(command) }
}

/// Removes one item of a list in the metadata, and fails if that item has moved.
fn removal(object: &Object, list: &str, index: usize, inside: &str) -> String {
    let (path, item) = (format!("/metadata/{list}/{index}"), &object["metadata"][list][index]);
    let test = match inside {
        "" => value!({ "op": "test", "path": &path, "value": item }),
        key => value!({ "op": "test", "path": format!("{path}/{key}"), "value": &item[key] }),
    };
    let patch = value!([test, { "op": "remove", "path": path }]);
    format!("kubectl patch {} --type=json -p {}", object.id().arguments(), shell_word(&patch.to_string()))
}

impl Cause {
    /// What to do about it, the safest first.
    pub(crate) fn advice(&self, object: &Object) -> Vec<Advice> {
        let it = object.id().arguments();
        match self {
            Cause::Waiting(..) | Cause::Unready { .. } => Vec::new(),
            Cause::Finalizer { name, managers } => {
                let who = if managers.is_empty() { format!("the controller behind {name}") } else { listed(managers) };
                let index = object.meta().finalizers().position(|own| own == name.as_str()).unwrap_or_default();
                vec![
                    say(format!(
                        "Check that {who} is running, and read its log: it removes the finalizer once it has cleaned up."
                    )),
                    run(
                        "Only if it is gone for good, remove the finalizer yourself. That skips its cleanup:",
                        removal(object, "finalizers", index, ""),
                    ),
                ]
            }
            Cause::NamespaceFinalizer { name } => vec![say(format!(
                "Check that the controller behind {name} is running. Only if it is gone for good, take the entry out through the Namespace's finalize subresource."
            ))],
            Cause::Unfinalized(work) | Cause::Untouched(work) => {
                let check = say(format!(
                    "This takes seconds. If it lasts, check that {} is running, and read its log.",
                    work.controller()
                ));
                let reap =
                    run("On a cluster with no collector, cascade from here:", format!("coracle delete {it} --reap"));
                [check].into_iter().chain((*work == FinalizerWork::Foreground).then_some(reap)).collect()
            }
            Cause::Stopping { node, .. } => {
                vec![say(format!(
                    "Wait for the grace period to end. If the Pod outlasts it, read the kubelet's log on {node}."
                ))]
            }
            Cause::DeadNode { node } => vec![
                say(format!("Bring {node} back if you can: the Pod may still be running there.")),
                run(
                    "Only once the machine is surely off, say so, which lets its Pods go:",
                    format!(
                        "kubectl taint node {} node.kubernetes.io/out-of-service=nodeshutdown:NoExecute",
                        shell_word(node)
                    ),
                ),
            ],
            Cause::MissingNode { .. } => vec![
                say("The Pod collector removes such a Pod within about a minute."),
                run(
                    "If it does not, and the machine is surely off:",
                    format!("kubectl delete {it} --grace-period=0 --force"),
                ),
            ],
            Cause::UnavailableApi { api_service, .. } => vec![
                run(
                    "Bring the server behind that API back:",
                    format!("kubectl describe apiservice {}", shell_word(api_service)),
                ),
                run(
                    "Only if it was uninstalled, remove its registration:",
                    format!("kubectl delete apiservice {}", shell_word(api_service)),
                ),
            ],
            Cause::InUse { used, workload } => {
                let (user, sort) = (workload.clone().unwrap_or_else(|| object.id()), &used.resource.kind);
                let again = if workload.is_some() && object.is(&PODS) { ", which would replace the Pod" } else { "" };
                vec![
                    run(
                        format!(
                            "If it is no longer needed, stop or delete {user}{again}. See first what would go with it:"
                        ),
                        format!("coracle delete {} --preview", user.arguments()),
                    ),
                    say(format!(
                        "The {sort} then goes by itself, so save any data first. Leave its finalizer alone: it protects what is in use."
                    )),
                ]
            }
            Cause::UnresolvableOwner { index, .. } => {
                vec![run(
                    "Remove the reference that leads nowhere, and the collector goes on:",
                    removal(object, "ownerReferences", *index, "uid"),
                )]
            }
            Cause::Cycle => vec![run(
                "Break the cycle by deleting it without waiting for its dependents:",
                format!("coracle delete {it} --cascade=background"),
            )],
            Cause::Refused(refusal) => about_refusal(refusal),
            Cause::Reported { .. } => vec![run(
                "Mend what the message names. The controller tries again by itself:",
                format!("kubectl describe {it}"),
            )],
        }
    }
}

fn about_refusal(refusal: &Refusal) -> Vec<Advice> {
    let configuration = refusal.configuration.as_ref().map(Id::arguments);
    if !refusal.is_dead {
        let text =
            "Meet the demand in the message, or exempt this object from the rule. Editing finalizers will not help.";
        return vec![Advice {
            text: text.into(),
            command: configuration.map(|it| format!("kubectl get {it} -o yaml")),
        }];
    }
    let text =
        "Only if it was uninstalled, remove the webhook from its configuration. That ends its checks for everyone";
    vec![
        say("Bring the webhook's server back. Until then, your own edits of the object are refused too."),
        configuration
            .map_or_else(|| say(format!("{text}.")), |it| run(format!("{text}:"), format!("kubectl edit {it}"))),
    ]
}
