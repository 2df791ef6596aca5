//! Running the macros. Each step is charged what upstream's expansion of the macro costs.

use super::{Error, HEAVIEST_VALUE, Machine, Outcome, truth};
use crate::syntax::{Binding, Loop, Node};
use crate::value::{Dict, Val};

impl Machine<'_> {
    pub(super) fn comprehension(&mut self, kind: Loop, variables: usize, args: &[Node]) -> Outcome {
        let [range, filter @ .., body] = args else { return Err(Error::NoOverload) };
        let range = self.eval(range)?;
        self.charge(if kind == Loop::ExistsOne { 2 } else { 1 })?;
        let mut steps: Box<dyn Iterator<Item = (Val, Val)>> = match &range {
            Val::List(list) if variables == 1 => Box::new(list.iter().map(|item| (item, Val::Null))),
            Val::List(list) => Box::new((0..).map(Val::Int).zip(list.iter())),
            Val::Map(map) => map.iter(),
            other => return Err(format!("got '{}', expected iterable type", go_type(other)).into()),
        };
        if matches!(kind, Loop::All | Loop::Exists) {
            let result = self.logic(kind == Loop::Exists, &mut steps, |machine, (first, second)| {
                machine.charge(kind.step_cost())?;
                machine.with([first, second].into_iter().take(variables), |machine| machine.eval(body))
            })?;
            // Stopping early takes one more look at the result.
            return self.charge(steps.next().map_or(0, |_| kind.step_cost() - 1)).map(|()| result);
        }
        let (mut results, mut weight) = (Vec::new(), 0);
        for (first, second) in steps {
            let result = self.with([first.clone(), second].into_iter().take(variables), |machine| {
                machine.filtered(kind, filter.first(), body)
            })?;
            weight += result.as_ref().map_or(0, Val::weight);
            if weight > HEAVIEST_VALUE {
                return Err(Error::CostLimit);
            }
            results.extend(result.map(|result| (first, result)));
        }
        gather(kind, results)
    }

    /// What one step adds to the result.
    fn filtered(&mut self, kind: Loop, filter: Option<&Node>, body: &Node) -> Result<Option<Val>, Error> {
        let condition = if kind == Loop::ExistsOne { Some(body) } else { filter };
        if !condition.map_or(Ok(true), |condition| self.eval(condition).and_then(truth))? {
            return Ok(None);
        }
        self.charge(kind.step_cost())?;
        if kind == Loop::ExistsOne { Ok(Some(Val::Null)) } else { self.eval(body).map(Some) }
    }

    pub(super) fn bind(&mut self, binding: Binding, value: &Node, body: &Node) -> Outcome {
        let named = match self.eval(value)? {
            value if binding == Binding::Plain => value,
            Val::Optional(Some(inner)) => Val::clone(&inner),
            none @ Val::Optional(None) => return Ok(none),
            _ => return Err(Error::NoOverload),
        };
        self.charge(5)?;
        let result = self.with([named], |machine| machine.eval(body))?;
        Ok(if binding == Binding::OptMap { Some(result).into() } else { result })
    }

    fn with<T>(&mut self, locals: impl IntoIterator<Item = Val>, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.locals.len();
        self.locals.extend(locals);
        let result = run(self);
        self.locals.truncate(outer);
        result
    }
}

fn gather(kind: Loop, results: Vec<(Val, Val)>) -> Outcome {
    match kind {
        Loop::ToList => Ok(results.into_iter().map(|(_, result)| result).collect()),
        Loop::ToMap => Dict::built(results, true).map(Val::Map),
        Loop::ToEntries => {
            let mut entries = Vec::new();
            for (_, result) in results {
                let Val::Map(map) = result else { return Err(Error::NoOverload) };
                entries.extend(map.iter());
            }
            Dict::built(entries, true).map(Val::Map)
        }
        _ => Ok((results.len() == 1).into()),
    }
}

fn go_type(value: &Val) -> &'static str {
    match value {
        Val::Null => "types.Null",
        Val::Bool(_) => "types.Bool",
        Val::Int(_) => "types.Int",
        Val::Double(_) => "types.Double",
        Val::Text(_) => "types.String",
        other => other.type_name(),
    }
}
