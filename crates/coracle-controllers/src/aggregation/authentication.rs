//! Publishes how aggregated API servers are to authenticate this server, and its clients.

use coracle_object::resources::{CONFIG_MAPS, NAMESPACES};
use coracle_object::{Key, Value, value};

use crate::cluster::Change;
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};

const NAMESPACE: &str = "kube-system";
const NAME: &str = "extension-apiserver-authentication";

pub static SPEC: Spec = Spec::of_api_server("extension-authentication", |config| {
    Box::new(Publisher(value!({
        "client-ca-file": &config.client_ca_pem,
        "requestheader-client-ca-file": &config.front_proxy_ca_pem,
        "requestheader-allowed-names": r#"["front-proxy-client"]"#,
        "requestheader-username-headers": r#"["X-Remote-User"]"#,
        "requestheader-uid-headers": r#"["X-Remote-Uid"]"#,
        "requestheader-group-headers": r#"["X-Remote-Group"]"#,
        "requestheader-extra-headers-prefix": r#"["X-Remote-Extra-"]"#,
    })))
});

struct Publisher(Value);

impl Controller for Publisher {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        let item = change.item;
        if (change.is(&NAMESPACES) && item.name() == NAMESPACE) || (change.is(&CONFIG_MAPS) && item.name() == NAME) {
            queue.add(&Key::new(NAMESPACE, NAME));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(stored) = context.cluster.get(&CONFIG_MAPS, key) else {
            let metadata = value!({ "namespace": NAMESPACE, "name": NAME });
            let object = value!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": &self.0 });
            return plan.add(Action::create(&CONFIG_MAPS, object));
        };
        let mut mended = stored.value.clone();
        for (name, text) in self.0.map().iter() {
            // Adding to a bundle, and never replacing it, keeps servers that trust different clients from taking turns.
            let held = stored["data"][name].str();
            if !name.ends_with("ca-file") {
                mended["data"].set(name, text);
            } else if !held.contains(text.str()) {
                mended["data"].set(name, [held.trim_end(), text.str()].join("\n").trim_start());
            }
        }
        if mended != stored.value {
            plan.add(Action::update(stored, mended));
        }
    }
}
