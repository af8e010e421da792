//! Passes a log's whole records to its reader, and everything else to the account of losses.

use super::damage::{Piece, pieces};
use super::lines::Line;
use super::losses::{Fragment, Losses};
use crate::json::Index;
use crate::sessions::Tally;
use crate::sessions::harness::{Content, Harness, Reader};

pub struct Translator {
    pub harness: &'static Harness,
    reader: Box<dyn Reader>,
    tally: Tally,
    losses: Losses,
    /// Lines that ended in a newline.
    lines: u64,
    /// How many pieces of the next line were taken before its newline came.
    taken: usize,
    /// The end of a last line that may still be being written.
    unfinished: Option<Fragment>,
}

impl Translator {
    pub fn new(harness: &'static Harness, reader: Box<dyn Reader>, tally: Tally) -> Self {
        let losses = Losses::default();
        Self { harness, reader, tally, losses, lines: 0, taken: 0, unfinished: None }
    }

    /// A line without a newline must be given again, from its start, when the file has grown.
    pub fn line(&mut self, line: &Line<'_>, index: &mut Index) {
        self.unfinished = None;
        if line.too_long {
            let head = String::from_utf8_lossy(line.bytes);
            self.unfinished = Some(self.fragment("line-too-long", &head));
        } else if line.terminated {
            self.take(line.bytes, usize::MAX, index);
        } else {
            let settled = self.settled_pieces(line.bytes, index);
            self.take(line.bytes, settled, index);
            self.taken = self.taken.max(settled);
        }
        if line.terminated {
            if let Some(fragment) = self.unfinished.take() {
                self.lose(fragment);
            }
            (self.lines, self.taken) = (self.lines + 1, 0);
        }
    }

    /// The tally as if the log ended here.
    pub fn conclude(&self) -> Tally {
        let (mut tally, mut losses) = (self.tally.clone(), self.losses.clone());
        if let Some(fragment) = &self.unfinished {
            losses.fragment(fragment.clone(), &mut tally);
        }
        losses.conclude(&mut tally);
        self.reader.conclude(&mut losses.sink(&mut tally));
        tally
    }

    pub fn met_damage(&self) -> bool {
        self.losses.any()
    }

    /// How many pieces of a growing line will stay as they are. An object after a fragment may be
    /// only a part of the record that is being written, unless it is plainly a record.
    fn settled_pieces(&self, bytes: &[u8], index: &mut Index) -> usize {
        let (mut seen, mut settled) = (0, 0);
        pieces(bytes, index, self.harness.recognises, |piece| {
            seen += 1;
            if let Piece::Record(record) = piece
                && (settled + 1 == seen || (self.harness.recognises)(record))
            {
                settled = seen;
            }
        });
        settled
    }

    fn take(&mut self, bytes: &[u8], settled: usize, index: &mut Index) {
        let mut seen = 0;
        pieces(bytes, index, self.harness.recognises, |piece| {
            seen += 1;
            match piece {
                _ if seen <= self.taken => {}
                Piece::Fragment(text) if seen > settled => {
                    self.unfinished = Some(self.fragment("unfinished-line", text));
                }
                Piece::Fragment(text) => {
                    self.lose(self.fragment("damaged-line", text));
                }
                Piece::Record(_) if seen > settled => {}
                Piece::Record(record) => {
                    self.losses.record(record.raw(), &mut self.tally);
                    self.tally.begin_record(self.lines + 1);
                    let content =
                        self.reader.record(record, &mut self.losses.sink(&mut self.tally));
                    if content == Content::Conversation {
                        self.tally.look_for_judge_marker(record.raw());
                    }
                    self.losses.review(&*self.reader);
                }
            }
        });
    }

    fn fragment(&self, kind: &'static str, text: &str) -> Fragment {
        Fragment::new(kind, text, self.lines + 1, self.harness, &*self.reader, &self.tally)
    }

    fn lose(&mut self, fragment: Fragment) {
        self.reader.damage();
        self.losses.fragment(fragment, &mut self.tally);
    }
}
