//! The table, the chart and the verdict.

use std::process::ExitCode;

use super::generator::Figure;

pub struct Line {
    pub name: &'static str,
    pub target: Option<f64>,
    pub theirs: Figure,
    pub ours: Figure,
}

impl Line {
    fn ratio(&self) -> f64 {
        self.theirs.amount / self.ours.amount
    }
}

/// To three digits, or as a whole number.
pub fn number(amount: Option<f64>) -> String {
    let decimals = |amount: f64| (2.0 - amount.log10().floor()).clamp(0.0, 4.0) as usize;
    amount.map(|amount| format!("{amount:.*}", decimals(amount))).unwrap_or_default()
}

pub fn table(lines: &[Line]) -> String {
    let row = |line: &Line| {
        let Line { name, target, theirs, ours } = line;
        let both = |part: fn(&Figure) -> Option<f64>| match [theirs, ours].map(part) {
            [None, None] => String::new(),
            pair => pair.map(number).join(" / "),
        };
        let [their_amount, our_amount] = [theirs, ours].map(|figure| number(Some(figure.amount)));
        let (ratio, target) = (line.ratio(), target.map(|target| format!("{target}×")).unwrap_or_default());
        let (p99, cpu) = (both(|figure| figure.p99), both(|figure| figure.cpu));
        format!("| {name} | {their_amount} | {our_amount} | {ratio:.1}× | {target} | {p99} | {cpu} |\n")
    };
    let head =
        "| measure | upstream | Coracle | ratio | target | p99 (ms), theirs / ours | server CPU (ms), theirs / ours |";
    format!("{head}\n|---|--:|--:|--:|--:|--:|--:|\n{}", lines.iter().map(row).collect::<String>())
}

pub fn verdict(lines: &[Line]) -> ExitCode {
    let short = lines.iter().filter(|line| line.target.is_some_and(|target| line.ratio() < target));
    let short: Vec<_> = short.map(|line| format!("{} {:.1}×", line.name, line.ratio())).collect();
    if short.is_empty() {
        println!("every target met");
        return ExitCode::SUCCESS;
    }
    println!("short of target: {}", short.join("; "));
    ExitCode::FAILURE
}

/// Bars on a logarithmic scale, with a tick at each target.
pub fn chart(lines: &[Line]) -> String {
    const LEFT: f64 = 300.0;
    const PITCH: usize = 24;
    let place = |ratio: f64| LEFT + 190.0 * ratio.max(1.0).log10();
    let bottom = 40 + PITCH * lines.len();
    let grid = [1.0, 10.0, 100.0].map(|ratio| {
        let x = place(ratio);
        format!(
            "<path d='M{x} 34V{bottom}' stroke='#ccc'/><text x='{x}' y='{}' text-anchor='middle'>{ratio}×</text>\n",
            bottom + 16
        )
    });
    let bars = lines.iter().enumerate().map(|(index, line)| {
        let (top, end, name) =
            (40 + PITCH * index, place(line.ratio()), line.name.split(" (").next().unwrap_or_default());
        let tick = line
            .target
            .map(|target| format!("<path d='M{:.0} {}v20' stroke='#111' stroke-width='2'/>", place(target), top - 2));
        let (baseline, after) = (top + 13, end.max(line.target.map_or(0.0, place)) + 6.0);
        format!(
            "<text x='{}' y='{baseline}' text-anchor='end'>{name}</text>\
             <rect x='{LEFT}' y='{top}' width='{:.0}' height='16' fill='#3a86c8'/>{}\
             <text x='{after:.0}' y='{baseline}'>{:.1}×</text>\n",
            LEFT - 8.0,
            end - LEFT,
            tick.unwrap_or_default(),
            line.ratio(),
        )
    });
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='820' height='{}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='#fff'/>\n\
         <text x='{LEFT}' y='22' font-weight='bold'>Times better than upstream (a tick marks the target)</text>\n{}{}</svg>\n",
        bottom + 26,
        grid.concat(),
        bars.collect::<String>(),
    )
}
