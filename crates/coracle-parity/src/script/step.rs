//! One request of a script, with its directives.

use anyhow::{Context, Result, bail, ensure};

use super::parse::Block;

const PATCH_TYPES: [(&str, &str); 4] = [
    ("json", "application/json-patch+json"),
    ("merge", "application/merge-patch+json"),
    ("strategic", "application/strategic-merge-patch+json"),
    ("apply", "application/apply-patch+yaml"),
];

#[derive(Clone, Debug, Default)]
pub(crate) struct Step {
    pub line: usize,
    /// The index of the line after its answer.
    pub end: usize,
    pub head: String,
    pub method: String,
    pub path: String,
    pub media_type: &'static str,
    pub headers: Vec<(String, String)>,
    pub anonymous: bool,
    pub body: String,
    pub encoding: Encoding,
    /// Paths in the body to set, or with no value to remove.
    pub edits: Vec<(String, Option<String>)>,
    pub until: Vec<String>,
    pub steady: bool,
    pub events: Option<usize>,
    pub save_as: Option<String>,
    pub views: Vec<View>,
    pub hidden: Vec<String>,
    pub recorded: Vec<String>,
}

/// How the text under a request becomes its body.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Encoding {
    /// Read as YAML, and sent as JSON.
    #[default]
    Json,
    Raw,
    Base64,
}

/// A part of the reply to record.
#[derive(Clone, Debug)]
pub(crate) enum View {
    Nothing,
    Path(String),
    Header(String),
    Check(String),
    Rows { list: String, columns: Vec<String>, sorted: bool },
}

impl Step {
    pub(super) fn parse(block: &Block) -> Result<Step> {
        let (method, mut path) = block.head.split_once(' ').context("expected a method and a path")?;
        ensure!(method.bytes().all(|byte| byte.is_ascii_uppercase()), "`{method}` is not a method, `case` or `let`");
        let mut media_type = "application/json";
        if method == "PATCH" {
            let typed = PATCH_TYPES.iter().find_map(|(name, media)| Some((path.strip_prefix(name)?, *media)));
            (path, media_type) = typed.context("expected json, merge, strategic or apply after PATCH")?;
        }
        let mut step = Step {
            line: block.line,
            end: block.end(),
            head: block.head.to_owned(),
            method: method.to_owned(),
            path: path.trim().to_owned(),
            media_type,
            recorded: block.answer.clone(),
            ..Step::default()
        };
        for line in &block.body {
            match line.trim().strip_prefix('@') {
                Some(directive) => step.direct(directive)?,
                None => step.body += &format!("{}\n", line.strip_prefix("  ").unwrap_or(line)),
            }
        }
        Ok(step)
    }

    fn direct(&mut self, directive: &str) -> Result<()> {
        let (name, rest) = directive.split_once(' ').map_or((directive, ""), |(name, rest)| (name, rest.trim()));
        let mut words = rest.split_whitespace().map(str::to_owned);
        match name {
            "header" => {
                let (name, value) = rest.split_once(':').context("expected `@header NAME: VALUE`")?;
                self.headers.push((name.to_owned(), value.trim().to_owned()));
            }
            "anonymous" => self.anonymous = true,
            "token" => {
                self.anonymous = true;
                self.headers.push(("Authorization".to_owned(), format!("Bearer {rest}")));
            }
            "raw" => self.encoding = Encoding::Raw,
            "base64" => self.encoding = Encoding::Base64,
            "set" => {
                let (path, value) = rest.split_once(" = ").context("expected `@set PATH = VALUE`")?;
                self.edits.push((path.to_owned(), Some(value.to_owned())));
            }
            "unset" => self.edits.extend(words.map(|path| (path, None))),
            "until" => self.until.push(rest.to_owned()),
            "steady" => self.steady = true,
            "events" => self.events = Some(rest.parse().context("expected `@events COUNT`")?),
            "as" => self.save_as = Some(rest.to_owned()),
            "quiet" => self.views.push(View::Nothing),
            "show" => self.views.extend(words.map(View::Path)),
            "show-header" => self.views.extend(words.map(View::Header)),
            "check" => self.views.push(View::Check(rest.to_owned())),
            "each" | "rows" => {
                let list = words.next().context("expected a list and its columns")?;
                self.views.push(View::Rows { list, columns: words.collect(), sorted: name == "each" });
            }
            "hide" => self.hidden.extend(words),
            _ => bail!("unknown directive `@{name}`"),
        }
        Ok(())
    }

    pub fn is_watch(&self) -> bool {
        self.method == "WATCH"
    }

    /// Whether the body is an object that the reply should resemble.
    pub fn sends_object(&self) -> bool {
        matches!(self.method.as_str(), "POST" | "PUT") || self.media_type.contains("apply")
    }
}
