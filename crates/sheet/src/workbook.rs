//! An xlsx workbook's sheet as CSV, with each row on the line of its number.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use quick_xml::events::Event;
use zip::ZipArchive;

use crate::Error;
use crate::formats::text_of;

/// The texts that cells share are all held in memory.
const LARGEST_SHARED_TEXTS: u64 = 128 << 20;
const MOST_COLUMNS: usize = 256;
const MOST_ROWS: u32 = 1 << 20;
const LARGEST_SHEET: u64 = 1 << 30;

type Workbook = Xlsx<BufReader<File>>;

fn broken(cause: impl std::fmt::Display) -> Error {
    Error::Workbook(cause.to_string())
}

/// Both copies are in files with no name, since an archive cannot be read from its start.
pub(crate) fn as_csv(mut file: impl Read, sheet: Option<&str>) -> Result<File, Error> {
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut file, &mut copy)?;
    let mut archive = ZipArchive::new(&copy).map_err(broken)?;
    if archive.by_name("xl/sharedStrings.xml").is_ok_and(|it| it.size() > LARGEST_SHARED_TEXTS) {
        return Err(broken("it has over 128 MiB of text"));
    }
    refuse_hidden_rows(&mut archive)?;
    copy.rewind()?;
    let mut workbook = Xlsx::new(BufReader::new(copy)).map_err(broken)?;
    let sheet = choose(&mut workbook, sheet)?;
    let mut csv = BufWriter::new(tempfile::tempfile()?);
    write_rows(&mut workbook, &sheet, &mut csv)?;
    let mut csv = csv.into_inner().map_err(io::Error::from)?;
    csv.rewind()?;
    Ok(csv)
}

fn choose(workbook: &mut Workbook, wanted: Option<&str>) -> Result<String, Error> {
    let mut filled = Vec::new();
    for sheet in workbook.sheets_metadata().to_vec() {
        if wanted.is_some_and(|it| it.trim().to_lowercase() == sheet.name.trim().to_lowercase()) {
            return Ok(sheet.name);
        }
        if sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible {
            let mut cells = workbook.worksheet_cells_reader(&sheet.name).map_err(broken)?;
            while let Some(cell) = cells.next_cell().map_err(broken)? {
                if *cell.get_value() != DataRef::Empty {
                    filled.push(sheet.name);
                    break;
                }
            }
        }
    }
    match (&filled[..], wanted) {
        ([], _) => Err(Error::Empty),
        ([only], None) => Ok(only.clone()),
        _ => Err(Error::WhichSheet(filled)),
    }
}

fn write_rows(workbook: &mut Workbook, sheet: &str, csv: &mut impl Write) -> Result<(), Error> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(broken)?;
    let mut at = (0, 0);
    while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(broken)? {
        let format = cells.styles().get(style).and_then(|it| it.number_format.as_ref());
        let text = text_of(cell.get_value(), format.map_or("", |it| &it.format_code));
        let (row, column) = cell.get_position();
        if text.is_empty() {
            continue;
        }
        if (row, column) < at || row >= MOST_ROWS || column as usize >= MOST_COLUMNS {
            return Err(broken(format!("a cell is out of order, or past column {MOST_COLUMNS}")));
        }
        let (breaks, commas) = (row - at.0, if row == at.0 { column - at.1 } else { column });
        let (breaks, commas) = ("\n".repeat(breaks as usize), ",".repeat(commas as usize));
        // A line break within a cell would put every later row on the wrong line.
        let text = text.replace('"', "\"\"").replace(['\r', '\n'], " ");
        write!(csv, "{breaks}{commas}\"{text}\"")?;
        at = (row, column);
    }
    Ok(())
}

/// Whether a filter's hidden rows are meant to be sent cannot be known.
fn refuse_hidden_rows(archive: &mut ZipArchive<&File>) -> Result<(), Error> {
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(broken)?;
        if !part.name_raw().starts_with(b"xl/worksheets/sheet") {
            continue;
        }
        let mut xml = quick_xml::Reader::from_reader(BufReader::new(part.take(LARGEST_SHEET)));
        let mut buffer = Vec::new();
        loop {
            match xml.read_event_into(&mut buffer).map_err(broken)? {
                Event::Eof if xml.buffer_position() < LARGEST_SHEET => break,
                Event::Eof => return Err(broken("a sheet unpacks to over 1 GiB")),
                Event::Start(tag) if tag.local_name().as_ref() == "row" => {
                    let hidden = tag.try_get_attribute("hidden").map_err(broken)?;
                    if hidden.is_some_and(|it| matches!(&*it.value, "1" | "true")) {
                        return Err(Error::HiddenRows);
                    }
                }
                _ => {}
            }
            buffer.clear();
        }
    }
    Ok(())
}
