//! Job and CronJob, with the parsers of cron schedules and completion indexes, which their controllers use too.
//!
//! Start at `job.rs` and `cron_job.rs`.

mod cron_job;
mod indexes;
mod job;
mod job_policies;
mod job_spec;
mod job_status;
mod schedule;

pub use indexes::Indexes;
pub use schedule::{Schedule, time_zone};

pub(crate) use self::job::GATED_DEFAULTS;
use crate::group::Group;

pub(crate) static GROUP: Group =
    Group { kinds: &[&job::KIND, &cron_job::KIND], defaults: &[job::DEFAULTS, cron_job::DEFAULTS] };
