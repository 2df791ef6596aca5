//! Go's regular expressions, run by the `regex` crate.
//!
//! The two dialects differ: Go's `\d`, `\w`, `\s` and `\b` are ASCII, a stray `{` or a `[` inside a class is plain
//! text, and classes have no set operations. So a pattern is read as Go would, and written out anew.

use std::fmt::Write as _;

use regex::{Regex, RegexBuilder};

/// Of one repetition, and of those within one another together.
const MOST_COPIES: u32 = 1000;

pub fn go_regex(source: &str) -> Result<Regex, String> {
    let built = RegexBuilder::new(&translate_regex(source)?).size_limit(64 << 20).nest_limit(1000).build();
    built.map_err(|_| complaint("expression too large", source))
}

/// The same pattern for the `regex` crate, or Go's complaint about it.
pub fn translate_regex(source: &str) -> Result<String, String> {
    let mut reader = Reader { rest: source, out: String::with_capacity(source.len() * 2) };
    // Where the last repetition began, if nothing has come since; and whether there is something to repeat.
    let (mut repeated, mut operand) = (None::<&str>, false);
    // The most copies that are made of anything in the last operand, in the open group before it, and in those around.
    let (mut copies, mut in_group, mut around) = (1, 1, Vec::new());
    loop {
        let start = reader.rest;
        if let Some(count) = reader.repetition()? {
            copies = (copies * count).max(1);
            let (problem, from) = match repeated.replace(start) {
                Some(earlier) => ("invalid nested repetition operator", earlier),
                None if !operand => ("missing argument to repetition operator", start),
                None if copies > MOST_COPIES => ("invalid repeat count", start),
                None => continue,
            };
            return Err(complaint(problem, reader.since(from)));
        }
        let Some(character) = reader.next() else { break };
        (repeated, operand) = (None, !matches!(character, '(' | '|'));
        in_group = in_group.max(std::mem::replace(&mut copies, 1));
        match character {
            '(' => around.extend(reader.group(start)?.then(|| std::mem::replace(&mut in_group, 1))),
            ')' => (copies, in_group) = (in_group, around.pop().ok_or_else(|| complaint("unexpected )", source))?),
            '[' => reader.class(start)?,
            '\\' => reader.escape_outside_class(start)?,
            '|' | '^' | '$' | '.' => {}
            literal => reader.literal(literal),
        }
        reader.out.extend(matches!(character, ')' | '|' | '^' | '$' | '.').then_some(character));
    }
    if around.is_empty() { Ok(reader.out) } else { Err(complaint("missing closing )", source)) }
}

fn complaint(problem: &str, part: &str) -> String {
    format!("error parsing regexp: {problem}: `{part}`")
}

/// Go knows categories and scripts, and none of Unicode's other properties.
fn unicode_class(name: &str) -> Option<String> {
    if name == "Cs" {
        // No text holds a surrogate.
        return Some(r"[a&&b]".to_owned());
    }
    let mut spellings = ["gc", "sc"].map(|property| format!(r"\p{{{property}={name}}}")).into_iter();
    spellings.find(|class| Regex::new(&format!("{class}{{0}}")).is_ok())
}

struct Reader<'a> {
    rest: &'a str,
    out: String,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let next = characters.next();
        self.rest = characters.as_str();
        next
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, most: usize, wanted: impl Fn(&u8) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.bytes().take(most).take_while(wanted).count());
        taken
    }

    fn since(&self, start: &'a str) -> &'a str {
        &start[..start.len() - self.rest.len()]
    }

    fn literal(&mut self, character: char) {
        if character.is_ascii_alphanumeric() {
            return self.out.push(character);
        }
        let _ = write!(self.out, "\\x{{{:x}}}", u32::from(character));
    }

    /// How many copies Go would make of the operand.
    fn repetition(&mut self) -> Result<Option<u32>, String> {
        let (start, mut copies) = (self.rest, 1);
        if self.eat("{") {
            let least = self.take_while(usize::MAX, u8::is_ascii_digit);
            let most = if self.eat(",") { self.take_while(usize::MAX, u8::is_ascii_digit) } else { least };
            let padded = [least, most].iter().any(|count| count.len() > 1 && count.starts_with('0'));
            if least.is_empty() || padded || !self.eat("}") {
                self.rest = start;
                return Ok(None);
            }
            let is_open = most.is_empty();
            let [least, most] =
                [least, if is_open { least } else { most }].map(|count| count.parse().unwrap_or(u32::MAX));
            if least > most || most > MOST_COPIES {
                return Err(complaint("invalid repeat count", self.since(start)));
            }
            copies = most.max(is_open.into());
        } else if !["*", "+", "?"].iter().any(|operator| self.eat(operator)) {
            return Ok(None);
        }
        self.eat("?");
        self.out.push_str(self.since(start));
        Ok(Some(copies))
    }

    /// Whether a group opened, and not just a change of flags.
    fn group(&mut self, start: &'a str) -> Result<bool, String> {
        if !self.eat("?") {
            self.out.push('(');
        } else if self.eat("P<") || self.eat("<") {
            let name = self.take_while(usize::MAX, |byte| byte.is_ascii_alphanumeric() || *byte == b'_');
            if name.is_empty() || !self.eat(">") {
                return Err(complaint("invalid named capture", start.split_inclusive('>').next().unwrap_or(start)));
            }
            self.out.push('(');
        } else {
            let flags = self.take_while(usize::MAX, |byte| b"imsU-".contains(byte));
            let end = self.next();
            if !matches!(end, Some(':' | ')')) || flags.ends_with('-') || flags.matches('-').count() > 1 {
                return Err(complaint("invalid or unsupported Perl syntax", self.since(start)));
            }
            // Go lets a flag repeat, and the `regex` crate does not.
            let (on, off) = flags.split_once('-').unwrap_or((flags, ""));
            let on: String = "imsU".chars().filter(|flag| on.contains(*flag) && !off.contains(*flag)).collect();
            let off: String = "imsU".chars().filter(|flag| off.contains(*flag)).collect();
            if !flags.is_empty() || end == Some(':') {
                let _ = write!(self.out, "(?{on}{}{off}", if off.is_empty() { "" } else { "-" });
                self.out.extend(end);
            }
            return Ok(end == Some(':'));
        }
        Ok(true)
    }

    fn escape_outside_class(&mut self, start: &'a str) -> Result<(), String> {
        const ASSERTIONS: [(&str, &str); 4] = [("A", r"\A"), ("z", r"\z"), ("b", r"(?-u:\b)"), ("B", r"(?-u:\B)")];
        if let Some((_, assertion)) = ASSERTIONS.iter().find(|(letter, _)| self.eat(letter)) {
            self.out.push_str(assertion);
        } else if self.eat("Q") {
            let quoted;
            (quoted, self.rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
            quoted.chars().for_each(|character| self.literal(character));
        } else if !self.class_escape(start)? {
            let character = self.character_escape(start)?;
            self.literal(character);
        }
        Ok(())
    }

    /// `\d`, `\pL` and their like, after the backslash.
    fn class_escape(&mut self, start: &'a str) -> Result<bool, String> {
        let Some(letter) = self.rest.chars().next().filter(|letter| "dDwWsSpP".contains(*letter)) else {
            return Ok(false);
        };
        self.next();
        let mut negated = letter.is_ascii_uppercase();
        let members = match letter.to_ascii_lowercase() {
            'd' => "0-9".to_owned(),
            'w' => "0-9A-Za-z_".to_owned(),
            's' => r"\t\n\f\r ".to_owned(),
            _ => {
                let braced = self.eat("{");
                negated ^= braced && self.eat("^");
                let name =
                    self.take_while(if braced { 64 } else { 1 }, |byte| byte.is_ascii_alphabetic() || *byte == b'_');
                let members = (!braced || self.eat("}")).then(|| unicode_class(name)).flatten();
                members.ok_or_else(|| complaint("invalid character class range", self.since(start)))?
            }
        };
        let _ = write!(self.out, "[{}{members}]", if negated { "^" } else { "" });
        Ok(true)
    }

    fn character_escape(&mut self, start: &'a str) -> Result<char, String> {
        let is_octal = |byte: &u8| (b'0'..=b'7').contains(byte);
        let letter = self.next().ok_or_else(|| complaint("trailing backslash at end of expression", ""))?;
        let code = match letter {
            '0'..='7' if letter == '0' || self.rest.as_bytes().first().is_some_and(is_octal) => {
                u32::from_str_radix(&format!("{letter}{}", self.take_while(2, is_octal)), 8).ok()
            }
            'x' if self.eat("{") => u32::from_str_radix(self.take_while(8, u8::is_ascii_hexdigit), 16)
                .ok()
                .filter(|_| self.next() == Some('}')),
            'x' => {
                [self.next(), self.next()].into_iter().try_fold(0, |code, digit| Some(code * 16 + digit?.to_digit(16)?))
            }
            _ if letter.is_ascii() && !letter.is_ascii_alphanumeric() => Some(letter.into()),
            _ => "a tnvfr".find(letter).map(|place| 7 + place as u32),
        };
        // No text holds a surrogate, nor the unassigned character just below them.
        let code = code.map(|code| if (0xd800..0xe000).contains(&code) { 0xd7ff } else { code });
        code.and_then(char::from_u32).ok_or_else(|| complaint("invalid escape sequence", self.since(start)))
    }

    fn class(&mut self, start: &'a str) -> Result<(), String> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        let mut first = true;
        while std::mem::take(&mut first) || !self.eat("]") {
            let item = self.rest;
            if self.named_class()? || (self.eat("\\") && self.class_escape(item)?) {
                continue;
            }
            self.rest = item;
            let low = self.class_character(start)?;
            self.literal(low);
            if !self.rest.starts_with("-]") && self.eat("-") {
                let high = self.class_character(start)?;
                if high < low {
                    return Err(complaint("invalid character class range", self.since(item)));
                }
                self.out.push('-');
                self.literal(high);
            }
        }
        self.out.push(']');
        Ok(())
    }

    /// `[:alpha:]`.
    fn named_class(&mut self) -> Result<bool, String> {
        const NAMES: &str = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
        let start = self.rest;
        let name = self.eat("[:").then(|| self.take_while(16, |byte| byte.is_ascii_alphabetic() || *byte == b'^'));
        let Some(name) = name.filter(|_| self.eat(":]")) else {
            self.rest = start;
            return Ok(false);
        };
        if !NAMES.split(' ').any(|known| known == name.strip_prefix('^').unwrap_or(name)) {
            return Err(complaint("invalid character class range", self.since(start)));
        }
        self.out.push_str(self.since(start));
        Ok(true)
    }

    fn class_character(&mut self, class: &'a str) -> Result<char, String> {
        let start = self.rest;
        match self.next() {
            Some('\\') => self.character_escape(start),
            other => other.ok_or_else(|| complaint("missing closing ]", class)),
        }
    }
}
