//! The options objects that a query spells for a connecting subresource.

use coracle_api::Request;
use coracle_object::text::{quote, unless_empty};
use coracle_object::{Status, Value, value};

use crate::query::Query;

fn switches(options: &mut Value, query: &Query, names: &[&str]) {
    names.iter().for_each(|name| options.set(name, query.flag(name).filter(|on| *on)));
}

/// As admission is shown them. `path` is what follows `/proxy`.
pub(super) fn of(request: &Request, query: &Query, path: &str) -> Result<Value, Status> {
    let mut options = value!({ "apiVersion": "v1", "kind": request.body_type().1 });
    match request.subresource.as_str() {
        "proxy" => options.set("path", unless_empty(path)),
        "portforward" => options.set("ports", Some(ports(query)?).filter(|ports| !ports.is_zero())),
        _ => {
            switches(&mut options, query, &["stdin", "stdout", "stderr", "tty"]);
            options.set("container", unless_empty(query.text("container")));
        }
    }
    if request.subresource == "exec" {
        options["command"] = query.get("command").map(|_| query.all("command").collect::<Value>()).into();
    }
    Ok(options)
}

fn ports(query: &Query) -> Result<Value, Status> {
    let number = |text: &str| {
        text.parse::<u16>().map(i64::from).map_err(|_| {
            let problem = if text.parse::<u64>().is_ok() { "value out of range" } else { "invalid syntax" };
            let problem = format!("strconv.ParseUint: parsing {}: {problem}", quote(text));
            Status::bad_request(format!("cannot convert to []int32: {problem}"))
        })
    };
    query.all("ports").flat_map(|list| list.split(',')).map(number).collect()
}

pub(super) fn of_log(query: &Query) -> Result<Value, Status> {
    let since = unless_empty(query.text("sinceTime"))
        .map(|text| coracle_schema::normal_time(text, false).map(|changed| changed.unwrap_or(text.into())));
    let mut options = value!({
        "container": query.get("container"),
        "sinceSeconds": query.number("sinceSeconds")?,
        "sinceTime": since.transpose().map_err(Status::bad_request)?,
        "tailLines": query.number("tailLines")?,
        "limitBytes": query.number("limitBytes")?,
        "stream": query.get("stream"),
    });
    switches(&mut options, query, &["follow", "previous", "timestamps", "insecureSkipTLSVerifyBackend"]);
    Ok(options)
}
