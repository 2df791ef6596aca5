//! `kubectl cluster-info dump` puts each container's log between its lists.

use std::io::{self, BufRead, Read};

const START: &[u8] = b"==== START logs for ";
const END: &[u8] = b"==== END logs for ";
/// A longer line is passed on in pieces, since a whole dump may be one.
const LONGEST_PIECE: u64 = 1 << 20;

/// Turns the lines of logs into empty ones, so that the others keep their numbers.
pub(super) struct WithoutLogs<R> {
    text: R,
    piece: Vec<u8>,
    taken: usize,
    is_in_log: bool,
    /// For JSON, where that is most of a dump, and slow to parse.
    pub drops_indentation: bool,
}

impl<R: BufRead> WithoutLogs<R> {
    pub fn new(text: R) -> WithoutLogs<R> {
        WithoutLogs { text, piece: Vec::new(), taken: 0, is_in_log: false, drops_indentation: false }
    }

    /// Returns whether there was one.
    fn next_piece(&mut self) -> io::Result<bool> {
        let starts_a_line = self.piece.last().is_none_or(|last| *last == b'\n');
        self.piece.clear();
        self.taken = 0;
        let length = (&mut self.text).take(LONGEST_PIECE).read_until(b'\n', &mut self.piece)?;
        if self.is_in_log || (starts_a_line && self.piece.starts_with(START)) {
            // A log need not end with a line break.
            self.is_in_log = !self.piece.windows(END.len()).any(|window| window == END);
            self.piece.retain(|byte| *byte == b'\n');
        } else if starts_a_line && self.drops_indentation {
            self.taken = self.piece.iter().take_while(|byte| **byte == b' ').count();
        }
        Ok(length > 0)
    }
}

impl<R: BufRead> Read for WithoutLogs<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() && (self.taken < self.piece.len() || self.next_piece()?) {
            let count = (&self.piece[self.taken..]).read(&mut buffer[filled..])?;
            self.taken += count;
            filled += count;
        }
        Ok(filled)
    }
}
