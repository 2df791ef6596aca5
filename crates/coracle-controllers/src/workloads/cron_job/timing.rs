//! Which of a CronJob's times is due.

use coracle_kinds::batch::{Schedule, time_zone};
use coracle_object::time::{self, Timestamp, add_seconds};
use jiff::tz::TimeZone;

use crate::cluster::Item;
use crate::engine::{Context, Plan};
use crate::events::Event;

const TOO_MANY_MISSED: i64 = 100;

pub struct Timing {
    schedule: Schedule,
    zone: TimeZone,
}

impl Timing {
    /// Without a zone, a schedule is in UTC.
    pub fn of(cron: &Item) -> Option<Timing> {
        let zone = cron["spec"]["timeZone"].as_str().map_or(Ok(TimeZone::UTC), time_zone).ok()?;
        Some(Timing { schedule: Schedule::parse(cron["spec"]["schedule"].str(), zone.clone()).ok()?, zone })
    }

    pub fn in_own_zone(&self, due: Timestamp) -> String {
        let offset = self.zone.to_offset(due);
        if offset.is_zero() { time::format(due) } else { format!("{:.0}", due.display_with_offset(offset)) }
    }

    /// The latest time that has come and may still be started. The time after it becomes the plan's wake-up time.
    pub fn due(&self, cron: &Item, context: &Context, plan: &mut Plan) -> Option<Timestamp> {
        let (last, now) = (cron["status"]["lastScheduleTime"].time().unwrap_or(cron.meta().created()), context.now);
        // The times that passed before a copy was started were the original's to keep.
        let last = context.cluster.original.as_ref().map_or(last, |original| last.max(original.copied_at));
        let too_old = cron["spec"]["startingDeadlineSeconds"].as_int().map(|seconds| add_seconds(now, -seconds));
        let Some(first) = self.schedule.next(last.max(too_old.unwrap_or(last))) else {
            let schedule = cron["spec"]["schedule"].str();
            let message =
                format!("invalid schedule: {schedule} : time difference between two schedules is less than 1 second");
            plan.event(Event::warning(cron, "InvalidSchedule", message));
            return None;
        };
        // Walking through years of missed times would be slow, so the first gap is used to leap close to now.
        let gap = self.schedule.next(first).map_or(i64::MAX, |second| second.duration_since(first).as_secs());
        let gaps = now.duration_since(first).as_secs() / gap.max(1);
        if gaps >= TOO_MANY_MISSED {
            let message =
                "too many missed start times. Set or decrease .spec.startingDeadlineSeconds or check clock skew";
            plan.event(Event::warning(cron, "TooManyMissedTimes", message));
        }
        let near = if gaps > 0 { self.schedule.next(add_seconds(first, (gaps - 1) * gap)) } else { Some(first) };
        let times = std::iter::successors(near, |time| self.schedule.next(*time));
        times.take_while(|time| plan.has_reached(*time, now)).last()
    }
}
