//! One policy's expressions, on one write with one parameter object.

use coracle_cel::{BUDGET, Environment, Evaluation, Input, Purpose, usable_message};
use coracle_object::{Str, Value};

use crate::admission::dynamic::expressions::{Program, conditions_hold, run_all};
use crate::admission::dynamic::scope::Scope;

pub(in crate::admission::dynamic) struct Policy {
    pub(super) scope: Scope,
    spec: Value,
    environment: Environment,
    conditions: Vec<Program>,
    validations: Vec<Program>,
    /// One for each validation.
    messages: Vec<Option<Program>>,
    annotations: Vec<Program>,
}

pub(super) struct Violation {
    pub message: String,
    pub reason: Str,
    /// Whether it denies whatever the binding's `validationActions` say.
    pub always_denies: bool,
    /// Of the validation that failed.
    pub index: usize,
}

impl Violation {
    pub fn unconditional(self) -> Violation {
        Violation { always_denies: true, ..self }
    }
}

/// A variable that does not compile fails the expressions that use it.
pub(super) fn declare_variables(mut environment: Environment, spec: &Value) -> Environment {
    for variable in spec["variables"].items() {
        let _ = environment.declare(variable["name"].str(), variable["expression"].str());
    }
    environment
}

impl Policy {
    pub fn compile(spec: &Value) -> Policy {
        let mut environment = declare_variables(Environment::new(spec["paramKind"].is_set()), spec);
        let message = |validation: &Value| {
            validation
                .get("messageExpression")
                .map(|source| Program::compile(&mut environment, source, Purpose::Message))
        };
        Policy {
            messages: spec["validations"].items().iter().map(message).collect(),
            conditions: Program::each(&mut environment, &spec["matchConditions"], "expression", Purpose::Condition),
            validations: Program::each(&mut environment, &spec["validations"], "expression", Purpose::Condition),
            annotations: Program::each(
                &mut environment,
                &spec["auditAnnotations"],
                "valueExpression",
                Purpose::AuditAnnotation,
            ),
            scope: Scope::of(&spec["matchConstraints"]),
            spec: spec.clone(),
            environment,
        }
    }

    /// What an error comes to under the `failurePolicy`.
    pub(super) fn failure(&self, message: String) -> Option<Violation> {
        (self.spec["failurePolicy"] != "Ignore").then(|| Violation {
            message,
            reason: "Invalid".into(),
            always_denies: false,
            index: 0,
        })
    }

    /// `annotations` gets the key and the value of each audit annotation.
    pub(super) fn judge(&self, input: Input, namespace: Value, annotations: &mut Vec<(Str, Str)>) -> Vec<Violation> {
        let judged = || {
            // Match conditions are not given the namespace, and audit annotations not the authorizer.
            if !conditions_hold(&self.conditions, &self.environment, &input)? {
                return Ok(Vec::new());
            }
            let input = Input { namespace, ..input };
            let mut violations = self.validate(&input)?;
            violations.extend(self.annotate(&Input { authorizer: None, ..input }, annotations)?);
            Ok(violations)
        };
        judged().unwrap_or_else(|why| self.failure(why).into_iter().collect())
    }

    fn validate(&self, input: &Input) -> Result<Vec<Violation>, String> {
        let (evaluation, mut violations) = (Evaluation::new(&self.environment, input), Vec::new());
        let results = run_all(&self.validations, &evaluation, BUDGET)?;
        for (index, ((result, written), message)) in
            results.into_iter().zip(self.spec["validations"].items()).zip(&self.messages).enumerate()
        {
            match result {
                Ok(passed) if passed.bool() => {}
                Ok(_) => {
                    let computed = run_all(message, &evaluation, BUDGET)
                        .map_err(|why| format!("failed messageExpression: {why}"))?;
                    let computed = computed.into_iter().flatten().next().unwrap_or_default();
                    violations.push(Violation { index, ..violation(written, &computed) });
                }
                Err(why) => violations.extend(self.failure(why).map(|it| Violation { index, ..it })),
            }
        }
        Ok(violations)
    }

    fn annotate(&self, input: &Input, annotations: &mut Vec<(Str, Str)>) -> Result<Vec<Violation>, String> {
        let results = run_all(&self.annotations, &Evaluation::new(&self.environment, input), BUDGET)?;
        let mut violations = Vec::new();
        for (result, written) in results.into_iter().zip(self.spec["auditAnnotations"].items()) {
            match result {
                Ok(value) if value.is_zero() => {}
                Ok(value) => annotations.push((written["key"].to_str(), value.to_str())),
                Err(why) => violations.extend(self.failure(why).map(Violation::unconditional)),
            }
        }
        Ok(violations)
    }
}

fn violation(written: &Value, computed: &Value) -> Violation {
    let message = match usable_message(computed.str()).unwrap_or(written["message"].str().trim()) {
        "" => format!("failed expression: {}", written["expression"].str().trim()),
        message => message.into(),
    };
    Violation {
        message,
        reason: written["reason"].as_str().unwrap_or("Invalid").into(),
        always_denies: false,
        index: 0,
    }
}
