//! What one run of a container has printed.

use std::collections::VecDeque;

use bytes::Bytes;
use coracle_object::time::Timestamp;
use futures_util::{Stream, stream};
use tokio::sync::watch;

/// As a kubelet's `containerLogMaxSize`. Beyond it the oldest lines are dropped.
const LARGEST: usize = 10 << 20;
/// What keeping a line costs beside its text.
const OVERHEAD: usize = 64;
/// A longer line is kept in pieces.
const LONGEST_PIECE: usize = 16 << 10;
/// How many lines go to a reader at a time.
const BATCH: usize = 256;

#[derive(Default)]
pub struct Log(watch::Sender<Lines>);

#[derive(Default)]
struct Lines {
    kept: VecDeque<Line>,
    dropped: usize,
    size: usize,
    is_closed: bool,
}

struct Line {
    time: Timestamp,
    text: Box<[u8]>,
    /// Whether it goes on from a piece that had no newline.
    is_continued: bool,
}

/// As `PodLogOptions`.
#[derive(Default)]
pub struct Selection {
    pub follow: bool,
    pub timestamps: bool,
    pub since: Option<Timestamp>,
    pub tail_lines: Option<usize>,
    pub limit_bytes: Option<usize>,
}

/// Cuts one stream into lines, so that two streams never mix within one.
pub struct Writer<'a> {
    log: &'a Log,
    unfinished: Vec<u8>,
    is_continued: bool,
}

impl Writer<'_> {
    pub fn write(&mut self, bytes: &[u8], time: Timestamp) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.unfinished.extend(piece);
            if piece.ends_with(b"\n") || self.unfinished.len() >= LONGEST_PIECE {
                self.flush(time);
            }
        }
    }

    pub fn flush(&mut self, time: Timestamp) {
        if self.unfinished.is_empty() {
            return;
        }
        let text: Box<[u8]> = std::mem::take(&mut self.unfinished).into();
        let is_continued = std::mem::replace(&mut self.is_continued, !text.ends_with(b"\n"));
        self.log.0.send_modify(|lines| lines.add(Line { time, text, is_continued }));
    }
}

impl Lines {
    fn add(&mut self, line: Line) {
        self.size += line.text.len() + OVERHEAD;
        self.kept.push_back(line);
        while self.size > LARGEST
            && let Some(oldest) = self.kept.pop_front()
        {
            self.size -= oldest.text.len() + OVERHEAD;
            self.dropped += 1;
        }
    }

    /// The number of the first of the last `count` lines.
    fn start_of_tail(&self, count: Option<usize>) -> usize {
        let starts = (0..self.kept.len()).rev().filter(|index| !self.kept[*index].is_continued);
        let start = count.and_then(|count| [self.kept.len()].into_iter().chain(starts).nth(count));
        self.dropped + start.unwrap_or(0)
    }
}

impl Log {
    pub fn writer(&self) -> Writer<'_> {
        Writer { log: self, unfinished: Vec::new(), is_continued: false }
    }

    pub fn close(&self) {
        self.0.send_modify(|lines| lines.is_closed = true);
    }

    /// The last `count` lines.
    pub fn tail(&self, count: usize) -> Vec<u8> {
        let mut before = self.0.borrow().start_of_tail(Some(count));
        self.after(&mut before)
    }

    /// What is kept of the lines after the first `seen`, which then counts them too.
    pub fn after(&self, seen: &mut usize) -> Vec<u8> {
        let lines = self.0.borrow();
        let wanted = lines.kept.range(seen.saturating_sub(lines.dropped)..);
        *seen = lines.dropped + lines.kept.len();
        wanted.flat_map(|line| line.text.iter().copied()).collect()
    }

    pub fn read(&self, selection: Selection) -> impl Stream<Item = Bytes> + use<> {
        let lines = self.0.subscribe();
        let next = lines.borrow().start_of_tail(selection.tail_lines);
        let end = if selection.follow { usize::MAX } else { lines.borrow().start_of_tail(Some(0)) };
        let reader = Reader { lines, next, end, room: selection.limit_bytes.unwrap_or(usize::MAX), selection };
        stream::unfold(reader, async |mut reader| Some((reader.next().await?, reader)))
    }
}

struct Reader {
    lines: watch::Receiver<Lines>,
    selection: Selection,
    /// The numbers of lines.
    next: usize,
    end: usize,
    room: usize,
}

impl Reader {
    async fn next(&mut self) -> Option<Bytes> {
        if self.next >= self.end || self.room == 0 {
            return None;
        }
        let next = self.next;
        let has_more = |lines: &Lines| lines.dropped + lines.kept.len() > next;
        let lines = self.lines.wait_for(|lines| lines.is_closed || has_more(lines)).await.ok()?;
        if !has_more(&lines) {
            return None;
        }
        self.next = next.max(lines.dropped);
        let mut text = Vec::new();
        for line in
            lines.kept.iter().skip(self.next - lines.dropped).take(self.end.saturating_sub(self.next).min(BATCH))
        {
            self.next += 1;
            if self.selection.since.is_some_and(|since| line.time < since) {
                continue;
            }
            if self.selection.timestamps && !line.is_continued {
                text.extend(format!("{:.9} ", line.time).bytes());
            }
            text.extend(&line.text);
        }
        text.truncate(self.room);
        self.room -= text.len();
        Some(text.into())
    }
}

#[cfg(test)]
mod tests {
    use futures_util::StreamExt;

    use super::*;

    async fn text(log: &Log, selection: Selection) -> String {
        String::from_utf8(log.read(selection).collect::<Vec<_>>().await.concat()).unwrap()
    }

    #[tokio::test]
    async fn lines_of_two_streams_stay_whole_and_are_selected_as_by_a_kubelet() {
        let (log, [early, late]) = (Log::default(), [1, 2].map(|second| Timestamp::from_second(second).unwrap()));
        let (mut out, mut err) = (log.writer(), log.writer());
        out.write(b"one\ntw", early);
        err.write(b"oops\n", early);
        out.write(b"o\nend", late);
        out.flush(late);
        log.close();
        let all = Selection::default;
        assert_eq!(text(&log, Selection { follow: true, ..all() }).await, "one\noops\ntwo\nend");
        assert_eq!(text(&log, Selection { tail_lines: Some(2), limit_bytes: Some(5), ..all() }).await, "two\ne");
        assert_eq!(text(&log, Selection { tail_lines: Some(0), ..all() }).await, "");
        let stamped = text(&log, Selection { since: Some(late), timestamps: true, ..all() }).await;
        assert_eq!(stamped, "1970-01-01T00:00:02.000000000Z two\n1970-01-01T00:00:02.000000000Z end");
    }

    #[test]
    fn a_reader_of_a_full_log_gets_each_new_line_once() {
        let (log, mut seen) = (Log::default(), 0);
        let mut writer = log.writer();
        writer.write(&b"chatter\n".repeat(LARGEST / OVERHEAD), Timestamp::UNIX_EPOCH);
        assert!(!log.after(&mut seen).is_empty());
        writer.write(b"panic!!\n", Timestamp::UNIX_EPOCH);
        assert_eq!(log.after(&mut seen), b"panic!!\n");
        assert_eq!(log.after(&mut seen), b"");
    }

    #[test]
    fn a_log_without_newlines_stays_within_its_limit() {
        let log = Log::default();
        let mut writer = log.writer();
        (0..700).for_each(|_| writer.write(&[b'x'; LONGEST_PIECE], Timestamp::UNIX_EPOCH));
        assert!(
            (LARGEST - 4 * LONGEST_PIECE..=LARGEST).contains(&log.0.borrow().kept.iter().map(|it| it.text.len()).sum())
        );
    }
}
