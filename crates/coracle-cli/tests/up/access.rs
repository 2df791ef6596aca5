//! Who gets in, and what is written down about it.

use coracle_object::{Value, json, value};
use coracle_parity::{Reply, Request};
use tempfile::tempdir;

use crate::process::{Up, command};

const TOKENS: &str = "nobody-s3cret,nobody,1\nroot-s3cret,root,2,system:masters\n";
const PUBLIC: [&str; 4] = ["/healthz", "/livez", "/readyz", "/version"];
const OTHER_PATHS: [&str; 11] = [
    "/",
    "/metrics",
    "/healthz/ping",
    "/readyz/etcd",
    "/.well-known/openid-configuration",
    "/openid/v1/jwks",
    "/openapi/v2",
    "/openapi/v3",
    "/openapi/v3/api/v1",
    "/api",
    "/apis",
];

fn send(up: &Up, token: Option<&str>, request: Request) -> Reply {
    let bearer = token.map(|token| format!("Bearer {token}")).unwrap_or_default();
    up.client.send(&Request { anonymous: true, ..request }.header("Authorization", &bearer)).unwrap()
}

/// A method and a path for each verb of each resource in discovery, and the discovery documents themselves.
fn routes(up: &Up) -> Vec<(&'static str, String)> {
    let groups = up.get("/apis");
    let versions = groups["groups"].items().iter().flat_map(|group| group["versions"].items());
    let roots =
        versions.map(|version| format!("/apis/{}", version["groupVersion"].str())).chain(["/api/v1".to_owned()]);
    let mut routes = Vec::new();
    for root in roots {
        for resource in up.get(&root)["resources"].items() {
            let scope = if resource["namespaced"].bool() { "/namespaces/default" } else { "" };
            let (plural, part) = resource["name"].str().split_once('/').unwrap_or((resource["name"].str(), ""));
            let object = format!("{root}{scope}/{plural}/some/{part}");
            let all = if part.is_empty() { format!("{root}{scope}/{plural}") } else { object.clone() };
            routes.extend(resource["verbs"].strings().map(|verb| match verb {
                "list" => ("GET", format!("{root}/{plural}")),
                "watch" => ("GET", format!("{all}?watch=1&timeoutSeconds=1")),
                "create" => ("POST", all.clone()),
                "deletecollection" => ("DELETE", all.clone()),
                "get" => ("GET", object.clone()),
                "update" => ("PUT", object.clone()),
                "patch" => ("PATCH", object.clone()),
                _ => ("DELETE", object.clone()),
            }));
        }
        routes.push(("GET", root));
    }
    routes
}

#[test]
fn every_route_refuses_those_without_rights() {
    let folder = tempdir().unwrap();
    std::fs::write(folder.path().join("tokens.csv"), TOKENS).unwrap();
    let up = Up::start(folder.path(), &["--ephemeral", "--legacy-apis", "--token-auth-file=tokens.csv"]);
    let routes = routes(&up);
    assert!(routes.len() > 500);
    for (method, path) in
        routes.into_iter().chain(PUBLIC.into_iter().chain(OTHER_PATHS).map(|path| ("GET", path.to_owned())))
    {
        let code = |token| send(&up, token, Request::new(method, &path)).code;
        let is_public = PUBLIC.contains(&path.as_str());
        let is_discovery = path.starts_with("/openapi")
            || path.split('/').count() <= if path.starts_with("/apis") { 4 } else { 3 } && path.starts_with("/api");
        let is_about_oneself = path.contains("/selfsubject");
        assert_eq!(code(None), if is_public { 200 } else { 403 }, "anonymous {method} {path}");
        assert_eq!(
            code(Some("nobody-s3cret")) != 403,
            is_public || is_discovery || is_about_oneself,
            "{method} {path}"
        );
        assert_eq!(code(Some("wrong")), 401, "{method} {path}");
    }
}

#[test]
fn requests_are_counted_and_audited_and_no_secret_reaches_a_log() {
    let folder = tempdir().unwrap();
    std::fs::write(folder.path().join("tokens.csv"), TOKENS).unwrap();
    let flags =
        ["--ephemeral", "--port=0", "--kubeconfig=config", "--token-auth-file=tokens.csv", "--audit-log-path=audit"];
    let log = std::fs::File::create(folder.path().join("log")).unwrap();
    let up = Up::spawn(
        command(folder.path(), &flags).args(["--log-level=trace", "--log-json"]).stderr(log),
        folder.path().join("config"),
    );
    let path = "/api/v1/namespaces/default/secrets";
    let secret = value!({ "metadata": { "name": "login" }, "stringData": { "password": "body-s3cret" } });
    assert_eq!(send(&up, Some("root-s3cret"), Request::new("POST", path).json(&secret)).code, 201);
    let unfit = Request::new("PATCH", format!("{path}/login"))
        .json(&value!({ "stringData": { "a": "patch-s3cret" }, "type": 1 }));
    assert_eq!(send(&up, Some("root-s3cret"), unfit).code, 422);
    assert_eq!(send(&up, Some("root-s3cret"), Request::new("GET", path).header("Impersonate-User", "jo")).code, 403);

    let [audit, log] = ["audit", "log"].map(|name| std::fs::read_to_string(folder.path().join(name)).unwrap());
    assert!(!audit.contains("s3cret") && !log.contains("s3cret"));
    let parse = |text: &str| text.lines().map(|line| json::from_slice(line.as_bytes()).unwrap()).collect::<Vec<_>>();
    assert!(parse(&log).iter().any(|line| line["verb"] == "create" && line["user"] == "root"));
    let summary = |event: &Value| {
        ["verb", "user.username", "impersonatedUser.username", "objectRef.resource", "responseStatus.code"]
            .iter()
            .map(|path| event.at(path))
            .collect()
    };
    assert_eq!(
        parse(&audit).iter().map(|event| -> Value { summary(event) }).collect::<Value>(),
        value!([
            ["create", "root", null, "secrets", 201],
            ["patch", "root", null, "secrets", 422],
            ["list", "root", "jo", "secrets", 403]
        ])
    );
    let counted = r#"apiserver_request_total{code="201",component="apiserver",dry_run="",group="",resource="secrets",scope="resource",subresource="",verb="POST",version="v1"} 1"#;
    assert!(up.get("/metrics").str().lines().any(|line| line == counted));
}

#[test]
fn admission_plugins_can_be_switched() {
    let folder = tempdir().unwrap();
    let flags = [
        "--ephemeral",
        "--disable-admission-plugins=ServiceAccount",
        "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
    ];
    let up = Up::start(folder.path(), &flags);
    let pod = value!({ "metadata": { "name": "web" }, "spec": { "containers": [{ "name": "main", "image": "web" }] } });
    let pod = up.post("/api/v1/namespaces/default/pods", &pod);
    assert!(pod.at("spec.serviceAccountName").is_null());

    let rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/default";
    let rules = value!([{ "apiGroups": [""], "resources": ["configmaps"], "verbs": ["create", "patch"] }]);
    up.post(&format!("{rbac}/roles"), &value!({ "metadata": { "name": "maps" }, "rules": rules }));
    let binding = value!({ "metadata": { "name": "maps" }, "roleRef": { "kind": "Role", "name": "maps" }, "subjects": [{ "kind": "User", "name": "jo" }] });
    up.post(&format!("{rbac}/rolebindings"), &binding);
    let write = |method, name: &str, blocks: bool| {
        let owner = value!({ "apiVersion": "v1", "kind": "Pod", "name": "web", "uid": pod.meta().uid(), "blockOwnerDeletion": blocks });
        let request = Request::new(method, format!("/api/v1/namespaces/default/configmaps/{name}"))
            .header("Impersonate-User", "jo");
        up.client.send(&request.json(&value!({ "metadata": { "name": "owned", "ownerReferences": [owner] } }))).unwrap()
    };
    assert!(write("POST", "", true).body["message"].str().contains("you can't set finalizers on"));
    assert_eq!(write("POST", "", false).code, 201);
    assert!(write("PATCH", "owned", true).body["message"].str().contains("a resource you can't delete"));
}
