//! The resources that answer a question about access, and store nothing.

use coracle_auth::{Access, Target, node_of};
use coracle_kinds::Write;
use coracle_object::selector::{FieldSelector, Selector};
use coracle_object::text::aggregate;
use coracle_object::{Status, Str, User, Value, value};
use coracle_schema::normalize;
use coracle_store::Object;

use crate::{Api, AuthorizationMode, Reply, Request};

fn reply(request: &Request, mut review: Value, status: Value) -> Result<Reply, Status> {
    review.set("status", status);
    normalize(&request.resource.shape, &mut review, Value::null()).map_err(Status::internal)?;
    Ok(Reply::new(201, Object::unstored(review)))
}

/// A review that echoes nothing of the question.
fn blank(request: &Request) -> Value {
    value!({ "apiVersion": &request.resource.api_version, "kind": &request.resource.info.kind })
}

pub(crate) fn token(api: &Api, request: &Request, review: Value) -> Result<Reply, Status> {
    let (token, mut audiences) =
        (review.at("spec.token").str(), review.at("spec.audiences").strings().collect::<Vec<_>>());
    if token.is_empty() {
        return Err(Status::bad_request("token is required for TokenReview in authentication"));
    }
    if audiences.is_empty() {
        audiences = api.authenticator.tokens.issuer.audiences();
    }
    let mut status = review["status"].clone();
    let outcome = api.authenticator.review_token(token, &audiences);
    status.set("authenticated", outcome.is_ok());
    match outcome {
        Ok((user, audiences)) => {
            status.set("user", user.to_value());
            status.set("audiences", audiences);
        }
        Err(error) => status.set("error", error),
    }
    reply(request, review, status)
}

pub(crate) fn identity(api: &Api, request: &Request) -> Result<Reply, Status> {
    let mut review = blank(request);
    review.set_at("metadata.creationTimestamp", api.now());
    reply(request, review, value!({ "userInfo": request.user.to_value() }))
}

/// The three kinds of SubjectAccessReview.
pub(crate) fn access(api: &Api, request: &Request, review: Value) -> Result<Reply, Status> {
    let resource = &request.resource;
    let write = Write {
        old: Value::null(),
        release: &resource.release,
        subresource: "",
        api_version: &resource.api_version,
        shape: &resource.shape,
        namespaced: resource.info.namespaced,
        namespace: &Value::default,
        user: &request.user,
        now: api.now(),
        is_heard: false,
    };
    let errors = resource.rules.validate(&review, &write).errors;
    if !errors.is_empty() {
        return Err(Status::invalid(&resource.name.group, "", "", &errors));
    }
    let spec = &review["spec"];
    let named = User {
        name: spec["user"].to_str(),
        uid: spec["uid"].to_str(),
        groups: spec["groups"].strings().map(Str::from).collect(),
        extra: spec["extra"].map().clone(),
    };
    let user = if resource.info.kind == "SelfSubjectAccessReview" { &request.user } else { &named };
    let (on_object, on_path) = (&spec["resourceAttributes"], &spec["nonResourceAttributes"]);
    let [group, version, resource, subresource, namespace, name] =
        ["group", "version", "resource", "subresource", "namespace", "name"].map(|part| on_object[part].str());
    let verb = if on_path.is_set() { on_path } else { on_object }["verb"].str();
    let target = Target { group, version, resource, subresource, namespace, name };
    let access = Access { user, verb, path: on_path.is_set().then(|| on_path["path"].str()), target };
    let decision = api.authorizer.authorize_selecting(&access, selected_node(&on_object["fieldSelector"]).as_deref());
    reply(
        request,
        review.clone(),
        value!({ "allowed": decision.allowed, "reason": decision.reason, "evaluationError": ignored_selectors(on_object) }),
    )
}

fn selected_node(selector: &Value) -> Option<String> {
    let pins =
        |term: &&Value| term["key"] == "spec.nodeName" && term["operator"] == "In" && term["values"].items().len() == 1;
    let listed = selector["requirements"].items().iter().find(pins).map(|term| term["values"][0].str().to_owned());
    listed.or_else(|| FieldSelector::node_in(selector["rawSelector"].str()))
}

/// A review says which selectors it could not use.
fn ignored_selectors(attributes: &Value) -> String {
    let ignored = ["fieldSelector", "labelSelector"].into_iter().filter_map(|name| {
        let (raw, requirements) = (attributes[name]["rawSelector"].str(), attributes[name]["requirements"].items());
        let is_on_fields = name == "fieldSelector";
        let is_usable = |requirement: &&Value| match requirement["operator"].str() {
            "In" | "NotIn" => !is_on_fields || requirement["values"].items().len() == 1,
            operator => !is_on_fields && matches!(operator, "Exists" | "DoesNotExist"),
        };
        let parses = if is_on_fields { raw.parse::<FieldSelector>().is_ok() } else { raw.parse::<Selector>().is_ok() };
        let usable = requirements.iter().filter(is_usable).count();
        let extent = if usable > 0 { "partially ignored" } else { "ignored" };
        (!parses || usable < requirements.len())
            .then(|| format!("spec.resourceAttributes.{name} {extent} due to parse error"))
    });
    ignored.collect::<Vec<_>>().join("; ")
}

pub(crate) fn rules(api: &Api, request: &Request, review: &Value) -> Result<Reply, Status> {
    let namespace =
        review.at("spec.namespace").as_str().ok_or_else(|| Status::bad_request("no namespace on request"))?;
    let (mut rules, mut problems) = match api.authorizer.has_mode(AuthorizationMode::Rbac) {
        true => api.authorizer.rbac.rules(&request.user, namespace),
        false => Default::default(),
    };
    if api.authorizer.has_mode(AuthorizationMode::AlwaysAllow) {
        rules.push(value!({ "verbs": ["*"], "apiGroups": ["*"], "resources": ["*"] }));
        rules.push(value!({ "verbs": ["*"], "nonResourceURLs": ["*"] }));
    }
    let is_node = node_of(&request.user).is_some() && api.authorizer.has_mode(AuthorizationMode::Node);
    problems.splice(..0, is_node.then(|| Status::unexplained("node authorizer does not support user rule resolution")));
    let with = |list: &str| rules.iter().filter(|rule| !rule[list].is_zero()).collect::<Value>();
    let status = value!({
        "resourceRules": with("resources"),
        "nonResourceRules": with("nonResourceURLs"),
        "incomplete": is_node,
        "evaluationError": aggregate(problems),
    });
    reply(request, blank(request), status)
}
