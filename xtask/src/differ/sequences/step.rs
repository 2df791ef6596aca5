//! One request of a sequence.

use coracle_object::Value;
use coracle_parity::{Request, readable};

use super::subject::Subject;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Create,
    /// A PUT of the body, with the live object's resourceVersion.
    Replace,
    /// A GET, and a PUT of what came with the body merged in.
    Edit,
    /// By the name that parity scripts give its type.
    Patch(&'static str),
    Delete,
    DeleteCollection,
    Get,
    /// A request that leads to a kubelet or a Pod. It names no object that exists, and a webhook refuses it.
    Connect,
    /// The definition gets its later versions.
    Redefine,
}

/// Its texts have `$ns` and `$name` in them.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub verb: Verb,
    /// An index into the subject's versions.
    pub version: usize,
    pub subresource: &'static str,
    pub query: String,
    /// The webhooks know it.
    pub user: &'static str,
    pub body: Value,
}

impl Step {
    fn method(&self) -> &'static str {
        match self.verb {
            Verb::Create => "POST",
            Verb::Replace | Verb::Edit => "PUT",
            Verb::Patch(_) => "PATCH",
            Verb::Delete | Verb::DeleteCollection => "DELETE",
            Verb::Get | Verb::Connect | Verb::Redefine => "GET",
        }
    }

    /// Without the query.
    pub fn path(&self, subject: &Subject) -> String {
        let collection = subject.collection(self.version);
        match (self.verb, self.subresource) {
            (Verb::Create | Verb::DeleteCollection, "") => collection,
            (Verb::Connect, subresource) => format!("{collection}/absent/{subresource}"),
            (_, "") => format!("{collection}/$name"),
            (_, subresource) => format!("{collection}/$name/{subresource}"),
        }
    }

    pub fn request(&self, subject: &Subject, body: &Value, fill: impl Fn(&str) -> String) -> Request {
        let media_type = match self.verb {
            Verb::Patch("json") => "application/json-patch+json",
            Verb::Patch("merge") => "application/merge-patch+json",
            Verb::Patch("strategic") => "application/strategic-merge-patch+json",
            Verb::Patch(_) => "application/apply-patch+yaml",
            _ => "application/json",
        };
        let request = Request::new(self.method(), fill(&format!("{}?{}", self.path(subject), self.query)));
        // The UID tells the webhooks whose request they hear.
        Request { body: body.is_set().then(|| fill(&body.to_string()).into_bytes()), ..request }
            .header("Content-Type", media_type)
            .header("Impersonate-User", self.user)
            .header("Impersonate-Group", "system:masters")
            .header("Impersonate-Uid", &subject.namespace)
    }

    pub fn describe(&self, subject: &Subject) -> String {
        let (method, target) = (self.method(), format!("{}?{}", self.path(subject), self.query));
        let line = match self.verb {
            Verb::Redefine => return "# the definition gets its later versions".to_owned(),
            Verb::Patch(kind) => format!("{method} {kind} {target}"),
            Verb::Edit => format!("{method} (the live object, with this merged in) {target}"),
            _ => format!("{method} {target}"),
        };
        let body = if self.body.is_set() { format!("\n  {}", readable(&self.body)) } else { String::new() };
        format!("{line} as {}{body}", self.user)
    }
}
