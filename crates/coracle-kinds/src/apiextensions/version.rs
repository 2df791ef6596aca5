//! What a definition sets for each version, apart from the rules of its schema.

use coracle_object::Value;
use coracle_object::text::is_printable;
use rustc_hash::FxHashSet;

use super::schema;
use crate::check::At;

const MOST_SELECTABLE: usize = 8;
const COLUMN_TYPES: &str = "boolean,date,integer,number,string";
const COLUMN_FORMATS: &str = "byte,date,date-time,double,float,int32,int64,password";

pub(super) fn deprecation(version: At) {
    let warning = version.field("deprecationWarning").if_set();
    if !version["deprecated"].bool() {
        return warning.invalid("can only be set for deprecated versions");
    }
    warning.ensure(warning.str().len() <= 256, "must be <= 256 characters long");
    warning.ensure(!warning.is_zero(), "must not be an empty string");
    if let Some(index) = warning.str().find(|character| !is_printable(character)) {
        warning.invalid(format_args!(
            "must only contain printable UTF-8 characters; non-printable character found at index {index}"
        ));
    }
}

/// Each cursor is muted unless this is where its setting is reported: `shared` among the versions, or in one.
pub(super) fn settings(
    [holder, subresources, columns, selectable]: [At; 4],
    changed: bool,
    has_status: bool,
    shared: bool,
) {
    let root = holder.field("openAPIV3Schema");
    root.if_set().when(changed).with(|root| schema::validate(root, has_status));
    subresources.field("scale").if_set().with(scale);
    columns.each(column);
    selectable.optional().with(|selectable| {
        let mut is_beside = false;
        root.if_set().with(|_| is_beside = true);
        match (is_beside, shared) {
            (true, _) => selectable_fields(selectable, &root),
            (false, true) => selectable.invalid_as("", "may only be set when validations.schema is included"),
            (false, false) => {
                selectable.invalid_as("", "may only be set when `version.schema.openAPIV3Schema` is not included");
            }
        }
    });
}

fn simple_path(path: At, roots: &[&str], place: &str) {
    if !path.str().starts_with('.') {
        return path.invalid("must be a simple json path starting with .");
    }
    let is_under = roots.iter().any(|root| path.str().starts_with(root));
    path.ensure(is_under, format_args!("should be a json path under {place}"));
}

fn scale(scale: At) {
    simple_path(scale.field("specReplicasPath").required(), &[".spec."], ".spec");
    simple_path(scale.field("statusReplicasPath").required(), &[".status."], ".status");
    simple_path(scale.field("labelSelectorPath").optional(), &[".spec.", ".status."], "either .spec or .status");
}

fn column(column: At) {
    let among = |at: At, allowed: &str| {
        at.ensure(allowed.split(',').any(|one| one == at.str()), format_args!("must be one of {allowed}"));
    };
    column.field("name").required();
    among(column.field("type").required_because(&format!("must be one of {COLUMN_TYPES}")), COLUMN_TYPES);
    among(column.field("format").optional(), COLUMN_FORMATS);
    simple_path(column.field("jsonPath").named("JSONPath").required(), &["."], "");
}

fn selectable_fields(fields: At, root: &Value) {
    let mut seen = FxHashSet::default();
    for path in fields.items().map(|field| field.field("jsonPath").required()).filter(|path| !path.is_zero()) {
        let found = match resolve(root, path.str()) {
            Ok(found) => found,
            Err(problem) => {
                path.invalid(format_args!("is an invalid path: {problem}"));
                continue;
            }
        };
        path.ensure(path.str().split('.').nth(1) != Some("metadata"), "must not point to fields in metadata");
        path.ensure(
            matches!(found["type"].str(), "string" | "boolean" | "integer"),
            "must point to a field of type string, boolean or integer. \
             Enum string fields and strings with formats are allowed.",
        );
        path.unique_in(&mut seen);
    }
    fields.when(seen.len() > MOST_SELECTABLE).too_many(seen.len(), MOST_SELECTABLE);
}

/// The schema that a path such as `.spec.colour` leads to.
fn resolve<'a>(mut node: &'a Value, mut path: &str) -> Result<&'a Value, String> {
    // A token is one of `.[]`, or a run of anything else.
    let mut next = || {
        let token;
        (token, path) = path.split_at(path.find(['.', '[', ']']).map_or(path.len(), |place| place.max(1)));
        Some(token).filter(|token| !token.is_empty())
    };
    while let Some(token) = next() {
        match token {
            "." => {}
            "[" => return Err("array notation is not allowed".to_owned()),
            other => return Err(format!("expected [ or . but got: {other}")),
        }
        let name = next().ok_or("unexpected end of JSON path")?;
        let child = node
            .get("properties")
            .filter(|all| !all.is_zero())
            .map_or(node.get("additionalProperties"), |properties| properties.get(name));
        node = child.filter(|child| child.as_map().is_some()).ok_or("does not refer to a valid field")?;
    }
    Ok(node)
}
