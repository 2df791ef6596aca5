//! The parser's events, building our tree.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use granit_parser::{Event, Options, Parser, ScalarStyle, StrInput, Tag};

use super::scalar;
use crate::json::{self, MOST_LEVELS, Parsed};
use crate::text::{from_base64, quote};
use crate::{Map, Str, Value};

/// How much aliases may add to a document, counting a node as 16 bytes.
const MOST_ALIASED_BYTES: usize = 16 << 20;

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct YamlError {
    pub line: usize,
    pub problem: String,
}

#[derive(Debug, Default)]
pub struct Document {
    pub value: Value,
    /// Where its content starts.
    pub line: usize,
    /// A message for each key that was given twice. The last value is kept.
    pub duplicates: Vec<String>,
    /// The first of those that overrides no merge, but is written out twice, as after a forgotten `-` or `---`.
    pub first_repeat: Option<String>,
    /// The line of the first character that is escaped as a surrogate pair, which JSON allows and Go's YAML does not.
    pub first_surrogate: Option<usize>,
}

/// Every document of a stream, empty ones too. JSON is YAML, and its objects may follow one another without a `---`,
/// as `jq` prints them.
pub fn documents(bytes: &[u8]) -> Result<Vec<Document>, YamlError> {
    let text = escape_controls_in_json(decode_text(bytes)?);
    let (mut reader, mut documents) = (Reader::new(&text, 0, true), Vec::new());
    while let Some(mut document) = reader.document()? {
        documents.last().inspect(|previous: &&Document| document.value.share_with(&previous.value));
        documents.push(document);
        let (read, rest) = reader.text.split_at_checked(reader.end).unwrap_or_default();
        if read.ends_with('}') && rest.trim_start().starts_with('{') {
            reader = Reader { aliased_bytes: reader.aliased_bytes, ..Reader::new(rest, reader.line - 1, true) };
        }
    }
    Ok(documents)
}

/// Ignores whatever follows the first document, as the API does. Nor does it end an unfinished last line, as kubectl
/// does for a file.
pub fn first_document(bytes: &[u8]) -> Result<Document, YamlError> {
    let text = decode_text(bytes)?;
    match plain_json(&text) {
        Some(value) => Ok(Document { value, line: 1, ..Document::default() }),
        None => Ok(Reader::new(&text, 0, false).document()?.unwrap_or_default()),
    }
}

/// Nearly every apply is one line of JSON, which its own parser reads much faster. `None` for any text that the
/// two parsers might read differently.
fn plain_json(text: &str) -> Option<Value> {
    fn has_float(value: &Value) -> bool {
        matches!(value, Value::Float(_)) || value.items().iter().chain(value.map().values()).any(has_float)
    }
    let is_special = |it: char| it.is_control() || matches!(it, '\u{2028}' | '\u{2029}' | '\u{feff}'..='\u{ffff}');
    let line = text.trim_end_matches('\n');
    if !line.starts_with('{') || line.contains(is_special) || line.contains(r"\ud") || line.contains(r"\uD") {
        return None;
    }
    let Parsed { value, duplicates } = json::parse(line.as_bytes()).ok()?;
    (duplicates.is_empty() && !has_float(&value)).then_some(value)
}

/// UTF-8, or the UTF-16 that a byte order mark announces.
pub fn decode_text(bytes: &[u8]) -> Result<Cow<'_, str>, YamlError> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        return Err(YamlError { line: before.split('\n').count(), problem: format!("invalid {}", encoding.name()) });
    }
    Ok(text)
}

/// JSON's strings may hold DEL and the C1 controls as they are, and kubectl prints them so. The parser wants them escaped.
fn escape_controls_in_json(text: Cow<'_, str>) -> Cow<'_, str> {
    let is_control = |character| ('\u{7f}'..='\u{9f}').contains(&character);
    let is_json = text.chars().filter(|character| !character.is_whitespace()).take(2).eq(['{', '"']);
    if !is_json || !text.contains(is_control) {
        return text;
    }
    let escape = |it: char| if is_control(it) { format!("\\u{:04x}", u32::from(it)) } else { it.to_string() };
    text.chars().map(escape).collect::<String>().into()
}

fn escapes_a_surrogate(quoted: &str) -> bool {
    let is_high = |escape: &str| {
        let unit = escape.get(..4).and_then(|digits| u16::from_str_radix(digits, 16).ok());
        unit.is_some_and(|unit| (0xd800..0xdc00).contains(&unit))
    };
    quoted.split(r"\\").any(|part| part.split(r"\u").skip(1).any(is_high))
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    text: &'a str,
    /// How many lines of the file come before the text.
    lines_before: usize,
    line: usize,
    /// The byte of the text at which the latest event ends.
    end: usize,
    /// Each anchor's value, and the bytes that it expands to.
    anchors: BTreeMap<usize, (Value, usize)>,
    bytes: usize,
    aliased_bytes: usize,
    duplicates: Vec<String>,
    first_repeat: Option<String>,
    first_surrogate: Option<usize>,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, lines_before: usize, ends_last_line: bool) -> Reader<'a> {
        let mut options = Options::default();
        options.set_emit_comments(false);
        // YAML's limit is 1,024 characters, and a key in JSON may be longer.
        options.simple_key_max_lookahead = 1 << 16;
        options.block_scalar_eof_without_line_feed = !ends_last_line;
        Reader {
            parser: Parser::new_from_str_with_options(text, options),
            text,
            lines_before,
            line: lines_before + 1,
            end: 0,
            anchors: BTreeMap::new(),
            bytes: 0,
            aliased_bytes: 0,
            duplicates: Vec::new(),
            first_repeat: None,
            first_surrogate: None,
        }
    }

    fn error(&self, problem: impl Into<String>) -> YamlError {
        YamlError { line: self.line, problem: problem.into() }
    }

    fn event(&mut self) -> Result<Event<'a>, YamlError> {
        let Some(next) = self.parser.next_event() else { return Ok(Event::StreamEnd) };
        let (event, span) =
            next.map_err(|error| YamlError { line: self.lines_before + error.marker().line(), problem: error.info() })?;
        self.line = self.lines_before + span.start.line();
        self.end = span.end.byte_offset().unwrap_or_default();
        if let Event::Scalar(value, ScalarStyle::DoubleQuoted, ..) = &event
            && !value.is_ascii()
            && self.text.get(span.start.byte_offset().unwrap_or_default()..self.end).is_some_and(escapes_a_surrogate)
        {
            self.first_surrogate.get_or_insert(self.line);
        }
        Ok(event)
    }

    fn document(&mut self) -> Result<Option<Document>, YamlError> {
        loop {
            match self.event()? {
                Event::StreamEnd => return Ok(None),
                Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd => {}
                first => {
                    let line = self.line;
                    let value = self.node(first, MOST_LEVELS)?;
                    let duplicates = std::mem::take(&mut self.duplicates);
                    let (first_repeat, first_surrogate) = (self.first_repeat.take(), self.first_surrogate.take());
                    return Ok(Some(Document { value, line, duplicates, first_repeat, first_surrogate }));
                }
            }
        }
    }

    fn node(&mut self, event: Event<'a>, levels: usize) -> Result<Value, YamlError> {
        let before = self.bytes;
        self.bytes += 16;
        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.bytes += text.len();
                (self.scalar(&text, style, tag.as_deref())?, anchor)
            }
            Event::SequenceStart(..) | Event::MappingStart(..) if levels == 0 => return Err(self.too_deep()),
            Event::SequenceStart(_, anchor, _) => (self.sequence(levels - 1)?, anchor),
            Event::MappingStart(_, anchor, _) => (self.mapping(levels - 1)?, anchor),
            Event::Alias(anchor) => (self.alias(anchor, levels)?, 0),
            _ => return Err(self.error("did not find expected node content")),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, (value.clone(), self.bytes - before));
        }
        Ok(value)
    }

    fn too_deep(&self) -> YamlError {
        self.error(format!("exceeded max depth of {MOST_LEVELS}"))
    }

    fn alias(&mut self, anchor: usize, levels: usize) -> Result<Value, YamlError> {
        let (value, bytes) =
            self.anchors.get(&anchor).cloned().ok_or_else(|| self.error("anchor value contains itself"))?;
        self.bytes += bytes;
        self.aliased_bytes += bytes;
        if self.aliased_bytes > MOST_ALIASED_BYTES {
            return Err(self.error("document contains excessive aliasing"));
        }
        if value.is_deeper_than(levels) { Err(self.too_deep()) } else { Ok(value) }
    }

    fn scalar(&self, text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, YamlError> {
        let value = match tag.map(|tag| (tag.handle() == "tag:yaml.org,2002:", tag.suffix())) {
            Some((true, "binary")) => {
                let bytes = from_base64(&text.split_whitespace().collect::<String>());
                let bytes = bytes.ok_or_else(|| self.error("!!binary value contains invalid base64 data"))?;
                Str::from_utf8_lossy(&bytes).into()
            }
            Some((true, "int" | "float" | "bool" | "null")) => scalar::resolve(text),
            None if style == ScalarStyle::Plain => scalar::resolve(text),
            _ => text.into(),
        };
        match value {
            Value::Float(number) if !number.is_finite() => Err(self.error(format!("JSON has no value for {text}"))),
            value => Ok(value),
        }
    }

    fn sequence(&mut self, levels: usize) -> Result<Value, YamlError> {
        let mut items = Vec::new();
        loop {
            match self.event()? {
                Event::SequenceEnd => return Ok(Value::List(items.into())),
                event => {
                    let mut item = self.node(event, levels)?;
                    // The items of a dump are mostly replicas of one another.
                    if levels + 2 >= MOST_LEVELS
                        && let Some(previous) = items.last()
                    {
                        item.share_with(previous);
                    }
                    items.push(item);
                }
            }
        }
    }

    fn mapping(&mut self, levels: usize) -> Result<Value, YamlError> {
        let mut entries = BTreeMap::new();
        let mut merged = BTreeSet::new();
        loop {
            let event = self.event()?;
            let is_merge = matches!(&event, Event::Scalar(text, ScalarStyle::Plain, ..) if text == "<<");
            let key = match event {
                Event::MappingEnd => return Ok(Map::from_sorted(entries.into_iter().collect()).into()),
                event => match self.node(event, levels)? {
                    Value::String(key) => key,
                    key @ (Value::Bool(_) | Value::Int(_) | Value::Float(_)) => key.to_string().into(),
                    other => return Err(self.error(format!("unsupported map key of type {}", other.type_name()))),
                },
            };
            let event = self.event()?;
            let line = self.line;
            let value = self.node(event, levels)?;
            let sources = match (is_merge, &value) {
                (false, _) => vec![(key, value)],
                (true, Value::Map(map)) => map.entries().to_vec(),
                // Of several merged maps the first wins.
                (true, Value::List(maps)) if maps.iter().all(|map| map.as_map().is_some()) => {
                    maps.iter().rev().flat_map(|map| map.map().entries()).cloned().collect()
                }
                _ => return Err(self.error("map merge requires map or sequence of maps as the value")),
            };
            for (key, value) in sources {
                if is_merge {
                    merged.insert(key.clone());
                } else if !merged.remove(&key) && entries.contains_key(&key) && self.first_repeat.is_none() {
                    self.first_repeat = Some(format!("line {line}: the key {} is given twice", quote(&key)));
                }
                if entries.insert(key.clone(), value).is_some() && self.duplicates.len() < 100 {
                    self.duplicates.push(format!("line {line}: key {} already set in map", quote(&key)));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> String {
        first_document(text.as_bytes()).map_or_else(|error| error.to_string(), |document| document.value.to_string())
    }

    #[test]
    fn anchors_merge_and_keys_become_strings() {
        assert_eq!(
            read("a: &x {on: 1, 80: '2'}\nb:\n  <<: *x\n  80: !!str 3\n"),
            r#"{"a":{"80":"2","true":1},"b":{"80":"3","true":1}}"#
        );
    }

    #[test]
    fn files_from_windows_read_the_same() {
        let text = "# note\r\n---\r\n---\r\na: |\r\n  é\r\n";
        let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), format!("\u{feff}{text}").as_bytes(), &utf16] {
            let found = documents(bytes).unwrap();
            assert!(found[0].value.is_null());
            assert_eq!((found[1].value["a"].str(), found[1].line), ("é\n", 4));
        }
    }

    #[test]
    fn json_reads_as_a_json_parser_has_it() {
        let long = "k".repeat(2000);
        let text = format!(
            "{{\r\n\t\"{long}\":\t[1.5,null,\"no\"],\n\t\"a\":\"\\ud83d\\ude00\\/\u{7f}\u{85}\u{2028}\u{feff}\"\n}}"
        );
        assert_eq!(documents(text.as_bytes()).unwrap()[0].value, crate::json::from_slice(text.as_bytes()).unwrap());
    }

    #[test]
    fn a_line_of_json_reads_the_same_by_either_parser() {
        let parts =
            r#"0 -0 -7 1.0 1e3 9223372036854775808 true null [] {} "no" "<<" "é#:" "\/\n\u00e9\u0000" "\ud83d\ude00""#;
        let parts: Vec<_> = parts.split(' ').chain(["\"\u{85}\"", "\"\u{7f}\"", "\" \u{a0} \u{1f600}\""]).collect();
        let mut shortcuts = 0;
        for (key, item) in parts.iter().flat_map(|key| parts.iter().map(move |item| (key, item))) {
            let text = format!("{{\"no\": 1,{key}:{item} ,\"list\":[{item}, {{{key} : {item}}}]}}\n");
            let Some(value) = plain_json(&text) else { continue };
            let document = Reader::new(&text, 0, false).document().unwrap().unwrap();
            assert_eq!((document.value, document.duplicates, document.first_surrogate), (value, Vec::new(), None));
            shortcuts += 1;
        }
        assert_eq!(shortcuts, 44);
    }

    #[test]
    fn json_objects_follow_one_another_with_or_without_a_separator() {
        let found = documents("{\"é\":1} {\"é\":2}{\"é\":3}\n\n  {\n\"é\": 4\n}\n---\n{é: 5}\n".as_bytes()).unwrap();
        let found: Vec<_> = found.iter().map(|document| (document.value["é"].int(), document.line)).collect();
        assert_eq!(found, [(1, 1), (2, 1), (3, 1), (4, 3), (5, 7)]);
        assert_eq!(documents(b"{}\n{}\n{\"a\": ]}").unwrap_err().line, 3);
    }

    #[test]
    fn runaway_aliases_and_nesting_are_refused() {
        let levels = (1..30).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1));
        assert!(read(&format!("a0: &a0 x\n{}", levels.collect::<String>())).ends_with("excessive aliasing"));
        assert!(read(&"- ".repeat(10_000)).contains("max depth"));
    }
}
