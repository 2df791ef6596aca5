//! What `coracle run` says of its programs at the end, when their logs are about to go.

use std::collections::BTreeMap;
use std::io::Write as _;

use coracle::Cluster;
use coracle_object::text::is_printable;

const MOST_CONTAINERS: usize = 3;
const MOST_LINES: usize = 10;
/// A success, and the ends by SIGKILL and SIGTERM.
const USUAL_EXIT_CODES: [i32; 3] = [0, 137, 143];

pub fn of_programs(cluster: &Cluster, has_failed: bool) {
    let Some(programs) = cluster.programs() else { return };
    let mut lines = Vec::new();
    for image in programs.unused() {
        lines.push(format!("coracle: no container was run as the --program for {image}; check the image's name"));
    }
    let mut crashes = BTreeMap::new();
    for run in programs.runs().into_iter().filter(|_| has_failed) {
        if let Some(code) = run.exit_code().filter(|code| !USUAL_EXIT_CODES.contains(code)) {
            crashes.insert((run.pod.clone(), run.container.clone()), (code, run));
        }
    }
    for ((pod, container), (code, run)) in crashes.into_iter().take(MOST_CONTAINERS) {
        lines.push(format!("coracle: container {container} of Pod {pod} had exited with {code}"));
        let output = String::from_utf8_lossy(&run.output_after(&mut 0)).into_owned();
        let earlier = output.lines().count().saturating_sub(MOST_LINES);
        lines.extend(output.lines().skip(earlier).map(|line| format!("  {line}")));
    }
    for line in lines {
        _ = writeln!(std::io::stderr(), "{}", line.replace(|character| !is_printable(character), " "));
    }
}
