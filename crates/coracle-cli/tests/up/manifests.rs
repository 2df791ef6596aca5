//! `--apply`.

use tempfile::tempdir;

use crate::process::{Up, refusal};

const WIDGET: &str = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: first, namespace: shop}\n";
const POD: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: web, namespace: shop}\nspec:\n  containers: [{name: main, image: web}]\n";
const DEFINITION: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
";

#[test]
fn definitions_and_namespaces_go_first_however_the_files_are_saved() {
    let folder = tempdir().unwrap();
    let windows = format!("\u{feff}# notes\n---\n{WIDGET}---\n---\n{POD}").replace('\n', "\r\n");
    let list = r#"{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}]}
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "second"}}"#;
    std::fs::create_dir_all(folder.path().join("config/z")).unwrap();
    let files: [(&str, Vec<u8>); 4] = [
        ("config/a.yaml", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("config/notes.txt", "not a manifest".into()),
        ("config/z/list.json", list.into()),
        ("definition", DEFINITION.into()),
    ];
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());

    let up = Up::start(folder.path(), &["--ephemeral", "--apply=config", "--apply=definition"]);
    assert_eq!(up.get("/apis/example.com/v1/namespaces/shop/widgets/first")["kind"], "Widget");
    assert_eq!(up.get("/api/v1/namespaces/shop/pods/web").at("spec.serviceAccountName"), "default");
    assert_eq!(up.get("/api/v1/namespaces/default/configmaps/second")["kind"], "ConfigMap");
}

#[test]
fn a_broken_file_is_named_with_its_line_and_no_kubeconfig_appears() {
    let folder = tempdir().unwrap();
    let good = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: fine}\n---\n";
    let cases = [
        (format!("{good}data:\n  a: b\n c: d\n"), "bad.yaml:7: "),
        (format!("{good}kind: Pod\n"), "bad.yaml:5: apiVersion is not set"),
        (format!("{good}{WIDGET}"), "bad.yaml:5: no kind \"Widget\""),
        (good.replace("fine", "\"Not\\nfine\""), "bad.yaml:1: ConfigMap"),
        (good.replace("---", "dta: {}"), "dta"),
        ("{\"kind\":\n\"Pod\" \"x\"}".to_owned(), "bad.yaml:2: invalid trailing content"),
        ("# nothing\n".to_owned(), "bad.yaml: it holds no objects"),
    ];
    for (text, expected) in cases {
        std::fs::write(folder.path().join("bad.yaml"), text).unwrap();
        let message =
            refusal(folder.path(), &["--ephemeral", "--port=0", "--kubeconfig=kubeconfig", "--apply=bad.yaml"]);
        assert!(message.contains(expected), "{message}");
        assert!(!folder.path().join("kubeconfig").exists());
    }
    assert!(refusal(folder.path(), &["--ephemeral", "--apply=absent.yaml"]).contains("absent.yaml: No such file"));
}
