//! Calls that are not functions: `has`, the comprehensions, and those that name a value.

use coracle_object::Str;
use coracle_release::Gate;

use super::{Binding, Loop, Node, Op, Selection};
use crate::dialect::{Dialect, Usage};
use crate::issue::Issue;

/// The node for a call. `args` begins with the target, if `member`.
pub(super) fn expand(
    at: usize,
    name: &str,
    member: bool,
    mut args: Vec<Node>,
    dialect: &Dialect,
) -> Result<Node, Issue> {
    let bindings = dialect.usage == Usage::DeviceSelector;
    let (kind, variables) = match (name, member, args.len()) {
        ("has", false, 1) => return presence(at, args.remove(0)),
        ("optMap", true, 3) => return bind(at, Binding::OptMap, name, args.remove(1), args),
        ("optFlatMap", true, 3) => return bind(at, Binding::OptFlatMap, name, args.remove(1), args),
        ("bind", true, 4) if bindings && args[0].dotted_name().as_deref() == Some("cel") => {
            let rest = args.split_off(2);
            return bind(at, Binding::Plain, "cel.bind", args.remove(1), rest);
        }
        ("sortBy", true, 3) if dialect.has(Gate::CelListExtensions) => return sort_by(at, args, dialect),
        ("all", true, count @ (3 | 4)) => (Loop::All, count - 2),
        ("exists", true, count @ (3 | 4)) => (Loop::Exists, count - 2),
        ("exists_one", true, count @ (3 | 4)) | ("existsOne", true, count @ 4) => (Loop::ExistsOne, count - 2),
        ("map", true, 3 | 4) | ("filter", true, 3) => (Loop::ToList, 1),
        ("transformList", true, 4 | 5) => (Loop::ToList, 2),
        ("transformMap", true, 4 | 5) => (Loop::ToMap, 2),
        ("transformMapEntry", true, 4 | 5) => (Loop::ToEntries, 2),
        _ => return Ok(Node::call(at, name, member, args)),
    };
    if variables == 2 && !dialect.has(Gate::CelTwoVariableComprehensions) {
        return Ok(Node::call(at, name, member, args));
    }
    let complaint = if name == "map" || name == "filter" { "is not an identifier" } else { "must be a simple name" };
    let mut names = Vec::new();
    for variable in args.drain(1..=variables) {
        let name = name_of(&variable).ok_or_else(|| Issue::new(variable.at, format!("argument {complaint}")))?;
        if names.contains(&name) {
            return Err(Issue::new(variable.at, format!("duplicate variable name: {name}")));
        }
        names.push(name);
    }
    if name == "filter" {
        args.push(Node::new(at, Op::Variable(names[0].clone()), Vec::new()));
    }
    Ok(Node::new(at, Op::Loop(kind, names), args))
}

/// `list.sortBy(item, key)` sorts the list by `list.map(item, key)`.
fn sort_by(at: usize, mut args: Vec<Node>, dialect: &Dialect) -> Result<Node, Issue> {
    const LIST: &str = "@sorted";
    let list = || Node::new(at, Op::Variable(LIST.into()), Vec::new());
    let target = std::mem::replace(&mut args[0], list());
    let keys = expand(at, "map", true, args, dialect)?;
    let sorted = Node::call(at, "@sortByAssociatedKeys", true, vec![list(), keys]);
    Ok(Node::new(at, Op::Bind(Binding::Plain, LIST.into()), vec![target, sorted]))
}

fn name_of(node: &Node) -> Option<Str> {
    if let Op::Variable(name) = &node.op { Some(name.clone()) } else { None }
}

fn presence(at: usize, argument: Node) -> Result<Node, Issue> {
    match argument.op {
        Op::Select(field, Selection::Plain) => Ok(Node::new(at, Op::Select(field, Selection::Presence), argument.args)),
        _ => Err(Issue::new(argument.at, "invalid argument to has() macro")),
    }
}

fn bind(at: usize, binding: Binding, name: &str, variable: Node, args: Vec<Node>) -> Result<Node, Issue> {
    let complaint = match binding {
        Binding::Plain => "variable names must be simple identifiers",
        _ => "variable name must be a simple identifier",
    };
    let variable = name_of(&variable).ok_or_else(|| Issue::new(variable.at, format!("{name}() {complaint}")))?;
    Ok(Node::new(at, Op::Bind(binding, variable), args))
}
