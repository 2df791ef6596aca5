//! `cargo xtask differ --sequences`: writes by several managers to one stored object, compared after each step.
//!
//! Start at `run` below. `generate` makes a sequence, and `play` sends it to a server.

mod folder;
mod generate;
mod lab;
mod observe;
mod play;
mod schema_values;
mod shrink;
mod step;
mod subject;
mod webhooks;

use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use coracle_object::text::unless_empty;
use fastrand::Rng;

use self::lab::Lab;
use self::play::Outcome;
use self::step::Step;
use self::subject::Subject;
use super::Options;
use crate::parallel;

const SUBJECTS_AT_ONCE: usize = 3;
/// How often a disagreement has to show. Upstream's caches lag, and the two servers' seconds end at different steps.
const TRIES: usize = 3;
/// The share of sequences, in thousandths, on which behaviour has to agree.
const BAR: usize = 999;

struct Played<'a> {
    subject: &'a Subject,
    steps: Vec<Step>,
    outcome: Outcome,
    was_repeated: bool,
}

pub fn run(options: &Options, seed: u64) -> Result<ExitCode> {
    let mut subjects = options.from.as_deref().map_or_else(subject::own, folder::subjects)?;
    let is_named = |subject: &Subject| options.kind.iter().any(|name| subject.kind.eq_ignore_ascii_case(name));
    subjects.retain(|subject| options.kind.is_empty() || is_named(subject));
    ensure!(!subjects.is_empty(), "there is no such kind to try");
    let plan = generate::plan(&subjects, options.count, Rng::with_seed(seed));

    let mut lab = Lab::start()?;
    lab.prepare(plan.iter().map(|(subject, _)| *subject))?;
    let played = parallel::map(SUBJECTS_AT_ONCE, &plan, |(subject, sequences)| {
        play_all(&lab, subject, sequences).with_context(|| format!("while trying {}", subject.kind))
    });
    lab.check_alive()?;
    let played: Vec<Played> = played.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let is_close_enough = summarise(&played);
    print_findings(&lab, &played, options.show)?;
    Ok(if is_close_enough { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn play_all<'a>(lab: &Lab, subject: &'a Subject, sequences: &[Vec<Step>]) -> Result<Vec<Played<'a>>> {
    let fresh =
        |steps: &Vec<Step>| Played { subject, steps: steps.clone(), outcome: Outcome::default(), was_repeated: false };
    let mut all: Vec<Played> = sequences.iter().map(fresh).collect();
    for attempt in 0..TRIES {
        let open = all.iter_mut().filter(|played| attempt == 0 || played.outcome.differs_in_behaviour());
        let open: Vec<&mut Played> = open.collect();
        let batch: Vec<&[Step]> = open.iter().map(|played| &played.steps[..]).collect();
        let outcomes = play::batch(lab, subject, &batch)?;
        for (played, outcome) in open.into_iter().zip(outcomes) {
            (played.outcome, played.was_repeated) = (outcome, attempt > 0);
        }
    }
    Ok(all)
}

/// Prints the figures, and tells whether they reach the bar.
fn summarise(played: &[Played]) -> bool {
    let count = |holds: fn(&Played) -> bool| played.iter().filter(|played| holds(played)).count();
    let sum = |part: fn(&Outcome) -> usize| played.iter().map(|played| part(&played.outcome)).sum::<usize>();
    let share = |part: usize, whole: usize| format!("{part:>6}  {:6.2}%", 100.0 * part as f64 / whole.max(1) as f64);
    let (total, steps) = (played.len(), sum(|outcome| outcome.steps));
    let same_behaviour = count(|played| !played.outcome.differs_in_behaviour());
    let repeated = count(|played| played.was_repeated && !played.outcome.differs_in_behaviour());
    println!("\nsequences          {total:>6}");
    println!("steps              {steps:>6}");
    println!("upstream accepted  {}", share(sum(|outcome| outcome.accepted), steps));
    println!("admission requests {:>6}", sum(|outcome| outcome.reviews));
    println!("same behaviour     {}  of which {repeated} only when played again", share(same_behaviour, total));
    println!("same wording too   {}", share(count(|played| played.outcome.difference.is_none()), total));
    same_behaviour * 1000 >= total * BAR
}

/// Groups the disagreements by cause, and shrinks the shortest example of the commonest.
fn print_findings(lab: &Lab, played: &[Played], show: usize) -> Result<()> {
    let mut by_cause: BTreeMap<(bool, String), Vec<&Played>> = BTreeMap::new();
    for one in played {
        if let Some((last, difference)) = &one.outcome.difference {
            let through = unless_empty(one.steps[*last].subresource).map(|name| format!(", through /{name}"));
            let cause = format!("{}{}", difference.cause, through.unwrap_or_default());
            by_cause.entry((difference.is_wording, cause)).or_default().push(one);
        }
    }
    let mut groups: Vec<_> = by_cause.into_iter().collect();
    groups.sort_by_key(|((is_wording, _), examples)| (*is_wording, std::cmp::Reverse(examples.len())));
    for (rank, ((_, cause), examples)) in groups.iter().enumerate() {
        let mut kinds: Vec<&str> = examples.iter().map(|played| played.subject.kind.as_str()).collect();
        kinds.dedup();
        println!("\n## {} × {cause} ({:.80})", examples.len(), kinds.join(", "));
        let found = examples.iter().filter_map(|played| Some((played, played.outcome.difference.as_ref()?)));
        let Some((example, (last, difference))) = found.min_by_key(|(_, (last, _))| *last).filter(|_| rank < show)
        else {
            continue;
        };
        let (steps, difference) = shrink::shrink(lab, example.subject, &example.steps[..=*last], difference)?;
        steps.iter().for_each(|step| println!("{}", step.describe(example.subject)));
        for (server, lines) in ["upstream", "Coracle "].iter().zip(&difference.sides) {
            lines.iter().for_each(|line| println!("  {server}  {:.1500}", line.replace('\n', "\\n")));
        }
    }
    Ok(())
}
