//! Fixed bearer tokens, from lines of `token,user,uid,"group1,group2"`.

use std::collections::HashMap;
use std::sync::Arc;

use coracle_object::{Str, User};
use ring::digest::{SHA256, digest};

use crate::AUTHENTICATED;

/// Keyed by hash, so that the time a look-up takes tells nothing of any token.
#[derive(Default)]
pub struct TokenFile(HashMap<Vec<u8>, Arc<User>>);

/// The fields of one line. The csv crate reads a misplaced quote as best it can, so each field is held against the text.
fn fields(line: &str) -> Result<csv::StringRecord, &'static str> {
    const MISPLACED: &str =
        "has an unclosed or misplaced quote; quotes go around a whole field, with no space outside them";
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(line.as_bytes());
    let mut record = reader.records().next().transpose().map_err(|_| "is not CSV")?.unwrap_or_default();
    let mut rest = line;
    for field in &record {
        let quoted = format!("\"{}\"", field.replace('"', "\"\""));
        let after = rest.strip_prefix(&quoted).or(rest.strip_prefix(field).filter(|_| !field.contains('"')));
        let after = after.ok_or(MISPLACED)?;
        rest = after.strip_prefix(',').or(after.is_empty().then_some("")).ok_or(MISPLACED)?;
    }
    record.trim();
    Ok(record)
}

impl TokenFile {
    /// The error names a line, and never quotes it. No field goes on to the next line, where another user's token is.
    pub fn parse(text: &str) -> Result<TokenFile, String> {
        let mut users = HashMap::new();
        for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
            // Files that were joined may have a byte order mark each.
            let line = line.trim_start_matches('\u{feff}').trim();
            let record = fields(line).map_err(|problem| format!("line {number} {problem}"))?;
            if record.iter().all(str::is_empty) {
                continue;
            }
            let (Some(token @ [_, ..]), Some(name), Some(uid)) =
                (record.get(0).map(str::as_bytes), record.get(1), record.get(2))
            else {
                return Err(format!("line {number} needs a token, a user name and a UID, with commas between"));
            };
            let groups = record.get(3).unwrap_or_default().split(',');
            let groups = groups.filter(|group| !group.is_empty() && *group != AUTHENTICATED);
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
        let file = TokenFile::parse("\u{feff}s3cret,ann,1,\"a,b\"\r\n  \r\nother,bob,2\r\n,,\r\n").unwrap();
        assert_eq!(file.user("s3cret").unwrap().groups, ["a", "b", AUTHENTICATED]);
        assert!(file.user("other").is_some() && file.user("").is_none());
        let problem = TokenFile::parse("a,b,c\ns3cret,ann\n").err().unwrap();
        assert!(problem.starts_with("line 2") && !problem.contains("s3cret"));
    }

    /// Upstream refuses all but the last, whose second token it would show to the first user.
    #[test]
    fn a_misplaced_quote_is_refused() {
        for wrong in [
            "a,ann,1,\"dev\nb,bob,2,ops",
            "a,ann,1,\"dev\nb,bob,2,\"ops\"",
            "a, ann, 1, \"dev,ops\"",
            "a,ann,1,\"dev\"x",
            "a,an\"n,1",
            "a,ann,1,\"dev\nb,bob,2,ops\"",
        ] {
            let problem = TokenFile::parse(&format!("ok,ok,0\n{wrong}\n")).err().unwrap();
            assert!(problem.starts_with("line 2 has an unclosed or misplaced quote"), "{wrong}: {problem}");
        }
        let file = TokenFile::parse("\"a\",\"ann \"\"A\"\"\",\"\",\"dev,ops\" \rb, bob, 2").unwrap();
        assert!(file.user("a").unwrap().name == "ann \"A\"" && file.user("b").unwrap().name == "bob");
    }
}
