//! An xlsx workbook's sheet as CSV, with each row on the line of its number.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};

use crate::Error;

/// The texts that cells share are all held in memory.
const LARGEST_SHARED_TEXTS: u64 = 128 << 20;
const MOST_COLUMNS: usize = 256;
const MOST_ROWS: u32 = 1 << 20;
/// Excel keeps 15 digits, and makes any more into zeros.
const EXACT_BELOW: f64 = 1e15;

type Workbook = Xlsx<BufReader<File>>;

fn broken(cause: impl std::fmt::Display) -> Error {
    Error::Workbook(cause.to_string())
}

/// Both copies are in files with no name, since an archive cannot be read from its start.
pub(crate) fn as_csv(mut file: impl Read, sheet: Option<&str>) -> Result<File, Error> {
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut file, &mut copy)?;
    let mut archive = zip::ZipArchive::new(&copy).map_err(broken)?;
    if archive.by_name("xl/sharedStrings.xml").is_ok_and(|it| it.size() > LARGEST_SHARED_TEXTS) {
        return Err(broken("it has over 128 MiB of text"));
    }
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

fn text_of(value: &DataRef<'_>, format: &str) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::Int(number) => shown(*number as f64, format),
        DataRef::Float(number) => shown(*number, format),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::DateTime(time) => dated(time),
        DataRef::Error(error) => error.to_string(),
    }
}

/// Of a cell's format, it follows what changes the meaning: `000123`, `12.50` and `80%`.
fn shown(number: f64, format: &str) -> String {
    if number.abs() >= EXACT_BELOW {
        return format!("{number:E}").replace('E', "E+");
    }
    let format = format.split([';', '_']).next().unwrap_or_default().trim();
    let (digits, percent) = format.strip_suffix('%').map_or((format, ""), |it| (it, "%"));
    let number = if percent.is_empty() { number } else { number * 100.0 };
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let is_zeros = |part: &str| part.len() <= 30 && part.bytes().all(|byte| byte == b'0');
    if whole.ends_with('0') && is_zeros(fraction) {
        let width = if is_zeros(whole) { digits.len() } else { 0 };
        let scale = 10_f64.powi(fraction.len() as i32);
        // A spreadsheet rounds halves away from zero, and `format!` to even.
        return format!("{:0width$.*}{percent}", fraction.len(), (number * scale).round() / scale);
    }
    // As in a spreadsheet, 0.1 + 0.2 shows as 0.3.
    format!("{}{percent}", format!("{number:.14e}").parse().unwrap_or(number))
}

fn dated(time: &ExcelDateTime) -> String {
    let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
    let date = (time.as_f64() >= 1.0).then(|| format!("{year}-{month:02}-{day:02}"));
    let clock = match (hour, minute, second) {
        (0, 0, 0) if date.is_some() => None,
        (.., 0) => Some(format!("{hour:02}:{minute:02}")),
        _ => Some(format!("{hour:02}:{minute:02}:{second:02}")),
    };
    Vec::from_iter(date.into_iter().chain(clock)).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_numeric_cell_reads_as_it_looks_or_shows_that_it_has_lost_digits() {
        for (number, format, text) in [
            (13_800_138_000.0, "General", "13800138000"),
            (13_800_138_000.0, "0.00E+00", "13800138000"),
            (13_800_138_000.0, "0_);[Red](0)", "13800138000"),
            (0.1 + 0.2, "", "0.3"),
            (123.0, "000000", "000123"),
            (12.5, "0.00", "12.50"),
            (12.5, "0", "13"),
            (1234.5, "#,##0.00", "1234.50"),
            (0.07, "0%", "7%"),
            (1.234_567_890_123_45e17, "0", "1.23456789012345E+17"),
        ] {
            assert_eq!(shown(number, format), text);
        }
    }
}
