//! Runs a checked expression, and counts what it costs.

mod macros;

use crate::library::{Authorizer, Function, describe};
use crate::syntax::{Call, Initializer, Node, Op, Selection, descend};
use crate::value::{Dict, Val};

/// The most that one expression may cost.
pub(crate) const COST_LIMIT: u64 = 1_000_000;
/// Some cheap operations double a value, so cost alone does not bound memory.
pub(crate) const HEAVIEST_VALUE: usize = 64 << 20;

/// Why an expression has no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("no such overload")]
    NoOverload,
    #[error("operation cancelled: actual cost limit exceeded")]
    CostLimit,
    #[error("{0}")]
    Failed(String),
}

impl From<String> for Error {
    fn from(message: String) -> Error {
        Error::Failed(message)
    }
}

impl From<&str> for Error {
    fn from(message: &str) -> Error {
        Error::Failed(message.into())
    }
}

pub(crate) type Outcome = Result<Val, Error>;
/// Gives the value of a variable.
pub(crate) type Lookup<'a> = &'a dyn Fn(&str) -> Option<Outcome>;

struct Machine<'a> {
    lookup: Lookup<'a>,
    authorizer: Option<&'a dyn Authorizer>,
    locals: Vec<Val>,
    cost: u64,
}

/// The value, and what it cost.
pub(crate) fn run(root: &Node, lookup: Lookup, authorizer: Option<&dyn Authorizer>) -> (Outcome, u64) {
    let mut machine = Machine { lookup, authorizer, locals: Vec::new(), cost: 0 };
    (machine.eval(root), machine.cost)
}

pub(crate) fn constant(node: &Node) -> Outcome {
    run(node, &|_| None, None).0
}

impl Machine<'_> {
    fn charge(&mut self, cost: u64) -> Result<(), Error> {
        self.cost = self.cost.saturating_add(cost);
        if self.cost > COST_LIMIT { Err(Error::CostLimit) } else { Ok(()) }
    }

    fn eval(&mut self, node: &Node) -> Outcome {
        match (&node.constant, &node.op) {
            (Some(constant), _) => Ok(constant.clone()),
            (_, Op::Variable(name)) => self.charge(1).and_then(|()| self.variable(name)),
            (_, Op::Local(slot)) => self.charge(1).map(|()| self.locals[*slot].clone()),
            _ => descend(|| self.compound(node)),
        }
    }

    fn compound(&mut self, node: &Node) -> Outcome {
        let args = node.args.as_slice();
        let value = match &node.op {
            Op::Select(field, selection) => return self.select(&args[0], field, *selection),
            Op::Logic(settled_by) => return self.logic(*settled_by, args, Machine::eval),
            Op::Call(call) => self.call(call, args),
            Op::List(optional) => self.list(args, optional),
            Op::Map(optional) => self.map(args, optional),
            Op::Message(name, fields) => self.message(name, fields, args),
            Op::Loop(kind, names) => self.comprehension(*kind, names.len(), args),
            Op::Bind(binding, _) => self.bind(*binding, &args[0], &args[1]),
            _ => Err(Error::NoOverload),
        }?;
        if value.weight() > HEAVIEST_VALUE { Err(Error::CostLimit) } else { Ok(value) }
    }

    /// A path that is part of another does not pay for its start.
    fn eval_within_path(&mut self, node: &Node) -> Outcome {
        let value = self.eval(node)?;
        self.cost = self.cost.saturating_sub(u64::from(is_path(node)));
        Ok(value)
    }

    fn variable(&self, name: &str) -> Outcome {
        (self.lookup)(name).unwrap_or_else(|| Err(format!("no such attribute(s): {name}").into()))
    }

    fn select(&mut self, operand: &Node, field: &coracle_object::Str, selection: Selection) -> Outcome {
        self.charge(u64::from(selection != Selection::Presence) + u64::from(!is_path(operand)))?;
        let operand = self.eval(operand)?;
        let (found, wrapped) = match &operand {
            Val::Map(map) => (map.field(field), false),
            Val::Optional(inner) => match inner.as_deref() {
                Some(Val::Map(map)) => (map.field(field), true),
                _ => (None, true),
            },
            Val::List(_) => return Err("unsupported index type 'string' in list".into()),
            _ => (None, false),
        };
        match selection {
            Selection::Presence => Ok(found.is_some().into()),
            Selection::Plain if !wrapped => found.ok_or_else(|| format!("no such key: {field}").into()),
            _ => Ok(found.into()),
        }
    }

    /// An operand that settles the result hides the errors of the others.
    fn logic<T>(
        &mut self,
        settled_by: bool,
        operands: impl IntoIterator<Item = T>,
        mut eval: impl FnMut(&mut Self, T) -> Outcome,
    ) -> Outcome {
        let mut failure = None;
        for operand in operands {
            match eval(self, operand).and_then(truth) {
                Ok(flag) if flag == settled_by => return Ok(flag.into()),
                Ok(_) => {}
                Err(Error::CostLimit) => return Err(Error::CostLimit),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.map_or(Ok(Val::Bool(!settled_by)), Err)
    }

    fn call(&mut self, call: &Call, args: &[Node]) -> Outcome {
        match (call.name.as_str(), args) {
            ("_?_:_", [condition, then, otherwise]) => {
                let branch = if truth(self.eval(condition)?)? { then } else { otherwise };
                self.eval_within_path(branch)
            }
            ("_[_]" | "_[?_]", [container, key]) => {
                self.charge(u64::from(!is_path(container)))?;
                let values = [self.eval(container)?, self.eval_within_path(key)?];
                self.dispatch(call, &values, false)
            }
            ("or" | "orValue", [first, fallback]) => match self.eval(first)? {
                Val::Optional(None) => self.eval(fallback),
                Val::Optional(Some(inner)) if call.name == "orValue" => Ok(Val::clone(&inner)),
                present @ Val::Optional(_) => Ok(present),
                _ => Err(Error::NoOverload),
            },
            (name, [a, b]) => {
                let free = name == "@in" && matches!(b.constant, Some(Val::List(_)));
                let values = [self.eval(a)?, self.eval(b)?];
                match (self.dispatch(call, &values, free)?, self.authorizer) {
                    (Val::Question(asked), Some(authorizer)) if name == "check" => {
                        Ok(Val::Decision(authorizer.check(&asked.access).into()))
                    }
                    (value, _) => Ok(value),
                }
            }
            _ => {
                let values = args.iter().map(|arg| self.eval(arg)).collect::<Result<Vec<_>, _>>()?;
                self.dispatch(call, &values, false)
            }
        }
    }

    fn dispatch(&mut self, call: &Call, values: &[Val], free: bool) -> Outcome {
        let cost = |function: &&Function| function.cost.of_call(values, call.ambiguous);
        self.charge(call.candidates.first().filter(|_| !free).map_or(0, cost))?;
        let mut outcomes = call.candidates.iter().map(|function| (function.run)(values));
        outcomes
            .find(|outcome| !matches!(outcome, Err(Error::NoOverload)))
            .unwrap_or_else(|| Err(no_overload(call, values)))
    }

    /// The value of an item of a literal; none for an optional item that is absent.
    fn item(&mut self, node: &Node, optional: bool) -> Result<Option<Val>, Error> {
        match self.eval(node)? {
            value if !optional => Ok(Some(value)),
            Val::Optional(inner) => Ok(inner.as_deref().cloned()),
            value => {
                Err(format!("cannot initialize optional element from non-optional value {}", describe(&value)).into())
            }
        }
    }

    fn list(&mut self, items: &[Node], optional: &[bool]) -> Outcome {
        self.charge(10)?;
        items.iter().zip(optional).filter_map(|(item, optional)| self.item(item, *optional).transpose()).collect()
    }

    fn map(&mut self, args: &[Node], optional: &[bool]) -> Outcome {
        self.charge(30)?;
        let mut pairs = Vec::new();
        for ([key, value], optional) in args.as_chunks().0.iter().zip(optional) {
            pairs.extend(Some(self.eval(key)?).zip(self.item(value, *optional)?));
        }
        Dict::built(pairs, false).map(Val::Map)
    }

    fn message(&mut self, name: &coracle_object::Str, fields: &[Initializer], values: &[Node]) -> Outcome {
        self.charge(40)?;
        let mut pairs = Vec::new();
        for (field, value) in fields.iter().zip(values) {
            pairs.extend(self.item(value, field.optional)?.map(|value| (Val::Text(field.name.clone()), value)));
        }
        Ok(Val::Map(Dict::built(pairs, false)?.of_type(name)))
    }
}

/// Upstream charges one unit to start a chain of selections and indexes, and one for each link.
fn is_path(node: &Node) -> bool {
    match &node.op {
        Op::Variable(_) | Op::Local(_) => node.constant.is_none(),
        Op::Select(_, selection) => *selection != Selection::Presence,
        Op::Call(call) => call.name.starts_with("_["),
        _ => false,
    }
}

fn truth(value: Val) -> Result<bool, Error> {
    if let Val::Bool(flag) = value { Ok(flag) } else { Err(Error::NoOverload) }
}

fn no_overload(call: &Call, values: &[Val]) -> Error {
    let name = call.name.as_str();
    // Whether the first operand has the operator at all, whatever the second is.
    let supported = match (name, values.first()) {
        ("_<_" | "_<=_" | "_>_" | "_>=_", Some(first)) => first.compare(first).is_some(),
        ("_+_", Some(first)) => !matches!(first, Val::Null | Val::Bool(_) | Val::Map(_)),
        ("_-_" | "_*_" | "_/_" | "_%_" | "-_", Some(first)) => first.as_double().is_some(),
        _ => name != "size",
    };
    if !supported {
        return format!("no such overload: {name}").into();
    }
    if name.contains(['_', '@']) || matches!(name, "contains" | "startsWith" | "endsWith" | "matches") {
        return Error::NoOverload;
    }
    let types: Vec<_> = values.iter().map(Val::type_name).collect();
    format!("no such overload: {name}({})", types.join(", ")).into()
}
