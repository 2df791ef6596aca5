//! Why a node will not do, what could change that, and upstream's words for it.

use std::ops::{BitOr, BitOrAssign};

use coracle_object::Str;
use rustc_hash::FxHashMap;

/// Kinds of change to the cluster.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct News(u8);

impl News {
    pub const NODES: News = News(1);
    /// A Pod has left its node, or has changed there.
    pub const ROOM: News = News(2);
    /// A Pod that an affinity term or a spread constraint speaks of has come or gone.
    pub const COMPANY: News = News(4);
    pub const STORAGE: News = News(8);
    /// A device has been published or freed, or a class has changed.
    pub const DEVICES: News = News(16);

    pub fn overlaps(self, other: News) -> bool {
        self.0 & other.0 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl BitOr for News {
    type Output = News;

    fn bitor(self, other: News) -> News {
        News(self.0 | other.0)
    }
}

impl BitOrAssign for News {
    fn bitor_assign(&mut self, other: News) {
        self.0 |= other.0;
    }
}

pub struct Rejection {
    pub reasons: Vec<Str>,
    /// Whether taking Pods off the node could lift it.
    pub is_crowded: bool,
    /// What could lift it, besides a change to the nodes.
    pub remedy: News,
}

impl Rejection {
    pub fn unsuited(reason: &'static str) -> Rejection {
        Rejection { reasons: vec![Str::from_static_str(reason)], is_crowded: false, remedy: News::default() }
    }

    pub fn crowded(reason: &'static str) -> Rejection {
        Rejection { is_crowded: true, remedy: News::ROOM, ..Rejection::unsuited(reason) }
    }

    pub fn until(self, news: News) -> Rejection {
        Rejection { remedy: self.remedy | news, ..self }
    }
}

/// The reasons of all nodes, added up.
#[derive(Default)]
pub struct Summary {
    counts: FxHashMap<Str, usize>,
    pub remedy: News,
}

impl Summary {
    pub fn add(&mut self, rejection: &Rejection) {
        rejection.reasons.iter().for_each(|reason| *self.counts.entry(reason.clone()).or_default() += 1);
        self.remedy |= rejection.remedy;
    }

    pub fn add_many(&mut self, reason: &'static str, nodes: usize) {
        if nodes > 0 {
            *self.counts.entry(Str::from_static_str(reason)).or_default() += nodes;
        }
    }

    pub fn message(&self, nodes: usize) -> String {
        let mut parts: Vec<_> = self.counts.iter().map(|(reason, count)| format!("{count} {reason}")).collect();
        parts.sort();
        format!("0/{nodes} nodes are available: {}.", parts.join(", "))
    }
}
