//! The replicas that a metric of each Pod calls for. Pods that are starting or unmeasured can only damp a change.

use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{Str, Value, conditions};
use rustc_hash::FxHashMap;

use super::metrics::{NO_PODS, Target, scaled};
use super::sources::{Sample, Samples, amount};
use crate::cluster::Item;
use crate::pod::{Pod, is_sidecar};

/// For so long after a Pod starts, its use of CPU counts only from when it became ready.
pub const WARMING_SECONDS: i64 = 300;
/// A Pod whose readiness last changed so soon after it started has never been ready.
const FIRST_READINESS_SECONDS: i64 = 30;

pub enum Goal {
    Average(i64),
    Utilization { percent: i64, requests: FxHashMap<Str, i64> },
}

pub struct Outcome {
    pub replicas: i64,
    pub average: i64,
    pub utilization: Option<i64>,
}

struct Measure {
    ratio: f64,
    average: i64,
    utilization: Option<i64>,
}

impl Goal {
    /// Of all containers if `container` is empty.
    pub fn utilization(percent: i64, pods: &[&Item], resource: &str, container: &str) -> Result<Goal, String> {
        let request = |pod: &Item| {
            if let Some(whole) = amount(&pod.at("spec.resources.requests")[resource]).filter(|_| container.is_empty()) {
                return Ok(whole);
            }
            let lasting =
                Pod(pod).containers().iter().chain(Pod(pod).init_containers().iter().filter(|each| is_sidecar(each)));
            lasting.filter(|each| container.is_empty() || each["name"] == container).try_fold(0_i64, |sum, each| {
                let missing = || {
                    format!("missing request for {resource} in container {} of Pod {}", each["name"].str(), pod.name())
                };
                Ok::<_, String>(
                    sum.saturating_add(amount(&each.at("resources.requests")[resource]).ok_or_else(missing)?),
                )
            })
        };
        let requests = pods.iter().map(|pod| Ok((pod.name().into(), request(pod)?))).collect::<Result<_, String>>()?;
        Ok(Goal::Utilization { percent, requests })
    }

    fn measure(&self, samples: &Samples) -> Result<Measure, String> {
        let request = |pod: &Str| match self {
            Goal::Average(_) => Some(0),
            Goal::Utilization { requests, .. } => requests.get(pod).copied(),
        };
        let counted =
            samples.iter().filter_map(|(pod, sample)| Some((i128::from(sample.amount), i128::from(request(pod)?))));
        let (used, requested, count) =
            counted.fold((0, 0, 0), |sums, (used, asked)| (sums.0 + used, sums.1 + asked, sums.2 + 1));
        let average = (used / i128::max(count, 1)) as i64;
        match self {
            Goal::Average(goal) => Ok(Measure { ratio: average as f64 / *goal as f64, average, utilization: None }),
            Goal::Utilization { percent, .. } => {
                let utilization =
                    (used * 100).checked_div(requested).ok_or("no metrics returned matched known pods")?;
                let utilization = utilization.clamp(i32::MIN.into(), i32::MAX.into()) as i64;
                Ok(Measure { ratio: utilization as f64 / *percent as f64, average, utilization: Some(utilization) })
            }
        }
    }

    /// What an unmeasured Pod is taken to use, when the others call for fewer replicas.
    fn full_use(&self, pod: &str) -> i64 {
        match self {
            Goal::Average(goal) => *goal,
            Goal::Utilization { percent, requests } => {
                requests.get(pod).map_or(0, |request| request.saturating_mul((*percent).max(100)) / 100)
            }
        }
    }
}

fn is_warming_up(pod: &Value, sample: &Sample, now: Timestamp) -> bool {
    let ready = conditions::find(&pod["status"], "Ready");
    let Some(start) = pod.at("status.startTime").time().filter(|_| ready.is_set()) else { return true };
    let (is_unready, changed) =
        (ready["status"] == "False", ready["lastTransitionTime"].time().unwrap_or(Timestamp::MIN));
    match now < add_seconds(start, WARMING_SECONDS) {
        true => is_unready || sample.since < changed,
        false => is_unready && changed < add_seconds(start, FIRST_READINESS_SECONDS),
    }
}

pub fn replicas(
    mut samples: Samples,
    goal: impl FnOnce() -> Result<Goal, String>,
    is_cpu: bool,
    target: &Target,
) -> Result<Outcome, String> {
    if target.pods.is_empty() {
        return Err(NO_PODS.into());
    }
    let (mut unready, mut missing, mut ready) = (Vec::new(), Vec::new(), 0);
    for pod in target.pods {
        match (Pod(pod).phase(), samples.remove(pod.name())) {
            (phase, _) if phase == "Failed" || pod.is_terminating() => {}
            ("Pending", _) => unready.push(pod.name()),
            (_, None) => missing.push(pod.name()),
            (_, Some(sample)) if is_cpu && is_warming_up(pod, &sample, target.now) => unready.push(pod.name()),
            (_, Some(sample)) => {
                ready += 1;
                samples.insert(pod.name().into(), sample);
            }
        }
    }
    if samples.is_empty() {
        return Err("did not receive metrics for targeted pods (pods might be unready)".into());
    }
    let goal = goal()?;
    let Measure { ratio, average, utilization } = goal.measure(&samples)?;
    let outcome = |replicas| Ok(Outcome { replicas, average, utilization });
    let assumed: Vec<_> = match ratio {
        _ if ratio > 1.0 => missing.into_iter().chain(unready).map(|pod| (pod, 0)).collect(),
        _ if ratio < 1.0 => missing.into_iter().map(|pod| (pod, goal.full_use(pod))).collect(),
        _ => Vec::new(),
    };
    if assumed.is_empty() {
        return outcome(if target.tolerates(ratio) { target.wanted } else { scaled(ratio, ready) });
    }
    samples.extend(assumed.into_iter().map(|(pod, amount)| (pod.into(), Sample { amount, since: target.now })));
    let damped = goal.measure(&samples)?.ratio;
    let proposed = scaled(damped, samples.len() as i64);
    outcome(match damped > 1.0 {
        _ if target.tolerates(damped) || (damped > 1.0) != (ratio > 1.0) => target.wanted,
        true => proposed.max(target.wanted),
        false => proposed.min(target.wanted),
    })
}

#[cfg(test)]
mod tests {
    use coracle_object::resources::PODS;
    use coracle_object::{Key, value};

    use super::*;

    /// Each Pod is its phase and what it uses, of a goal of 100.
    fn proposal(pods: &[(&str, Option<i64>)]) -> i64 {
        let item = |(index, (phase, _)): (usize, &(&str, _))| {
            Item::new(PODS.clone(), Key::new("a", &index.to_string()), 1, value!({ "status": { "phase": *phase } }))
        };
        let items: Vec<_> = pods.iter().enumerate().map(item).collect();
        let samples = items.iter().zip(pods).filter_map(|(item, (_, used))| {
            Some((item.name().into(), Sample { amount: (*used)?, since: Timestamp::MIN }))
        });
        let count = pods.len() as i64;
        let target = Target {
            behavior: &Value::Null,
            namespace: "a",
            pods: &items.iter().collect::<Vec<_>>(),
            wanted: count,
            existing: count,
            now: Timestamp::UNIX_EPOCH,
        };
        replicas(samples.collect(), || Ok(Goal::Average(100)), false, &target).unwrap().replicas
    }

    #[test]
    fn unmeasured_and_starting_pods_damp_a_change_and_never_reverse_it() {
        let (busy, idle) = (("Running", Some(300)), ("Running", Some(10)));
        assert_eq!(proposal(&[busy, busy]), 6);
        assert_eq!(proposal(&[("Running", Some(109)); 2]), 2);
        assert_eq!(proposal(&[busy, ("Pending", Some(900))]), 3);
        assert_eq!(proposal(&[("Running", Some(150)), ("Running", None), ("Running", None)]), 3);
        assert_eq!(proposal(&[idle, idle, idle, ("Running", None)]), 2);
        assert_eq!(proposal(&[idle, idle, idle, ("Failed", Some(900))]), 1);
    }
}
