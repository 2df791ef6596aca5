//! Random owner graphs, workloads and edits on the real write path, with delayed events, reordered requests and restarts.
//!
//! `CORACLE_SEEDS=5000..9000` chooses other seeds, and `17..18` repeats one.

mod invariants;
mod user;

use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::catch_unwind;

use coracle_object::resources::EVENTS;
use coracle_object::time::{SignedDuration, add_seconds};
use coracle_object::{GroupResource, Key, value};

use super::real_api::RealApi;
use super::samples::{HOLD, Served, object};
use super::world::World;
use crate::engine::{Action, Task};

/// Three runs, the first just after a simulation begins, and then none for a year.
const SCHEDULE: &str = "47-49 1 9 9 *";
const BEGINNING: &str = "2001-09-09T01:46:59Z";
/// Longer than any back-off.
const QUIET_SECONDS: i64 = 20 * 60;

#[derive(Clone, Copy)]
struct Scenario {
    controllers: &'static str,
    nodes: usize,
    /// What the user creates.
    kinds: &'static [&'static str],
    edits: usize,
}

#[test]
fn random_owner_graphs_are_collected_exactly() {
    simulate(0..600, Scenario { controllers: "collector", nodes: 0, kinds: &["ConfigMap", "Secret"], edits: 18 });
}

#[test]
fn random_workloads_keep_the_rules_and_come_to_rest() {
    let controllers = "collector,replica-sets,replication-controllers,deployments,stateful-sets,daemon-sets,scheduler";
    let kinds = &["ReplicaSet", "ReplicationController", "Deployment", "Deployment", "StatefulSet", "DaemonSet", "Pod"];
    simulate(0..120, Scenario { controllers, nodes: 2, kinds, edits: 9 });
}

#[test]
fn random_jobs_keep_the_rules_and_finish() {
    let controllers = "collector,jobs,cron-jobs,ttl-after-finished,pod-collector,replica-sets,scheduler";
    let kinds = &["Job", "Job", "Job", "CronJob", "CronJob", "ReplicaSet", "Pod"];
    simulate(0..120, Scenario { controllers, nodes: 2, kinds, edits: 9 });
}

pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let parse = |text: String| text.split_once("..").map(|(first, end)| first.parse().unwrap()..end.parse().unwrap());
    std::env::var("CORACLE_SEEDS").ok().and_then(parse).unwrap_or(usual)
}

fn simulate(usual: Range<u64>, scenario: Scenario) {
    let run =
        |seed| Simulation { world: real_world(scenario, seed), seen_terminating: BTreeSet::new(), scenario }.run();
    let failed: Vec<_> = seeds(usual).filter(|&seed| catch_unwind(|| run(seed)).is_err()).collect();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

fn real_world(scenario: Scenario, seed: u64) -> World {
    let mut world = World::seeded(scenario.controllers, scenario.nodes, seed);
    // With the same seed, the server would draw the UIDs that the user makes up.
    world.server.real_api = Some(RealApi::new(!seed));
    world.now = BEGINNING.parse().unwrap();
    for namespace in ["test", "kube-system"] {
        world.create(object("Namespace", namespace, value!({})));
    }
    world.create(object("ServiceAccount", "default", value!({})));
    world
}

struct Simulation {
    world: World,
    /// What the engine has been shown to be terminating.
    seen_terminating: BTreeSet<(GroupResource, Key)>,
    scenario: Scenario,
}

impl Simulation {
    fn run(mut self) {
        for _ in 0..self.scenario.edits {
            self.edit();
            let lively = if self.chance(3) { 120 } else { 8 };
            (0..self.below(lively)).for_each(|_| self.step());
            if self.chance(12) {
                self.restart();
            }
        }
        self.come_to_rest();
        let held: Vec<_> =
            self.world.server.objects.values().filter(|item| item.meta().has_finalizer(HOLD)).cloned().collect();
        held.iter().for_each(|item| self.world.act(Action::remove_finalizer(item, HOLD)));
        self.come_to_rest();
        invariants::at_rest(&self.world);

        let revision = self.world.server.revision;
        self.restart();
        self.come_to_rest();
        assert_eq!(self.world.server.revision, revision, "a restart found work that had been overlooked");
    }

    fn below(&self, bound: usize) -> usize {
        self.world.server.entropy.below(bound as u64) as usize
    }

    fn chance(&self, one_in: usize) -> bool {
        self.below(one_in) == 0
    }

    /// Moves one thing on. Changes keep their order; requests and replies do not.
    fn step(&mut self) {
        match self.below(9) {
            0 | 1 => self.deliver(1 + self.below(3)),
            2 | 3 => self.poll(),
            4 | 5 => {
                let request = self.world.requests.remove(self.below(self.world.requests.len()));
                request.into_iter().for_each(|task| self.carry_out(task));
            }
            6 | 7 => {
                let reply = self.world.replies.remove(self.below(self.world.replies.len()));
                reply.into_iter().for_each(|(task, done)| self.world.engine.complete(task, done));
            }
            _ if self.chance(20) => self.world.now += SignedDuration::from_secs(30),
            _ => self.world.now += SignedDuration::from_millis(self.below(200) as i64),
        }
    }

    fn deliver(&mut self, count: usize) {
        for commit in self.world.server.feed.iter().take(count) {
            let id = (commit.resource.clone(), commit.key.clone());
            match commit.object.as_ref().is_some_and(|object| object.meta().is_terminating()) {
                true => self.seen_terminating.insert(id),
                false => self.seen_terminating.remove(&id),
            };
        }
        self.world.deliver_changes(count);
    }

    fn poll(&mut self) {
        // Events are left unanswered, which costs nothing and shows that no other work waits for them.
        for task in
            self.world.engine.poll(&Served, self.world.now).into_iter().filter(|task| task.action.resource != EVENTS)
        {
            invariants::when_released(&task, &self.seen_terminating);
            self.world.requests.push_back(task);
        }
    }

    fn carry_out(&mut self, task: Task) {
        let (spec, action) = (task.spec, task.action.clone());
        let before = self.world.server.get(&action.resource, &action.key).cloned();
        self.world.carry_out(task);
        if let Some(before) = before.filter(|_| self.world.replies.back().is_some_and(|(_, done)| done.outcome.is_ok()))
        {
            invariants::when_written(&self.world, spec, &action, &before);
        }
    }

    fn restart(&mut self) {
        self.deliver(usize::MAX);
        self.world.restart(self.scenario.nodes);
    }

    /// Runs until nothing is written for a long time.
    fn come_to_rest(&mut self) {
        let mut quiet_until = add_seconds(self.world.now, QUIET_SECONDS);
        for rounds_left in (0..2000).rev() {
            if !self.world.server.feed.is_empty() {
                quiet_until = add_seconds(self.world.now, QUIET_SECONDS);
            }
            self.deliver(usize::MAX);
            self.world.replies.drain(..).for_each(|(task, done)| self.world.engine.complete(task, done));
            self.poll();
            if self.world.requests.is_empty() {
                let Some(wake) = self.world.engine.next_wake().filter(|&wake| wake < quiet_until) else { return };
                self.world.now = wake.max(self.world.now);
            }
            while let Some(task) = self.world.requests.pop_front() {
                if rounds_left < 6 {
                    println!("{} still acts on {}: {:?}", task.spec.name, task.action.key, task.action.verb);
                }
                self.carry_out(task);
            }
        }
        panic!("the cluster never becomes quiet");
    }
}
