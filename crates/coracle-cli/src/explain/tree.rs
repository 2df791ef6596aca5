//! `coracle tree`.

use clap::Args;
use coracle_explain::words::listed;
use coracle_explain::{BrokenReference, Node, Tie};
use coracle_object::OwnerReference;
use coracle_object::time::Timestamp;

use super::Outcome;
use super::session::{Root, Scope, Target, home};
use super::text::{self, BAD, DOUBTFUL, FAINT, GOOD, PLAIN, Text, age, branch, headings, plain, styled, table};

/// Show an object's dependents and owners, or what is in a namespace or a Helm release
#[derive(Args)]
#[command(
    after_help = "Examples:\n  coracle tree deployment/web\n  coracle tree namespace/shop\n  coracle tree release/web\n  coracle tree pod/web-0 -n shop -o json"
)]
pub struct Tree {
    #[command(flatten)]
    target: Target,

    #[command(flatten)]
    scope: Scope,
}

impl Tree {
    pub async fn run(self) -> Outcome {
        let (session, root) = self.scope.open_at_root(&self.target).await?;
        let source = &session.source;
        let (tree, json, model, home) = match &root {
            Root::Object(object) => {
                let mut model = source.scan_around(object, self.scope.all_namespaces).await?;
                let tree = source.tree(&mut model, object).await?;
                let json = tree.to_value();
                (tree, json, model, home(object))
            }
            Root::Release(release) => {
                let mut model = source.scan_around(&release.record, true).await?;
                let tree = source.release_tree(&mut model, release).await?;
                let mut json = tree.to_value();
                json.set("release", release.to_value());
                (tree, json, model, release.record.namespace())
            }
        };
        let lines = || {
            let rows = vec![headings(&["OBJECT", "STATUS", "REVISION", "AGE", "NOTES"])];
            let mut drawing = Drawing { rows, home, now: session.now };
            drawing.row(Text::default(), &tree.object);
            drawing.branches("", &[&tree.object.branches[..], &tree.contents].concat(), &[], None);
            if !tree.owners.is_empty() || !tree.broken.is_empty() {
                drawing
                    .rows
                    .extend([vec![], vec![text::object(&tree.object.object, drawing.home).and(" is owned by")]]);
                drawing.branches("", &tree.owners, &tree.broken, Some(&tree.object));
            }
            table(drawing.rows, 1)
        };
        session.answer(json, lines, &tree.warnings, &model.gaps())
    }
}

struct Drawing<'a> {
    rows: Vec<Vec<Text>>,
    home: &'a str,
    now: Timestamp,
}

/// The mark on a match that rests on the selector alone.
pub fn mark(tie: Tie) -> Option<Text> {
    (tie == Tie::Selector).then(|| styled(DOUBTFUL, "by selector only"))
}

impl Drawing<'_> {
    /// Among owners, the `broken` references of `dependent` are branches too.
    fn branches(&mut self, stem: &str, nodes: &[Node], broken: &[BrokenReference], dependent: Option<&Node>) {
        let own: Vec<_> = broken
            .iter()
            .filter(|it| dependent.is_some_and(|node| !node.is_repeat && node.object == it.dependent))
            .collect();
        for (index, node) in nodes.iter().enumerate() {
            let (lead, stem) = branch(stem, index + 1 == nodes.len() + own.len());
            self.row(lead, node);
            self.branches(&stem, &node.branches, broken, Some(node));
        }
        for (index, it) in own.iter().enumerate() {
            let (owner, lead) = (OwnerReference(&it.reference), branch(stem, index + 1 == own.len()).0);
            let name = lead.then(text::named(owner.kind(), "", owner.name(), ""));
            self.rows.push(vec![name, Text::default(), Text::default(), Text::default(), styled(BAD, &it.problem)]);
        }
    }

    fn row(&mut self, lead: Text, node: &Node) {
        let status = match (node.terminating_since, &node.readiness) {
            (Some(since), _) => styled(BAD, format_args!("Terminating for {}", age(since, self.now))),
            (None, Some(it)) => {
                styled(it.is_ready.map_or(PLAIN, |ready| if ready { GOOD } else { DOUBTFUL }), &it.summary)
            }
            (None, None) => Text::default(),
        };
        let plural = if node.finalizers.len() > 1 { "s" } else { "" };
        let notes = [
            node.note.as_ref().map(plain),
            node.tie.and_then(mark),
            (!node.finalizers.is_empty())
                .then(|| plain(format_args!("finalizer{plural} {}", listed(&node.finalizers)))),
            node.is_repeat.then(|| styled(FAINT, "shown above")),
        ];
        self.rows.push(vec![
            lead.then(text::object(&node.object, self.home)),
            status,
            node.revision.map(plain).unwrap_or_default(),
            node.created.map(|at| plain(age(at, self.now))).unwrap_or_default(),
            Text::joined(notes.into_iter().flatten(), "; "),
        ]);
    }
}
