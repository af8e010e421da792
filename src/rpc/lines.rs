//! Splits a client's bytes into requests, within limits of size and time.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::OwnedReadHalf;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout_at};

const MAX_REQUEST: usize = 1 << 20;
/// A client has this long to finish a request that it has begun.
const TIMEOUT: Duration = Duration::from_secs(60);
/// Each client may have this much of a request pending. Beyond it, all share `ROOM`.
const OWN_BYTES: usize = 8 << 10;
static ROOM: Semaphore = Semaphore::const_new(16 << 20);

pub enum Line {
    Whole(Vec<u8>),
    Refused(&'static str),
    End,
}

pub struct Lines {
    reader: BufReader<OwnedReadHalf>,
    partial: Option<Partial>,
    /// The rest of a refused line is still coming.
    skipping: bool,
}

struct Partial {
    bytes: Vec<u8>,
    deadline: Instant,
    room: Vec<SemaphorePermit<'static>>,
}

impl Lines {
    pub fn new(reader: OwnedReadHalf) -> Self {
        Self { reader: BufReader::new(reader), partial: None, skipping: false }
    }

    /// Safe to cancel: all progress is kept in `self`.
    pub async fn next(&mut self) -> io::Result<Line> {
        loop {
            let chunk = match &self.partial {
                Some(partial) => timeout_at(partial.deadline, self.reader.fill_buf()).await??,
                None => self.reader.fill_buf().await?,
            };
            if chunk.is_empty() {
                return Ok(self.partial.take().map_or(Line::End, |last| Line::Whole(last.bytes)));
            }
            let newline = memchr::memchr(b'\n', chunk);
            let used = newline.map_or(chunk.len(), |at| at + 1);
            let added = (!self.skipping)
                .then(|| self.partial.get_or_insert_with(Partial::new).add(&chunk[..used]));
            self.reader.consume(used);
            self.skipping = newline.is_none() && added.is_none_or(|added| added.is_err());
            if let Some(Err(cause)) = added {
                self.partial = None;
                return Ok(Line::Refused(cause));
            }
            if let Some(whole) = self.partial.take_if(|_| newline.is_some()) {
                return Ok(Line::Whole(whole.bytes));
            }
        }
    }
}

impl Partial {
    fn new() -> Self {
        Self { bytes: Vec::new(), deadline: Instant::now() + TIMEOUT, room: Vec::new() }
    }

    fn add(&mut self, piece: &[u8]) -> Result<(), &'static str> {
        self.bytes.extend_from_slice(piece);
        if self.bytes.len() > MAX_REQUEST {
            return Err("a request may have at most 1 MiB");
        }
        while self.bytes.len() > OWN_BYTES * (1 + self.room.len()) {
            let more = ROOM.try_acquire_many(OWN_BYTES as u32);
            self.room.push(more.map_err(|_| "too many large requests are under way; try again")?);
        }
        Ok(())
    }
}
