//! Splits a file of any size into lines, in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::platform::files::open_regular;

/// Longer lines are skipped.
pub const MAX_LINE: usize = 64 << 20;
/// Once a line is this long, look ahead for its end before buffering more of it.
const LOOK_AHEAD_AT: usize = 1 << 20;
/// How much of a skipped line is kept, to tell what it was.
const KEPT_HEAD: usize = 4096;
const CHUNK: usize = 128 << 10;
/// Often only the first line is wanted.
const FIRST_CHUNK: usize = 8 << 10;
pub const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

pub struct Line<'a> {
    /// Without the newline; only the head if the line is too long.
    pub bytes: &'a [u8],
    /// The offset just past the line and its newline.
    pub end: u64,
    pub terminated: bool,
    pub too_long: bool,
}

/// An open regular file, plain or compressed.
pub struct LogFile {
    pub file: File,
    pub compressed: bool,
}

impl LogFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = open_regular(path)?;
        let mut magic = [0; 4];
        let compressed = file.read_exact_at(&mut magic, 0).is_ok() && magic == ZSTD_MAGIC;
        Ok(Self { file, compressed })
    }

    /// Visits the lines from `offset`, which must be 0 for a compressed file.
    pub fn each_line(
        &self,
        offset: u64,
        visit: impl FnMut(Line<'_>) -> ControlFlow<()>,
    ) -> io::Result<ControlFlow<()>> {
        (&self.file).seek(SeekFrom::Start(offset))?;
        if self.compressed {
            let decoder = zstd::Decoder::new(&self.file)?;
            self.split(BufReader::with_capacity(CHUNK, decoder), offset, visit)
        } else {
            let first =
                BufReader::with_capacity(FIRST_CHUNK, (&self.file).take(FIRST_CHUNK as u64));
            self.split(first.chain(BufReader::with_capacity(CHUNK, &self.file)), offset, visit)
        }
    }

    fn split(
        &self,
        mut source: impl BufRead,
        mut offset: u64,
        mut visit: impl FnMut(Line<'_>) -> ControlFlow<()>,
    ) -> io::Result<ControlFlow<()>> {
        let mut partial = Vec::new();
        let mut too_long = false;
        loop {
            let chunk = source.fill_buf()?;
            if chunk.is_empty() && partial.is_empty() {
                return Ok(ControlFlow::Continue(()));
            }
            let newline = memchr::memchr(b'\n', chunk);
            let piece = &chunk[..newline.unwrap_or(chunk.len())];
            let used = piece.len() + usize::from(newline.is_some());
            let line_ends = newline.is_some() || chunk.is_empty();
            offset += used as u64;

            let in_one_piece = line_ends && partial.is_empty();
            if !in_one_piece && !too_long {
                let was_short = partial.len() < LOOK_AHEAD_AT;
                partial.extend_from_slice(piece);
                let look_ahead = was_short && partial.len() >= LOOK_AHEAD_AT && !line_ends;
                too_long = partial.len() > MAX_LINE
                    || (look_ahead && self.runs_on(offset, MAX_LINE - partial.len())?);
                if too_long {
                    partial.truncate(KEPT_HEAD);
                    partial.shrink_to_fit();
                }
            }
            if line_ends {
                let bytes = if in_one_piece { piece } else { &partial };
                let terminated = newline.is_some();
                let flow = visit(Line { bytes, end: offset, terminated, too_long });
                // What arrives after an unterminated line continues it, and is no line of its own.
                if flow.is_break() || !terminated {
                    return Ok(flow);
                }
                partial.clear();
                too_long = false;
            }
            source.consume(used);
        }
    }

    /// Whether more than `room` bytes follow `offset` before a newline.
    fn runs_on(&self, offset: u64, room: usize) -> io::Result<bool> {
        if self.compressed {
            return Ok(false);
        }
        let (mut chunk, mut seen) = (vec![0; CHUNK], 0);
        while seen <= room {
            let length = self.file.read_at(&mut chunk, offset + seen as u64)?;
            match memchr::memchr(b'\n', &chunk[..length]) {
                None if length > 0 => seen += length,
                newline => return Ok(seen + newline.unwrap_or(0) > room),
            }
        }
        Ok(true)
    }
}
