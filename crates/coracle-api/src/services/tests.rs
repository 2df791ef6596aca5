//! What upstream cannot show: a crash, a race, and a range that runs out.

use std::collections::BTreeSet;
use std::pin::Pin;
use std::sync::Arc;

use coracle_auth::SigningKey;
use coracle_object::resources::SERVICES;
use coracle_object::time::{Clock, Timestamp, add_seconds};
use coracle_object::{Entropy, Key, Status, Value, value};
use coracle_store::Store;
use futures_util::future::join_all;
use parking_lot::Mutex;

use super::candidates;
use super::holding::Holding;
use crate::admission::Chain;
use crate::{Api, Config, Tokens};

pub(super) struct Dial(Mutex<Timestamp>);

impl Dial {
    pub fn advance(&self, seconds: i64) {
        let mut now = self.0.lock();
        *now = add_seconds(*now, seconds);
    }
}

impl Clock for Dial {
    fn now(&self) -> Timestamp {
        *self.0.lock()
    }

    fn sleep_until(&self, _: Timestamp) -> Pin<Box<dyn Future<Output = ()> + Send + '_>> {
        Box::pin(std::future::pending())
    }
}

pub(super) async fn start() -> (Arc<Api>, Arc<Dial>) {
    let clock = Arc::new(Dial(Mutex::new(add_seconds(Timestamp::UNIX_EPOCH, 1))));
    let tokens = Tokens::new(SigningKey::generate().unwrap(), Default::default());
    let config = Config {
        store: Store::in_memory(),
        clock: clock.clone(),
        entropy: Entropy::from_seed(1),
        tokens: Arc::new(tokens),
        admission: Chain::new(&[], &[], Default::default()).unwrap(),
        legacy_apis: false,
        settings: Default::default(),
    };
    let api = Arc::new(Api::new(config));
    crate::bootstrap(&api, 6443).await.unwrap();
    (api, clock)
}

async fn create(api: &Api, name: &str, node_port: Option<i64>) -> Result<Value, Status> {
    let spec = value!({ "type": "NodePort", "ports": [{ "port": 80, "nodePort": node_port }] });
    let service = value!({ "metadata": { "name": name }, "spec": spec });
    api.create(&api.own_request(&SERVICES, "default", "")?, service).await.map(|reply| reply.object.value.clone())
}

#[tokio::test(flavor = "multi_thread")]
async fn of_many_who_ask_for_one_port_at_once_one_gets_it_and_the_rest_keep_nothing() {
    let (api, _) = start().await;
    let attempts = (0..20).map(|index| {
        let api = api.clone();
        tokio::spawn(async move { create(&api, &format!("web-{index}"), Some(30001)).await.is_ok() })
    });
    let winners = join_all(attempts).await.into_iter().filter(|won| *won.as_ref().unwrap()).count();
    // The port, its Service's address, and that of `kubernetes`.
    assert_eq!((winners, Holding::all(&api).len()), (1, 3));
}

#[tokio::test]
async fn what_a_crash_left_is_freed_once_no_write_can_still_want_it() {
    let (api, clock) = start().await;
    let left = [Holding::NodePort(30001), Holding::NodePort(30002), Holding::Address([10, 96, 0, 9].into())];
    for holding in left {
        assert!(holding.reserve(&api, &Key::new("default", "never-stored")).await.unwrap());
    }
    crate::services::start(&api, 6443).await.unwrap();
    assert!(create(&api, "early", Some(30001)).await.is_err());

    *clock.0.lock() = add_seconds(Timestamp::UNIX_EPOCH, 100);
    create(&api, "late", Some(30001)).await.unwrap();
    crate::services::start(&api, 6443).await.unwrap();
    assert_eq!(left.map(|holding| holding.record(&api).is_some()), [true, false, false]);
}

#[tokio::test]
async fn a_start_restores_lost_records_and_follows_the_server_to_its_new_port() {
    let (api, _) = start().await;
    create(&api, "web", Some(30001)).await.unwrap();
    Holding::NodePort(30001).remove_record(&api, &Key::new("default", "web")).await;
    crate::services::start(&api, 7443).await.unwrap();
    assert!(create(&api, "other", Some(30001)).await.is_err());
    let own = api.stored(&SERVICES, "default", "kubernetes").unwrap();
    assert_eq!(own.value.at("spec.ports")[0]["targetPort"].int(), 7443);
}

#[tokio::test]
async fn every_number_is_offered_once_and_the_low_ones_last() {
    let (api, _) = start().await;
    let offered: Vec<_> = candidates(&api, 100, 50, 16).collect();
    assert_eq!((offered.len(), BTreeSet::from_iter(offered.clone())), (50, (100..150).collect()));
    assert!(offered[34..].iter().all(|number| *number < 116));
    assert_eq!(candidates(&api, 1, 2, 16).collect::<Vec<_>>(), [1, 2]);
}
