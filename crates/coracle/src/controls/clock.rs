//! Advancing the clock.

use std::time::{Duration, SystemTime};

use coracle_http::ControlRequest;
use coracle_object::time::{Clock as _, SignedDuration, Timestamp, format_micro};
use coracle_object::{Status, Value, span, value};
use serde::Deserialize;

use super::{Controls, body, refused};
use crate::shape::record::{self, Record};
use crate::{Cluster, Error};

const MOST_YEARS: i32 = 100;
const YEAR: SignedDuration = SignedDuration::from_hours(365 * 24);
/// In real time. It ends an advance that has more wake-ups before it than anyone would wait for.
const PATIENCE: Duration = Duration::from_secs(240);
/// For so long an advance stops for routine looks too. They notice what no write tells of, such as a new route.
const ATTENTIVE: SignedDuration = SignedDuration::from_secs(60);

impl Cluster {
    /// The cluster's time: the real time, plus all that [`Cluster::advance_clock`] has added.
    pub fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + self.api.now().duration_since(Timestamp::UNIX_EPOCH).unsigned_abs()
    }

    /// Moves the clock forward, stopping at each moment that a built-in controller waits for until all are idle.
    /// So CronJobs, TTLs, back-offs and deadlines fire in order, and at their own times.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), coracle::Error> {
    /// let cluster = coracle::Cluster::builder().start().await?;
    /// let (before, hour) = (cluster.now(), Duration::from_secs(3600));
    /// cluster.advance_clock(hour).await?;
    /// assert!(cluster.now() >= before + hour);
    /// # Ok(())
    /// # }
    /// ```
    pub async fn advance_clock(&self, by: Duration) -> Result<(), Error> {
        self.controls.advance_clock(by).await.map_err(refused)
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a JSON object")]
struct Advance {
    duration: Option<body::Span>,
}

pub(super) async fn serve(controls: &Controls, request: ControlRequest<'_>) -> Result<Value, Status> {
    controls.check_is_for_tests()?;
    match (request.method, request.rest) {
        ("GET", "") => {}
        ("POST", "advance") => {
            let Advance { duration } = body::read(&request)?;
            let duration = duration.ok_or_else(|| Status::bad_request(r#"say how far, as in {"duration": "1h"}"#))?;
            controls.advance_clock(duration.0).await?;
        }
        _ => return Err(request.unsupported()),
    }
    let clock = &controls.clock;
    Ok(value!({ "now": format_micro(clock.now()), "offset": span::format(clock.offset().unsigned_abs()) }))
}

impl Controls {
    async fn advance_clock(&self, by: Duration) -> Result<(), Status> {
        self.check_is_for_tests()?;
        let _alone = self.advancing.lock().await;
        let start = self.clock.offset();
        let goal = by.try_into().ok().and_then(|by| start.checked_add(by)).filter(|goal| *goal <= YEAR * MOST_YEARS);
        let goal = goal.ok_or_else(|| {
            Status::bad_request(format!("the clock can be at most {MOST_YEARS} years ahead; advance it by less"))
        })?;
        tokio::time::timeout(PATIENCE, self.step_to(goal)).await.map_err(|_| {
            let [done, asked, spent] = [(self.clock.offset() - start).unsigned_abs(), by, PATIENCE].map(span::format);
            let message = format!(
                "the clock has advanced by {done} of {asked} after {spent}, because the controllers have so much to \
                 do; `coracle settle` names what keeps changing, and another advance goes on from here"
            );
            Status::new(408, "Timeout", message)
        })??;
        self.check_controllers()
    }

    async fn step_to(&self, goal: SignedDuration) -> Result<(), Status> {
        let start = self.clock.offset();
        loop {
            let idle = self.steering.idle().await;
            let next_wake = if self.clock.offset() - start < ATTENTIVE { idle.next_wake } else { idle.next_stop };
            if self.clock.offset() >= goal {
                return Ok(());
            }
            let offset = next_wake.map_or(goal, |wake| wake.duration_since(self.clock.real_now()));
            let offset = offset.min(goal);
            if self.is_stored {
                let raise = |record: &mut Record| record.clock_offset = record.clock_offset.max(offset);
                record::edit(self.api.store(), raise).await.map_err(Status::internal)?;
            }
            self.clock.raise_offset(offset);
        }
    }
}
