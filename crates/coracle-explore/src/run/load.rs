//! Whether the operator is computing, or waiting for a core.

use std::path::PathBuf;

/// Tells whether any thread under some processes is running or waiting for its turn. Without `/proc`, none ever is.
#[derive(Default)]
pub struct Load {
    /// The `stat` file of each thread.
    threads: Vec<PathBuf>,
    samples: usize,
}

impl Load {
    /// Finding the threads costs more than looking at them.
    const SAMPLES_PER_SEARCH: usize = 8;

    pub fn is_busy(&mut self, roots: impl FnOnce() -> Vec<u32>) -> bool {
        // A program that is starting keeps making threads and children.
        if self.samples < 3 || self.samples.is_multiple_of(Load::SAMPLES_PER_SEARCH) {
            self.find_threads(roots());
        }
        self.samples += 1;
        let is_running = |stat: String| stat.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with(['R', 'D']));
        self.threads.iter().any(|stat| std::fs::read_to_string(stat).is_ok_and(is_running))
    }

    fn find_threads(&mut self, mut processes: Vec<u32>) {
        self.threads.clear();
        while let Some(process) = processes.pop() {
            for thread in std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten() {
                let children = std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
                processes.extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
                self.threads.push(thread.path().join("stat"));
            }
        }
    }
}
