//! Reading an EncryptionConfiguration, with upstream's checks and its words for them.

use coracle_object::text::{aggregate, from_base64};
use coracle_object::{ErrorKind, FieldError, GroupResource, Value, yaml};

use super::cipher::{Provider, Secret};
use super::{Rule, resources};

const KINDS: [(&str, &str); 2] =
    [("apiserver.config.k8s.io/v1", "EncryptionConfiguration"), ("v1", "EncryptionConfig")];
const PROVIDERS: [&str; 5] = ["aescbc", "aesgcm", "identity", "kms", "secretbox"];

pub(super) fn read(text: &[u8]) -> Result<Vec<Rule>, String> {
    let yaml::Document { value: file, duplicates, .. } =
        yaml::first_document(text).map_err(|error| error.to_string())?;
    if !KINDS.iter().any(|(api_version, kind)| file["apiVersion"] == *api_version && file["kind"] == *kind) {
        return Err(format!("it must have apiVersion {} and kind {}", KINDS[0].0, KINDS[0].1));
    }
    let mut reader = Reader { problems: duplicates };
    reader.fields(&file, "", &["apiVersion", "kind", "resources"]);
    let mut rules: Vec<Rule> = Vec::new();
    for (path, entry) in reader.list(&file["resources"], "resources", "resources") {
        reader.fields(entry, &path, &["providers", "resources"]);
        let patterns = reader.patterns(&entry["resources"], &format!("{path}.resources"));
        let path = format!("{path}.providers");
        let providers = reader.list(&entry["providers"], &path, &path);
        let providers: Vec<_> = providers.iter().flat_map(|(path, provider)| reader.provider(provider, path)).collect();
        for pattern in patterns {
            if let Some(earlier) = rules.iter().find(|rule| resources::masks(&rule.resources, &pattern))
                && reader.problems.is_empty()
            {
                let [pattern, earlier] = [&pattern, &earlier.resources].map(resources::spelling);
                reader.report(format!("resource {pattern:?} is masked by earlier rule {earlier:?}"));
            }
            match rules.iter_mut().find(|rule| rule.resources == pattern) {
                Some(rule) => rule.providers.extend(providers.clone()),
                None => rules.push(Rule { resources: pattern, providers: providers.clone() }),
            }
        }
    }
    if reader.problems.is_empty() { Ok(rules) } else { Err(aggregate(reader.problems)) }
}

struct Reader {
    problems: Vec<String>,
}

impl Reader {
    fn report(&mut self, problem: impl ToString) {
        self.problems.push(problem.to_string());
    }

    /// Shows no value, which might hold a key.
    fn invalid(&mut self, path: &str, detail: &str) {
        self.report(FieldError::new(ErrorKind::Invalid, path, detail));
    }

    fn fields(&mut self, value: &Value, path: &str, known: &[&str]) {
        if value.is_set() && value.as_map().is_none() {
            self.invalid(path, "must be a map");
        }
        for (name, _) in value.map().iter().filter(|(name, _)| !known.contains(&name.as_str())) {
            self.report(format!("unknown field {:?}", format!("{path}.{name}").trim_start_matches('.')));
        }
    }

    /// The items of a list that may not be empty, each with its path.
    fn list<'a>(&mut self, value: &'a Value, path: &str, called: &str) -> Vec<(String, &'a Value)> {
        if value.is_set() && value.as_list().is_none() {
            self.invalid(path, "must be a list");
        } else if value.items().is_empty() {
            self.report(FieldError::required(path, format!("at least one {called} is required")));
        }
        value.items().iter().enumerate().map(|(index, item)| (format!("{path}[{index}]"), item)).collect()
    }

    fn patterns(&mut self, names: &Value, path: &str) -> Vec<GroupResource> {
        let patterns: Vec<_> = names.strings().map(GroupResource::parse).collect();
        if let Some(problem) = resources::problem_of_list(&patterns) {
            self.report(FieldError::invalid(path, names, problem));
        }
        for (path, name) in self.list(names, path, path) {
            if let Some(problem) = name.as_str().map_or(Some("must be a string"), resources::problem_of_name) {
                self.report(FieldError::invalid(path, name, problem));
            }
        }
        patterns
    }

    /// One for each key.
    fn provider(&mut self, provider: &Value, path: &str) -> Vec<Provider> {
        self.fields(provider, path, &PROVIDERS);
        match PROVIDERS.into_iter().filter(|name| provider[*name].is_set()).collect::<Vec<_>>()[..] {
            [] => self.invalid(
                path,
                "provider does not contain any of the expected providers: KMS, AESGCM, AESCBC, Secretbox, Identity",
            ),
            ["kms"] => self.report(format!("{path}.kms: KMS is not supported; use aesgcm, aescbc or secretbox")),
            ["identity"] => {
                self.fields(&provider["identity"], &format!("{path}.identity"), &[]);
                return vec![Provider::Identity];
            }
            [name] => {
                self.fields(&provider[name], &format!("{path}.{name}"), &["keys"]);
                let keys = self.list(&provider[name]["keys"], &format!("{path}.{name}.keys"), "keys");
                return keys.iter().filter_map(|(path, key)| self.key(name, key, path)).collect();
            }
            _ => self.invalid(
                path,
                "more than one provider specified in a single element, should split into different list elements",
            ),
        }
        Vec::new()
    }

    fn key(&mut self, provider: &str, key: &Value, path: &str) -> Option<Provider> {
        self.fields(key, path, &["name", "secret"]);
        for field in ["name", "secret"].into_iter().filter(|field| key[*field].str().is_empty()) {
            let path = format!("{path}.{field}");
            match key[field] {
                Value::Null | Value::String(_) => {
                    self.report(FieldError::required(path, format!("{field} is a mandatory field for a key")));
                }
                _ => self.invalid(&path, "must be a string"),
            }
        }
        let text = key["secret"].as_str().filter(|text| !text.is_empty())?;
        // Go's decoder skips line ends.
        let problem = match from_base64(&text.replace(['\r', '\n'], "")) {
            None => "secrets must be base64 encoded".to_owned(),
            Some(bytes) => match Secret::new(provider, key["name"].str(), &bytes) {
                Some(secret) => return Some(Provider::Key(secret.into())),
                None => {
                    let lengths = if provider == "secretbox" { "32" } else { "16 24 32" };
                    format!("secret is not of the expected length, got {}, expected one of [{lengths}]", bytes.len())
                }
            },
        };
        self.report(FieldError::invalid(format!("{path}.secret"), "REDACTED", problem));
        None
    }
}
