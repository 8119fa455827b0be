//! A workbook's cells as a spreadsheet shows them.

use calamine::{DataRef, ExcelDateTime};
use ssfmt::{FormatOptions, NumberFormat};

/// Excel keeps 15 digits, and makes any more into zeros.
const EXACT_BELOW: f64 = 1e15;
const LONGEST_FORMAT: usize = 255;
/// Days until the year 10000.
const LAST_DATE: f64 = 2_958_466.0;
/// What a spreadsheet shows for a value that its format cannot. Its row is then refused.
const UNSHOWABLE: &str = "####";

pub(crate) fn text_of(value: &DataRef<'_>, format: &str) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::Int(number) => shown(*number as f64, format),
        DataRef::Float(number) => shown(*number, format),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::DateTime(time) if !(0.0..LAST_DATE).contains(&time.as_f64()) => UNSHOWABLE.into(),
        DataRef::DateTime(time) if time.is_duration() => shown(time.as_f64(), format),
        DataRef::DateTime(time) => dated(time, format),
        DataRef::Error(error) => error.to_string(),
    }
}

fn shown(number: f64, format: &str) -> String {
    if number.abs() >= EXACT_BELOW {
        return format!("{number:E}").replace('E', "E+");
    }
    // These hide digits that the cell has. As in a spreadsheet, 0.1 + 0.2 shows as 0.3.
    if matches!(format, "" | "@") || format.eq_ignore_ascii_case("general") || format.contains("E+")
    {
        return format!("{number:.14e}").parse().unwrap_or(number).to_string();
    }
    // A spreadsheet rounds the decimal 1.005, and not the binary number just below it.
    let number = if number.fract() == 0.0 { number } else { number * (1.0 + f64::EPSILON) };
    let format = Some(format).filter(|it| it.len() <= LONGEST_FORMAT);
    let format = format.and_then(|it| NumberFormat::parse(it).ok());
    let text = format.and_then(|it| it.try_format(number, &FormatOptions::default()).ok());
    text.map_or(UNSHOWABLE.into(), |it| it.trim().to_owned())
}

/// It has the parts that its format shows, but always the year first: the usual formats' order
/// depends on the reader's country.
fn dated(time: &ExcelDateTime, format: &str) -> String {
    let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
    let unquoted = format.split(['"', '[', ']']).step_by(2).collect::<String>().to_lowercase();
    let (has_date, has_clock) = match (unquoted.contains(['y', 'd']), unquoted.contains(['h', 's']))
    {
        (false, false) => (time.as_f64() >= 1.0, time.as_f64().fract() != 0.0),
        parts => parts,
    };
    let date = has_date.then(|| format!("{year}-{month:02}-{day:02}"));
    let clock = (has_clock || !has_date).then(|| match second {
        1.. if unquoted.contains('s') || unquoted.is_empty() => {
            format!("{hour:02}:{minute:02}:{second:02}")
        }
        _ => format!("{hour:02}:{minute:02}"),
    });
    Vec::from_iter(date.into_iter().chain(clock)).join(" ")
}

#[cfg(test)]
mod tests {
    use calamine::ExcelDateTimeType::{DateTime, TimeDelta};

    use super::*;

    #[test]
    fn a_numeric_cell_reads_as_it_looks_or_shows_that_it_has_lost_digits() {
        for (number, format, text) in [
            (13_800_138_000.0, "General", "13800138000"),
            (13_800_138_000.0, "0.00E+00", "13800138000"),
            (13_800_138_000.0, "0_);[Red](0)", "13800138000"),
            (13_105_551_234.0, "+0", "+13105551234"),
            (0.1 + 0.2, "", "0.3"),
            (123.0, "000000", "000123"),
            (123.0, "\"SF\"000000", "SF000123"),
            (12345.0, "000\\-0000", "001-2345"),
            (12.5, "0.00", "12.50"),
            (12.5, "0", "13"),
            (1.005, "0.00", "1.01"),
            (100.0 / 3.0, "0.00\"元\"", "33.33元"),
            (1234.567, "_ * #,##0.00_ ;_ * \\-#,##0.00_ ", "1,234.57"),
            (0.07, "0%", "7%"),
            (1.234_567_890_123_45e17, "0", "1.23456789012345E+17"),
        ] {
            assert_eq!(shown(number, format), text);
        }
    }

    #[test]
    fn a_time_has_the_parts_that_its_format_shows() {
        for (days, kind, format, text) in [
            (46418.375, DateTime, "m/d/yy", "2027-01-31"),
            (46418.375, DateTime, "h:mm", "09:00"),
            (46418.375, DateTime, "[$-zh-CN]yyyy\"年\"m\"月\"d\"日\" h:mm", "2027-01-31 09:00"),
            (1.5, TimeDelta, "[h]:mm", "36:00"),
            (13_800_138_000.0, DateTime, "m/d/yy", "####"),
        ] {
            assert_eq!(
                text_of(&DataRef::DateTime(ExcelDateTime::new(days, kind, false)), format),
                text
            );
        }
    }
}
