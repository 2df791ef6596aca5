//! CEL expressions of webhooks and policies, with upstream's words for their failures.

use coracle_cel::{BUDGET, CompileError, Environment, Error, Evaluation, Expression, Input, MATCH_BUDGET, Purpose};
use coracle_object::text::aggregate;
use coracle_object::{Str, Value};

const OUT_OF_BUDGET: &str =
    "validation failed due to running out of cost budget, no further validation rules will be run";

pub(super) struct Program {
    pub source: Str,
    compiled: Result<Expression, CompileError>,
}

impl Program {
    pub fn compile(environment: &mut Environment, source: &Value, purpose: Purpose) -> Program {
        Program { source: source.to_str(), compiled: environment.compile(source.str(), purpose) }
    }

    /// One for each item's `field`.
    pub fn each(environment: &mut Environment, items: &Value, field: &str, purpose: Purpose) -> Vec<Program> {
        items.items().iter().map(|item| Program::compile(environment, &item[field], purpose)).collect()
    }

    fn evaluate<T>(&self, evaluate: impl FnOnce(&Expression) -> Result<T, Error>) -> Result<T, String> {
        let expression = self.compiled.as_ref().map_err(|error| format!("compilation error: {error}"))?;
        evaluate(expression).map_err(|error| format!("expression '{}' resulted in error: {error}", self.source))
    }

    fn run(&self, evaluation: &Evaluation) -> Result<Value, String> {
        self.evaluate(|expression| evaluation.run(expression))
    }

    /// The patch of a mutation.
    pub fn build(&self, environment: &Environment, input: &Input) -> Result<Value, String> {
        let evaluation = Evaluation::new(environment, input);
        let built = self.evaluate(|expression| evaluation.build(expression));
        if evaluation.spent() > BUDGET { Err(OUT_OF_BUDGET.into()) } else { built? }
    }
}

/// The result of each, unless together they take the evaluation over its budget.
pub(super) fn run_all<'a>(
    programs: impl IntoIterator<Item = &'a Program>,
    evaluation: &Evaluation,
    budget: u64,
) -> Result<Vec<Result<Value, String>>, String> {
    let run = |program: &Program| Some(program.run(evaluation)).filter(|_| evaluation.spent() <= budget);
    programs.into_iter().map(run).collect::<Option<_>>().ok_or_else(|| OUT_OF_BUDGET.into())
}

/// A condition that is false settles it, whatever errors the others have.
pub(super) fn conditions_hold(
    conditions: &[Program],
    environment: &Environment,
    input: &Input,
) -> Result<bool, String> {
    if conditions.is_empty() {
        return Ok(true);
    }
    // Match conditions see the resource as it was asked for.
    let mut input = input.clone();
    input.request["resource"] = input.request["requestResource"].clone();
    let results = run_all(conditions, &Evaluation::new(environment, &input), MATCH_BUDGET)?;
    if results.contains(&Ok(false.into())) {
        return Ok(false);
    }
    let errors: Vec<_> = results.into_iter().filter_map(Result::err).collect();
    if errors.is_empty() { Ok(true) } else { Err(aggregate(errors)) }
}
