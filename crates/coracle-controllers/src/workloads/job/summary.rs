//! A Job's Pods. Those that have finished and been counted have no more say, and are not read again.

use coracle_object::Key;
use rustc_hash::FxHashSet;

use super::policy::{Ruling, judge};
use super::{Job, pods};
use crate::cluster::Item;
use crate::pod::Pod;
use crate::workloads::Summary;

#[derive(Default)]
pub struct JobPods {
    pub open: FxHashSet<Key>,
    pub settled: usize,
}

impl Summary for JobPods {
    const BASIS: &[&str] = &["spec"];

    fn add(&mut self, job: &Item, pod: &Item) {
        let fails_job = || Pod(pod).phase() == "Failed" && matches!(judge(Job(job), pod), Ruling::FailJob(_));
        if Pod(pod).is_finished() && !pods::is_tracked(pod) && !fails_job() {
            self.settled += 1;
        } else {
            self.open.insert(pod.key.clone());
        }
    }

    fn remove(&mut self, _: &Item, pod: &Item) {
        if !self.open.remove(&pod.key) {
            self.settled -= 1;
        }
    }
}
