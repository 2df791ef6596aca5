//! Faults that a test has asked for, and the choice of the requests that they strike.

mod body;
mod effects;
mod kind;
mod matching;
mod open_watches;
mod spec;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use coracle_api::Api;
use coracle_object::{Entropy, Status, Value};
use parking_lot::Mutex;

pub use self::effects::lost_reply;
use self::kind::Kind;
use self::matching::kind_of_request;
pub use self::matching::names_resource;
use self::open_watches::OpenWatches;
use self::spec::Spec;
use crate::intercept::Attempt;

const MOST_FAULTS: usize = 1000;

#[derive(Default)]
pub struct Faults {
    /// All that a request looks at while there are none.
    are_set: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last_id: u32,
    faults: BTreeMap<u32, Fault>,
    watches: OpenWatches,
}

struct Fault {
    id: u32,
    spec: Spec,
    /// The store's revision when it was added.
    revision: u64,
    matched: u64,
    fired: Arc<AtomicU64>,
    /// Each kind of request throws its own dice, so that the order among kinds changes nothing.
    dice: HashMap<String, Entropy>,
}

/// A fault, and what it has done so far.
pub struct ActiveFault {
    pub id: u32,
    /// As it was asked for, with its defaults.
    pub spec: Value,
    pub description: String,
    pub matched: u64,
    pub fired: u64,
}

impl Fault {
    /// Counts a request, and decides its fate.
    fn strikes(&mut self, attempt: &Attempt) -> bool {
        const SIDES: u64 = 1 << 32;
        let spec = &self.spec;
        if !spec.matches(attempt) {
            return false;
        }
        self.matched += 1;
        let is_unlucky = spec.probability.is_none_or(|probability| {
            let seeded = |name: &String| Entropy::from_seed(mix(spec.seed, name));
            let name = format!("{} {}", spec.kind.name(), kind_of_request(attempt));
            let die = self.dice.entry(name).or_insert_with_key(seeded);
            (die.below(SIDES) as f64) < probability * SIDES as f64
        });
        let is_spent = spec.count.is_some_and(|count| self.fired.load(Ordering::Relaxed) >= count);
        let strikes = is_unlucky && !is_spent && self.matched > spec.skip;
        self.fired.fetch_add(strikes.into(), Ordering::Relaxed);
        strikes
    }

    fn report(&self) -> ActiveFault {
        let fired = self.fired.load(Ordering::Relaxed);
        // A lag holds back every change, and only the controllers count those.
        let matched = self.matched.max(fired);
        ActiveFault { id: self.id, spec: self.spec.to_value(), description: self.spec.to_string(), matched, fired }
    }
}

/// FNV-1a, because the standard hashers may differ between builds, and a seed must mean the same in all.
fn mix(seed: u64, name: &str) -> u64 {
    let bytes = seed.to_le_bytes().into_iter().chain(name.bytes());
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

impl Faults {
    /// Adds the fault that a request's body describes. It has struck the open watches when this returns.
    pub fn add(&self, api: &Api, body: &Value) -> Result<ActiveFault, Status> {
        let spec = body::parse(body).map_err(Status::bad_request)?;
        let state = &mut *self.state.lock();
        if state.faults.len() >= MOST_FAULTS {
            return Err(Status::bad_request(format!("there are {MOST_FAULTS} faults already; clear some first")));
        }
        state.last_id += 1;
        let (id, revision) = (state.last_id, api.store().revision());
        let mut fault = Fault { id, spec, revision, matched: 0, fired: Arc::default(), dice: HashMap::new() };
        state.watches.expose_to(&mut fault, api.now());
        self.are_set.store(true, Ordering::Release);
        Ok(state.faults.entry(id).or_insert(fault).report())
    }

    pub fn list(&self) -> Vec<ActiveFault> {
        self.state.lock().faults.values().map(Fault::report).collect()
    }

    /// Removes one fault or all, and returns those that it removed.
    pub fn clear(&self, api: &Api, only: Option<u32>) -> Vec<ActiveFault> {
        let state = &mut *self.state.lock();
        let removed = state.faults.extract_if(.., |id, _| only.is_none_or(|only| only == *id));
        let removed = removed.map(|(_, fault)| fault.report()).collect();
        state.watches.keep_orders_of(|id| state.faults.contains_key(&id), api.now());
        self.are_set.store(!state.faults.is_empty(), Ordering::Release);
        removed
    }

    /// The longest lag that is set for the built-in controllers, and its count.
    pub fn controller_lag(&self) -> Option<(Duration, Arc<AtomicU64>)> {
        let state = self.state.lock();
        let lags = state.faults.values().filter(|fault| fault.spec.kind == Kind::ControllerLag);
        lags.max_by_key(|fault| fault.spec.duration).map(|fault| (fault.spec.duration, fault.fired.clone()))
    }

    /// Offers a request to the faults of these kinds, oldest first, until one strikes.
    fn draw<T>(&self, kinds: &[Kind], attempt: &Attempt, read: impl FnOnce(&Fault) -> T) -> Option<T> {
        let mut state = self.state.lock();
        let mut suitable = state.faults.values_mut().filter(|fault| kinds.contains(&fault.spec.kind));
        suitable.find_map(|fault| fault.strikes(attempt).then_some(&*fault)).map(read)
    }
}
