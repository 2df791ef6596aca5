//! The expression tree. The parser builds it, and the checker fills in its types and functions.
//!
//! Start at `Node` below. Text goes through `lexer` and then `parser`.

mod lexer;
mod literal;
mod macros;
mod parser;
mod quoted;
mod tokens;

use coracle_object::Str;

use crate::library::Function;
use crate::types::Type;
use crate::value::Val;
pub(crate) use parser::{RESERVED, parse};

pub(crate) struct Node {
    /// The byte offset that errors point at.
    pub at: usize,
    pub op: Op,
    pub args: Vec<Node>,
    pub ty: Type,
    /// The value, where it is known before the expression runs.
    pub constant: Option<Val>,
    /// How many levels lie below.
    pub height: usize,
}

pub(crate) enum Op {
    Literal,
    Variable(Str),
    /// A variable of an enclosing macro, counted from the outermost.
    Local(usize),
    Select(Str, Selection),
    /// `&&` or `||` over all arguments; holds the value that settles the result.
    Logic(bool),
    Call(Call),
    /// Which items are written `?item`.
    List(Vec<bool>),
    /// Keys and values alternate in the arguments. Holds which entries are written `?key: value`.
    Map(Vec<bool>),
    /// `Name{field: value}`, whose values are the arguments.
    Message(Str, Vec<Initializer>),
    /// Arguments: the range, an optional filter, and the body.
    Loop(Loop, Vec<Str>),
    /// Arguments: the value to name, and the body.
    Bind(Binding, Str),
}

pub(crate) struct Initializer {
    pub at: usize,
    pub name: Str,
    /// Whether it is written `?field: value`.
    pub optional: bool,
}

pub(crate) struct Call {
    pub name: Str,
    /// Whether the first argument stands before a dot.
    pub member: bool,
    /// Those that the types of the arguments allow.
    pub candidates: Vec<&'static Function>,
    /// Whether a dynamic argument leaves the choice of overload to run time.
    pub ambiguous: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Selection {
    Plain,
    Optional,
    Presence,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Loop {
    All,
    Exists,
    ExistsOne,
    ToList,
    ToMap,
    ToEntries,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Binding {
    Plain,
    OptMap,
    OptFlatMap,
}

impl Node {
    fn new(at: usize, op: Op, args: Vec<Node>) -> Node {
        let height = args.iter().map(|arg| arg.height + 1).max().unwrap_or(0);
        Node { at, op, args, ty: Type::Error, constant: None, height }
    }

    fn literal(at: usize, value: Val) -> Node {
        Node { constant: Some(value), ..Node::new(at, Op::Literal, Vec::new()) }
    }

    fn call(at: usize, name: &str, member: bool, args: Vec<Node>) -> Node {
        Node::new(at, Op::Call(Call { name: name.into(), member, candidates: Vec::new(), ambiguous: false }), args)
    }

    /// `a.b.c`, if this is nothing but names and dots.
    pub fn dotted_name(&self) -> Option<String> {
        match (&self.op, self.args.as_slice()) {
            (Op::Variable(name), _) => Some(name.to_string()),
            (Op::Select(field, Selection::Plain), [operand]) => Some(operand.dotted_name()? + "." + field),
            _ => None,
        }
    }

    pub fn literal_text(&self) -> Option<&Str> {
        if let (Op::Literal, Some(Val::Text(text))) = (&self.op, &self.constant) { Some(text) } else { None }
    }

    pub fn mentions(&self, variable: &str) -> bool {
        matches!(&self.op, Op::Variable(name) if name == variable) || self.args.iter().any(|arg| arg.mentions(variable))
    }
}

/// Runs one level of a walk over the tree. In a debug build the deepest tree would not fit a thread's stack.
pub(crate) fn descend<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 2 << 20, level)
}
