//! The rules that stand at one place in a schema.

use std::sync::Arc;

use coracle_object::Value;
use coracle_release::Release;

use super::{RULES, field_path};
use crate::check::Variables;
use crate::decl::Decl;
use crate::dialect::Dialect;
use crate::estimate::estimate;
use crate::program::{instantiate, typed};
use crate::syntax::Node;
use crate::types::Type;

pub(super) struct Site {
    /// None where the schema has no type, and then no rule compiles.
    pub decl: Option<Arc<Decl>>,
    pub rules: Vec<Rule>,
}

pub(super) struct Rule {
    /// As the schema has it.
    pub written: Value,
    pub condition: Result<Compiled, String>,
    pub message: Option<Result<Compiled, String>>,
    /// Whether it names `oldSelf`.
    pub transition: bool,
    /// Empty when there is no `fieldPath`, and none when that leads nowhere.
    pub field_path: Option<String>,
}

pub(super) struct Compiled {
    pub root: Node,
    pub most_cost: u64,
}

/// The type that an expression must have, and the words for its three ways to fail.
struct Role(Type, [&'static str; 3]);

const CONDITION: Role = Role(Type::Bool, ["compilation failed", "cel expression must evaluate to a bool", "program"]);
const MESSAGE: Role = Role(
    Type::String,
    ["messageExpression compilation failed", "messageExpression must evaluate to a string", "messageExpression"],
);

impl Site {
    pub fn compile(schema: &Value, resource: bool, release: &Release) -> Site {
        let decl = Decl::of(schema, "selfType", resource, release).map(Arc::new);
        let rules = schema[RULES]
            .items()
            .iter()
            .map(|written| Rule::compile(written, schema, decl.as_deref(), release))
            .collect();
        Site { decl, rules }
    }
}

impl Rule {
    fn compile(written: &Value, schema: &Value, decl: Option<&Decl>, release: &Release) -> Rule {
        let compile = |key: &str, Role(wanted, [unreadable, mistyped, subject]): Role| {
            let decl = decl.ok_or("failed to convert to declType for CEL validation rules")?;
            let old = if written["optionalOldSelf"].bool() { Type::optional(decl.ty.clone()) } else { decl.ty.clone() };
            let variables = Variables::from([("self".into(), decl.ty.clone()), ("oldSelf".into(), old)]);
            let root = typed(written[key].str(), &variables, Dialect::of(release))
                .map_err(|issues| format!("{unreadable}: {issues}"))?;
            if root.ty != wanted {
                return Err(mistyped.to_owned());
            }
            let most_cost = estimate(&root, decl, release);
            Ok(Compiled { root: instantiate(root).map_err(|problem| format!("{subject} {problem}"))?, most_cost })
        };
        let condition = compile("rule", CONDITION);
        let has_message = condition.is_ok() && !written["messageExpression"].is_zero();
        Rule {
            written: written.clone(),
            transition: condition.as_ref().is_ok_and(|condition| condition.root.mentions("oldSelf")),
            condition,
            message: has_message.then(|| compile("messageExpression", MESSAGE)),
            field_path: field_path::resolve(written["fieldPath"].str(), schema),
        }
    }
}
