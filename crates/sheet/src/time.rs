//! Dates and times, as people and spreadsheets write them.

use hongyan_core::Moment;
use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;
use unicode_normalization::UnicodeNormalization;

/// A space stands for any amount of space, or none.
const DATES: &str = "%Y-%m-%d|%Y/%m/%d|%Y.%m.%d|%Y 年 %m 月 %d 日|%d/%m/%Y|%m/%d/%Y|%d.%m.%Y|\
                     %m.%d.%Y|%d-%m-%Y|%m-%d-%Y|%d %B %Y|%d %b %Y|%d-%b-%Y|%B %d, %Y|%b %d, %Y|\
                     %B %d %Y|%b %d %Y";
/// Each comes before any that matches its start.
const TIMES: &str = "%I:%M:%S %p|%I:%M %p|%H:%M:%S%.f|%H:%M|%H时%M分%S秒|%H时%M分|%H%M%S";
const OFFSETS: &str = "%:z|%z|%:::z";

/// A time with no offset is in `zone`, and a date alone is the start of that day.
pub fn time(text: &str, zone: &TimeZone) -> Result<Moment, String> {
    if let Ok(exact) = text.parse::<Timestamp>() {
        return Ok(exact.into());
    }
    let plain: String = text.nfkc().collect();
    let is_compact = plain.bytes().take_while(u8::is_ascii_digit).count() >= 8;
    let read = |format: &str| {
        let (parts, rest) = start_of(&plain, format)?;
        // `%Y` also reads the 01 of 01/02/03.
        let date = parts.to_date().ok().filter(|date| date.year() > 1970)?;
        on(date, rest.trim_start_matches(['T', ',', ' ']), zone)
    };
    let mut readings = if is_compact { "%Y%m%d" } else { DATES }.split('|').filter_map(read);
    let advice = "write it like 2027-01-31 or 2027-01-31 09:00";
    let first = readings.next().ok_or_else(|| format!("{text:?} is not a time; {advice}"))?;
    let starts_with_year = plain.bytes().take_while(u8::is_ascii_digit).count() >= 4;
    if !starts_with_year && readings.any(|other| other != first) {
        return Err(format!("{text:?} could have the day or the month first; {advice}"));
    }
    Ok(first.into())
}

fn start_of<'a>(text: &'a str, format: &str) -> Option<(BrokenDownTime, &'a str)> {
    let (parts, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
    Some((parts, text.get(length..)?))
}

fn on(date: Date, rest: &str, zone: &TimeZone) -> Option<Timestamp> {
    let (time, rest) = match rest {
        "" => (Time::midnight(), ""),
        _ => TIMES.split('|').find_map(|format| {
            let (parts, rest) = start_of(rest, format)?;
            Some((parts.to_time().ok()?, rest.trim_start()))
        })?,
    };
    let zone = match (rest, rest.trim_start_matches("UTC").trim_start_matches("GMT")) {
        ("", _) => zone.clone(),
        (_, "" | "Z") => TimeZone::UTC,
        (_, offset) => TimeZone::fixed(
            OFFSETS.split('|').find_map(|it| BrokenDownTime::parse(it, offset).ok()?.offset())?,
        ),
    };
    zone.to_timestamp(date.to_datetime(time)).ok()
}
