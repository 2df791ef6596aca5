//! Fixed bearer tokens, from lines of `token,user,uid,"group1,group2"`.

use std::collections::HashMap;
use std::sync::Arc;

use coracle_object::{Str, User};
use ring::digest::{SHA256, digest};

use crate::AUTHENTICATED;

/// Keyed by hash, so that the time a look-up takes tells nothing of any token.
#[derive(Default)]
pub struct TokenFile(HashMap<Vec<u8>, Arc<User>>);

impl TokenFile {
    /// The error names a line, and never quotes it.
    pub fn parse(text: &[u8]) -> Result<TokenFile, String> {
        let mut reader =
            csv::ReaderBuilder::new().has_headers(false).flexible(true).trim(csv::Trim::All).from_reader(text);
        let mut users = HashMap::new();
        for record in reader.records() {
            let record = record.map_err(|error| error.to_string())?;
            if record.iter().all(str::is_empty) {
                continue;
            }
            let (Some(token @ [_, ..]), Some(name), Some(uid)) =
                (record.get(0).map(str::as_bytes), record.get(1), record.get(2))
            else {
                let line = record.position().map_or(0, csv::Position::line);
                return Err(format!("line {line} needs a token, a user name and a UID, with commas between"));
            };
            let groups = record
                .get(3)
                .unwrap_or_default()
                .split(',')
                .filter(|group| !group.is_empty() && *group != AUTHENTICATED);
            let groups = groups.chain([AUTHENTICATED]).map(Str::from).collect();
            let user = User { name: name.into(), uid: uid.into(), groups, ..User::default() };
            users.insert(digest(&SHA256, token).as_ref().to_vec(), Arc::new(user));
        }
        Ok(TokenFile(users))
    }

    pub fn user(&self, token: &str) -> Option<Arc<User>> {
        if self.0.is_empty() { None } else { self.0.get(digest(&SHA256, token.as_bytes()).as_ref()).cloned() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_are_quoted_and_a_short_line_is_named_without_its_token() {
        let file = TokenFile::parse(b"\xef\xbb\xbfs3cret,ann,1,\"a,b\"\r\n  \r\nother,bob,2\r\n,,\r\n").unwrap();
        assert_eq!(file.user("s3cret").unwrap().groups, ["a", "b", AUTHENTICATED]);
        assert!(file.user("other").is_some() && file.user("").is_none());
        let problem = TokenFile::parse(b"a,b,c\ns3cret,ann\n").err().unwrap();
        assert!(problem.starts_with("line 2") && !problem.contains("s3cret"));
    }
}
