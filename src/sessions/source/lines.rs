//! Splits a file of any size into lines, in bounded memory.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::platform::files::open_with_metadata;
use crate::util::files::Stamp;

/// Longer lines are skipped.
pub const MAX_LINE: usize = 64 << 20;
/// Once a line is this long, look ahead for its end before buffering more of it.
const LOOK_AHEAD_AT: usize = 1 << 20;
/// How much of a skipped line is kept, to tell what it was.
const KEPT_HEAD: usize = 4096;
const CHUNK: usize = 128 << 10;
/// Often only the first line is wanted, so the chunks start small and grow.
const FIRST_CHUNK: usize = 8 << 10;
const LARGEST_SPARE: usize = 4 * CHUNK;
pub const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

thread_local! {
    /// The buffer is reused, because a new one for each file would have to be zeroed and paged in.
    static SPARE_BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

pub struct Line<'a> {
    /// The line without its newline, or only its start if it is too long.
    pub bytes: &'a [u8],
    /// The offset just past the line and its newline.
    pub end: u64,
    pub terminated: bool,
    pub too_long: bool,
}

/// An open regular file, plain or compressed.
pub struct LogFile {
    pub file: File,
    pub stamp: Stamp,
    pub compressed: bool,
}

impl LogFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (file, metadata) = open_with_metadata(path)?;
        let mut magic = [0; 4];
        let compressed = file.read_exact_at(&mut magic, 0).is_ok() && magic == ZSTD_MAGIC;
        Ok(Self { file, stamp: Stamp::of(&metadata), compressed })
    }

    /// Visits the lines from `offset`, which must be 0 for a compressed file.
    pub fn each_line(
        &self,
        offset: u64,
        visit: impl FnMut(Line<'_>) -> ControlFlow<()>,
    ) -> io::Result<ControlFlow<()>> {
        (&self.file).seek(SeekFrom::Start(offset))?;
        let mut buffer = SPARE_BUFFER.take();
        let flow = if self.compressed {
            self.split(zstd::Decoder::new(&self.file)?, &mut buffer, offset, visit)
        } else {
            self.split(&self.file, &mut buffer, offset, visit)
        };
        if buffer.len() <= LARGEST_SPARE {
            SPARE_BUFFER.set(buffer);
        }
        flow
    }

    fn split(
        &self,
        mut source: impl Read,
        buffer: &mut Vec<u8>,
        mut offset: u64,
        mut visit: impl FnMut(Line<'_>) -> ControlFlow<()>,
    ) -> io::Result<ControlFlow<()>> {
        // The buffer opens with the `begun` bytes of a line whose end has not come.
        let mut begun = 0;
        let mut too_long = false;
        let mut wanted = FIRST_CHUNK;
        loop {
            buffer.resize(buffer.len().max(begun + wanted), 0);
            let count = source.read(&mut buffer[begun..begun + wanted])?;
            if count == 0 {
                let last =
                    Line { bytes: &buffer[..begun], end: offset, terminated: false, too_long };
                return Ok(if begun > 0 { visit(last) } else { ControlFlow::Continue(()) });
            }
            let mut start = 0;
            let filled = begun + count;
            for newline in memchr::memchr_iter(b'\n', &buffer[begun..filled]) {
                let line = &buffer[start..begun + newline];
                let end = offset + newline as u64 + 1;
                too_long |= line.len() > MAX_LINE;
                let bytes = if too_long { &line[..KEPT_HEAD] } else { line };
                if visit(Line { bytes, end, terminated: true, too_long }).is_break() {
                    return Ok(ControlFlow::Break(()));
                }
                start = begun + newline + 1;
                too_long = false;
            }
            buffer.copy_within(start..filled, 0);
            offset += count as u64;
            begun = filled - start;
            wanted = if count == wanted { CHUNK.min(4 * wanted) } else { wanted };

            let has_become_long = begun >= LOOK_AHEAD_AT && begun - count < LOOK_AHEAD_AT;
            too_long |=
                begun > MAX_LINE || has_become_long && self.runs_on(offset, MAX_LINE - begun)?;
            if too_long {
                begun = KEPT_HEAD;
                buffer.truncate(KEPT_HEAD + CHUNK);
                buffer.shrink_to_fit();
            }
        }
    }

    /// Whether more than `room` bytes follow `offset` before a newline.
    fn runs_on(&self, offset: u64, room: usize) -> io::Result<bool> {
        if self.compressed {
            return Ok(false);
        }
        let mut chunk = vec![0; CHUNK];
        let mut seen = 0;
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
