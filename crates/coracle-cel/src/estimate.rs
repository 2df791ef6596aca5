//! The most that an expression can cost, given how large its data can be.
//!
//! The figures are upstream's, oddities included: what production refuses must be refused here.

use coracle_release::{Gate, Release};

use crate::cost::{Cost, Listing, count_in, pass, scaled};
use crate::decl::Decl;
use crate::syntax::{Binding, Call, Loop, Node, Op, Selection, descend};
use crate::types::{Generic, Type};

/// Where in the declared data a value comes from.
#[derive(Clone, Copy, Default)]
enum Origin<'a> {
    /// From no variable. Upstream takes any step from here to the root of the data.
    #[default]
    Computed,
    Declared(&'a Decl),
    /// A key of a map, at most so long.
    Key(u64),
    Undeclared,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Field(&'a str),
    Element,
    Key,
    Position,
}

/// Upper bounds for one subexpression.
#[derive(Clone, Copy, Default)]
struct Bounds<'a> {
    cost: u64,
    size: Option<u64>,
    /// Of the keys and the values of a computed collection.
    entries: Option<(u64, u64)>,
    origin: Origin<'a>,
}

impl Bounds<'_> {
    fn most(&self) -> u64 {
        self.size.unwrap_or(u64::MAX)
    }
}

struct Estimator<'a> {
    root: &'a Decl,
    release: &'a Release,
    locals: Vec<Bounds<'a>>,
}

/// `root` declares every variable.
pub(crate) fn estimate(node: &Node, root: &Decl, release: &Release) -> u64 {
    Estimator { root, release, locals: Vec::new() }.visit(node).cost
}

fn total(costs: impl IntoIterator<Item = u64>) -> u64 {
    costs.into_iter().fold(0, u64::saturating_add)
}

fn widest(a: &Bounds, b: &Bounds) -> Option<(u64, u64)> {
    a.entries.zip(b.entries).map(|(a, b)| (a.0.max(b.0), a.1.max(b.1)))
}

impl Origin<'_> {
    fn size(self) -> Option<u64> {
        match self {
            Origin::Declared(decl) => Some(decl.most),
            Origin::Key(longest) => Some(longest),
            _ => None,
        }
    }
}

impl<'a> Estimator<'a> {
    fn visit(&mut self, node: &Node) -> Bounds<'a> {
        let mut bounds = descend(|| match &node.op {
            Op::Literal | Op::Message(..) => {
                Bounds { size: node.constant.as_ref().map(|v| v.size()), ..Bounds::default() }
            }
            Op::Variable(_) => Bounds { cost: 1, origin: Origin::Declared(self.root), ..Bounds::default() },
            Op::Local(slot) => Bounds { cost: 1, ..self.locals[*slot] },
            Op::Loop(kind, names) => self.comprehension(*kind, names.len(), &node.args),
            Op::Bind(binding, _) => self.bind(*binding, &node.args),
            _ => {
                let args: Vec<_> = node.args.iter().map(|arg| self.visit(arg)).collect();
                self.combine(node, &args)
            }
        });
        bounds.size = bounds.size.or(bounds.origin.size()).or(node.ty.is_fixed_size().then_some(1));
        bounds
    }

    fn step(&self, from: Origin<'a>, step: Step) -> Origin<'a> {
        let decl = match from {
            Origin::Computed => return Origin::Declared(self.root),
            Origin::Declared(decl) => decl,
            _ => return Origin::Undeclared,
        };
        let next = match (step, &decl.ty) {
            (Step::Field(name), Type::Object(object)) => object.fields.get(name).map(|(_, decl)| decl),
            (Step::Element, _) => decl.element.as_ref(),
            // A device's attributes are the one map whose values may be named as fields.
            (Step::Field(_), _) => decl.element.as_ref().filter(|value| value.ty == Type::Any),
            (Step::Key, Type::Generic(Generic::Map, _)) => return Origin::Key(decl.longest_key),
            _ => None,
        };
        next.map_or(Origin::Undeclared, |decl| Origin::Declared(decl))
    }

    fn combine(&self, node: &Node, args: &[Bounds<'a>]) -> Bounds<'a> {
        let largest =
            |first: usize, stride: usize| args.iter().skip(first).step_by(stride).map(Bounds::most).max().unwrap_or(0);
        let collection =
            |cost, size: usize, entries| Bounds { cost, size: Some(size as u64), entries, ..Bounds::default() };
        let own = match &node.op {
            Op::Call(call) if call.name == "_?_:_" => {
                let cost = args[0].cost.saturating_add(args[1].cost.max(args[2].cost));
                return Bounds {
                    cost,
                    size: Some(largest(1, 1)),
                    entries: widest(&args[1], &args[2]),
                    ..Bounds::default()
                };
            }
            Op::Call(call) if call.name == "dyn" => Bounds { cost: 1, origin: Origin::Computed, ..args[0] },
            Op::Call(call) => self.call(call, &node.args, args),
            Op::Select(field, Selection::Plain) => Bounds {
                cost: matches!(node.args[0].ty, Type::Object(_) | Type::Generic(Generic::Map, _)).into(),
                origin: self.step(args[0].origin, Step::Field(field)),
                ..Bounds::default()
            },
            Op::Select(_, Selection::Optional) => Bounds { cost: 1, ..Bounds::default() },
            Op::List(_) => collection(10, args.len(), Some((1, largest(0, 1)))),
            Op::Map(_) => collection(30, args.len() / 2, Some((largest(0, 2), largest(1, 2)))),
            _ => Bounds::default(),
        };
        Bounds { cost: total(args.iter().map(|arg| arg.cost).chain([own.cost])), ..own }
    }

    /// The worst of the overloads that may be chosen.
    fn call(&self, call: &Call, nodes: &[Node], args: &[Bounds<'a>]) -> Bounds<'a> {
        let mut worst = Bounds::default();
        for function in &call.candidates {
            let (cost, size) = self.overload(function.cost, nodes, args);
            (worst.cost, worst.size) = (worst.cost.max(cost), worst.size.max(size));
            match function.cost {
                Cost::Index if nodes[0].ty.of(Generic::Optional).is_empty() => {
                    worst.size = args[0].entries.map(|(_, value)| value);
                    worst.origin = self.step(args[0].origin, Step::Element);
                }
                Cost::JoinLists => worst.entries = widest(&args[0], &args[1]),
                _ => {}
            }
        }
        worst
    }

    /// The cost of a call, and the size of its result.
    fn overload(&self, cost: Cost, nodes: &[Node], args: &[Bounds<'a>]) -> (u64, Option<u64>) {
        let [first, second, third] = [0, 1, 2].map(|index| args.get(index).map_or(0, Bounds::most));
        let item = nodes.first().and_then(|target| target.ty.of(Generic::List).first());
        let item_size = || match args[0].origin {
            Origin::Computed => u64::MAX,
            origin => self.step(origin, Step::Element).size().unwrap_or(u64::MAX),
        };
        let plain = cost.by_size(first, second);
        match cost {
            Cost::Equal if nodes[0].ty == nodes[1].ty => match nodes[0].ty {
                Type::Opaque("kubernetes.URL") => (pass(args[1].size.unwrap_or(1)), None),
                Type::Opaque("kubernetes.NamedFormat") => (7, None),
                Type::Opaque(_) => (1, None),
                _ => (plain, None),
            },
            Cost::Affix => (pass(second), None),
            Cost::Concat | Cost::JoinLists => (plain, Some(first.saturating_add(second))),
            Cost::Encode => (plain, Some(first.wrapping_mul(4))),
            Cost::Quote => (plain, Some(first.wrapping_mul(2).wrapping_add(2))),
            Cost::Decode | Cost::Rewrite | Cost::Find => (plain, Some(first)),
            Cost::Traverse => match item {
                Some(Type::String | Type::Bytes) => (first.saturating_mul(pass(item_size()) + 1), None),
                Some(_) => (first, None),
                None => (plain, None),
            },
            Cost::Replace => {
                let size = match nodes[1].literal_text().map_or(0, |old| old.chars().count() as u64) {
                    0 => first.saturating_add(1).saturating_mul(third).saturating_add(first),
                    shortest if third <= shortest => first,
                    shortest => first.div_ceil(shortest).saturating_mul(third),
                };
                (plain, Some(size))
            }
            Cost::Split => {
                let limit = nodes.get(2).filter(|limit| matches!(limit.op, Op::Literal));
                (plain, Some(limit.and_then(|limit| limit.constant.as_ref()?.as_whole()).map_or(first, |n| n as u64)))
            }
            Cost::Join => {
                let items = item.map_or(0, |_| first.saturating_mul(item_size()));
                let size = items.saturating_add(second.saturating_mul(first.saturating_sub(1)));
                (pass(size), Some(size))
            }
            Cost::Validate => (scaled(pass(second), 32.0), None),
            Cost::UrlPart(times) if self.release.has(Gate::CelBoundedUrlParts) => {
                (plain, Some(first.saturating_mul(times)))
            }
            Cost::List(listing) => {
                let compared = nodes.last().and_then(|list| list.ty.of(Generic::List).first());
                let is_text = listing == Listing::Sort && matches!(compared, Some(Type::String | Type::Bytes));
                let numbers: Vec<_> = nodes.iter().map(|node| node.constant.as_ref().and_then(count_in)).collect();
                let (cost, size) = listing.cost_and_size(first, is_text, &numbers);
                (cost, Some(size))
            }
            _ => (plain, None),
        }
    }

    fn comprehension(&mut self, kind: Loop, variables: usize, args: &[Node]) -> Bounds<'a> {
        let range = self.visit(&args[0]);
        let (key, value) = range.entries.unzip();
        let steps: &[_] = match (args[0].ty.of(Generic::List).is_empty(), variables) {
            (true, _) => &[(Step::Key, key), (Step::Element, value)],
            (false, 1) => &[(Step::Element, value)],
            (false, _) => &[(Step::Position, key), (Step::Element, value)],
        };
        let outer = self.locals.len();
        for &(step, size) in steps.iter().take(variables) {
            let origin = self.step(range.origin, step);
            self.locals.push(Bounds { size: origin.size().or(size), origin, ..Bounds::default() });
        }
        let inner: Vec<_> = args[1..].iter().map(|arg| self.visit(arg)).collect();
        self.locals.truncate(outer);

        let each = total(inner.iter().map(|bounds| bounds.cost).chain([kind.step_cost()]));
        let (once, size) = match kind {
            Loop::All | Loop::Exists => (1, 1),
            Loop::ExistsOne => (2, 1),
            Loop::ToList => (11, range.most()),
            Loop::ToMap | Loop::ToEntries => (31, range.most()),
        };
        let entries = inner.last().filter(|_| kind == Loop::ToList).map(|body| (1, body.most()));
        let cost = total([range.cost, once, range.most().saturating_mul(each)]);
        Bounds { cost, size: Some(size), entries, origin: Origin::Computed }
    }

    fn bind(&mut self, binding: Binding, args: &[Node]) -> Bounds<'a> {
        let value = self.visit(&args[0]);
        self.locals.push(if binding == Binding::Plain { value } else { Bounds::default() });
        let body = self.visit(&args[1]);
        self.locals.pop();
        if binding == Binding::Plain {
            return Bounds { cost: total([10, value.cost, body.cost]), origin: Origin::Computed, ..body };
        }
        let cost = total([12, u64::from(binding == Binding::OptMap), value.cost, value.cost, body.cost]);
        Bounds { cost, ..Bounds::default() }
    }
}
