//! The variables that tell a container where Services are.

use coracle_object::Value;

use crate::environment::Variables;

/// `services` holds those of the Pod's namespace, and `kubernetes` of `default`. Of two with one name, the later counts.
pub(crate) fn of(pod: &Value, services: &[Value]) -> Variables {
    let wants_links = pod["spec"]["enableServiceLinks"].as_bool() != Some(false);
    let is_api_server = |service: &Value| service.meta().key().as_str() == "default/kubernetes";
    let mut variables = Variables::default();
    for service in services.iter().filter(|service| wants_links || is_api_server(service)) {
        add(service, &mut variables);
    }
    variables
}

fn as_variable(name: &str) -> String {
    name.to_uppercase().replace('-', "_")
}

fn add(service: &Value, variables: &mut Variables) {
    let (name, host) = (as_variable(service.meta().name()), service["spec"]["clusterIP"].str());
    if matches!(host, "" | "None") {
        return;
    }
    let mut set = |suffix: &str, text: &str| variables.insert(format!("{name}_{suffix}"), text.to_owned());
    set("SERVICE_HOST", host);
    let bracketed = if host.contains(':') { format!("[{host}]") } else { host.to_owned() };
    for (index, port) in service["spec"]["ports"].items().iter().enumerate() {
        let (number, protocol) = (port["port"].int().to_string(), port["protocol"].str());
        let scheme = protocol.to_lowercase();
        let url = format!("{scheme}://{bracketed}:{number}");
        if index == 0 {
            set("SERVICE_PORT", &number);
            set("PORT", &url);
        }
        if let Some(port_name) = port["name"].as_str() {
            set(&format!("SERVICE_PORT_{}", as_variable(port_name)), &number);
        }
        for (suffix, text) in [("", url.as_str()), ("_PROTO", &scheme), ("_PORT", &number), ("_ADDR", host)] {
            set(&format!("PORT_{number}_{protocol}{suffix}"), text);
        }
    }
}
