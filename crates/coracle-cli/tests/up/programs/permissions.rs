//! A program's own RBAC, and `coracle permissions`.

use std::process::Command;

use super::*;

const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";

fn permissions(lab: &Lab, arguments: &[&str]) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_coracle"));
    let output = command.arg("permissions").args(arguments).env("KUBECONFIG", &lab.up.kubeconfig).output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn the_report_names_refusals_and_unused_rights_and_its_roles_serve_every_request() {
    in_both_ways(|lab| {
        lab.create("serviceaccounts", "{metadata: {name: operator}}");
        let rules = "[{apiGroups: [''], resources: [pods], verbs: [get, list, delete]},
            {apiGroups: [''], resources: [configmaps], resourceNames: [kube-root-ca.crt, spare], verbs: [get]},
            {apiGroups: [apps], resources: ['*'], verbs: [list]}]";
        lab.create(
            &format!("{RBAC}/namespaces/default/roles"),
            &format!("{{metadata: {{name: own}}, rules: {rules}}}"),
        );
        let binding = "{metadata: {name: own}, roleRef: {kind: Role, name: own}, subjects: [{kind: ServiceAccount, name: operator}]}";
        lab.create(&format!("{RBAC}/namespaces/default/rolebindings"), binding);
        let port = lab.peer("operator", "operator");
        let paths = [
            "api/v1/namespaces/default/pods",
            "api/v1/namespaces/default/configmaps/kube-root-ca.crt",
            "apis/apps/v1/namespaces/default/deployments",
            "version",
            "api/v1/nodes",
            "api/v1/namespaces/default/pods/operator/status",
        ];
        let codes = || paths.map(|path| lab.ask("operator", port, &format!("api/{path}")));
        assert_eq!(codes(), ["200", "200", "200", "200", "403", "403"]);
        let expected = "ServiceAccount default/operator has made 6 requests.

Refused:
  list nodes (1 request)
  get pods/status operator in default (1 request)

Granted and never used:
  get, delete pods in default (Role/own)
  list *.apps in default, but for the part that it used (Role/own)
";
        assert_eq!(permissions(&lab, &["serviceaccount/operator"]), expected);
        assert!(permissions(&lab, &["sa/operator", "-n", "kube-system"]).contains("\"operator\" not found"));

        let roles = yaml::documents(permissions(&lab, &["sa/operator", "-o", "yaml"]).as_bytes()).unwrap();
        let smallest = "[{apiGroups: [''], resources: [configmaps], resourceNames: [kube-root-ca.crt], verbs: [get]},
            {apiGroups: [''], resources: [pods], verbs: [list]}, {apiGroups: [''], resources: [pods/status], verbs: [get]},
            {apiGroups: [apps], resources: [deployments], verbs: [list]}]";
        assert_eq!((roles.len(), &roles[2].value["rules"]), (4, &parse(smallest)));
        lab.delete(&format!("{RBAC}/namespaces/default/rolebindings/own"));
        for object in roles.iter().map(|document| &document.value) {
            let scope = if object.meta().namespace().is_empty() { "" } else { "/namespaces/default" };
            lab.up.post(&format!("{RBAC}{scope}/{}s", object["kind"].str().to_lowercase()), object);
        }
        assert_eq!(codes(), ["200"; 6]);
    });
}

#[test]
fn a_watch_needs_its_list_and_granting_a_right_needs_that_right() {
    let lab = Lab::start(false, tempdir().unwrap(), &[]);
    let rules = "[{apiGroups: [''], resources: [pods, secrets], verbs: [get, list, watch]},
        {apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [create]}]";
    let roles = format!("{RBAC}/namespaces/default/roles");
    lab.create(&roles, &format!("{{metadata: {{name: own}}, rules: {rules}}}"));
    let binding =
        "{metadata: {name: own}, roleRef: {kind: Role, name: own}, subjects: [{kind: ServiceAccount, name: default}]}";
    lab.create(&format!("{RBAC}/namespaces/default/rolebindings"), binding);
    let as_it = |request: Request| request.header("Impersonate-User", "system:serviceaccount:default:default");
    drop(lab.up.client.open_unread(&as_it(Request::new("GET", format!("{PODS}?watch=1")))).unwrap());
    let given = parse("{metadata: {name: given}, rules: [{apiGroups: [''], resources: [secrets], verbs: [get]}]}");
    lab.up.client.expect(&as_it(Request::new("POST", roles).json(&given))).unwrap();
    let report = permissions(&lab, &["sa/default"]);
    let unused = "never used:\n  get pods in default (Role/own)\n  list, watch secrets in default (Role/own)\n";
    assert!(report.contains("Refused: nothing") && report.ends_with(unused), "{report}");
}

#[test]
fn run_names_refusals_only_when_its_command_fails() {
    let folder = tempdir().unwrap();
    let script = format!("'{}' assumptions; touch '{}/asked'", env!("CARGO_BIN_EXE_coracle"), folder.path().display());
    let container = value!({ "name": "a", "image": "sh", "args": ["-c", script] });
    let spec = value!({ "restartPolicy": "Never", "containers": [container] });
    let pod = value!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "asker" }, "spec": spec });
    std::fs::write(folder.path().join("pod.json"), pod.to_string()).unwrap();
    for (code, is_named) in [("0", false), ("4", true)] {
        let mut run = Command::new(env!("CARGO_BIN_EXE_coracle"));
        run.args(["run", "--apply=pod.json", "--program=sh=sh", "--program=typo=sh", "--program-isolation=none"]);
        run.args(["--", "sh", "-c"]);
        run.args(["for _ in $(seq 1200); do rm asked 2>/dev/null && break; sleep 0.05; done; exit $0", code]);
        let said = String::from_utf8(run.current_dir(&folder).output().unwrap().stderr).unwrap();
        assert!(said.contains("the --program for typo;") && !said.contains("the --program for sh;"), "{said}");
        assert_eq!(
            said.contains("ServiceAccount default/default may not get /coracle/v1/assumptions"),
            is_named,
            "{said}"
        );
    }
}
