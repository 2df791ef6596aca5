//! Taking changes in batches while a client writes quickly and no controller has anything to do about it.
//!
//! Most of a round's cost is waking every controller, however few changes it shows them.

use std::time::Duration;

use tokio::time::Instant;

const PAUSE: Duration = Duration::from_millis(3);
/// So that the first changes of a test, and any that follow a reaction, are seen at once.
const IDLE_ROUNDS: u32 = 16;

pub struct Pace {
    idle_rounds: u32,
    last_round: Instant,
}

impl Pace {
    pub fn new() -> Pace {
        Pace { idle_rounds: 0, last_round: Instant::now() }
    }

    /// How long to leave changes unread after a round.
    pub fn pause(&mut self, was_idle: bool) -> Option<Duration> {
        let now = Instant::now();
        let is_quick = now - std::mem::replace(&mut self.last_round, now) < 2 * PAUSE;
        self.idle_rounds = if was_idle && is_quick { self.idle_rounds.saturating_add(1) } else { 0 };
        (self.idle_rounds > IDLE_ROUNDS).then_some(PAUSE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn it_pauses_only_in_a_quick_series_of_rounds_that_did_nothing() {
        let mut pace = Pace::new();
        let pauses = |pace: &mut Pace| (0..=IDLE_ROUNDS).filter_map(|_| pace.pause(true)).count();
        assert_eq!(pauses(&mut pace), 1);
        assert_eq!((pace.pause(false), pauses(&mut pace)), (None, 1));
        tokio::time::advance(2 * PAUSE).await;
        assert_eq!(pace.pause(true), None);
    }
}
