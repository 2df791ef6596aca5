//! The report as one page that needs nothing else.

use super::timeline::{Chapter, Line};
use super::{Finding, Report, escaped};

const STYLE: &str = include_str!("page.css");

impl Report {
    pub fn to_html(&self) -> String {
        let link = |(index, finding): (usize, &Finding)| {
            let first = finding.symptoms.first().map(|symptom| escaped(symptom)).unwrap_or_default();
            format!("<li><a href=\"#finding-{}\">{}</a>: {first}</li>", index + 1, finding.title)
        };
        let contents: String = self.findings.iter().enumerate().filter(|_| self.findings.len() > 1).map(link).collect();
        let findings: String =
            self.findings.iter().enumerate().map(|(index, finding)| section(index + 1, finding)).collect();
        let log = self.failure.as_ref().map(|failure| block("The end of its log", &failure.log)).unwrap_or_default();
        format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
             <title>coracle explore</title>\n<style>\n{STYLE}</style>\n\
             <h1>coracle explore</h1>\n<p>{}</p>\n<ol>{contents}</ol>\n{}{log}{findings}</html>\n",
            escaped(&self.summary()),
            list("remarks", &self.remarks()),
        )
    }
}

fn list(class: &str, items: &[String]) -> String {
    let items: String = items.iter().map(|item| format!("<li>{}</li>", escaped(item))).collect();
    format!("<ul class=\"{class}\">{items}</ul>\n")
}

fn block(heading: &str, lines: &[String]) -> String {
    if lines.is_empty() {
        String::new()
    } else {
        format!("<h3>{heading}</h3>\n<pre>{}</pre>\n", escaped(&lines.join("\n")))
    }
}

fn section(number: usize, finding: &Finding) -> String {
    let is_compared = finding.timeline.iter().any(|chapter| chapter.clean.is_some());
    let headings = match is_compared {
        true => "<div class=\"sides\"><h3>A clean run</h3><h3>The failing run</h3></div>",
        false => "<h3>The run</h3>",
    };
    let parts = [
        list("symptoms", &finding.symptoms),
        headings.to_owned(),
        finding.timeline.iter().map(chapter).collect(),
        block("The end of the operator's log", &finding.log),
        block("To see it again (add --keep to leave the cluster up)", std::slice::from_ref(&finding.replay)),
        block("To accept it, put this in the file of --accept", &Vec::from_iter(finding.accept.clone())),
        block("Other runs that ended alike", &Vec::from_iter(finding.similar.clone())),
    ];
    format!("<section id=\"finding-{number}\">\n<h2>{number}. {}</h2>\n{}</section>\n", finding.title, parts.concat())
}

fn chapter(chapter: &Chapter) -> String {
    let side =
        |lines: &Vec<Line>| format!("<ol class=\"timeline\">{}</ol>", lines.iter().map(line).collect::<String>());
    let sides: String = chapter.clean.iter().chain([&chapter.failing]).map(side).collect();
    let open = if chapter.is_lead_in { "" } else { " open" };
    format!(
        "<details{open}><summary>{}</summary><div class=\"sides\">{sides}</div></details>\n",
        escaped(&chapter.title)
    )
}

fn line(line: &Line) -> String {
    let Line { milliseconds, class, text, is_marked } = line;
    let who = match *class {
        "story" => "you",
        "operator" | "refused" => "operator",
        "cluster" => "cluster",
        _ => "",
    };
    let mark = if *is_marked { " marked" } else { "" };
    format!("<li class=\"{class}{mark}\"><time>{milliseconds} ms</time><b>{who}</b><span>{}</span></li>", escaped(text))
}
