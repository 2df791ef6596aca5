//! Making one container. While it is refused, it waits with the refusal's reason and message.

use coracle_kinds::pod::image_problem;
use coracle_object::Value;
use coracle_object::text::quote;

use crate::environment::{self, Variables, expand};
use crate::{Objects, Refusal, full_name};

pub(crate) fn config_error(message: impl Into<String>) -> Refusal {
    Refusal::new("CreateContainerConfigError", message)
}

pub fn container_refusal(pod: &Value, container: &Value, objects: &dyn Objects) -> Option<Refusal> {
    invalid_image(container["image"].str())
        .or_else(|| environment::refusal(pod, container, objects))
        .or_else(|| bad_sub_path(pod, container, objects).map(config_error))
        .or_else(|| runs_as_root(pod, container).map(config_error))
}

fn invalid_image(image: &str) -> Option<Refusal> {
    let (problem, image) = (image_problem(image)?, quote(image));
    let message = format!("Failed to apply default image tag {image}: couldn't parse image name {image}: {problem}");
    Some(Refusal::new("InvalidImageName", message))
}

fn bad_sub_path(pod: &Value, container: &Value, objects: &dyn Objects) -> Option<String> {
    let mounts = container["volumeMounts"].items().iter();
    let mut expressions = mounts.filter_map(|mount| mount["subPathExpr"].as_str()).peekable();
    expressions.peek()?;
    let variables = environment::variables(pod, container, objects);
    expressions.find_map(|expression| sub_path_problem(expression, &variables))
}

fn sub_path_problem(expression: &str, variables: &Variables) -> Option<String> {
    let mut lacking = std::collections::BTreeSet::new();
    let path = expand(expression, |name| {
        let value = variables.get(name).filter(|value| !value.is_empty());
        lacking.extend(value.is_none().then(|| name.to_owned()));
        value.cloned()
    });
    if !lacking.is_empty() {
        Some(format!("missing value for {}", Vec::from_iter(lacking).join(", ")))
    } else if path.starts_with('/') {
        Some(format!("error SubPath `{path}` must not be an absolute path"))
    } else {
        let climbs = path.split('/').any(|part| part == "..");
        climbs.then(|| format!("unable to provision SubPath `{path}`: must not contain '..'"))
    }
}

/// Without `runAsUser`, only the image could tell.
fn runs_as_root(pod: &Value, container: &Value) -> Option<String> {
    let setting = |name| container["securityContext"].get(name).unwrap_or(&pod["spec"]["securityContext"][name]);
    (setting("runAsNonRoot").bool() && setting("runAsUser").as_int() == Some(0)).then(|| {
        let (pod, container) = (quote(&full_name(pod)), container["name"].str());
        format!("container's runAsUser breaks non-root policy (pod: {pod}, container: {container})")
    })
}
