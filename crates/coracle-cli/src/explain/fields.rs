//! `coracle fields`.

use clap::Args;
use clap::builder::styling::{AnsiColor, Style};
use coracle_explain::{Line, SecretValues, fields};
use coracle_object::time::Timestamp;

use super::Outcome;
use super::session::{Scope, Target};
use super::text::{FAINT, Text, age, headings, plain, styled, table};

const COLOURS: [AnsiColor; 5] =
    [AnsiColor::Cyan, AnsiColor::Magenta, AnsiColor::Green, AnsiColor::Yellow, AnsiColor::Blue];

/// Show an object, with each field's managers beside it
#[derive(Args)]
#[command(
    after_help = "Examples:\n  coracle fields deployment/web\n  coracle fields secret/login -n shop --show-secrets"
)]
pub struct Fields {
    #[command(flatten)]
    target: Target,

    /// Show a Secret's values, and the annotations that may repeat them
    #[arg(long)]
    show_secrets: bool,

    #[command(flatten)]
    scope: Scope,
}

impl Fields {
    pub async fn run(self) -> Outcome {
        self.target.parts()?;
        let session = self.scope.open().await?;
        let named = session.resolve(&self.target).await?;
        let object = session.source.get_whole(&named.resource, &named.namespace, &named.name).await?;
        let secrets = if self.show_secrets { SecretValues::Shown } else { SecretValues::Hidden };
        let fields = fields(&named.resource, &object.ok_or_else(|| named.not_found())?, secrets);
        let untracked =
            "the server records no managers for this object; before Kubernetes 1.18, it does so only after an apply";
        let warnings = Vec::from_iter(fields.managers.is_empty().then(|| untracked.to_owned()));
        session.answer(fields.to_value(), || draw(&fields, session.now), &warnings, &[])
    }
}

fn draw(fields: &coracle_explain::Fields, now: Timestamp) -> Vec<Text> {
    let colour = |name: &str| -> Style {
        COLOURS[fields.managers.iter().position(|it| it.name == name).unwrap_or(0) % COLOURS.len()].on_default()
    };
    let row = |line: &Line| {
        let names = fields.names(line).into_iter().map(|name| styled(colour(name), name));
        vec![Text::joined(names, ", "), styled(FAINT, "│ ").and(&line.text)]
    };
    let mut lines = table(fields.lines.iter().map(row).collect(), 0);
    if !fields.managers.is_empty() {
        let managers = fields.managers.iter().map(|it| {
            let when = it.time.map(|at| plain(format_args!("{} ago", age(at, now)))).unwrap_or_default();
            vec![
                styled(colour(&it.name), &it.name),
                plain(&it.operation),
                plain(&it.subresource),
                plain(&it.api_version),
                when,
            ]
        });
        let rows =
            [headings(&["MANAGER", "OPERATION", "SUBRESOURCE", "VERSION", "LAST CHANGE"])].into_iter().chain(managers);
        lines.extend([Text::default()].into_iter().chain(table(rows.collect(), 1)));
    }
    if fields.hides_values {
        lines.extend([Text::default(), styled(FAINT, "The Secret's values are hidden; --show-secrets shows them.")]);
    }
    lines
}
