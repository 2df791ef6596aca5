//! Lines of styled text, in which nothing that a cluster says can steer the terminal.

use std::fmt::{Display, Write as _};

use clap::builder::styling::{AnsiColor, Style};
use coracle_explain::Id;
use coracle_explain::words::count;
use coracle_kinds::table::human_duration;
use coracle_object::time::Timestamp;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const COMMAND: Style = AnsiColor::Cyan.on_default();

#[derive(Clone, Default)]
pub struct Text(Vec<(Style, String)>);

/// Spells out control characters, and those that reorder a line.
pub fn escaped(text: &str) -> String {
    text.chars().fold(String::new(), |mut out, character| {
        match character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            true => out.extend(character.escape_default()),
            false => out.push(character),
        }
        out
    })
}

pub fn styled(style: Style, text: impl Display) -> Text {
    Text::default().with(style, text)
}

pub fn plain(text: impl Display) -> Text {
    styled(PLAIN, text)
}

/// `Kind/name`, with its namespace if that is not the one that the reader has in mind.
pub fn object(id: &Id, home: &str) -> Text {
    named(&id.resource.kind, &id.namespace, &id.name, home)
}

pub fn named(kind: &str, namespace: &str, name: &str, home: &str) -> Text {
    let text = plain(format_args!("{kind}/")).with(STRONG, name);
    if ["", home].contains(&namespace) { text } else { text.with(FAINT, format_args!(" (in {namespace})")) }
}

/// Such as `5m10s`. A cluster's clock may be a little ahead.
pub fn age(since: Timestamp, now: Timestamp) -> String {
    human_duration(now.duration_since(since).as_secs().max(0))
}

/// What stands for the end of a long list.
pub fn and_more(number: usize) -> Text {
    styled(FAINT, format_args!("… and {}; -o json lists them all", count(number, "other")))
}

/// The lines that lead to a branch of a tree, and those that pass by its own branches.
pub fn branch(stem: &str, is_last: bool) -> (Text, String) {
    let (twig, passing) = if is_last { ("└─ ", "   ") } else { ("├─ ", "│  ") };
    (styled(FAINT, format_args!("{stem}{twig}")), format!("{stem}{passing}"))
}

/// Aligns cells. A column that is empty below the first `headings` rows is left out.
pub fn table(rows: Vec<Vec<Text>>, headings: usize) -> Vec<Text> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widest = |rows: &[Vec<Text>], column: usize| {
        // A row of one cell is a caption, and may run across the columns.
        rows.iter().filter(|row| row.len() > 1).filter_map(|row| Some(row.get(column)?.width())).max().unwrap_or(0)
    };
    let widths: Vec<_> =
        (0..columns).map(|it| (widest(&rows[headings..], it) > 0).then(|| widest(&rows, it))).collect();
    let line = |row: Vec<Text>| {
        let cells = row.into_iter().zip(&widths).filter_map(|(cell, width)| Some((cell, (*width)?)));
        cells.fold(Text::default(), |line, (cell, width)| {
            let padding = " ".repeat(width.saturating_sub(cell.width()) + 2);
            line.then(cell).and(padding)
        })
    };
    rows.into_iter().map(line).collect()
}

pub fn headings(names: &[&str]) -> Vec<Text> {
    names.iter().map(|name| styled(FAINT, name)).collect()
}

impl Text {
    pub fn with(mut self, style: Style, text: impl Display) -> Text {
        self.0.push((style, escaped(&text.to_string())));
        self
    }

    pub fn and(self, text: impl Display) -> Text {
        self.with(PLAIN, text)
    }

    pub fn then(mut self, more: Text) -> Text {
        self.0.extend(more.0);
        self
    }

    pub fn joined(parts: impl IntoIterator<Item = Text>, separator: &str) -> Text {
        parts.into_iter().reduce(|all, part| all.and(separator).then(part)).unwrap_or_default()
    }

    fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| text.chars().count()).sum()
    }

    pub fn render(&self, has_colour: bool) -> String {
        let mut out = String::new();
        for (style, text) in self.0.iter().filter(|(_, text)| !text.is_empty()) {
            let style = if has_colour { *style } else { PLAIN };
            let _ = write!(out, "{style}{text}{style:#}");
        }
        out.trim_end().to_owned()
    }
}
