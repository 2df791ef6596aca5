//! An engine, a server and the traffic between them.

use std::collections::VecDeque;

use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{Key, Value};

use super::samples::{Served, resource_of};
use super::server::Server;
use crate::Config;
use crate::cluster::Item;
use crate::engine::{Action, Done, Engine, Task};

pub struct World {
    pub server: Server,
    pub engine: Engine,
    pub now: Timestamp,
    /// Released by the engine, and not yet carried out.
    pub requests: VecDeque<Task>,
    /// Carried out, which the engine has yet to hear.
    pub replies: VecDeque<(Task, Done)>,
    pub config: Config,
}

impl World {
    pub fn new(controllers: &str, nodes: usize) -> World {
        World::seeded(controllers, nodes, 0)
    }

    pub fn seeded(controllers: &str, nodes: usize, seed: u64) -> World {
        let config = Config {
            controllers: controllers.parse().unwrap(),
            nodes,
            root_ca_pem: "authority".into(),
            ..Config::default()
        };
        let now = add_seconds(Timestamp::UNIX_EPOCH, 1_000_000_000);
        let engine = Engine::new(&config, Vec::new(), 0, &Served, now);
        World { server: Server::new(seed), engine, now, requests: VecDeque::new(), replies: VecDeque::new(), config }
    }

    /// Loses everything that is under way.
    pub fn restart(&mut self, nodes: usize) {
        self.config.nodes = nodes;
        self.requests.clear();
        self.replies.clear();
        self.server.feed.clear();
        let objects = self.server.objects.values().cloned().collect();
        self.engine = Engine::new(&self.config, objects, self.server.revision, &Served, self.now);
    }

    pub fn poll(&mut self) {
        self.requests.extend(self.engine.poll(&Served, self.now));
    }

    pub fn carry_out(&mut self, task: Task) {
        self.replies.push_back(self.server.answer(task, self.now));
    }

    pub fn deliver_changes(&mut self, count: usize) {
        for commit in self.server.feed.drain(..count.min(self.server.feed.len())) {
            self.engine.apply(commit, &Served, self.now);
        }
    }

    /// Carries out and answers every request that the engine has, and shows it none of the changes.
    pub fn serve(&mut self) {
        self.poll();
        while let Some(task) = self.requests.pop_front() {
            self.carry_out(task);
        }
        self.replies.drain(..).for_each(|(task, done)| self.engine.complete(task, done));
    }

    /// Runs until nothing is left to do at this moment, and calls `check` after each round.
    pub fn settle_checking(&mut self, mut check: impl FnMut(&World)) {
        for _ in 0..10_000 {
            self.deliver_changes(usize::MAX);
            self.poll();
            if self.requests.is_empty() && self.replies.is_empty() {
                return;
            }
            self.serve();
            check(self);
        }
        panic!("the controllers never come to rest");
    }

    pub fn settle(&mut self) {
        self.settle_checking(|_| {});
    }

    /// Lets time pass, with each timer firing at its moment.
    pub fn advance(&mut self, seconds: i64) {
        let end = add_seconds(self.now, seconds);
        self.settle();
        while self.now < end {
            self.now = self.engine.next_wake().map_or(end, |wake| wake.clamp(self.now, end));
            self.settle();
        }
    }

    pub fn act(&mut self, action: Action) {
        self.server.execute(&action.at_any_revision(), self.now).unwrap();
    }

    pub fn create(&mut self, object: Value) -> Item {
        let (resource, key) = (resource_of(object["kind"].str()), object.meta().key());
        self.act(Action::create(&resource, object));
        self.server.get(&resource, &key).unwrap().clone()
    }

    pub fn patch(&mut self, item: &Item, patch: Value) {
        self.act(Action::patch(item, patch));
    }

    /// The object's present state.
    pub fn read(&self, item: &Item) -> &Item {
        self.server.by_uid(&item.uid).unwrap_or_else(|| panic!("{} is gone", item.key))
    }

    pub fn exists(&self, item: &Item) -> bool {
        self.server.by_uid(&item.uid).is_some()
    }

    pub fn all(&self, kind: &str) -> Vec<Item> {
        let resource = resource_of(kind);
        let from = self.server.objects.range((resource.clone(), Key::default())..);
        from.map(|(_, item)| item).take_while(|item| item.resource == resource).cloned().collect()
    }

    pub fn names(&self, kind: &str) -> Vec<String> {
        self.all(kind).iter().map(|item| item.name().into()).collect()
    }

    pub fn controlled_by(&self, owner: &Item) -> Vec<Item> {
        let is_controlled =
            |item: &&Item| item.meta().controller().is_some_and(|controller| controller.uid() == owner.uid);
        self.server.objects.values().filter(is_controlled).cloned().collect()
    }

    /// The messages of the Events with this reason.
    pub fn events(&self, reason: &str) -> Vec<String> {
        self.all("Event")
            .iter()
            .filter(|event| event["reason"] == reason)
            .map(|event| event["message"].str().into())
            .collect()
    }
}
