use std::fmt::Display;
use std::io::Write;

use comfy_table::{Table, presets};
use hongyan_core::PhoneNumber;
use hongyan_proto::moment;
use jiff::tz::TimeZone;
use prost_reflect::prost_types::Timestamp;

/// Prints a line. Unlike `println!`, it does not panic when a pipe's reader has left.
pub fn say(line: impl Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

pub fn json(message: &impl prost::Name) -> anyhow::Result<()> {
    say(hongyan_proto::json::pretty(message)?);
    Ok(())
}

pub fn table<const N: usize>(
    rows: impl IntoIterator<Item = [String; N]>,
    header: Option<[&str; N]>,
) {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    if let Some(header) = header {
        table.set_header(header);
    }
    // A caller's text must not be able to steer the terminal.
    table.add_rows(
        rows.into_iter().map(|row| row.map(|cell| cell.replace(char::is_control, "\u{fffd}"))),
    );
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 1)));
    say(table.trim_fmt());
}

#[derive(clap::Args)]
pub struct Paging {
    /// How many to show
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(i32).range(1..=1000))]
    pub limit: i32,
    /// Go on from an earlier listing
    #[arg(long, value_name = "TOKEN")]
    pub page_token: Option<String>,
}

pub fn more(next_page_token: &str) {
    if !next_page_token.is_empty() {
        eprintln!("There are more: add --page-token {next_page_token}");
    }
}

/// Shows the fields that have a value.
pub fn fields<const N: usize>(fields: [(&str, String); N]) {
    let filled = fields.into_iter().filter(|(_, value)| !value.is_empty());
    table(filled.map(|(name, value)| [name.to_owned(), value]), None);
}

pub fn time(timestamp: Option<Timestamp>) -> String {
    let local = |at: Timestamp| moment(&at).timestamp().to_zoned_datetime(TimeZone::system());
    timestamp.map(|at| local(at).strftime("%Y-%m-%d %H:%M:%S %:z").to_string()).unwrap_or_default()
}

pub fn masked(e164: &str) -> String {
    PhoneNumber::from_stored(e164.to_owned()).masked()
}

/// The last word of an enum value's name, such as `DELIVERED`.
pub fn last_word(name: &str) -> String {
    name.rsplit('_').next().unwrap_or(name).to_owned()
}
