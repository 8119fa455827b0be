//! Times as people type them. One with no offset is in this machine's zone.

use hongyan_core::{Moment, Period};
use hongyan_proto::{moment, timestamp};
use hongyan_runtime::wall_clock;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use prost_reflect::prost_types::Timestamp;

/// A time, or a length of time that is counted back from now.
pub fn past(text: &str) -> Result<Timestamp, String> {
    parse(text, |period| wall_clock() - period.0)
}

/// A time, or a length of time that is counted on from now.
pub fn future(text: &str) -> Result<Timestamp, String> {
    parse(text, |period| wall_clock() + period.0)
}

/// Takes a past midnight for a date with no time, and gives the last moment of that day so far.
pub fn end_if_whole_day(at: Timestamp) -> Timestamp {
    let (zone, now) = (TimeZone::system(), wall_clock());
    let local = zone.to_datetime(moment(&at).timestamp());
    let end = zone.to_timestamp(local.end_of_day()).ok().map(Moment::from);
    let end = end.filter(|_| local == local.start_of_day() && moment(&at) <= now);
    end.map_or(at, |end| timestamp(end.min(now)))
}

fn parse(text: &str, relative: impl Fn(Period) -> Moment) -> Result<Timestamp, String> {
    // The offset is joined up again, because tables print a space before it.
    let spelled = text.trim().replace(" +", "+").replace(" -", "-");
    let local = || TimeZone::system().to_timestamp(spelled.parse::<DateTime>()?);
    let absolute = spelled.parse::<jiff::Timestamp>().or_else(|_| local()).map(Moment::from);
    let moment = absolute.ok().or_else(|| text.parse().ok().map(relative));
    moment.map(timestamp).ok_or_else(|| {
        "give a time like 2027-01-31, \"2027-01-31 09:00\" or 2027-01-31T09:00+08:00, or a length like 2h".into()
    })
}
