//! What is left of a delete, now or after waiting.

use std::time::Duration;

use coracle_explain::words::{count, sampled};
use coracle_explain::{ClusterFlags, Id, Model, Object, Probes, Root, why};
use coracle_object::{Value, value};
use tokio::time::{Instant, sleep};

use super::session::{Session, home};
use super::text::{self, COMMAND, FAINT, GOOD, Text, and_more, plain, styled, table};
use super::{Failure, screen};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// After this long with nothing gone, the causes are told.
const STALL: Duration = Duration::from_secs(5);
const MOST_SHOWN: usize = 20;

pub struct Leftovers {
    /// Each with what keeps it.
    pub objects: Vec<(Id, String)>,
    /// Sought only when waiting has not helped.
    roots: Vec<Root>,
    has_gaps: bool,
}

impl Leftovers {
    /// Waits at most `patience` for the `doomed` to go, and says on standard error how that is going.
    pub async fn after(
        session: &Session,
        model: &mut Model,
        target: &Object,
        doomed: &[Id],
        patience: Duration,
    ) -> Result<Leftovers, Failure> {
        let (start, source) = (Instant::now(), &session.source);
        let mut left = source.remaining(model, doomed).await?;
        let (mut pause, mut told, mut unchanged_since) = (FIRST_PAUSE, 0, None);
        while !left.is_empty() && start.elapsed() < patience {
            if told != left.len() {
                (told, unchanged_since) = (left.len(), Some(Instant::now()));
                screen::remark(&styled(FAINT, format_args!("Waiting for {}", sampled(&left))));
            } else if unchanged_since.take_if(|since| since.elapsed() > STALL).is_some() {
                for root in roots(session, model, target, &left).await?.iter().take(3) {
                    screen::remark(&styled(FAINT, format_args!("  {} {}", root.object, root.cause)));
                }
            }
            sleep(pause.min(patience.saturating_sub(start.elapsed()))).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
            left = source.remaining(model, &left).await?;
        }
        let roots = if patience.is_zero() { Vec::new() } else { roots(session, model, target, &left).await? };
        let objects = left.into_iter().map(|id| (id.clone(), state(model, &id))).collect();
        Ok(Leftovers { objects, roots, has_gaps: !model.gaps().is_empty() })
    }

    pub fn to_value(&self) -> Value {
        self.objects.iter().map(|(id, detail)| id.to_value_with(value!({ "detail": detail }))).collect()
    }

    pub fn lines(&self, target: &Object, has_waited: bool, flags: &ClusterFlags) -> Vec<Text> {
        let home = home(target);
        if self.objects.is_empty() {
            return vec![styled(
                GOOD,
                if self.has_gaps { "All that could be listed is gone." } else { "Nothing is left." },
            )];
        }
        let mut lines = vec![plain(format_args!(
            "{} left{}:",
            count(self.objects.len(), "object"),
            if has_waited { "" } else { " for now" }
        ))];
        let row = |(id, state): &(Id, String)| vec![plain("  ").then(text::object(id, home)), plain(state)];
        lines.extend(table(self.objects.iter().take(MOST_SHOWN).map(row).collect(), 0));
        if self.objects.len() > MOST_SHOWN {
            lines.push(plain("  ").then(and_more(self.objects.len() - MOST_SHOWN)));
        }
        lines.extend(super::why::root_causes(&self.roots, home));
        if !has_waited {
            let first = self.objects.iter().map(|(id, _)| id).min_by_key(|id| id.uid != target.uid());
            let command = first.map(|id| flags.add_to(format_args!("coracle why {}", id.arguments())));
            lines.extend(command.map(|command| plain("If it lasts: ").with(COMMAND, command)));
        }
        lines
    }
}

fn state(model: &Model, id: &Id) -> String {
    let holds = model.get(&id.uid).map(|object| coracle_explain::causes(model, object)).unwrap_or_default();
    match holds.is_empty() {
        true => "has not been deleted yet".to_owned(),
        false => holds.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "),
    }
}

/// The target's root causes while it is there, and after that those of the first few objects that outlive it.
async fn roots(session: &Session, model: &mut Model, target: &Object, left: &[Id]) -> Result<Vec<Root>, Failure> {
    if let Some(target) = model.get(target.uid()).cloned() {
        return Ok(session.source.why(model, &target).await?.roots);
    }
    let mut roots = Vec::new();
    for object in left.iter().take(MOST_SHOWN).filter_map(|id| model.get(&id.uid)) {
        let answer = why(model, object, &Probes::default()).with_flags(&session.source.flags);
        let fresh: Vec<_> = answer.roots.into_iter().filter(|it| !roots.contains(it)).collect();
        roots.extend(fresh);
    }
    Ok(roots)
}
