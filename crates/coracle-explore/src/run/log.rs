//! The end of what the operator prints, and the panics in it.

use std::sync::LazyLock;

use regex::Regex;

const MOST_BYTES: usize = 64 << 10;
/// controller-runtime prints this when it recovers from a panic, which is a crash in all but name.
const RECOVERED_PANIC: &str = "Observed a panic";

#[derive(Default)]
pub struct Log {
    bytes: Vec<u8>,
    pub has_recovered_panic: bool,
}

impl Log {
    pub fn push(&mut self, more: &[u8]) {
        // The first panic is the one to show.
        if self.has_recovered_panic && self.bytes.len() > 3 * MOST_BYTES {
            return;
        } else if !self.has_recovered_panic && self.bytes.len() > 2 * MOST_BYTES {
            self.bytes.drain(..self.bytes.len() - MOST_BYTES);
        }
        let unsearched = self.bytes.len().saturating_sub(RECOVERED_PANIC.len());
        self.bytes.extend_from_slice(more);
        self.has_recovered_panic |= String::from_utf8_lossy(&self.bytes[unsearched..]).contains(RECOVERED_PANIC);
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

/// The first line of the operator's own in a Go panic's trace.
pub fn panic_in(log: &str) -> Option<&str> {
    static FRAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)/[\w./@+!-]+\.go:\d+").expect("a constant pattern"));
    let trace = &log[log.find(RECOVERED_PANIC).or_else(|| log.rfind("panic: "))?..];
    let is_own = |frame: &&str| !["/runtime/", "@v", "/vendor/"].iter().any(|part| frame.contains(part));
    let frame = FRAME.find_iter(trace).map(|frame| frame.as_str()).find(is_own)?;
    frame.rsplit('/').next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_placed_at_the_operators_own_line_however_it_is_cut_up() {
        let trace = r#"{"msg":"Observed a panic","stacktrace":"\t/go/pkg/mod/k8s.io/apimachinery@v0.34.3/pkg/util/runtime/runtime.go:132\n\t/usr/local/go/src/runtime/panic.go:783\n\t/src/shop/reconciler.go:41 +0x1d"}"#;
        let mut log = Log::default();
        log.push(&vec![b'\n'; 3 * MOST_BYTES]);
        trace.as_bytes().chunks(7).for_each(|chunk| log.push(chunk));
        (0..10).for_each(|_| log.push(&vec![b'\n'; MOST_BYTES]));
        assert!(log.has_recovered_panic);
        assert_eq!(panic_in(&log.text()), Some("reconciler.go:41"));
        assert_eq!(panic_in("Traceback (most recent call last):\nKeyError: 'size'"), None);
    }
}
