//! From bytes to rows of cells, each with its line.

use std::io::{self, Read, Take};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::Error;

const LONGEST_ROW: u64 = 1 << 20;
/// Put after the file. The CSV reader lets the end close a quote, and this shows when it has.
const END: &str = "\n\u{1a}\n";

/// UTF-8 with `\n` between lines. Undecodable bytes become U+FFFD.
pub(crate) fn decoded(file: impl Read, encoding: &'static Encoding) -> impl Read {
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(Some(encoding)).bom_override(true).strip_bom(true);
    Newlines { text: builder.build(file), after_return: false }
}

/// The CSV reader takes any line ending, but counts lines rightly only with `\n`.
struct Newlines<R> {
    text: R,
    after_return: bool,
}

impl<R: Read> Read for Newlines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (count, mut kept) = (self.text.read(buffer)?, 0);
            for index in 0..count {
                let byte = buffer[index];
                if !(std::mem::replace(&mut self.after_return, byte == b'\r') && byte == b'\n') {
                    buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += 1;
                }
            }
            if kept > 0 || count == 0 {
                return Ok(kept);
            }
        }
    }
}

/// Cells are trimmed. Empty rows, and empty cells at a row's end, are left out.
pub(crate) struct Records<'a> {
    reader: csv::Reader<Take<Box<dyn Read + 'a>>>,
    record: csv::ByteRecord,
    encoding: &'static Encoding,
}

impl<'a> Records<'a> {
    pub fn new(text: impl Read + 'a, delimiter: u8, encoding: &'static Encoding) -> Self {
        let text: Box<dyn Read + 'a> = Box::new(text.chain(END.as_bytes()));
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(delimiter).has_headers(false).flexible(true);
        Self { reader: builder.from_reader(text.take(0)), record: csv::ByteRecord::new(), encoding }
    }

    fn read(&mut self) -> Result<Option<(u64, Vec<String>)>, Error> {
        loop {
            let near = self.reader.position().line();
            self.reader.get_mut().set_limit(LONGEST_ROW);
            let found = self.reader.read_byte_record(&mut self.record).map_err(io::Error::from)?;
            let bytes = self.record.as_slice();
            if self.reader.get_ref().limit() == 0 || bytes.ends_with(END.as_bytes()) {
                return Err(Error::Endless(near));
            }
            if !found {
                return Ok(None);
            }
            let breaks = bytes.iter().filter(|byte| **byte == b'\n').count() as u64;
            let line = self.reader.position().line().saturating_sub(breaks + 1);
            let is_padding = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{1a}');
            let trimmed = |it| String::from_utf8_lossy(it).trim_matches(is_padding).to_owned();
            let mut cells: Vec<String> = self.record.iter().map(trimmed).collect();
            if cells.iter().any(|cell| cell.contains([char::REPLACEMENT_CHARACTER, '\0'])) {
                return Err(Error::Undecodable(line, self.encoding.name()));
            }
            while cells.pop_if(|cell| cell.is_empty()).is_some() {}
            if !cells.is_empty() {
                return Ok(Some((line, cells)));
            }
        }
    }
}

impl Iterator for Records<'_> {
    type Item = Result<(u64, Vec<String>), Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}
