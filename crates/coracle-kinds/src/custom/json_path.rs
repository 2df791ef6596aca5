//! The JSONPath dialect of kubectl and of printer columns.

use std::cmp::Ordering;

use coracle_object::{Value, json};

pub struct JsonPath(Vec<Step>);

enum Step {
    Field(String),
    /// `.*`: the values of a map, or the items of a list.
    Children,
    /// `..`: a value and all the collections inside it.
    Descendants,
    Index(isize),
    Slice {
        start: Option<isize>,
        end: Option<isize>,
        stride: usize,
    },
    Union(Vec<Step>),
    /// The items in which a path leads somewhere, or to a value for which a comparison holds.
    Filter(JsonPath, Option<Comparison>),
}

/// What must hold of the order of two values, and the second of them.
type Comparison = (fn(Ordering) -> bool, Operand);

enum Operand {
    Literal(Value),
    Path(JsonPath),
}

/// Several `..` or unions multiply the values in hand.
const MOST_VALUES: usize = 100_000;

impl JsonPath {
    pub fn parse(text: &str) -> Option<JsonPath> {
        let (mut rest, mut steps) = (text, Vec::new());
        loop {
            rest = rest.trim_start_matches([' ', '@', '$']);
            let step;
            (step, rest) = if let Some(after) = rest.strip_prefix("..") {
                steps.push(Step::Descendants);
                if !after.starts_with(|first: char| first.is_alphanumeric() || first == '_') {
                    rest = after;
                    continue;
                }
                field(after)
            } else if let Some(after) = rest.strip_prefix('.') {
                field(after)
            } else if let Some(after) = rest.strip_prefix("[?(") {
                let end = unquoted(after, |character| character == ')')?;
                (filter(&after[..end])?, after[end + 1..].strip_prefix(']')?)
            } else if let Some(after) = rest.strip_prefix('[') {
                let (inside, after) = after.split_once(']')?;
                (Step::Union(inside.split(',').map(|part| subscript(part.trim())).collect::<Option<_>>()?), after)
            } else {
                return rest.is_empty().then_some(JsonPath(steps));
            };
            steps.push(step);
        }
    }

    /// The first value found. There is none if a step does not fit, as an index into a map does not.
    pub fn first<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        self.all(root)?.first().copied()
    }

    fn all<'a>(&self, root: &'a Value) -> Option<Vec<&'a Value>> {
        self.0.iter().try_fold(vec![root], |values, step| {
            let mut found = Vec::new();
            values.into_iter().try_for_each(|value| step.take(value, &mut found))?;
            Some(found)
        })
    }
}

/// A name runs to the next punctuation that no backslash protects.
fn field(text: &str) -> (Step, &str) {
    let mut escaped = false;
    let end = text.find(|character| {
        let protected = std::mem::replace(&mut escaped, character == '\\');
        !protected && " \t\r\n.,[]$@{}".contains(character)
    });
    let (name, rest) = text.split_at(end.unwrap_or(text.len()));
    (if name == "*" { Step::Children } else { Step::Field(name.replace('\\', "")) }, rest)
}

fn subscript(text: &str) -> Option<Step> {
    if let Some(name) = text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        // Upstream reads a quoted name as a path, so a dot in it needs a backslash too.
        return Some(match field(name) {
            (step, "") => step,
            _ => Step::Union(Vec::new()),
        });
    }
    let number = |part: &str| if part.is_empty() { Some(None) } else { part.parse().ok().map(Some) };
    let parts: Vec<Option<isize>> =
        if text == "*" { ":" } else { text }.split(':').map(number).collect::<Option<_>>()?;
    match parts[..] {
        [index] => Some(Step::Index(index.unwrap_or_default())),
        [start, end] | [start, end, None] => Some(Step::Slice { start, end, stride: 1 }),
        [start, end, Some(stride)] => Some(Step::Slice { start, end, stride: stride.try_into().unwrap_or_default() }),
        _ => None,
    }
}

/// The place of the first wanted character outside quotes.
fn unquoted(text: &str, wanted: impl Fn(char) -> bool) -> Option<usize> {
    let (mut quote, mut previous) = (None, ' ');
    text.find(|character| {
        match (quote, std::mem::replace(&mut previous, character)) {
            (None, _) if matches!(character, '"' | '\'') => quote = Some(character),
            (Some(open), before) if open == character && before != '\\' => quote = None,
            _ => {}
        }
        quote.is_none() && wanted(character)
    })
}

fn filter(text: &str) -> Option<Step> {
    let is_operator = |character| "!<>=".contains(character);
    let Some(place) = text.find(is_operator) else { return Some(Step::Filter(JsonPath::parse(text)?, None)) };
    let (left, rest) = text.split_at(place);
    let (operator, right) = rest.split_at(rest.find(|character| !is_operator(character))?);
    let holds = match operator {
        "==" => Ordering::is_eq,
        "!=" => Ordering::is_ne,
        "<" => Ordering::is_lt,
        "<=" => Ordering::is_le,
        ">" => Ordering::is_gt,
        ">=" => Ordering::is_ge,
        // It parses, and then finds nothing.
        _ => return Some(Step::Union(Vec::new())),
    };
    let right = right.trim();
    let operand = match right.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        Some(text) => Operand::Literal(text.replace("\\'", "'").into()),
        None if right.starts_with(['@', '$', '.']) => Operand::Path(JsonPath::parse(right)?),
        None => Operand::Literal(json::from_slice(right.as_bytes()).unwrap_or_default()),
    };
    Some(Step::Filter(JsonPath::parse(left)?, Some((holds, operand))))
}

impl Step {
    fn take<'a>(&self, value: &'a Value, found: &mut Vec<&'a Value>) -> Option<()> {
        let children = || value.map().values().chain(value.items());
        let from_end = |index: isize| {
            if index < 0 { value.items().len().checked_add_signed(index) } else { index.try_into().ok() }
        };
        match self {
            _ if found.len() > MOST_VALUES => return None,
            Step::Field(name) => found.extend(value.get(name)),
            Step::Children => found.extend(children()),
            Step::Descendants => {
                found.extend(children().next().map(|_| value));
                children().try_for_each(|child| self.take(child, found))?;
            }
            Step::Union(steps) => steps.iter().try_for_each(|step| step.take(value, found))?,
            Step::Index(_) | Step::Slice { .. } if value.is_null() => {}
            Step::Index(index) => found.push(value.as_list()?.get(from_end(*index)?)?),
            Step::Slice { start, end, stride } => {
                let list = value.as_list().filter(|_| *stride > 0)?;
                let range = start.map_or(Some(0), from_end)?..end.map_or(Some(list.len()), from_end)?;
                found.extend(list.get(range)?.iter().step_by(*stride));
            }
            Step::Filter(left, comparison) => {
                for item in value.as_list()?.iter() {
                    found.extend(passes(item, left, comparison.as_ref())?.then_some(item));
                }
            }
        }
        Some(())
    }
}

fn passes(item: &Value, left: &JsonPath, comparison: Option<&Comparison>) -> Option<bool> {
    let Some((holds, operand)) = comparison else { return Some(left.first(item).is_some()) };
    let right = match operand {
        Operand::Literal(value) => vec![value],
        Operand::Path(path) => path.all(item)?,
    };
    match (&left.all(item)?[..], &right[..]) {
        ([], _) | (_, []) => Some(false),
        ([Value::String(a)], [Value::String(b)]) => Some(holds(a.cmp(b))),
        ([Value::Int(a)], [Value::Int(b)]) => Some(holds(a.cmp(b))),
        ([Value::Float(a)], [Value::Float(b)]) => a.partial_cmp(b).map(holds),
        ([Value::Bool(a)], [Value::Bool(b)]) => Some(holds(a.cmp(b))),
        _ => None,
    }
}
