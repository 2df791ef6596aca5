//! Reading flags as Go programs do, without knowing them all.

use coracle_object::text::parse_bool;

#[derive(Debug, PartialEq)]
pub struct Flag {
    /// Without its dashes.
    pub name: String,
    pub value: Option<String>,
}

impl Flag {
    pub fn text(&self) -> &str {
        self.value.as_deref().unwrap_or_default()
    }

    /// A switch without a value is on.
    pub fn switch(&self) -> Option<bool> {
        self.value.as_deref().map_or(Some(true), parse_bool)
    }

    pub fn asks_for_help(&self) -> bool {
        self.name == "help" || self.name == "h"
    }
}

fn without_dashes(word: &str) -> Option<&str> {
    word.strip_prefix("--").or(word.strip_prefix('-')).filter(|rest| rest.starts_with(char::is_alphabetic))
}

/// Takes one dash or two, and a value after `=` or in the next word. Neither program has other arguments.
pub fn split(words: Vec<String>) -> Result<Vec<Flag>, String> {
    let (mut words, mut flags) = (words.into_iter().peekable(), Vec::new());
    while let Some(word) = words.next() {
        let (name, value) = match without_dashes(&word) {
            None if word.is_empty() => continue,
            None => return Err(format!("{word:?} is not a flag; write flags as --name=value")),
            Some(flag) if let Some((name, value)) = flag.split_once('=') => (name, Some(value.to_owned())),
            Some(name) => (name, words.next_if(|next| without_dashes(next).is_none())),
        };
        flags.push(Flag { name: name.replace('_', "-").escape_debug().to_string(), value });
    }
    Ok(flags)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Result<Vec<String>, String> {
        let flags = split(line.split(' ').map(str::to_owned).collect())?;
        Ok(flags.iter().map(|flag| format!("{}:{}", flag.name, flag.value.as_deref().unwrap_or("none"))).collect())
    }

    #[test]
    fn a_value_follows_an_equals_sign_or_a_space_and_a_switch_has_none() {
        let flags = read("-data-dir d --gates=A=true --on --log - --cert_dir= --size -1 --last").unwrap();
        assert_eq!(flags, ["data-dir:d", "gates:A=true", "on:none", "log:-", "cert-dir:", "size:-1", "last:none"]);
        assert!(read("--a=b stray").unwrap_err().contains("stray"));
    }
}
