//! A method's result as JSON, on its way to the client.

use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::Path;

use serde::Serialize;
use tempfile::{SpooledTempFile, spooled_tempfile_in};

use super::error::Error;

/// A longer list waits in a file.
const MOST_IN_MEMORY: usize = 1 << 20;

pub type Body = Box<dyn Read + Send>;

pub fn of(result: &impl Serialize) -> Result<Body, Error> {
    Ok(Box::new(io::Cursor::new(serde_json::to_vec(result).map_err(Error::internal)?)))
}

/// An array that may be too long for memory. It is not sent as it is read from the store, or a
/// slow client could hold a transaction open.
pub struct List {
    text: BufWriter<SpooledTempFile>,
    is_empty: bool,
    written: io::Result<()>,
}

impl List {
    /// The file has no name, and is in `folder` since the temporary one may be memory too.
    pub fn new(folder: &Path) -> Self {
        let text = BufWriter::new(spooled_tempfile_in(MOST_IN_MEMORY, folder));
        Self { text, is_empty: true, written: Ok(()) }
    }

    pub fn push(&mut self, item: &impl Serialize) {
        if self.written.is_ok() {
            self.written = self.write(item);
        }
    }

    pub fn into_body(self) -> Result<Body, Error> {
        let finish = || {
            self.written?;
            let mut items = self.text.into_inner()?;
            items.rewind().map(|()| items)
        };
        let items = finish().map_err(|error| {
            Error::internal(format!("no room for so long a list ({error}); give a `limit`"))
        })?;
        Ok(Box::new(b"[".chain(items).chain(&b"]"[..])))
    }

    fn write(&mut self, item: &impl Serialize) -> io::Result<()> {
        if !std::mem::take(&mut self.is_empty) {
            self.text.write_all(b",")?;
        }
        Ok(serde_json::to_writer(&mut self.text, item)?)
    }
}
