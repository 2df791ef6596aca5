//! `coracle delete`.

use std::time::Duration;

use clap::{ArgAction, Args, ValueEnum};
use coracle_explain::words::count;
use coracle_explain::{Fate, Id, Model, Object, Propagation, Release, overlap_warnings, preview, reaping, uninstall};
use coracle_object::resources::EVENTS;
use coracle_object::text::shell_word;
use coracle_object::{Value, span, value};

use super::preview::{of_delete, of_reap, of_uninstall, reaped};
use super::session::{Root, Scope, Session, Target, home};
use super::text::{self, Text, plain};
use super::waiting::Leftovers;
use super::{Failure, Outcome};

/// Delete an object and show what is left, or preview what a delete would take
#[derive(Args)]
#[command(after_help = "Examples:
  coracle delete namespace/shop --preview
  coracle delete release/web --preview
  coracle delete deployment/web --cascade=foreground --wait
  coracle delete deployment/web --reap")]
pub struct Delete {
    #[command(flatten)]
    target: Target,

    /// Show what would be deleted, orphaned or blocked, in order, and what would break, and change nothing
    #[arg(long)]
    preview: bool,

    /// What becomes of the dependents
    #[arg(long, value_name = "POLICY", default_value = "background", ignore_case = true)]
    cascade: Cascade,

    /// Wait until the object and all that goes with it are gone
    #[arg(long, conflicts_with = "preview", value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(
        default_value_t = false,
        default_missing_value = "true",
        hide_default_value = true,
        hide_possible_values = true
    )]
    wait: bool,

    /// How long --wait waits before it explains what is left, and fails
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = span::parse)]
    timeout: Duration,

    /// Cascade from here, for a cluster with no collector: scale to zero, delete the dependents, then the object
    #[arg(long, conflicts_with = "cascade")]
    reap: bool,

    /// How long --reap waits for a controller to observe the scaling to zero, before it goes on regardless
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = span::parse, requires = "reap")]
    scale_timeout: Duration,

    #[command(flatten)]
    scope: Scope,
}

#[derive(Clone, Copy, ValueEnum)]
enum Cascade {
    /// The object goes at once, and its dependents follow
    #[value(alias = "true")]
    Background,
    /// The object stays until its blocking dependents are gone
    Foreground,
    /// The dependents stay, and lose their reference
    #[value(alias = "false")]
    Orphan,
}

/// A delete that has been made.
struct Made {
    json: Value,
    lines: Vec<Text>,
    /// What is to go.
    doomed: Vec<Id>,
    warnings: Vec<String>,
    model: Model,
}

impl Delete {
    pub async fn run(self) -> Outcome {
        let (session, object) = match self.scope.open_at_root(&self.target).await? {
            (session, Root::Object(object)) => (session, object),
            (session, Root::Release(release)) => return self.preview_uninstall(&session, &release).await,
        };
        if session.namespace.is_empty() && object.resource.namespaced && !self.preview {
            return Err(format!("-A alone does not say enough to delete by; add -n {}", object.namespace()).into());
        }
        let mut model = session.source.scan_around(&object, self.scope.all_namespaces).await?;
        if !self.reap {
            session.source.load_for_preview(&mut model).await?;
        }
        if self.preview {
            return self.preview(&session, &model, &object);
        }
        let Made { mut json, mut lines, doomed, warnings, mut model } = match self.reap {
            true => self.reap(&session, &model, &object).await?,
            false => self.delete(&session, model, &object).await?,
        };
        let patience = if self.wait { self.timeout } else { Duration::ZERO };
        let left = Leftovers::after(&session, &mut model, &object, &doomed, patience).await?;
        json.set("left", left.to_value());
        lines.extend(left.lines(&object, self.wait, &session.source.flags));
        session.answer(json, || lines, &warnings, &model.gaps())?;
        match left.objects.len() {
            number @ 1.. if self.wait => {
                let (left, waited) = (count(number, "object"), span::format(self.timeout));
                Err(format!("{left} still left after {waited}; the deletion goes on, and --timeout waits longer")
                    .into())
            }
            _ => Ok(()),
        }
    }

    fn policy(&self) -> Propagation {
        match self.cascade {
            Cascade::Background => Propagation::Background,
            Cascade::Foreground => Propagation::Foreground,
            Cascade::Orphan => Propagation::Orphan,
        }
    }

    fn preview(&self, session: &Session, model: &Model, object: &Object) -> Outcome {
        if self.reap {
            let plan = reaping(model, object);
            return session.answer(plan.to_value(), || of_reap(&plan, home(object)), &plan.warnings, &model.gaps());
        }
        let plan = preview(model, object, Some(self.policy()), session.now);
        if let Some(refusal) = &plan.refusal {
            return Err(format!("the server would refuse to delete {}: {refusal}", plan.target).into());
        }
        let (mut json, warnings) = (plan.to_value(), overlap_warnings(model, object));
        json.set("warnings", warnings.clone());
        session.answer(json, || of_delete(&plan, home(object)), &warnings, &model.gaps())
    }

    async fn preview_uninstall(&self, session: &Session, release: &Release) -> Outcome {
        let id = release.id();
        if !self.preview || self.reap {
            let command = session.source.flags.add_to_helm(format_args!(
                "helm uninstall {} -n {}",
                shell_word(&id.name),
                shell_word(&id.namespace)
            ));
            return Err(
                format!("a Helm release is deleted with `{command}`; --preview shows what that would do").into()
            );
        }
        let mut model = session.source.scan_around(&release.record, true).await?;
        session.source.load_for_preview(&mut model).await?;
        let (plan, warnings) = (uninstall(&model, release, self.policy(), session.now), release.warnings(&model));
        let mut json = plan.to_value();
        json.set("release", release.to_value());
        json.set("warnings", warnings.clone());
        session.answer(json, || of_uninstall(&plan), &warnings, &model.gaps())
    }

    async fn delete(&self, session: &Session, model: Model, object: &Object) -> Result<Made, Failure> {
        let plan = preview(&model, object, Some(self.policy()), session.now);
        session.source.delete(object, self.policy()).await?;
        let doomed = plan.effects.iter().filter(|it| it.is_doomed()).map(|it| it.object.clone());
        // A Namespace's Events would crowd out all else, and it waits for them itself.
        let doomed: Vec<_> = doomed.filter(|id| id.resource.name != EVENTS || *id == plan.target).collect();
        let orphaned: Vec<_> = plan.with_fate(Fate::Orphaned).map(|it| it.object.to_value()).collect();
        let mut line = plain("Deleting ").then(text::object(&plan.target, home(object)));
        line = line.and(format_args!(" (cascade={})", plan.policy.name().to_lowercase()));
        for (number, words) in [(doomed.len().saturating_sub(1), ", with"), (orphaned.len(), ", orphaning")] {
            if number > 0 {
                line = line.and(format_args!("{words} {}", count(number, "other object")));
            }
        }
        let (warnings, deleted) =
            (overlap_warnings(&model, object), doomed.iter().map(Id::to_value).collect::<Value>());
        let json = value!({
            "target": plan.target.to_value(),
            "policy": plan.policy.name(),
            "deleted": deleted,
            "orphaned": orphaned,
            "warnings": warnings.clone(),
        });
        Ok(Made { json, lines: vec![line.and(".")], doomed, warnings, model })
    }

    async fn reap(&self, session: &Session, model: &Model, object: &Object) -> Result<Made, Failure> {
        let done = session.source.reap(model, object, self.scale_timeout).await?;
        let scaled = || plain("Scaled ").then(text::object(&object.id(), home(object))).and(" to zero");
        let mut lines = match done.was_observed {
            Some(true) => vec![scaled().and("."), Text::default()],
            Some(false) => {
                let waited = span::format(self.scale_timeout);
                vec![scaled().and(format_args!("; no controller observed that within {waited}.")), Text::default()]
            }
            None => Vec::new(),
        };
        lines.extend(reaped(&done.reaping, home(object)).into_iter().chain([Text::default()]));
        let mut json = done.reaping.to_value();
        json.set("scalingObserved", done.was_observed);
        let doomed = done.reaping.dependents.into_iter().map(|(id, _)| id).chain([object.id()]).collect();
        Ok(Made { json, lines, doomed, warnings: done.reaping.warnings, model: done.model })
    }
}
