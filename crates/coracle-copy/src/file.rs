//! Format 1 of the file that `coracle copy` writes: a line of JSON about the copy, and then a line for each object.

use coracle_object::{Str, Value, json, value};

use crate::{Context, Dump, Origin};

const KIND: &str = "CoracleCopy";
const FORMAT: i64 = 1;
/// What a file of any format starts with.
pub const OPENING: &str = r#"{"kind":"CoracleCopy""#;

pub(crate) fn is_header(document: &Value) -> bool {
    document["kind"] == KIND
}

impl Dump {
    pub fn to_bytes(&self) -> Vec<u8> {
        let context = |it: &Context| value!({ "name": &it.name, "cluster": &it.cluster, "user": &it.user, "namespace": &it.namespace });
        let listed = self.listed.iter().map(|(group_kind @ (group, kind), namespace)| {
            value!({ "group": group, "kind": kind, "plural": self.plurals.get(group_kind), "namespace": namespace })
        });
        let header = value!({
            "format": FORMAT,
            "objects": self.objects.len(),
            "server": &self.origin.server,
            "serverVersion": &self.origin.version,
            "contexts": self.origin.contexts.iter().map(context).collect::<Value>(),
            "listed": listed.collect::<Value>(),
            "leftOut": self.left_out.clone(),
            "goneOwners": self.gone_owners.iter().collect::<Value>(),
        });
        // The kind comes first, and not in order of name.
        let mut bytes = [OPENING.as_bytes(), b",", &json::to_vec(&header)[1..], b"\n"].concat();
        for object in &self.objects {
            bytes.extend(json::to_vec(object));
            bytes.push(b'\n');
        }
        bytes
    }

    /// Takes a file's first document, and the others.
    pub(crate) fn add_copy(&mut self, header: &Value, objects: &[Value]) -> Result<(), String> {
        match (header["format"].int(), header["objects"].int()) {
            (FORMAT, count) if count == objects.len() as i64 => {}
            (FORMAT, count) => {
                return Err(format!("it is truncated or damaged: it has {} of {count} objects", objects.len()));
            }
            (other, _) => return Err(format!("it has format {other}, and this release reads only format {FORMAT}")),
        }
        let context = |it: &Value| {
            let [name, cluster, user, namespace] =
                ["name", "cluster", "user", "namespace"].map(|key| it[key].str().to_owned());
            Context { name, cluster, user, namespace }
        };
        self.origin = Origin {
            is_listed: true,
            server: header["server"].str().to_owned(),
            version: header["serverVersion"].str().to_owned(),
            contexts: header["contexts"].items().iter().map(context).collect(),
        };
        for list in header["listed"].items() {
            self.add_list(
                (list["group"].str(), list["kind"].str(), list["plural"].str()),
                list["namespace"].str(),
                Vec::new(),
            );
        }
        self.left_out.extend(header["leftOut"].strings().map(str::to_owned));
        self.gone_owners.extend(header["goneOwners"].strings().map(Str::from));
        self.objects.extend_from_slice(objects);
        Ok(())
    }
}
